"""The inside of a worker process: take a task, send back its result, and die with the parent."""

import ctypes
import faulthandler
import gc
import logging
import os
import pickle
import signal
import sqlite3
import sys
import traceback
from collections.abc import Callable
from typing import IO, Any

from focused.base.errors import FocusedError

_PR_SET_PDEATHSIG = 1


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
    """A task is a function or None for the last one, its arguments, and the seconds after which it is hopeless."""
    for number in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group, and the parent's to act on
        signal.signal(number, signal.SIG_IGN)
    logging.disable()
    is_tied = _tie_to(parent)
    function: Callable[..., Any] = print
    is_warm = False
    while True:
        try:
            new, arguments, seconds = receive(tasks)
        except EOFError:
            return
        function = new or function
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
