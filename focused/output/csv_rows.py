"""The CSV writer of every table that we make, with cells that are safe in a spreadsheet."""

import codecs
import csv
import io
import json
from collections.abc import Iterable, Mapping
from typing import Any

MAX_CELL_UNITS = 32_000  # Excel holds 32,767 UTF-16 units, and spills a longer cell over the next rows


def cell(value: Any) -> Any:
    """Return `value` so that a spreadsheet shows it in one cell and as text, never as a formula."""
    value = _as_text(value)
    if not isinstance(value, str):
        return value
    if is_too_long(value):
        value = _units_of(value)[: 2 * MAX_CELL_UNITS].decode("utf-16-le", "ignore")
    is_formula = value[:1] in ("\t", "\r") or value.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20"))
    return f"'{value}" if is_formula else value


def is_too_long(value: Any) -> bool:
    """Whether `cell` cuts it."""
    text = _as_text(value)
    return isinstance(text, str) and len(text) > MAX_CELL_UNITS // 2 and len(_units_of(text)) > 2 * MAX_CELL_UNITS


def _as_text(value: Any) -> Any:
    return json.dumps(value, default=str) if isinstance(value, dict | list) else value


def _units_of(text: str) -> bytes:
    return text[: MAX_CELL_UNITS + 1].encode("utf-16-le", "replace")


def csv_header(columns: Iterable[str]) -> bytes:
    """Return the opening of a file. Without a byte order mark, Excel would read it in the local code page."""
    return codecs.BOM_UTF8 + csv_row(columns)


def csv_item(item: Mapping[str, Any], columns: Iterable[str]) -> bytes:
    """Format an item as a row. A field that it lacks is an empty cell."""
    return csv_row(map(with_csv_cut(item).get, columns))


def with_csv_cut(item: Mapping[str, Any]) -> Mapping[str, Any]:
    """Add `csv` to the item's `cut` if one of its values is too long for a cell."""
    cuts = item.get("cut") or []
    if not isinstance(cuts, list) or "csv" in cuts or not any(map(is_too_long, item.values())):
        return item
    return {**item, "cut": [*cuts, "csv"]}


def csv_row(values: Iterable[Any]) -> bytes:
    """Return a row of safe cells. All text is quoted, since a spreadsheet may take any separator for its own."""
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(cell, values))
    return line.getvalue().encode(errors="replace")
