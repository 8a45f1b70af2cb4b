"""The priority scheduler: it hands Scrapy the link that the link model ranks highest."""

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

from focused.download import scrapy_internals
from focused.download.requests import info_of
from focused.runtime.job import job_of
from focused.runtime.request_source import Requests
from focused.runtime.row_sender import RowSender

GATHERING_SECONDS = 0.05  # the requests that a callback yields arrive one by one, and are to be ordered together


class FocusedScheduler(BaseScheduler):
    """Hands out the frontier's links, and the requests that other code makes, by `priority`.

    The links come from the `LinkScheduler` in crawler/link_scheduler.py, which needs no Scrapy:

    - `LinkScheduler.priorities` scores each link with the joblib-loaded model, when it is queued and as that learns.
    - `LinkScheduler.lease` drops the links at or below `drop_threshold`. They stay stored, in case their scores rise.

    A `Request` is built only for a link that is handed out, and its priority is 1000 times the link's score. A request
    that other code makes goes before every link if its priority is 0 or more, and competes with them otherwise.
    """

    supports_skip_dupefilter_once = True  # it filters no request

    def __init__(self, crawler: Crawler, links: Requests, rows: RowSender) -> None:
        self._crawler = crawler
        self._links = links
        self._rows = rows
        self._others: list[tuple[int, int, Request]] = []  # a heap
        self._order = count()
        self._gathered_at = 0.0
        self._wake_request = Request("data:,")
        self._timer: CallLaterResult | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        scrapy_internals.check(crawler)
        job = job_of(crawler)
        scheduler = cls(crawler, job.requests, job.rows)
        crawler.signals.connect(scheduler._close_with_reason, signals.spider_idle)
        return scheduler

    def close(self, reason: str) -> None:
        self._wake_after(inf)

    def __len__(self) -> int:
        return len(self._others) + self._links.waiting()

    def has_pending_requests(self) -> bool:
        return bool(self._others) or self._links.stop is None

    def enqueue_request(self, request: Request) -> bool:
        """Queue a request that some other component has made."""
        if request is not self._wake_request:
            if not self._others:
                self._gathered_at = time.monotonic() + GATHERING_SECONDS
            heapq.heappush(self._others, (-request.priority, next(self._order), request))
        return True

    def next_request(self) -> Request | None:
        """Return the request for the best link whose host is ready, unless another request goes first."""
        if not self._others:
            return self._next_link()
        seconds = self._gathered_at - time.monotonic()
        if seconds > 0:
            self._wake_after(seconds)
            return None
        other = self._others[0][2]
        if other.priority < 0 and not info_of(other):
            link = self._next_link()
            if link and link.priority < other.priority:
                self._links.put_back(link)
            elif link or self._links.is_busy_above(other.priority):
                return link
        return heapq.heappop(self._others)[2]

    def _next_link(self) -> Request | None:
        link = self._links.next(self._wake)
        self._wake_after(self._links.ask_again_after)
        if self._links.stop is not None:
            self._rows.end_items()  # the spider is not idle while its `start` yields them
        return link

    def _close_with_reason(self) -> None:
        if reason := self._links.confirm_stop():
            raise CloseSpider(reason.value)

    def _wake_after(self, seconds: float) -> None:
        """Have the engine ask again. Left alone, it would sleep until a download ends, or for five seconds."""
        if self._timer is not None:
            self._timer.cancel()
        self._timer = call_later(seconds, self._wake) if seconds < inf else None

    def _wake(self) -> None:
        if self._crawler.engine.running:
            self._crawler.engine.crawl(self._wake_request)
