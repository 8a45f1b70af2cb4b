"""The command line's errors, in a Python caller's terms."""

import re

from focused.base.errors import FocusedError

_FLAG = re.compile(r'-a "?(\w+)|-s JOBDIR=?|\bJOBDIR\b|-s (?=[A-Z])')


def for_python(error: FocusedError) -> FocusedError:
    def reworded(flag: re.Match[str]) -> str:
        return flag[0].removeprefix("-a ") if flag[1] else "folder" if "JOBDIR" in flag[0] else "the setting "

    return type(error)(_FLAG.sub(reworded, str(error)))


def for_judge(error: FocusedError) -> FocusedError:
    """A Judge has no settings."""
    message = re.sub(r"give -s (FOCUSED_TRUST_MODEL=true), or set that", r"set \1", str(error))
    if "FOCUSED_EMBEDDINGS" in message:
        message += " A Judge takes FOCUSED_EMBEDDINGS as the keyword embeddings."
    return for_python(type(error)(message))
