"""What the command line does to its own process. Nothing else changes the process that it runs in."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any

from focused.base.limits import ONE_THREAD
from focused.base.terminal import say

INTERRUPTED = "Interrupted."


def end_quietly() -> None:
    """Make Ctrl-C one line wherever it lands, and a reader of the output that has gone no error."""
    usual = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        cause: BaseException | None = error
        while cause and not isinstance(cause, KeyboardInterrupt):  # an interrupted import may raise something else
            cause = cause.__cause__ or cause.__context__
        if cause:
            print(INTERRUPTED, file=sys.stderr)
        elif not isinstance(error, BrokenPipeError):
            usual(kind, error, trace)

    sys.excepthook = report
    atexit.register(_drop_unread_output)


def _drop_unread_output() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again, and exit with 120
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def ending_tidily() -> Iterator[None]:
    """Have a signal to end unwind the stack, as Ctrl-C does, so that no partial file stays."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]  # nohup ignores SIGHUP

    def handle_all(handler: Any) -> None:
        for number in numbers:
            signal.signal(number, handler)

    def end(number: int, frame: object) -> None:
        handle_all(signal.SIG_IGN)
        say(INTERRUPTED)
        raise SystemExit(128 + number)

    handle_all(end)
    try:
        yield
    finally:
        handle_all(signal.SIG_DFL)


def use_one_thread() -> None:
    """Limit BLAS to one thread, if called before NumPy is imported. Our arrays are small, and idle threads spin."""
    os.environ.update({name: value for name, value in ONE_THREAD.items() if name not in os.environ})


def collect_garbage_seldom() -> None:
    """Make garbage collections rarer. An import makes thousands of objects that stay, and a page as many that die."""
    gc.set_threshold(20_000)


def stop_collecting_loaded() -> None:
    """Keep garbage collections, and the one at the exit, from walking all that is loaded by now."""
    gc.freeze()
