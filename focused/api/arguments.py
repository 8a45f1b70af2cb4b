"""What Python callers pass: its types, and its plain values.

`crawl`, `export` and `Judge` spell out their keywords, since notebooks complete no others. A test keeps them in step
with the option models. `**unknown` takes a misspelt one, so that it gets those models' error.
"""

import os
import re
import sys
from collections.abc import Container, Iterable, Mapping
from numbers import Real
from typing import Any, Literal

from focused.base.errors import ArgumentError

Place = str | os.PathLike[str]  # a path or a URL
Places = Place | Iterable[Place]
Words = str | Iterable[str]  # one text may hold several, with commas
Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]
Limit = int | Literal["none"]  # "none" lifts the limit of the crawl that is resumed
Pages = str | bytes | Iterable[str | bytes]  # texts or HTML


def given_in(parameters: Mapping[str, Any], *, but: Container[str]) -> dict[str, Any]:
    """Return the arguments that are not None, from a function's first `locals()`, with those in its `**unknown`."""
    named = {name: value for name, value in parameters.items() if name != "unknown" and name not in but}
    return {name: value for name, value in (named | parameters["unknown"]).items() if value is not None}


def is_missing(cell: object) -> bool:
    if (pandas := sys.modules.get("pandas")) and (cell is pandas.NA or cell is pandas.NaT):
        return True
    return cell is None or (isinstance(cell, Real) and cell != cell)


def refuse_table(value: object, name: str) -> None:
    """Raise ArgumentError for a data frame or a dict, whose column names or keys would pass for its values."""
    if isinstance(value, Mapping) or hasattr(type(value), "columns"):
        raise ArgumentError(f"{name} takes a list or one column, not a whole {type(value).__name__}.")


def plain_path(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def plain(value: Any) -> Any:
    """Return a path as text, and any iterable as a list, which can be read again and pickled."""
    is_several = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    return list(map(plain_path, value)) if is_several else plain_path(value)
