"""Which link goes next in a live crawl, and when the crawl is over."""

import time
from collections import Counter
from collections.abc import Callable
from math import inf

from scrapy import Request

from focused.base.limits import FAILURES_PER_PAGE, FREE_FAILURES, MAX_WAIT_SECONDS
from focused.core.crawl import Crawl
from focused.core.stopping import Stop
from focused.frontier.contract import Entry, Wait
from focused.runtime.errands import ERRAND, PRIORITY_PER_SCORE
from focused.runtime.faults import Faults
from focused.runtime.fetching import Fetcher
from focused.runtime.run import Run
from focused.runtime.seeding import Seeding
from focused.runtime.team import POLL_SECONDS, Team
from focused.store.names import Count

LOOK_SECONDS = 0.25
SKIPS_AT_ONCE = 200  # then downloads get a turn
HOPELESS_SECONDS = 14.0  # with no page yet and only failures, however many seeds are left


class Dispenser:
    """Builds a link's request only when it hands it out, and keeps the budget by counting links as it does."""

    def __init__(
        self,
        crawl: Crawl,
        run: Run,
        fetcher: Fetcher,
        seeding: Seeding,
        team: Team | None,
        faults: Faults,
        abandon: Callable[[Request], None],
    ) -> None:
        self._crawl = crawl
        self._record = crawl.store.record
        self._run = run
        self._fetcher = fetcher
        self._seeding = seeding
        self._team = team
        self._faults = faults
        self._abandon = abandon
        self._began = time.monotonic()
        self.stop: Stop | None = None  # why there is nothing more to hand out
        self.ask_again_after = inf  # seconds, unless a download ends first

    def next(self, wake: Callable[[], None]) -> Request | None:
        """Return the next link's request, if one is due. `wake` is called when a search has ended."""
        self.ask_again_after = POLL_SECONDS if self._team else inf
        if self._faults.error is None:
            with self._faults.guarded():
                return self._next(wake)
        return None

    def put_back(self, request: Request) -> None:
        with self._faults.guarded():
            self._crawl.store.frontier.release(request.meta[ERRAND].lease)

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

    def _next(self, wake: Callable[[], None]) -> Request | None:
        self.stop = None
        if self._team:
            self._team.keep_up()
        outages = self._fetcher.outages
        if outages.has_lasted:
            self._stop_when_quiet(Stop.NETWORK)
            return None
        if outages.is_in_doubt:
            self.ask_again_after = min(self.ask_again_after, LOOK_SECONDS)
        if (probe := outages.probe()) or not outages.may_try_a_link():
            return probe
        for _ in range(SKIPS_AT_ONCE):
            counts = self._record.counts()  # before leasing: another worker may finish a page meanwhile
            if reason := self._reason_to_stop(counts):
                self._stop_when_quiet(reason)
                return None
            if not outages.is_in_doubt:
                self._seeding.poll(idle=False, then=wake)
            lease = self._lease()
            if not isinstance(lease, Entry):
                self._wait(lease.seconds, wake, is_quiet=not counts[Count.LEASED])
                return None
            if request := self._fetcher.request_for(lease):
                return request
        self.ask_again_after = 0
        return None

    def _lease(self) -> Entry | Wait:
        """When downloads under way hold all of the budget that is left, one that hangs gives way to another link."""
        lease = self._crawl.lease()
        if isinstance(lease, Entry) or lease.seconds < inf or self._crawl.leasing.room() > 0:
            return lease
        self.ask_again_after = min(self.ask_again_after, LOOK_SECONDS)
        if straggler := self._fetcher.stragglers.slowest():
            lease = self._crawl.lease(overdraft=1)
            if isinstance(lease, Entry):
                self._fetcher.stragglers.give_up(straggler)
                self._abandon(straggler)
        return lease

    def _reason_to_stop(self, counts: Counter[str]) -> Stop | None:
        wanted = self._run.options.max_relevant or inf
        if counts[Count.PAGES] >= self._crawl.leasing.page_budget:
            return Stop.BUDGET
        if counts[Count.KEPT] >= wanted:
            self._crawl.learner.review()
            if self._record.counts()[Count.KEPT] >= wanted:
                return Stop.ENOUGH
        failed, listed, pages = (counts[n] - self._run.at_start[n] for n in (Count.FAILED, Count.LISTED, Count.PAGES))
        if failed + listed > FREE_FAILURES + FAILURES_PER_PAGE * pages:
            return Stop.FAILURES
        is_late = time.monotonic() - self._began > HOPELESS_SECONDS
        if not counts[Count.PAGES] and is_late and self._fetcher.is_hopeless:
            return Stop.FAILURES
        return None

    def _wait(self, seconds: float, wake: Callable[[], None], *, is_quiet: bool) -> None:
        if seconds <= MAX_WAIT_SECONDS:
            self.ask_again_after = min(seconds, self.ask_again_after)
        elif is_quiet and not self._fetcher.outages.is_down:
            self._seeding.poll(idle=True, then=wake)
            if not self._seeding.is_busy:
                self._stop_when_quiet(Stop.HOSTS if seconds < inf else Stop.DRY if self.waiting() else Stop.NO_LINKS)

    def _stop_when_quiet(self, reason: Stop) -> None:
        if not self._record.counts()[Count.LEASED]:
            self.stop = reason
