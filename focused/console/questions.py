"""Asking the user in a terminal, without waiting for ever."""

import os
import select
import sys
import time
from collections.abc import Sequence

from focused.base.terminal import printable, say

PATIENCE_SECONDS = 60


def can_ask() -> bool:
    """Whether standard input is a terminal that may be read. A job in the background would be stopped for that."""
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    try:
        return sys.platform == "win32" or os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # it is not this process's own terminal, so nothing stops it
        return True


def choose(question: str, answers: Sequence[str]) -> int:
    """Return the index of the answer. Enter alone, or silence, gives the first."""
    say(printable(question))
    for number, answer in enumerate(answers, 1):
        say(printable(f"  {number}. {answer}"))
    deadline, numbers = time.monotonic() + PATIENCE_SECONDS, [str(n + 1) for n in range(len(answers))]
    while True:
        say(f"Type a number and Enter. With none, it is 1 in {deadline - time.monotonic():.0f} s.")
        typed = typed_line(deadline - time.monotonic())
        if not typed or typed in numbers:
            return int(typed or 1) - 1


def typed_line(seconds: float) -> str:
    """Return the user's next line, or nothing if none comes in that time."""
    return sys.stdin.readline().strip() if _has_input(time.monotonic() + seconds) else ""


def _has_input(deadline: float) -> bool:
    if sys.platform != "win32":
        return bool(select.select([sys.stdin], [], [], max(0.0, deadline - time.monotonic()))[0])
    import msvcrt

    while not msvcrt.kbhit() and time.monotonic() < deadline:
        time.sleep(0.05)
    return msvcrt.kbhit()
