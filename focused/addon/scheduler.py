"""The add-on's scheduler: the project's own for ordinary requests, and the frontier for links."""

import logging
from collections import deque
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

from focused.addon import topic_of
from focused.addon.requests import payload_of, request_of
from focused.base.errors import FocusedError
from focused.base.pool import AbandonedError, Pool
from focused.crawler.crawl import Crawl
from focused.crawler.opening import NewRun, open_crawl, user_strategy, with_strategy_for
from focused.crawler.options import Options, user_strategies
from focused.crawler.page_reader import ExtractedPage, Failure, ParsedPage, load_for
from focused.crawler.settings import CrawlSettings, RateLimit
from focused.crawler.topic_setup import EncoderChoice
from focused.download.requests import priority_of
from focused.download.scrapy_internals import requests_in_engine
from focused.extraction.document import RawResponse
from focused.frontier.base import Entry
from focused.links.model_files import TRUST, load_model
from focused.output.snapshot import Snapshot
from focused.store.formats import Count
from focused.store.sqlite.database import job_in
from focused.store.sqlite.store import LocalStore

LINK = "focused_link"  # in a request's meta; it survives redirects and retries
ARGUMENTS = {"strategy", "model", "prune", "language", "languages", "exclude", "max_pages", "max_relevant"}
ARGUMENTS |= {"max_per_host", "max_per_site"}
_HELD = "focused_held"  # in the meta of a request that the project's own scheduler keeps for the frontier
_IN_MEMORY = "in memory"  # the payload of a link whose request cannot be stored as JSON

logger = logging.getLogger("focused.addon")


def _crawl_for(crawler: Crawler) -> Crawl:
    settings = crawler.settings
    arguments = settings.getdict("FOCUSED_ARGUMENTS")
    if unknown := set(arguments) - ARGUMENTS:
        raise FocusedError(f"FOCUSED_ARGUMENTS does not take {unknown.pop()}; it takes {', '.join(sorted(ARGUMENTS))}.")
    given = vars(crawler.spider).items()  # by -a
    arguments |= {name: value for name, value in given if name in ARGUMENTS and isinstance(value, str | int)}
    strategies = user_strategies(settings)
    options = Options.parse({"topic": topic_of(crawler), "languages": "any", **arguments}, user_strategies=strategies)
    embeddings = settings.get("FOCUSED_EMBEDDINGS", "")
    folder = Path(settings["JOBDIR"]) if settings["JOBDIR"] else None
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    earlier = job_in(folder) if folder else {}
    model = load_model(options.model, is_trusted=settings.getbool(TRUST))
    options = with_strategy_for(options, model)
    strategy = user_strategy(options, strategies)
    encoder = EncoderChoice(options, embeddings, earlier.get("encoder"))
    store = LocalStore(folder)
    facts = {"embeddings": embeddings, "encoder": encoder.name, "allow_private": True}
    description = options.model_dump(mode="json") | facts
    run = NewRun(description, folder, encoder, partial(logger.warning, "%s"))
    # With a delay, a second request would only wait in Scrapy's queue for its host, and go stale there.
    per_host = 1 if settings.getfloat("DOWNLOAD_DELAY") else settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
    crawl_settings = CrawlSettings(allow_private=True, rate_limit=RateLimit(per_host=per_host), user_strategy=strategy)
    crawl = open_crawl(options, store, model, crawl_settings, run)
    crawl.budget.page_budget = options.max_pages or inf
    return crawl


class AddonScheduler(BaseScheduler):
    """Ordinary requests go first, and the budget holds for them too.

    Politeness, retries and redirects stay with the project's own settings.
    """

    def __init__(self, crawler: Crawler, inner: Any, crawl: Crawl, pool: Pool) -> None:
        self._crawler = crawler
        self._inner = inner
        self._crawl = crawl
        self._pool = pool
        self._leases: dict[str, Entry] = {}
        self._under_way: set[Request] = set()  # the ordinary requests that have been handed out
        self._onward: deque[Request] = deque()  # redirects and retries of leased links, which have their budget
        self._held: dict[str, Request] = {}  # those of the waiting links whose payload is _IN_MEMORY
        # Pages are kept until their callbacks have run.
        self.parsed_pages: WeakKeyDictionary[Request, ParsedPage] = WeakKeyDictionary()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        inner = build_from_crawler(load_object(crawler.settings["FOCUSED_INNER_SCHEDULER"]), crawler)
        crawl = _crawl_for(crawler)
        return cls(crawler, inner, crawl, Pool(partial(load_for, crawl.options, crawl.reader.page_reader.embeddings)))

    def open(self, spider: Spider) -> Any:
        options = self._crawl.options
        budget = f"at most {options.max_pages:,} pages" if options.max_pages else "no limit on pages"
        logger.info(
            "Ordering links for the topic %r by the strategy %s, with %s.", options.topic, options.strategy, budget
        )
        return self._inner.open(spider)

    def close(self, reason: str) -> Any:
        counts, stats = Snapshot.of(self._crawl.store).counts(), self._crawler.stats
        for name in (Count.PAGES, Count.KEPT, "waiting", "dropped"):
            stats.set_value(f"focused/{name}", counts[name])
        logger.info(
            "%d of %d pages were on topic. %d links still wait, %d were dropped, and %d requests could not be ordered.",
            *(counts[name] for name in (Count.KEPT, Count.PAGES, "waiting", "dropped")),
            stats.get_value("focused/unordered", 0),
        )
        for url, request in self._held.items() if self._crawler.settings["JOBDIR"] else ():
            self._inner.enqueue_request(request.replace(dont_filter=True, meta=request.meta | {_HELD: url}))
        self._pool.close()
        self._crawl.learner.save()
        self._crawl.store.close()
        return self._inner.close(reason)

    def __len__(self) -> int:
        return len(self._inner) + self._crawl.store.frontier.waiting()

    def has_pending_requests(self) -> bool:
        return bool(self._leases) or (self._crawl.budget.room() > 0 and bool(self._inner.has_pending_requests()))

    def enqueue_request(self, request: Request) -> bool:
        if request.meta.get(LINK) not in self._leases:
            return bool(self._inner.enqueue_request(request))
        is_new = request.dont_filter or not self._is_seen(request)
        if is_new:
            self._onward.append(request)
        return is_new

    def next_request(self) -> Request | None:
        if self._onward:
            return self._onward.popleft()
        self._end_lost_requests()
        if self._crawl.budget.room() <= len(self._under_way):
            return None
        while isinstance(request := self._inner.next_request(), Request):
            if _HELD not in request.meta:
                self._under_way.add(request)
                return request
            url = request.meta.pop(_HELD)
            self._held[url] = request.replace(dont_filter=False)
        return self._next_link()

    def _next_link(self) -> Request | None:
        assert self._crawler.spider is not None
        while isinstance(lease := self._crawl.lease(), Entry) or lease.seconds <= 0:
            if not isinstance(lease, Entry):  # links are being thawed
                continue
            is_stored = lease.payload and lease.payload != _IN_MEMORY
            held = self._held.pop(lease.url, None)
            request = request_of(str(lease.payload), self._crawler.spider) if is_stored else held
            if request is None or self._is_seen(request):
                self._crawl.skip(lease, "already requested" if request else "its request was not stored")
                continue
            self._leases[lease.url] = lease
            request.meta[LINK] = lease.url
            request.priority += priority_of(lease.score)
            return request
        return None

    def _is_seen(self, request: Request) -> bool:
        dupefilter = getattr(self._inner, "df", None)
        return bool(dupefilter and dupefilter.request_seen(request))

    def payload_for(self, url: str, request: Request) -> str:
        """Return what the frontier keeps with a link, to give its request back."""
        assert self._crawler.spider is not None
        if payload := payload_of(request, self._crawler.spider):
            return payload
        if not (entry := self._crawl.store.frontier.find(url)) or not entry.ending:
            self._held.setdefault(url, request)
        return _IN_MEMORY

    def note_unordered(self, request: Request, reason: str) -> None:
        self._crawler.stats.inc_value("focused/unordered")
        if self._crawler.stats.get_value("focused/unordered") == 1:
            logger.warning(
                "Could not order %s, since %s. Such requests go before all links, and count against the budget."
                " The stat focused/unordered counts them.",
                request,
                reason,
            )

    async def judge(self, request: Request, raw: RawResponse) -> float | None:
        """Return None for what cannot be read as a page. All that the spider asks for from it is then ordinary."""
        try:  # the waiting is in a thread, which works under any reactor
            page = await run_in_thread(self._pool.submit(self._crawl.reader.extract, raw).result)
            if not isinstance(page, ExtractedPage) or page.document.is_listing:
                return None
            features = await run_in_thread(self._pool.submit(self._crawl.reader.compute_features, page.document).result)
        except AbandonedError:
            return None
        parsed = ParsedPage.of(replace(page, document=replace(page.document, canonical=None)), features)
        self.parsed_pages[request] = parsed = self._crawl.with_final_senses(parsed)
        return round(self._crawl.learner.preview(parsed), 6)

    def take(self, link: str | None, parsed: ParsedPage) -> None:
        """Learn from a page, and queue its links. `link` is the one that led to it, unless an ordinary request did."""
        if lease := self._leases.pop(link or "", None) or self._crawl.adopt(
            parsed.document.address or parsed.document.url
        ):
            self._crawl.record(lease, parsed)
        else:  # seen before, and its new links must not be lost
            self._crawl.enqueue_seeds(parsed.document, relevance=0.5)

    def _end_lost_requests(self) -> None:
        """Forget the requests that have left the engine, and fail the links among them that brought no page."""
        requests = list(requests_in_engine(self._crawler))
        self._under_way.intersection_update(requests)
        for url in self._leases.keys() - {request.meta.get(LINK) for request in requests}:
            self._crawl.record(self._leases.pop(url), Failure("no page"))
