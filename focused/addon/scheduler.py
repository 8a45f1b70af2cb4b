"""The add-on's scheduler: the project's own for ordinary requests, and the frontier for links."""

import logging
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

from focused.addon.payloads import request_of
from focused.base.errors import FocusedError
from focused.core.crawl import Conduct, Crawl
from focused.core.encoders import EncoderChoice
from focused.core.leasing import Pace
from focused.core.options import Options
from focused.core.reader import Failure, Reading, load_for
from focused.extraction.document import Reply
from focused.frontier.contract import Entry
from focused.intelligence.models.files import TRUST, load_model
from focused.results.snapshot import Snapshot
from focused.runtime.errands import priority_of
from focused.runtime.pool import AbandonedError, Pool
from focused.store.folders import claim
from focused.store.names import Count, Memo
from focused.store.sqlite.database import job_in
from focused.store.sqlite.store import LocalStore

LINK = "focused_link"  # in a request's meta; it survives redirects and retries
ARGUMENTS = {"strategy", "model", "prune", "language", "languages", "exclude", "max_pages", "max_relevant"}
ARGUMENTS |= {"max_per_host", "max_per_site"}


def _open_crawl(crawler: Crawler) -> Crawl:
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
    settled = {"embeddings": embeddings, "encoder": encoder.name, "allow_private": True}
    fixed = claim(store.record, options.model_dump(mode="json") | settled, folder)
    encoder.resume(fixed["encoder"])
    for line in encoder.notices(model):
        logging.getLogger(__name__).warning("%s", line)
    # With a delay, a second request would only wait in Scrapy's queue for its host, and go stale there.
    per_host = 1 if settings.getfloat("DOWNLOAD_DELAY") else settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
    conduct = Conduct(embeddings=encoder.name, allow_private=True, pace=Pace(per_host=per_host))
    crawl = Crawl(options.resuming(fixed), store, model, conduct)
    crawl.leasing.page_budget = options.max_pages or inf
    store.record.remember(Memo.FLOOR, crawl.floor)
    return crawl


class AddonScheduler(BaseScheduler):
    """Ordinary requests go first. Politeness, retries and redirects stay with the project's own settings."""

    def __init__(self, crawler: Crawler, inner: Any, crawl: Crawl, pool: Pool) -> None:
        self._crawler = crawler
        self._inner = inner
        self._crawl = crawl
        self._pool = pool
        self._leases: dict[str, Entry] = {}
        self.readings: WeakKeyDictionary[Request, Reading] = WeakKeyDictionary()  # until their callbacks have run

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        inner = build_from_crawler(load_object(crawler.settings["FOCUSED_INNER_SCHEDULER"]), crawler)
        crawl = _open_crawl(crawler)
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

    async def judge(self, request: Request, reply: Reply) -> float | None:
        """Return None for what cannot be read as a page. All that the spider asks for from it is then ordinary."""
        try:
            reading = await run_in_thread(self._pool.submit(self._crawl.read, reply).result)  # under any reactor
        except AbandonedError:
            return None
        if not isinstance(reading, Reading) or reading.document.is_listing:
            return None
        reading = replace(reading, document=replace(reading.document, canonical=None))
        self.readings[request] = reading = self._crawl.settled(reading)
        return round(self._crawl.preview(reading), 6)

    def take(self, link: str | None, reading: Reading) -> None:
        """Learn from a page, and queue its links. `link` is the one that led to it, unless an ordinary request did."""
        if lease := self._leases.pop(link or "", None) or self._crawl.adopt(
            reading.document.address or reading.document.url
        ):
            self._crawl.take(lease, reading)
        else:  # seen before, and its new links must not be lost
            self._crawl.offer_found(reading.document, relevance=0.5)

    def _end_lost_leases(self) -> None:
        """Fail the links whose requests have left the engine without bringing a page."""
        engine = self._crawler.engine
        scraping = engine.scraper.slot
        assert scraping is not None
        requests = (*engine.downloader.active, *scraping.active, *(queued[1] for queued in scraping.queue))
        for url in self._leases.keys() - {request.meta.get(LINK) for request in requests}:
            self._crawl.take(self._leases.pop(url), Failure("no page"))
