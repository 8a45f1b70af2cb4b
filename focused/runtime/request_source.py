"""The next request of a live crawl, and when there are no more."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from math import inf
from typing import NamedTuple

from scrapy import Request
from scrapy.utils.asyncio import CallLaterResult, call_later

from focused.base.limits import FAILURES_PER_PAGE, FREE_FAILURES, MAX_WAIT_SECONDS
from focused.crawler.budget import Stop
from focused.crawler.crawl import Crawl
from focused.frontier.base import Entry, Wait
from focused.runtime.executor import Executor
from focused.runtime.fetcher import Fetcher
from focused.runtime.llm_calls import LlmCalls
from focused.runtime.redis_worker import POLL_SECONDS, RedisWorker
from focused.runtime.requests import PRIORITY_PER_SCORE, REQUEST_INFO
from focused.runtime.run import FatalErrors, Run
from focused.runtime.searches import Searches
from focused.store.formats import Count

LOOK_SECONDS = 0.25
SKIPS_AT_ONCE = 200  # then downloads get a turn
HOPELESS_SECONDS = 14.0  # with no page yet and only failures, however many seeds are left

logger = logging.getLogger(__name__)


class RequestSource:
    """Builds a link's request only when it hands it out, and keeps the budget by counting links as it does."""

    def __init__(
        self,
        crawl: Crawl,
        run: Run,
        fetcher: Fetcher,
        searches: Searches,
        llm_calls: LlmCalls | None,
        redis_worker: RedisWorker | None,
        fatal_errors: FatalErrors,
        abandon: Callable[[Request], None],
    ) -> None:
        self._crawl = crawl
        self._record = crawl.store.record
        self._run = run
        self._fetcher = fetcher
        self._searches = searches
        self._llm_calls = llm_calls
        self._redis_worker = redis_worker
        self._fatal_errors = fatal_errors
        self._abandon = abandon
        self._began = time.monotonic()
        self.stop: Stop | None = None  # why there is nothing more to hand out
        self.ask_again_after = inf  # seconds, unless a download ends first

    def next(self, wake: Callable[[], None], drop_below: float) -> Request | None:
        """Return the next link's request, if one is due. `wake` is called when a search has ended."""
        self.ask_again_after = POLL_SECONDS if self._redis_worker else inf
        if self._fatal_errors.error is None:
            with self._fatal_errors.guarded():
                return self._next(wake, drop_below)
        return None

    def put_back(self, request: Request) -> None:
        with self._fatal_errors.guarded():
            self._crawl.store.frontier.release(request.meta[REQUEST_INFO].lease)

    def waiting(self) -> int:
        return self._crawl.store.frontier.waiting()

    def is_busy_above(self, priority: int) -> bool:
        """Whether links of a higher priority are still to be handed out."""
        floor = max(self._crawl.floor, priority / PRIORITY_PER_SCORE)
        return self.stop is None and self._crawl.store.frontier.waiting(floor) > 0

    def confirm_stop(self) -> Stop | None:
        """Call it when nothing else is under way."""
        self._run.stop = self.stop or self._run.stop
        return self.stop

    def _next(self, wake: Callable[[], None], drop_below: float) -> Request | None:
        self.stop = None
        if self._redis_worker:
            self._redis_worker.keep_up()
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
            lease = self._lease(drop_below)
            if not isinstance(lease, Entry):
                self._wait(lease.seconds, wake, is_quiet=not counts[Count.LEASED])
                return None
            if request := self._fetcher.request_for(lease):
                if self._llm_calls:
                    self._llm_calls.note_download()
                return request
        self.ask_again_after = 0
        return None

    def _lease(self, drop_below: float) -> Entry | Wait:
        """When downloads under way hold all of the budget that is left, one that hangs gives way to another link."""
        lease = self._crawl.lease(drop_below=drop_below)
        if isinstance(lease, Entry) or lease.seconds < inf or self._crawl.budget.room() > 0:
            return lease
        self.ask_again_after = min(self.ask_again_after, LOOK_SECONDS)
        if slow := self._fetcher.slow_downloads.slowest():
            lease = self._crawl.lease(drop_below=drop_below, overdraft=1)
            if isinstance(lease, Entry):
                self._fetcher.slow_downloads.give_up(slow)
                self._abandon(slow)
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
                reason = Stop.HOSTS if seconds < inf else Stop.DRY if self.waiting() else Stop.NO_LINKS
                self._stop_when_quiet(reason, wake)

    def _stop_when_quiet(self, reason: Stop, wake: Callable[[], None]) -> None:
        if self._record.counts()[Count.LEASED]:
            return
        if self._llm_calls and self._llm_calls.is_worth_waiting_for(wake):
            self.ask_again_after = min(self.ask_again_after, LOOK_SECONDS)
        else:
            self.stop = reason


class _Answer(NamedTuple):
    request: Request | None = None
    stop: Stop | None = None
    seconds: float = POLL_SECONDS
    waiting: int = 0
    idle_above: int | None = None  # the priority asked about, if no link above it is still to come


class PrefetchingSource:
    """For a source that works in another thread, since the scheduler cannot wait.

    Asked for a request, it orders one and says that there is none. The answer wakes the engine to ask again.
    """

    ask_again_after = inf

    def __init__(self, source: RequestSource, executor: Executor, run: Run, fatal_errors: FatalErrors) -> None:
        self._source = source
        self._executor = executor
        self._run = run
        self._fatal_errors = fatal_errors
        self._answer = _Answer()
        self._is_unread = False
        self._is_ordered = False
        self._is_asked_since = False  # so something may have happened that the answer does not know of
        self._priority: int | None = None
        self._timer: CallLaterResult | None = None
        self.stop: Stop | None = None

    def next(self, wake: Callable[[], None], drop_below: float) -> Request | None:
        if self._is_unread:
            self._is_unread, self.stop = False, self._answer.stop
            return self._answer.request
        self.stop, self._answer = None, _Answer(waiting=self._answer.waiting)
        self._is_asked_since = self._is_ordered
        if not self._is_ordered:
            self._is_ordered = True
            if self._timer is not None:
                self._timer.cancel()
            self._executor.post(
                partial(self._ask, wake, drop_below, self._priority), partial(self._on_answer, wake, drop_below)
            )
        return None

    def put_back(self, request: Request) -> None:
        self._executor.post(partial(self._source.put_back, request))

    def waiting(self) -> int:
        return self._answer.waiting

    def is_busy_above(self, priority: int) -> bool:
        self._priority = priority
        return self.stop is None and self._answer.idle_above != priority

    def confirm_stop(self) -> Stop | None:
        self._run.stop = self.stop or self._run.stop
        return self.stop

    def _ask(self, wake: Callable[[], None], drop_below: float, priority: int | None) -> _Answer:
        source = self._source
        try:
            if request := source.next(wake, drop_below):
                return _Answer(request, waiting=self._answer.waiting)
            with self._fatal_errors.guarded():
                idle_above = None if priority is None or source.is_busy_above(priority) else priority
                return _Answer(None, source.stop, source.ask_again_after, source.waiting(), idle_above)
        except Exception:
            logger.exception("Could not choose the next link")
        return _Answer()

    def _on_answer(self, wake: Callable[[], None], drop_below: float, answer: _Answer) -> None:
        self._is_ordered = False
        self._timer = call_later(answer.seconds, wake)
        if self._is_asked_since and not answer.request:
            self.next(wake, drop_below)
        elif answer.request or answer.stop or answer.idle_above is not None:
            self._answer, self._is_unread = answer, True
            self._priority = self._priority if answer.idle_above is None else None
            wake()
        else:
            self._answer = answer
