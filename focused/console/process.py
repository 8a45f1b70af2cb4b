"""What the command line does to its own process. Nothing else changes the process that it runs in."""

import atexit
import gc
import os
import sys
from types import TracebackType

from focused.base.limits import ONE_THREAD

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


def use_one_thread() -> None:
    """Call it before NumPy is imported. A crawl's arrays are small, and idle BLAS threads spin."""
    os.environ.update({name: value for name, value in ONE_THREAD.items() if name not in os.environ})


def collect_less_garbage() -> None:
    """Call it when all is loaded."""
    gc.freeze()  # or every full collection walks all of WordNet
    gc.set_threshold(20_000)  # a page makes thousands of objects that die with it
