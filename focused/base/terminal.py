"""Lines for the user: safe to print, and in the terms of the command that they ran."""

import os
import re
import sys
from collections.abc import Container
from contextlib import suppress

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
_ARGUMENT = re.compile(r"""(?<![^\s(])-a (["']?)(\w+)(=?)|(?<!\S)-s (["']?)JOBDIR=""")

flag_names: set[str] = set()  # the arguments that are named as flags; the command line sets it


def program() -> str:
    """Return the name by which to call our commands."""
    folder, name = os.path.split(sys.argv[0] if sys.argv else "")
    name = os.path.basename(folder) if name == "__main__.py" else os.path.splitext(name)[0]
    return "scrapy" if name == "scrapy" else "focused"


def as_typed(line: str) -> str:
    """Name the arguments as flags, for a user who gives them so."""
    return as_flags(line, flag_names) if flag_names else line


def as_flags(line: str, names: Container[str]) -> str:
    """Return the line with each `-a NAME=` that has one of these names as its flag, and `-s JOBDIR=` as `--folder`."""

    def flag(found: re.Match[str]) -> str:
        if found[2] is None:
            return f"--folder {found[4]}"
        return f"--{found[2].replace('_', '-')}{' ' * len(found[3])}{found[1]}" if found[2] in names else found[0]

    return _ARGUMENT.sub(flag, line)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def printable(text: str) -> str:
    """Return `text` on one line, without control characters that a terminal would act on."""
    return _CONTROLS.sub(" ", text)


def say(line: str) -> None:
    """Write a line to standard error, if anybody is still reading that."""
    if sys.stderr:
        with suppress(OSError):
            print(as_typed(printable(line)), file=sys.stderr, flush=True)
