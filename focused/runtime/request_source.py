"""The next request of a live crawl, and when there are no more."""

import time
from collections import Counter
from collections.abc import Callable
from math import inf
from typing import Protocol

from scrapy import Request

from focused.base.fatal_errors import FatalErrors
from focused.base.limits import FAILURES_PER_PAGE, FREE_FAILURES, MAX_WAIT_SECONDS
from focused.crawler.crawl import Crawl
from focused.crawler.stops import Stop
from focused.download.fetcher import Fetcher
from focused.download.requests import PRIORITY_PER_SCORE, REQUEST_INFO
from focused.frontier.base import Entry, Wait
from focused.runtime.events import Events
from focused.runtime.llm_calls import LlmCalls
from focused.runtime.run import Run
from focused.runtime.searches import Searches
from focused.store.formats import Count

LOOK_SECONDS = 0.25
SKIPS_AT_ONCE = 200  # then downloads get a turn
HOPELESS_SECONDS = 14.0  # with no page yet and only failures, however many seeds are left


class Requests(Protocol):
    """The requests for a crawl's links, as Scrapy's scheduler takes them."""

    @property
    def stop(self) -> Stop | None:
        """Why there is nothing more to hand out, as of the latest `next`."""

    @property
    def ask_again_after(self) -> float:
        """The seconds after which to call `next` again, unless a download ends first."""

    def next(self, wake: Callable[[], None]) -> Request | None:
        """Return the next link's request, if one is due. `wake` is called when work in the background has ended."""

    def put_back(self, request: Request) -> None:
        """Let the link of a request that was not sent wait again."""

    def waiting(self) -> int:
        """Return the number of waiting links."""

    def is_busy_above(self, priority: int) -> bool:
        """Return whether links of a higher priority are still to be handed out."""

    def confirm_stop(self) -> Stop | None:
        """Record `stop` as the run's, and return it. Call it when nothing else is under way."""


class RequestSource:
    """`Requests` that leases each link when it is asked, and starts the searches and questions that are due."""

    def __init__(
        self,
        crawl: Crawl,
        run: Run,
        fetcher: Fetcher,
        searches: Searches,
        llm_calls: LlmCalls | None,
        fatal_errors: FatalErrors,
        events: Events,
    ) -> None:
        self._crawl = crawl
        self._record = crawl.store.record
        self._run = run
        self._fetcher = fetcher
        self._searches = searches
        self._llm_calls = llm_calls
        self._fatal_errors = fatal_errors
        self._events = events
        self._began = time.monotonic()
        self.stop: Stop | None = None  # why there is nothing more to hand out
        self.ask_again_after = inf  # seconds, unless a download ends first

    def next(self, wake: Callable[[], None]) -> Request | None:
        self.ask_again_after = inf
        if self._fatal_errors.error is None:
            with self._fatal_errors.guarded():
                return self._next(wake)
        return None

    def put_back(self, request: Request) -> None:
        with self._fatal_errors.guarded():
            self._crawl.store.frontier.release(request.meta[REQUEST_INFO].lease)

    def waiting(self) -> int:
        return self._crawl.store.frontier.waiting()

    def is_busy_above(self, priority: int) -> bool:
        floor = max(self._crawl.scheduler.drop_threshold, priority / PRIORITY_PER_SCORE)
        return self.stop is None and self._crawl.store.frontier.waiting(floor) > 0

    def confirm_stop(self) -> Stop | None:
        self._run.stop = self.stop or self._run.stop
        return self.stop

    def _next(self, wake: Callable[[], None]) -> Request | None:
        self.stop = None
        if self._llm_calls:
            self._llm_calls.poll(wake)
        outages = self._fetcher.retries.outages
        if outages.has_lasted:
            self._stop_when_quiet(Stop.NETWORK, wake)
            return None
        if outages.is_in_doubt:
            self.ask_again_after = min(self.ask_again_after, LOOK_SECONDS)
        if (probe := outages.probe()) or not outages.may_try_a_link():
            return probe
        for _ in range(SKIPS_AT_ONCE):
            counts = self._record.counts()  # before leasing: another worker may finish a page meanwhile
            if reason := self._reason_to_stop(counts):
                self._stop_when_quiet(reason, wake)
                return None
            if not outages.is_in_doubt:
                self._searches.poll(idle=False, then=wake)
            lease = self._lease()
            if not isinstance(lease, Entry):
                self._wait(lease.seconds, wake, is_quiet=not counts[Count.LEASED])
                return None
            if request := self._fetcher.request_for(lease):
                if self._llm_calls:
                    self._llm_calls.note_download()
                return request
        self.ask_again_after = 0
        return None

    def _lease(self) -> Entry | Wait:
        """Lease a link. When downloads hold all of the budget that is left, one that hangs gives way to it."""
        lease = self._crawl.lease()
        if isinstance(lease, Entry) or lease.seconds < inf or self._crawl.budget.room() > 0:
            return lease
        self.ask_again_after = min(self.ask_again_after, LOOK_SECONDS)
        if slow := self._fetcher.slow_downloads.slowest():
            lease = self._crawl.lease(overdraft=1)
            if isinstance(lease, Entry):
                self._fetcher.slow_downloads.give_up(slow)
                self._events.abandon(slow)
        return lease

    def _reason_to_stop(self, counts: Counter[str]) -> Stop | None:
        wanted = self._run.options.max_relevant or inf
        if counts[Count.PAGES] >= self._crawl.budget.page_budget:
            return Stop.BUDGET
        if counts[Count.KEPT] >= wanted:
            self._crawl.learner.review()
            if self._record.counts()[Count.KEPT] >= wanted:
                return Stop.ENOUGH
        failed, listed, pages = (counts[n] - self._run.at_start[n] for n in (Count.FAILED, Count.LISTED, Count.PAGES))
        if failed + listed > FREE_FAILURES + FAILURES_PER_PAGE * pages:
            return Stop.FAILURES
        is_late = time.monotonic() - self._began > HOPELESS_SECONDS
        if not counts[Count.PAGES] and is_late and self._fetcher.retries.is_hopeless:
            return Stop.FAILURES
        return None

    def _wait(self, seconds: float, wake: Callable[[], None], *, is_quiet: bool) -> None:
        if seconds <= MAX_WAIT_SECONDS:
            self.ask_again_after = min(seconds, self.ask_again_after)
        elif is_quiet and not self._fetcher.retries.outages.is_down:
            self._searches.poll(idle=True, then=wake)
            if not self._searches.is_busy:
                self._stop_when_quiet(self._why_none_is_left(seconds), wake)

    def _why_none_is_left(self, seconds: float) -> Stop:
        if seconds < inf:
            return Stop.HOSTS
        return Stop.EXHAUSTED if self.waiting() else Stop.NO_LINKS

    def _stop_when_quiet(self, reason: Stop, wake: Callable[[], None]) -> None:
        if self._record.counts()[Count.LEASED]:
            return
        if self._llm_calls and self._llm_calls.is_worth_waiting_for(wake):
            self.ask_again_after = min(self.ask_again_after, LOOK_SECONDS)
        else:
            self.stop = reason
