"""What Python callers pass, as plain values."""

import os
import sys
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from focused.base.errors import ArgumentError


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
