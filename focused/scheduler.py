"""Scrapy's scheduler contract over the frontier."""

import time
from collections import deque
from math import inf
from typing import Self

from scrapy import Request, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.asyncio import CallLaterResult, call_later

from focused.fetching import Fetcher
from focused.frontier.contract import Entry
from focused.job import Job, job_of
from focused.limits import FAILURES_PER_PAGE, FREE_FAILURES, MAX_WAIT_SECONDS
from focused.stopping import Stop
from focused.team import POLL_SECONDS

SKIPS_AT_ONCE = 200  # then downloads get a turn
HOPELESS_SECONDS = 14.0  # with no page yet and only failures, however many seeds are left


class FocusedScheduler(BaseScheduler):
    """Hands out the best link whose host is ready, and builds its request only then.

    It keeps the budget itself, by counting links as they are handed out.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self.fetcher = Fetcher(job)
        self._ordinary: deque[Request] = deque()
        self._alarm = Request("data:,")
        self._timer: CallLaterResult | None = None
        self._stop: Stop | None = None
        self._began = time.monotonic()
        self._is_closed = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        scheduler = cls(job_of(crawler))
        crawler.signals.connect(scheduler._say_why, signals.spider_idle)
        return scheduler

    def close(self, reason: str) -> None:
        self._is_closed = True
        self._wake_after(inf)

    def __len__(self) -> int:
        return len(self._ordinary) + self._job.store.waiting()

    def has_pending_requests(self) -> bool:
        return bool(self._ordinary) or self._stop is None

    def enqueue_request(self, request: Request) -> bool:
        """Take a request that some other component made. Links come through the frontier instead."""
        if request is not self._alarm:
            self._ordinary.append(request)
        return True

    def next_request(self) -> Request | None:
        if self._ordinary:
            return self._ordinary.popleft()
        if self._job.error is None:
            with self._job.guarded():
                return self._next_link()
        return None

    def _next_link(self) -> Request | None:
        job = self._job
        self._stop = None
        if job.team:
            job.team.keep_up()
            self._wake_after(POLL_SECONDS)
        for _ in range(SKIPS_AT_ONCE):
            if reason := self._reason_to_stop():
                self._stop_when_quiet(reason)
                return None
            job.seeding.poll(idle=False, then=self._wake)
            is_quiet = not job.store.counters()["leased"]  # asked first: another worker may finish a page meanwhile
            lease = job.crawl.lease()
            if not isinstance(lease, Entry):
                self._wait(lease.seconds, is_quiet=is_quiet)
                return None
            if request := self.fetcher.request_for(lease):
                return request
        self._wake_after(0)
        return None

    def _reason_to_stop(self) -> Stop | None:
        job = self._job
        counters, wanted = job.store.counters(), job.options.max_relevant or inf
        if counters["pages"] >= job.crawl.page_budget:
            return Stop.BUDGET
        if counters["kept"] >= wanted:
            job.crawl.confirm_kept()
            if job.store.counters()["kept"] >= wanted:
                return Stop.ENOUGH
        failed, listed, pages = (counters[name] - job.at_start[name] for name in ("failed", "listed", "pages"))
        if failed + listed > FREE_FAILURES + FAILURES_PER_PAGE * pages:
            return Stop.FAILURES
        is_late = time.monotonic() - self._began > HOPELESS_SECONDS
        if not counters["pages"] and is_late and self.fetcher.is_hopeless:
            return Stop.FAILURES
        return None

    def _wait(self, seconds: float, *, is_quiet: bool) -> None:
        job = self._job
        if seconds <= MAX_WAIT_SECONDS:
            self._wake_after(min(seconds, POLL_SECONDS) if job.team else seconds)
            return
        if is_quiet:
            job.seeding.poll(idle=True, then=self._wake)
        if is_quiet and not job.seeding.is_busy:
            self._stop_when_quiet(Stop.HOSTS if seconds < inf else Stop.DRY if job.store.waiting() else Stop.NO_LINKS)

    def _stop_when_quiet(self, reason: Stop) -> None:
        if not self._job.store.counters()["leased"]:
            self._stop = reason

    def _say_why(self) -> None:
        if self._stop:
            self._job.stop = self._stop
            raise CloseSpider(self._stop.value)

    def _wake_after(self, seconds: float) -> None:
        """Have the engine ask again. Left alone, it would sleep until a download ends, or for five seconds."""
        if self._timer is not None:
            self._timer.cancel()
        self._timer = call_later(seconds, self._wake) if seconds < inf else None

    def _wake(self) -> None:
        if not self._is_closed:
            self._job.crawler.engine.crawl(self._alarm)


def fetcher_of(crawler: Crawler) -> Fetcher:
    scheduler = crawler.engine.scheduler
    assert isinstance(scheduler, FocusedScheduler)
    return scheduler.fetcher
