"""The add-on's scheduler: the project's own for ordinary requests, and the frontier for links, which wait as JSON."""

import json
import logging
import re
import sys
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import run_in_thread
from scrapy.utils.misc import build_from_crawler, load_object
from scrapy.utils.request import request_from_dict

from focused.base.errors import FocusedError
from focused.base.pool import AbandonedError, Pool
from focused.crawler.budget import RateLimit
from focused.crawler.crawl import Crawl, CrawlSettings
from focused.crawler.opening import NewRun, open_crawl
from focused.crawler.options import Options
from focused.crawler.page_reader import ExtractedPage, Failure, ParsedPage, load_for
from focused.crawler.topic_setup import EncoderChoice
from focused.extraction.document import RawResponse
from focused.frontier.base import Entry
from focused.links.model_files import TRUST, load_model
from focused.output.snapshot import Snapshot
from focused.runtime.requests import priority_of
from focused.store.formats import Count
from focused.store.sqlite.database import job_in
from focused.store.sqlite.store import LocalStore

_SECRET_HEADER = re.compile(b"auth|cookie|api[-_]?key|token|secret|password", re.IGNORECASE)
_SECRET_META = {"proxy", "http_user", "http_pass"}

LINK = "focused_link"  # in a request's meta; it survives redirects and retries
ARGUMENTS = {"strategy", "model", "prune", "language", "languages", "exclude", "max_pages", "max_relevant"}
ARGUMENTS |= {"max_per_host", "max_per_site"}


def payload_of(request: Request, spider: Spider) -> str | None:
    """Return None for a request that must stay an ordinary one: it is no plain link, or JSON would change it."""
    if request.method != "GET" or request.body or request.dont_filter:
        return None
    if request.cookies or request.meta.keys() & _SECRET_META or any(map(_SECRET_HEADER.search, request.headers)):
        return None  # credentials are never stored
    try:
        fields = request.to_dict(spider=spider)
        del fields["body"]
        fields["headers"] = {
            k.decode("latin-1"): [v.decode("latin-1") for v in values] for k, values in fields["headers"].items()
        }
        payload = json.dumps(fields)
    except (TypeError, ValueError):
        return None
    return payload if json.loads(payload) == fields else None


def request_of(payload: str, spider: Spider) -> Request:
    """The payload may come from someone else's folder, so it can name no code but a request class and a callback."""
    fields = json.loads(payload)
    if "_class" in fields and not _is_request_class(fields["_class"]):
        raise FocusedError(f"A waiting link in JOBDIR names {fields['_class']!r}, which is no request class in use.")
    for name in filter(None, (fields["callback"], fields["errback"])):
        if name.startswith("__") or (hasattr(Spider, name) and name not in ("parse", "_parse")):
            raise FocusedError(f"A waiting link in JOBDIR names {name!r}, which is no callback.")
    if "proxy" in fields["meta"]:
        raise FocusedError("A waiting link in JOBDIR names a proxy, which the add-on never stores.")
    fields["headers"] = {
        name: [value.encode("latin-1") for value in values] for name, values in fields["headers"].items()
    }
    return request_from_dict(fields, spider=spider)


def _is_request_class(path: str) -> bool:
    """Nothing is imported to find out."""
    module, _, name = path.rpartition(".")
    found = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    return isinstance(found, type) and issubclass(found, Request)


def _crawl_for(crawler: Crawler) -> Crawl:
    settings = crawler.settings
    topic = getattr(crawler.spider, "topic", None) or settings["FOCUSED_TOPIC"]
    arguments = settings.getdict("FOCUSED_ARGUMENTS")
    if not topic:
        raise FocusedError("The focused add-on needs a topic: set FOCUSED_TOPIC, or give -a topic=java.")
    if unknown := set(arguments) - ARGUMENTS:
        raise FocusedError(f"FOCUSED_ARGUMENTS does not take {unknown.pop()}; it takes {', '.join(sorted(ARGUMENTS))}.")
    options = Options.parse({"topic": topic, "languages": "any", **arguments})
    embeddings = settings.get("FOCUSED_EMBEDDINGS", "")
    folder = Path(settings["JOBDIR"]) if settings["JOBDIR"] else None
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    earlier = job_in(folder) if folder else {}
    model = load_model(options.model, is_trusted=settings.getbool(TRUST))
    encoder = EncoderChoice(options, embeddings, earlier.get("encoder"))
    store = LocalStore(folder)
    facts = {"embeddings": embeddings, "encoder": encoder.name, "allow_private": True}
    description = options.model_dump(mode="json") | facts
    run = NewRun(description, folder, encoder, partial(logging.getLogger(__name__).warning, "%s"))
    # With a delay, a second request would only wait in Scrapy's queue for its host, and go stale there.
    per_host = 1 if settings.getfloat("DOWNLOAD_DELAY") else settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
    crawl_settings = CrawlSettings(allow_private=True, rate_limit=RateLimit(per_host=per_host))
    crawl = open_crawl(options, store, model, crawl_settings, run)
    crawl.budget.page_budget = options.max_pages or inf
    return crawl


class AddonScheduler(BaseScheduler):
    """Ordinary requests go first. Politeness, retries and redirects stay with the project's own settings."""

    def __init__(self, crawler: Crawler, inner: Any, crawl: Crawl, pool: Pool) -> None:
        self._crawler = crawler
        self._inner = inner
        self._crawl = crawl
        self._pool = pool
        self._leases: dict[str, Entry] = {}
        # Pages are kept until their callbacks have run.
        self.parsed_pages: WeakKeyDictionary[Request, ParsedPage] = WeakKeyDictionary()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        inner = build_from_crawler(load_object(crawler.settings["FOCUSED_INNER_SCHEDULER"]), crawler)
        crawl = _crawl_for(crawler)
        return cls(crawler, inner, crawl, Pool(partial(load_for, crawl.options, crawl.reader.embeddings)))

    def open(self, spider: Spider) -> Any:
        return self._inner.open(spider)

    def close(self, reason: str) -> Any:
        counts = Snapshot.of(self._crawl.store).counts()
        for name in (Count.PAGES, Count.KEPT, "dropped"):
            self._crawler.stats.set_value(f"focused/{name}", counts[name])
        self._pool.close()
        self._crawl.learner.save()
        self._crawl.store.close()
        return self._inner.close(reason)

    def __len__(self) -> int:
        return len(self._inner) + self._crawl.store.frontier.waiting()

    def has_pending_requests(self) -> bool:
        return bool(self._leases) or bool(self._inner.has_pending_requests())

    def enqueue_request(self, request: Request) -> bool:
        return bool(self._inner.enqueue_request(request))

    def next_request(self) -> Request | None:
        request: Request | None = self._inner.next_request()
        if request is not None:
            return request
        self._end_lost_leases()
        assert self._crawler.spider is not None
        while isinstance(lease := self._crawl.lease(), Entry) or lease.seconds <= 0:
            if not isinstance(lease, Entry):  # links are being thawed
                continue
            request = request_of(lease.payload, self._crawler.spider) if lease.payload else None
            seen = getattr(self._inner, "df", None)
            if request is None or (seen and seen.request_seen(request)):
                self._crawl.skip(lease, "already requested")
                continue
            self._leases[lease.url] = lease
            request.meta[LINK] = lease.url
            request.priority += priority_of(lease.score)
            return request
        return None

    async def judge(self, request: Request, raw: RawResponse) -> float | None:
        """Return None for what cannot be read as a page. All that the spider asks for from it is then ordinary."""
        try:  # the waiting is in a thread, which works under any reactor
            page = await run_in_thread(self._pool.submit(self._crawl.extract, raw).result)
            if not isinstance(page, ExtractedPage) or page.document.is_listing:
                return None
            features = await run_in_thread(self._pool.submit(self._crawl.compute_features, page.document).result)
        except AbandonedError:
            return None
        parsed = ParsedPage.of(replace(page, document=replace(page.document, canonical=None)), features)
        self.parsed_pages[request] = parsed = self._crawl.with_final_senses(parsed)
        return round(self._crawl.preview(parsed), 6)

    def take(self, link: str | None, parsed: ParsedPage) -> None:
        """Learn from a page, and queue its links. `link` is the one that led to it, unless an ordinary request did."""
        if lease := self._leases.pop(link or "", None) or self._crawl.adopt(
            parsed.document.address or parsed.document.url
        ):
            self._crawl.take(lease, parsed)
        else:  # seen before, and its new links must not be lost
            self._crawl.offer_found(parsed.document, relevance=0.5)

    def _end_lost_leases(self) -> None:
        """Fail the links whose requests have left the engine without bringing a page."""
        engine = self._crawler.engine
        scraping = engine.scraper.slot
        assert scraping is not None
        requests = (*engine.downloader.active, *scraping.active, *(queued[1] for queued in scraping.queue))
        for url in self._leases.keys() - {request.meta.get(LINK) for request in requests}:
            self._crawl.take(self._leases.pop(url), Failure("no page"))
