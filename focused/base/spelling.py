"""How a message names an option or a setting: as the user gives them, on a command line or in Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum


class Spelling(Enum):
    FLAGS = "--max-pages 10"
    SCRAPY = "-a max_pages=10"
    PYTHON = "max_pages=10"


_of_process = Spelling.SCRAPY
_of_call: ContextVar[Spelling | None] = ContextVar("spelling", default=None)


def spelling() -> Spelling:
    """Return the spelling in force."""
    return _of_call.get() or _of_process


def set_spelling(chosen: Spelling) -> None:
    """Set the spelling of the whole process. Only a process of our own does so."""
    global _of_process
    _of_process = chosen


@contextmanager
def spelled(chosen: Spelling) -> Iterator[None]:
    """Use a spelling for the messages that this thread makes meanwhile."""
    token = _of_call.set(chosen)
    try:
        yield
    finally:
        _of_call.reset(token)


def option(name: str, value: object = None) -> str:
    """Return an option as the user would give it, with its value if there is one. Quoting is left to the caller."""
    if spelling() == Spelling.FLAGS:
        flag = name.replace("_", "-")
        if value is False:
            return f"--no-{flag}"
        return f"--{flag}" if value is None else f"--{flag} {value}"
    if value is False and spelling() == Spelling.SCRAPY:
        value = "false"
    if spelling() == Spelling.SCRAPY and name == "folder":
        return setting("JOBDIR", value)
    pair = name if value is None else f"{name}={value}"
    return f"-a {pair}" if spelling() == Spelling.SCRAPY else pair


def setting(name: str, value: object = None) -> str:
    """Return a Scrapy setting as the user would give it, with its value if there is one."""
    pair = name if value is None else f"{name}={value}"
    return f"the setting {pair}" if spelling() == Spelling.PYTHON else f"-s {pair}"
