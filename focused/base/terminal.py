"""Lines for the user: safe to print, and in the terms of the command that they ran."""

import os
import re
import sys
from contextlib import suppress

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")


def program() -> str:
    """Return the name by which to call our commands."""
    folder, name = os.path.split(sys.argv[0] if sys.argv else "")
    name = os.path.basename(folder) if name == "__main__.py" else os.path.splitext(name)[0]
    return "scrapy" if name == "scrapy" else "focused"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def printable(text: str) -> str:
    """Return `text` on one line, without control characters that a terminal would act on."""
    return _CONTROLS.sub(" ", text)


def say(line: str) -> None:
    """Write a line to standard error, if anybody is still reading that."""
    if sys.stderr:
        with suppress(OSError):
            print(printable(line), file=sys.stderr, flush=True)
