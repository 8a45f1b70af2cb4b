"""Leasing links from Redis in the background."""

import logging
from collections.abc import Callable
from functools import partial
from math import inf
from typing import NamedTuple

from scrapy import Request
from scrapy.utils.asyncio import CallLaterResult, call_later

from focused.base.executor import Executor
from focused.base.fatal_errors import FatalErrors
from focused.crawler.stops import Stop
from focused.distributed.worker import Worker
from focused.runtime.request_source import RequestSource
from focused.runtime.run import Run

POLL_SECONDS = 0.1  # for a worker that waits on what the others do

logger = logging.getLogger(__name__)


class _Answer(NamedTuple):
    """What came of asking the source once."""

    request: Request | None = None
    stop: Stop | None = None
    seconds: float = POLL_SECONDS
    waiting: int = 0
    idle_above: int | None = None  # the priority asked about, if no link above it is still to come


class PrefetchingSource:
    """`Requests` that leases in the executor's thread, since Scrapy's scheduler cannot wait for Redis.

    `next` returns None at once, and leases a link in the background. `wake` is called when its request is ready.
    """

    ask_again_after = inf

    def __init__(
        self, source: RequestSource, worker: Worker, executor: Executor, run: Run, fatal_errors: FatalErrors
    ) -> None:
        self._source = source
        self._worker = worker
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

    def next(self, wake: Callable[[], None]) -> Request | None:
        if self._is_unread:
            self._is_unread, self.stop = False, self._answer.stop
            return self._answer.request
        self.stop, self._answer = None, _Answer(waiting=self._answer.waiting)
        self._is_asked_since = self._is_ordered
        if not self._is_ordered:
            self._is_ordered = True
            if self._timer is not None:
                self._timer.cancel()
            self._executor.post(partial(self._ask, wake, self._priority), partial(self._on_answer, wake))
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

    def _ask(self, wake: Callable[[], None], priority: int | None) -> _Answer:
        source = self._source
        try:
            with self._fatal_errors.guarded():
                self._worker.keep_up()
            if request := source.next(wake):
                return _Answer(request, waiting=self._answer.waiting)
            with self._fatal_errors.guarded():
                idle_above = None if priority is None or source.is_busy_above(priority) else priority
                return _Answer(
                    None, source.stop, min(source.ask_again_after, POLL_SECONDS), source.waiting(), idle_above
                )
        except Exception:
            logger.exception("Could not choose the next link")
        return _Answer()

    def _on_answer(self, wake: Callable[[], None], answer: _Answer) -> None:
        self._is_ordered = False
        self._timer = call_later(answer.seconds, wake)
        if self._is_asked_since and not answer.request:
            self.next(wake)
        elif answer.request or answer.stop or answer.idle_above is not None:
            self._answer, self._is_unread = answer, True
            self._priority = self._priority if answer.idle_above is None else None
            wake()
        else:
            self._answer = answer
