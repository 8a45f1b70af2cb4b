"""The add-on's scheduler: the project's own for ordinary requests, and the frontier for links."""

from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.misc import build_from_crawler, load_object

from focused.addon.payloads import request_of
from focused.core.crawl import Conduct, Crawl
from focused.core.learner import FORCED
from focused.core.options import Options
from focused.core.scope import Scope
from focused.core.understanding import Reading
from focused.errors import FocusedError
from focused.extraction.document import Reply
from focused.fetching import priority_of
from focused.folders import claim
from focused.frontier.contract import Entry, Rule
from focused.frontier.local import LocalStore
from focused.intelligence.models.files import load_model
from focused.representation.embeddings import load_embedder

LINK = "focused_link"  # in a request's meta; it survives redirects and retries
ARGUMENTS = {"strategy", "model", "prune", "language", "exclude", "max_pages", "max_relevant", "max_per_host"}


def _open_crawl(crawler: Crawler) -> Crawl:
    settings = crawler.settings
    topic = getattr(crawler.spider, "topic", None) or settings["FOCUSED_TOPIC"]
    arguments = settings.getdict("FOCUSED_ARGUMENTS")
    if not topic:
        raise FocusedError("The focused add-on needs a topic: set FOCUSED_TOPIC, or give -a topic=java.")
    if unknown := set(arguments) - ARGUMENTS:
        raise FocusedError(f"FOCUSED_ARGUMENTS does not take {unknown.pop()}; it takes {', '.join(sorted(ARGUMENTS))}.")
    options = Options.parse({"topic": topic, **arguments})
    embeddings = settings.get("FOCUSED_EMBEDDINGS", "")
    folder = Path(settings["JOBDIR"]) if settings["JOBDIR"] else None
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    store = LocalStore(folder)
    claim(store, options.model_dump(mode="json") | {"embeddings": embeddings, "allow_private": True}, folder)
    # With a delay, a second request would only wait in Scrapy's queue for its host, and go stale there.
    per_host = 1 if settings.getfloat("DOWNLOAD_DELAY") else settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
    model, scope = load_model(options.model), Scope(allow_private=True)
    crawl = Crawl(options, store, model, load_embedder(embeddings), scope, Conduct(per_host=per_host))
    crawl.page_budget = options.max_pages or inf
    store.remember("floor", crawl.floor)
    return crawl


class AddonScheduler(BaseScheduler):
    """Ordinary requests go first. Politeness, retries and redirects stay with the project's own settings."""

    def __init__(self, crawler: Crawler, inner: Any, crawl: Crawl) -> None:
        self._crawler = crawler
        self._inner = inner
        self.crawl = crawl
        self._leases: dict[str, Entry] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        inner = build_from_crawler(load_object(crawler.settings["FOCUSED_INNER_SCHEDULER"]), crawler)
        return cls(crawler, inner, _open_crawl(crawler))

    def open(self, spider: Spider) -> Any:
        return self._inner.open(spider)

    def close(self, reason: str) -> Any:
        store = self.crawl.store
        counts = store.counters() | {"dropped": store.waiting() - store.waiting(self.crawl.floor)}
        for name in ("pages", "kept", "dropped"):
            self._crawler.stats.set_value(f"focused/{name}", counts.get(name, 0))
        store.close()
        return self._inner.close(reason)

    def __len__(self) -> int:
        return len(self._inner) + self.crawl.store.waiting()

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
        while isinstance(lease := self.crawl.lease(), Entry):
            request = request_of(lease.payload, self._crawler.spider) if lease.payload else None
            seen = getattr(self._inner, "df", None)
            if request is None or (seen and seen.request_seen(request)):
                self.crawl.skip(lease, "already requested")
                continue
            self._leases[lease.url] = lease
            request.meta[LINK] = lease.url
            request.priority += priority_of(lease.score)
            return request
        return None

    def absorb(self, link: str | None, reading: Reading) -> None:
        """Learn from a page, and queue its links. `link` is the one that led to it, unless an ordinary request did."""
        crawl, url = self.crawl, reading.document.url
        lease = self._leases.pop(link or "", None)
        if lease is None:
            crawl.seed([url])
            leased = crawl.store.lease(Rule(floor=FORCED, per_host=2**30))
            lease = leased if isinstance(leased, Entry) else None
        if lease is None:  # seen before, and its new links must not be lost
            crawl.offer_found(reading.document, relevance=0.5)
        else:
            crawl.absorb(lease, Reply(url=url), replace(reading, document=replace(reading.document, text="")))

    def _end_lost_leases(self) -> None:
        """Fail the links whose requests have left the engine without bringing a page."""
        engine = self._crawler.engine
        scraping = engine.scraper.slot
        assert scraping is not None
        requests = (*engine.downloader.active, *scraping.active, *(queued[1] for queued in scraping.queue))
        for url in self._leases.keys() - {request.meta.get(LINK) for request in requests}:
            self.crawl.fail(self._leases.pop(url), "no page")
