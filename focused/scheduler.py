"""The priority scheduler: the link model, which joblib loads, sets each link's priority and drops the unlikely ones."""

import heapq
import time
from itertools import count
from math import inf
from typing import Self

from scrapy import Request, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.asyncio import CallLaterResult, call_later

from focused.crawler.crawl import Crawl, LinkBatch
from focused.frontier.link_model import LinkModel
from focused.runtime.request_source import PrefetchingSource, RequestSource
from focused.runtime.requests import info_of

GATHERING_SECONDS = 0.05  # the requests that a callback yields arrive one by one, and are to be ordered together


class FocusedScheduler(BaseScheduler):
    """Hands out the frontier's links, and the requests that other code makes, by `priority`.

    A request whose priority is 0 or more goes before every link. One below that competes with them: a link's
    priority is 1000 times its score.
    """

    def __init__(self, crawler: Crawler, crawl: Crawl, request_source: RequestSource | PrefetchingSource) -> None:
        self._crawler = crawler
        self._crawl = crawl
        self._source = request_source
        self._requests: list[tuple[int, int, Request]] = []
        self._order = count()
        self._gathered_at = 0.0
        self._alarm = Request("data:,")
        self._timer: CallLaterResult | None = None
        self._is_closed = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        job = crawler.spider.job  # type: ignore[union-attr]
        scheduler = cls(crawler, job.crawl, job.request_source)
        crawler.signals.connect(scheduler._say_why, signals.spider_idle)
        return scheduler

    @property
    def model(self) -> LinkModel:
        """It learns as the crawl goes, and is replaced when marks change what it has learned from."""
        return self._crawl.learner.link_model

    def close(self, reason: str) -> None:
        self._is_closed = True
        self._wake_after(inf)

    def __len__(self) -> int:
        return len(self._requests) + self._source.waiting()

    def has_pending_requests(self) -> bool:
        return bool(self._requests) or self._source.stop is None

    def enqueue_links(self, batch: LinkBatch) -> None:
        """Queue a page's links by the model's priorities. A known link's attributes are merged with the new first."""
        self._crawl.store.frontier.offer(batch.links, batch.parent_url, batch.features, self.model.priorities)

    def enqueue_request(self, request: Request) -> bool:
        """Take a request that some other component made. Links come through `enqueue_links`."""
        if request is not self._alarm:
            if not self._requests:
                self._gathered_at = time.monotonic() + GATHERING_SECONDS
            heapq.heappush(self._requests, (-request.priority, next(self._order), request))
        return True

    def next_request(self) -> Request | None:
        """Return the best link whose host is ready, unless the model drops it or another request goes first."""
        first = self._requests[0][2] if self._requests else None
        if first and (seconds := self._gathered_at - time.monotonic()) > 0:
            self._wake_after(seconds)
            return None
        if first is None or (first.priority < 0 and not info_of(first)):
            link = self._source.next(self._wake, drop_below=self.model.drop_threshold)
            self._wake_after(self._source.ask_again_after)
            if link and first and link.priority < first.priority:
                self._source.put_back(link)
            elif link or not first or self._source.is_busy_above(first.priority):
                return link
        return heapq.heappop(self._requests)[2]

    def _say_why(self) -> None:
        if reason := self._source.confirm_stop():
            raise CloseSpider(reason.value)

    def _wake_after(self, seconds: float) -> None:
        """Have the engine ask again. Left alone, it would sleep until a download ends, or for five seconds."""
        if self._timer is not None:
            self._timer.cancel()
        self._timer = call_later(seconds, self._wake) if seconds < inf else None

    def _wake(self) -> None:
        if not self._is_closed:
            self._crawler.engine.crawl(self._alarm)
