"""Worker processes that do a task within a deadline and a memory bound.

multiprocessing is not used: it runs the user's main script again in each worker, and refuses inside a daemon process.
"""

import ctypes
import faulthandler
import gc
import logging
import multiprocessing
import os
import pickle
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any, TypeVar

import psutil

from focused.base.errors import FocusedError
from focused.base.limits import MAX_READING_BYTES, MAX_READING_SECONDS, ONE_THREAD

_PR_SET_PDEATHSIG = 1

PIPE_BYTES = 2**19
KEPT_FUNCTIONS = 2  # in a worker, with all that they have cached: one for each step of reading a page

MOST_WORKERS = 4  # more would only wait for the crawl's own process
LEAST_WORKERS = 2  # so that one slow page holds up no other
HELP_AFTER_SECONDS = 0.03  # each worker learns every word anew, so further ones only take pages that have waited
WATCH_SECONDS = 0.1
BUSY_MACHINE = 12  # a task that gets no processor time is ended after this many times its deadline
UNBOUNDED_SECONDS = 24 * 3600
SPAWN_AFTER_SECONDS = 1.0  # of tasks' waiting; about what starting an interpreter costs
CRASHED = "its reader crashed"

Result = TypeVar("Result")


def send(pipe: IO[bytes], message: object) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    pipe.write(len(data).to_bytes(8, "little") + data)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """Raise EOFError if the other end has gone."""
    size = int.from_bytes(pipe.read(8), "little")
    data = pipe.read(size)
    if not size or len(data) < size:
        raise EOFError
    return pickle.loads(data)


def serve(tasks: IO[bytes], results: IO[bytes], parent: int) -> None:
    """A task is a slot, a function to put there or None, its arguments, and the seconds after which it is hopeless."""
    for number in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group, and the parent's to act on
        signal.signal(number, signal.SIG_IGN)
    logging.disable()
    is_tied = _tie_to(parent)
    functions: dict[int, Callable[..., Any]] = {}
    is_warm = False
    while True:
        try:
            slot, new, arguments, seconds = receive(tasks)
        except EOFError:
            return
        function = functions[slot] = new or functions[slot]
        if not is_tied:  # a busy worker would not see its pipe close; this timer needs no GIL
            faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            reply: tuple[Any, Exception | None] = function(*arguments), None
        except (FocusedError, MemoryError, OSError, sqlite3.Error) as error:
            reply = None, error
        except Exception:
            reply = None, RuntimeError(traceback.format_exc())
        if not is_tied:
            faulthandler.cancel_dump_traceback_later()
        send(results, reply)
        if not is_warm:
            gc.freeze()  # or every full collection walks all of WordNet
            gc.set_threshold(20_000)  # a page makes thousands of objects that die with it
            is_warm = True


def _tie_to(parent: int) -> bool:
    """Have Linux kill this process when the thread that started it ends."""
    if sys.platform != "linux" or ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL) != 0:
        return False
    if os.getppid() != parent:
        os._exit(0)
    return True


def main(parent: int) -> None:
    """Serve on standard input and output, which nothing else may then print to."""
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    serve(sys.stdin.buffer, results, parent)
    os._exit(0)


def can_fork() -> bool:
    """A fork starts at once and shares the word vectors, but is safe only on Linux, before there are threads."""
    is_alone = threading.active_count() == 1
    return sys.platform == "linux" and is_alone and multiprocessing.get_start_method(allow_none=True) != "spawn"


class GoneError(EOFError):
    """The process had ended before it was given the task."""


class Process:
    def __init__(self, pid: int, tasks: IO[bytes], results: IO[bytes], wait: Callable[[], object]) -> None:
        self._process = psutil.Process(pid)
        self._tasks = tasks
        self._results = results
        self._wait = wait
        self._functions: list[object] = [None] * KEPT_FUNCTIONS
        self._latest = 0

    @classmethod
    def fork(cls) -> "Process":
        import fcntl

        (tasks_in, tasks_out), (results_in, results_out), parent = os.pipe(), os.pipe(), os.getpid()
        with suppress(OSError):  # a page then crosses in one go, and neither side waits for the other's turn
            for pipe in (tasks_in, results_in):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        if pid := os.fork():
            os.close(tasks_in)
            os.close(results_out)
            return cls(pid, os.fdopen(tasks_out, "wb"), os.fdopen(results_in, "rb"), lambda: os.waitpid(pid, 0))
        try:
            from threadpoolctl import threadpool_limits

            gc.freeze()  # the parent's garbage must not close files here
            signal.set_wakeup_fd(-1)
            nothing = os.open(os.devnull, os.O_RDWR)
            for number in set(map(int, os.listdir("/proc/self/fd"))) - {tasks_in, results_out}:
                os.dup2(nothing, number)  # let go of the parent's locks, sockets and terminal
            threadpool_limits(1)
            serve(os.fdopen(tasks_in, "rb"), os.fdopen(results_out, "wb"), parent)
        finally:
            os._exit(0)

    @classmethod
    def spawn(cls) -> "Process":
        """Start a new interpreter on this one's path, which under scrapyd holds the project's egg."""
        path = list(map(str, sys.path))
        program = f"import sys; sys.path[:] = {path!a}; from focused.base.pool import main; main({os.getpid()})"
        started = subprocess.Popen(
            [sys.executable, "-c", program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | ONE_THREAD,
            start_new_session=True,  # these two keep Ctrl-C from it
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert started.stdin
        assert started.stdout
        return cls(started.pid, started.stdin, started.stdout, started.wait)

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> Any:
        """Raise what the function raises, or EOFError if the process ends. A function is sent once for many calls."""
        is_known = function in self._functions
        slot = self._functions.index(function) if is_known else (self._latest + 1) % KEPT_FUNCTIONS
        try:
            send(self._tasks, (slot, None if is_known else function, arguments, seconds))
        except OSError:
            raise GoneError from None
        self._functions[slot], self._latest = function, slot
        result, error = receive(self._results)
        if error:
            raise error
        return result

    def usage(self) -> tuple[float, int]:
        """Return its processor seconds and resident bytes."""
        with suppress(psutil.Error):
            # On Windows, a virtual environment's python.exe starts the real one as its child.
            process = (self._process.children() if sys.platform == "win32" else []) or [self._process]
            return sum(process[0].cpu_times()[:2]), process[0].memory_info().rss
        return 0.0, 0

    def kill(self) -> None:
        with suppress(psutil.Error):
            self._process.kill()

    def close(self) -> None:
        self.kill()
        for close in (self._wait, self._tasks.close, self._results.close):
            with suppress(OSError):
                close()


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

    process: Process
    seconds: float
    looks: int = 0
    start: tuple[float, int] = (0.0, 0)
    cause: str = ""

    def look(self) -> None:
        self.looks += 1
        seconds, size = self.process.usage()
        if self.looks == 1:
            self.start = seconds, size
        elif size - self.start[1] > MAX_READING_BYTES:
            self.cause = "too much memory to read"
        elif seconds - self.start[0] > self.seconds or self.looks * WATCH_SECONDS > BUSY_MACHINE * self.seconds:
            self.cause = "too slow to read"
        if self.cause:
            self.process.kill()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pool_size() -> int:
    return max(LEAST_WORKERS, min(cores(), MOST_WORKERS))


class Pool:
    """Each worker has a thread that feeds it. Make the pool before any other thread, so that it can fork.

    Where it cannot, one interpreter starts at once, and more only when tasks have had to wait.
    """

    def __init__(self, prepare: Callable[[], object], size: int | None = None, forked: Process | None = None) -> None:
        """`prepare` loads what the tasks need, and is exempt from their bounds."""
        self.size = size or pool_size()
        self._prepare = prepare
        self._tasks: deque[_Task] = deque()
        self._watches: dict[int, _Watch] = {}
        self._lock = threading.Condition()
        self._closed = threading.Event()
        self._waited = 0.0
        processes: list[Process | None] = [forked]
        if can_fork():
            prepare()
            processes = [Process.fork() for _ in range(self.size)]
        self._feeders = [self._start(self._feed, process, rank > 0) for rank, process in enumerate(processes)]
        self._start(self._watch)

    def submit(
        self, function: Callable[..., Result], *arguments: Any, seconds: float = MAX_READING_SECONDS
    ) -> Future[Result]:
        """The future raises AbandonedError for a task past its bounds. A worker keeps its latest functions."""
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
                watch.process.kill()
            while self._tasks:
                self._tasks.pop().future.cancel()
        for feeder in self._feeders:
            feeder.join(5)

    def _start(self, target: Callable[..., None], *arguments: Any) -> threading.Thread:
        thread = threading.Thread(target=target, args=arguments, daemon=True)
        thread.start()
        return thread

    def _feed(self, process: Process | None, is_helper: bool) -> None:
        while not self._closed.is_set():
            try:
                process = process or self._spawn()
            except FocusedError as error:
                if task := self._next(is_helper):
                    task.future.set_exception(error)
                continue
            if task := self._next(is_helper):
                process = self._run(process, task)
        if process:
            process.close()

    def _spawn(self, tries: int = 2) -> Process:
        try:
            process = Process.spawn()
        except OSError as error:
            raise FocusedError(f"Cannot start a process to read pages: {error.strerror}.") from None
        try:
            self._call(process, self._prepare, (), _Watch(process, BUSY_MACHINE * MAX_READING_SECONDS))
        except Exception as error:
            process.close()
            if isinstance(error, EOFError) and tries > 1 and not self._closed.is_set():
                return self._spawn(tries - 1)  # something else may have killed it
            raise FocusedError(f"A process to read pages failed to start: {str(error) or 'it ended at once'}") from None
        return process

    def _next(self, is_helper: bool) -> _Task | None:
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

    def _run(self, process: Process, task: _Task) -> Process | None:
        """Return the process if it can go on."""
        watch = _Watch(process, task.seconds)
        try:
            task.future.set_result(self._call(process, task.function, task.arguments, watch))
        except (EOFError, MemoryError) as error:
            cause = "too much memory to read" if isinstance(error, MemoryError) else watch.cause
            task.crashes += not isinstance(error, GoneError)
            process.close()
            if not cause and task.crashes < 2 and not self._closed.is_set():
                return self._run_again(task)
            task.future.set_exception(AbandonedError(cause or CRASHED))
            return None
        except Exception as error:
            task.future.set_exception(error)
        return process

    def _run_again(self, task: _Task) -> Process | None:
        """Use a new process: if something else killed the last one, it may be killing all the others too."""
        try:
            process = self._spawn()
        except FocusedError as error:
            task.future.set_exception(AbandonedError(CRASHED) if self._closed.is_set() else error)
            return None
        return self._run(process, task)

    def _call(self, process: Process, function: Callable[..., Any], arguments: tuple[Any, ...], watch: _Watch) -> Any:
        with self._lock:
            if self._closed.is_set():
                raise EOFError
            self._watches[id(watch)] = watch
        try:
            return process.call(function, arguments, BUSY_MACHINE * watch.seconds)
        finally:
            with self._lock:
                del self._watches[id(watch)]

    def _watch(self) -> None:
        while not self._closed.wait(WATCH_SECONDS):
            with self._lock:
                for watch in self._watches.values():
                    watch.look()
                self._waited += WATCH_SECONDS * bool(self._tasks)
                if self._waited > SPAWN_AFTER_SECONDS and len(self._feeders) < self.size:
                    self._waited = 0.0
                    self._feeders.append(self._start(self._feed, None, True))


def reading_and_export_pools(prepare: Callable[[], object]) -> tuple[Pool, Pool]:
    """Return a pool, and one of a single worker for long tasks, which would cost a reader all the words it knows."""
    forked = None
    if can_fork():
        prepare()
        forked = Process.fork()
    return Pool(prepare), Pool(tuple, 1, forked)
