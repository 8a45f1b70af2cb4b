"""One worker process: how it starts, how it is given a task, and what it runs."""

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
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

import psutil

from focused.base.errors import FocusedError
from focused.base.limits import ONE_THREAD

_PR_SET_PDEATHSIG = 1

PIPE_BYTES = 2**19
KEPT_FUNCTIONS = 2  # in a worker, with all that they have cached: one for each step of reading a page


def send(pipe: IO[bytes], message: object) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    pipe.write(len(data).to_bytes(8, "little") + data)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """Return the next message. Raise EOFError if the other end has gone."""
    size = int.from_bytes(pipe.read(8), "little")
    data = pipe.read(size)
    if not size or len(data) < size:
        raise EOFError
    return pickle.loads(data)


def serve(tasks: IO[bytes], results: IO[bytes], parent: int) -> None:
    """Do tasks until the pipe closes.

    A task is a slot, a function to put there or None, its arguments, and the seconds after which it is hopeless.
    """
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
            gc.freeze()  # or every full collection walks all that is loaded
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
    """Whether a fork is safe: only on Linux, before there are threads. It starts at once, and shares the vectors."""
    is_alone = threading.active_count() == 1
    return sys.platform == "linux" and is_alone and multiprocessing.get_start_method(allow_none=True) != "spawn"


class GoneError(EOFError):
    """The process had ended before it was given the task."""


class Worker:
    """The parent's end of a worker process."""

    def __init__(self, pid: int, tasks: IO[bytes], results: IO[bytes], wait: Callable[[], object]) -> None:
        self._process = psutil.Process(pid)
        self._tasks = tasks
        self._results = results
        self._wait = wait
        self._functions: list[object] = [None] * KEPT_FUNCTIONS
        self._latest = 0

    @classmethod
    def fork(cls) -> "Worker":
        """Fork this process, which must have no other thread."""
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
    def spawn(cls) -> "Worker":
        """Start a new interpreter on this one's path, which under scrapyd holds the project's egg."""
        path = list(map(str, sys.path))
        program = f"import sys; sys.path[:] = {path!a}; from focused.base.worker import main; main({os.getpid()})"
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
        """Return what the function returns, or raise EOFError if the process ends. A function is sent only once."""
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
