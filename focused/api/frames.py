"""Data frames and their cells, recognised without importing their libraries."""

import sys
from collections.abc import Mapping
from numbers import Real

from focused.base.errors import ArgumentError


def is_missing(cell: object) -> bool:
    if (pandas := sys.modules.get("pandas")) and (cell is pandas.NA or cell is pandas.NaT):
        return True
    return cell is None or (isinstance(cell, Real) and cell != cell)


def refuse_table(value: object, name: str) -> None:
    """Iterating over a data frame or a dict gives its column names or keys, which would pass for its values."""
    if isinstance(value, Mapping) or hasattr(type(value), "columns"):
        raise ArgumentError(f"{name} takes a list or one column, not a whole {type(value).__name__}.")
