"""pages.json, pages.jsonl and pages.csv."""

import codecs
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from focused.results.cells import cell, is_too_long
from focused.results.growing import NOTHING, Extent, continuing
from focused.results.items import as_json_line

ENDINGS = {"pages.json": b"\n]\n", "pages.jsonl": b"", "pages.csv": b""}
EMPTY = (NOTHING,) * len(ENDINGS)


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
