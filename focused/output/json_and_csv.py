"""The JSON and CSV writers: pages.json, pages.jsonl and pages.csv, with cells that are safe in a spreadsheet."""

import codecs
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from focused.base.files import NOTHING, Extent, continuing
from focused.output.items import as_json_line

MAX_CELL_UNITS = 32_000  # Excel holds 32,767 UTF-16 units, and spills a longer cell over the next rows

ENDINGS = {"pages.json": b"\n]\n", "pages.jsonl": b"", "pages.csv": b""}
EMPTY = (NOTHING,) * len(ENDINGS)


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


class Tables:
    def __init__(self, files: Sequence[BinaryIO], columns: Sequence[str]) -> None:
        self._columns = columns
        self._files = files
        if not files[0].tell():
            files[0].write(b"[")
            files[2].write(codecs.BOM_UTF8 + csv_row(columns))  # without the mark, Excel reads the local code page
        self._is_empty = not files[1].tell()

    def write(self, item: Mapping[str, Any]) -> None:
        array, lines, table = self._files
        line = as_json_line(item)
        array.write((b"\n" if self._is_empty else b",\n") + line)
        lines.write(line + b"\n")
        table.write(csv_item(item, self._columns))
        self._is_empty = False

    def sizes(self) -> list[int]:
        return [file.tell() for file in self._files]


@contextmanager
def open_tables(folder: Path, columns: Sequence[str], extents: Sequence[Extent] = EMPTY) -> Iterator[Tables]:
    """Write the three files in one pass, on from these extents."""
    with ExitStack() as stack:
        places = zip(ENDINGS.items(), extents, strict=True)
        files = [stack.enter_context(continuing(folder / name, at, ending)) for (name, ending), at in places]
        yield Tables(files, columns)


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
    """Format a row by RFC 4180. The csv module goes through text a character at a time, which shows in a profile."""
    cells = ("" if value is None else cell(value) for value in values)
    quoted = ('"{}"'.format(text.replace('"', '""')) if isinstance(text, str) and text else str(text) for text in cells)
    return f"{','.join(quoted)}\r\n".encode(errors="replace")
