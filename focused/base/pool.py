"""A pool of worker processes that do each task within a deadline and a memory bound.

Pebble and loky cannot start inside a daemon process, give up the whole pool when an idle worker is killed, and bound
neither a task's processor time nor its memory. Where Pebble spawns, it runs the user's main script again.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from focused.base.errors import FocusedError
from focused.base.limits import MAX_READING_BYTES, MAX_READING_SECONDS
from focused.base.worker import GoneError, Worker, can_fork

MOST_WORKERS = 4  # more would only wait for the crawl's own process
LEAST_WORKERS = 2  # so that one slow page holds up no other
HELP_AFTER_SECONDS = 0.01  # each worker learns every word anew, so further ones only take pages that have waited
WATCH_SECONDS = 0.1
BUSY_MACHINE = 12  # a task that gets no processor time is ended after this many times its deadline
UNBOUNDED_SECONDS = 24 * 3600
SPAWN_AFTER_SECONDS = 1.0  # of tasks' waiting; about what starting an interpreter costs
CRASHED = "its reader crashed"
TOO_MUCH_MEMORY = "too much memory to read"

Result = TypeVar("Result")


class AbandonedError(Exception):
    """The work on a page was given up, for this cause."""


@dataclass(slots=True)
class _Task:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    seconds: float
    future: Future[Any] = field(default_factory=Future)
    asked_at: float = field(default_factory=time.monotonic)
    crashes: int = 0


@dataclass(slots=True)
class _Watch:
    """A task under way. Its use is measured from the first look at it, so that quick tasks cost nothing."""

    worker: Worker
    seconds: float
    looks: int = 0
    start: tuple[float, int] = (0.0, 0)
    cause: str = ""

    def look(self) -> None:
        """Kill the worker if the task is past a bound, and note the cause."""
        self.looks += 1
        seconds, size = self.worker.usage()
        if self.looks == 1:
            self.start = seconds, size
        elif size - self.start[1] > MAX_READING_BYTES:
            self.cause = TOO_MUCH_MEMORY
        elif seconds - self.start[0] > self.seconds or self.looks * WATCH_SECONDS > BUSY_MACHINE * self.seconds:
            self.cause = "too slow to read"
        if self.cause:
            self.worker.kill()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pool_size() -> int:
    return max(LEAST_WORKERS, min(cores(), MOST_WORKERS))


class Pool:
    """Worker processes, each with a thread that feeds it tasks.

    Make the pool before any other thread, so that it can fork. Where it cannot, one interpreter starts at once, and
    more only when tasks have had to wait.
    """

    def __init__(self, prepare: Callable[[], object], size: int | None = None, forked: Worker | None = None) -> None:
        """Make a pool whose workers first call `prepare`, which loads what the tasks need and has no bounds."""
        self.size = size or pool_size()
        self._prepare = prepare
        self._tasks: deque[_Task] = deque()
        self._watches: dict[Worker, _Watch] = {}
        self._lock = threading.Condition()
        self._closed = threading.Event()
        self._waited = 0.0
        workers: list[Worker | None] = [forked]
        if can_fork():
            prepare()
            workers = [Worker.fork() for _ in range(self.size)]
        self._feeders = [self._start(self._feed, worker, rank > 0) for rank, worker in enumerate(workers)]
        self._start(self._watch)

    def submit(
        self, function: Callable[..., Result], *arguments: Any, seconds: float = MAX_READING_SECONDS
    ) -> Future[Result]:
        """Return a future of the result, which raises AbandonedError for a task past its bounds."""
        task = _Task(function, arguments, seconds)
        with self._lock:
            self._tasks.append(task)
            self._lock.notify_all()
        return task.future

    def submit_unbounded(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """Start work that grows with the crawl."""
        return self.submit(function, *arguments, seconds=UNBOUNDED_SECONDS)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._lock.notify_all()
            for watch in self._watches.values():
                watch.worker.kill()
            while self._tasks:
                self._tasks.pop().future.cancel()
        for feeder in self._feeders:
            feeder.join(5)

    def _start(self, target: Callable[..., None], *arguments: Any) -> threading.Thread:
        thread = threading.Thread(target=target, args=arguments, daemon=True)
        thread.start()
        return thread

    def _feed(self, worker: Worker | None, is_helper: bool) -> None:
        while not self._closed.is_set():
            with suppress(FocusedError, EOFError):  # the next task tries again, and raises the error
                worker = worker or self._spawn()
            if task := self._next(is_helper):
                worker = self._run(worker, task)
        if worker:
            worker.close()

    def _spawn(self, tries: int = 2) -> Worker:
        """Return a new worker that has been prepared. Raise EOFError if the pool is closed meanwhile."""
        try:
            worker = Worker.spawn()
        except OSError as error:
            raise FocusedError(f"Cannot start a process to read pages: {error.strerror}.") from None
        try:
            self._call(worker, self._prepare, (), BUSY_MACHINE * MAX_READING_SECONDS)
        except Exception as error:
            worker.close()
            if self._closed.is_set():
                raise EOFError from None
            if isinstance(error, EOFError) and tries > 1:
                return self._spawn(tries - 1)  # something else may have killed it
            raise FocusedError(f"A process to read pages failed to start: {str(error) or 'it ended at once'}") from None
        return worker

    def _next(self, is_helper: bool) -> _Task | None:
        """Wait for a task and return it, or None once the pool is closed."""
        with self._lock:
            while not self._closed.is_set():
                if not self._tasks:
                    self._lock.wait()
                elif is_helper and (left := self._tasks[0].asked_at + HELP_AFTER_SECONDS - time.monotonic()) > 0:
                    self._lock.wait(left)
                else:
                    task = self._tasks.popleft()
                    if task.future.set_running_or_notify_cancel():
                        return task
        return None

    def _run(self, worker: Worker | None, task: _Task) -> Worker | None:
        """Do the task and set its future. Return the worker if it can go on."""
        try:
            worker = worker or self._spawn()
            task.future.set_result(self._call(worker, task.function, task.arguments, task.seconds))
        except (EOFError, AbandonedError) as error:
            if worker:
                worker.close()
            if not isinstance(error, GoneError):
                task.crashes += 1
            if isinstance(error, EOFError) and task.crashes < 2 and not self._closed.is_set():
                return self._run(None, task)  # in a new worker: what killed this one may be killing the others too
            task.future.set_exception(AbandonedError(str(error) or CRASHED))
            return None
        except Exception as error:
            task.future.set_exception(error)
        return worker

    def _call(self, worker: Worker, function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> Any:
        """Return the function's result. Raise AbandonedError past a bound, and EOFError if the worker ends."""
        watch = _Watch(worker, seconds)
        with self._lock:
            if self._closed.is_set():
                raise EOFError
            self._watches[worker] = watch
        try:
            return worker.call(function, arguments, BUSY_MACHINE * seconds)
        except MemoryError:
            raise AbandonedError(TOO_MUCH_MEMORY) from None
        except EOFError:
            if watch.cause:
                raise AbandonedError(watch.cause) from None
            raise
        finally:
            with self._lock:
                del self._watches[worker]

    def _watch(self) -> None:
        while not self._closed.wait(WATCH_SECONDS):
            with self._lock:
                for watch in self._watches.values():
                    watch.look()
                if self._tasks:
                    self._waited += WATCH_SECONDS
                if self._waited > SPAWN_AFTER_SECONDS and len(self._feeders) < self.size:
                    self._waited = 0.0
                    self._feeders.append(self._start(self._feed, None, True))


def reading_and_export_pools(prepare: Callable[[], object]) -> tuple[Pool, Pool]:
    """Return a pool, and one of a single worker for long tasks, which would cost a reader all the words it knows."""
    forked = None
    if can_fork():
        prepare()
        forked = Worker.fork()
    return Pool(prepare), Pool(tuple, 1, forked)
