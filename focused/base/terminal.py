"""Text from the web, made safe to print."""

import re
import sys
from contextlib import suppress

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")


def printable(text: str) -> str:
    """Return `text` on one line, without control characters that a terminal would act on."""
    return _CONTROLS.sub(" ", text)


def say(line: str) -> None:
    """Write a line to standard error, if anybody is still reading that."""
    if sys.stderr:
        with suppress(OSError):
            print(printable(line), file=sys.stderr, flush=True)
