"""The Arrow type of a column: one in which every value reads back as it was given."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

import pyarrow as pa

from focused.output.values import depth_of

MAX_DEPTH = 30  # Arrow's readers refuse a schema of over 64 levels, and in Parquet a list takes two

_ARROW_ERRORS = (ValueError, TypeError, OverflowError, NotImplementedError)


def common_type(kinds: Iterable[Any]) -> Any:
    """Return None if there is none, or if one of them is None."""
    common = pa.null()
    for kind in kinds:
        if kind is None:
            return None
        if pa.types.is_date(common) and pa.types.is_timestamp(kind):
            common = kind
        elif not (pa.types.is_date(kind) and pa.types.is_timestamp(common)):
            try:
                schemas = [pa.schema([("", common)]), pa.schema([("", kind)])]
                common = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
            except _ARROW_ERRORS:
                return None
    return common


def inferred_type(values: Sequence[Any]) -> Any:
    """Each class is asked by itself, since Arrow goes by the first value and would cut a time down to its date."""
    by_class = defaultdict(list)
    for value in values:
        by_class[type(value)].append(value)
    with suppress(*_ARROW_ERRORS):
        if depth_of(values) <= MAX_DEPTH:
            return common_type([pa.array(alike).type for alike in by_class.values()])
    return None


def array_of(values: Sequence[Any], kind: Any) -> Any:
    if pa.types.is_timestamp(kind):
        zone = UTC if kind.tz else None
        values = [datetime.combine(value, time(), zone) if type(value) is date else value for value in values]
    elif pa.types.is_floating(kind):
        values = [float(value) if isinstance(value, Decimal) else value for value in values]
    return pa.array(values, kind)


def holds(kind: Any, values: Sequence[Any]) -> bool:
    """Arrow rounds numbers, drops fields and splits strings without a word, so the values are read back."""
    try:
        return "struct<>" not in str(kind) and _is_same(values, array_of(values, kind).to_pylist())
    except _ARROW_ERRORS:
        return False


def _is_same(given: Any, stored: Any) -> bool:
    match given, stored:
        case dict(), dict():
            return all(_is_same(inner, stored.get(name)) for name, inner in given.items())
        case list() | tuple(), list() | tuple():
            return len(given) == len(stored) and all(map(_is_same, given, stored))
        case (bool(), _) | (_, bool()):
            return given is stored
        case float(), _:
            return isinstance(stored, float) and (given == stored or (given != given and stored != stored))
        case Decimal(), float():
            return given == Decimal(repr(stored))
        case date(), datetime() if not isinstance(given, datetime):
            return True  # it is stored as its midnight
    return bool(given == stored)
