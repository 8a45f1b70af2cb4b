"""The rows that differ from those of an earlier export."""

import csv
import io
import json
import sqlite3
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from focused.base.errors import FocusedError
from focused.base.spelling import option
from focused.corpus.sources import rows_in
from focused.filtering.inputs import files_in
from focused.filtering.streams import Stream
from focused.filtering.writers import set_aside
from focused.output.csv_rows import cell
from focused.output.values import jsonable, storable
from focused.sources.seeds import DELIMITERS

TITLE_LINES = 20
TERMS = ("license", "opt_outs")  # compared even if the earlier row lacks them
# What a page says. The other fields tell how it was found and scored, and differ from one crawl to the next.
COMPARED = ("content_hash", "title", "author", "published", "language", "section_url", "topic", *TERMS)

Row = dict[str, Any]


class Changes:
    """Holds the earlier export's ids and compared fields in a temporary database."""

    def __init__(self, earlier: Path, *, are_chunks: bool) -> None:
        """Raise FocusedError if `earlier` is no whole export of the same kind of row."""
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE earlier (id TEXT PRIMARY KEY, url, facts)")
        names = COMPARED if are_chunks else (*COMPARED, "relevant")  # no chunk is left out for its verdict
        for row in _earlier_rows(earlier.expanduser()):
            if ("page_id" in row and "headings" in row) != are_chunks:
                raise FocusedError(f"{earlier} was made with another {option('chunk_words')}: give the same.")
            facts = _facts(row, (name for name in names if name in row or name in TERMS))
            values = (str(row["id"]), json.dumps(jsonable(row.get("url"))), json.dumps(facts))
            self._db.execute("REPLACE INTO earlier VALUES (?, ?, ?)", values)

    def among(self, rows: Iterable[Row], counts: Counter[str]) -> Iterator[Row]:
        """Yield the rows that are added or changed, and then one for each that is removed, and count them."""
        for row in rows:
            query = "DELETE FROM earlier WHERE id = ? RETURNING facts"
            before = [json.loads(facts) for (facts,) in self._db.execute(query, (str(row.get("id")),))]
            if not before or before[0] != _facts(row, before[0]):
                counts[change := "changed" if before else "added"] += 1
                set_aside(row, "change")
                yield {"change": change} | row
        for row_id, url in self._db.execute("SELECT id, url FROM earlier ORDER BY rowid"):
            counts["removed"] += 1
            yield {"change": "removed", "id": row_id, "url": json.loads(url)}

    def close(self) -> None:
        self._db.close()


def _facts(row: Mapping[str, Any], names: Iterable[str]) -> dict[str, str]:
    """Return these fields as cells of a CSV file, since that is the form in which every format's values agree."""
    facts = {}
    for name in names:
        value = row.get(name)
        text = "" if value is None else str(cell(jsonable(storable(value)))).strip()
        facts[name] = "" if text == "[]" else text
    if "relevant" in facts:
        facts["relevant"] = facts["relevant"].lower()  # a spreadsheet saves TRUE
    return facts


def _earlier_rows(path: Path) -> Iterator[Row]:
    for file in files_in(path):
        is_csv = ".csv" in (file.suffix.lower(), Path(file.stem).suffix.lower())
        for row in _csv_rows(file) if is_csv else (row for _, row in rows_in(file)):
            if not row.get("id") or not row.get("content_hash") or row.get("change"):
                raise FocusedError(f"{path} is not a whole export: its rows need id and content_hash, and no change.")
            yield row


def _csv_rows(path: Path) -> Iterator[Row]:
    """Yield a CSV export's rows. It may be compressed, or saved by a spreadsheet with another separator or a title."""
    csv.field_size_limit(min(sys.maxsize, 2**31 - 1))
    with path.open("rb") as stored, tempfile.TemporaryFile() as plain:
        stream = Stream(stored)
        plain.writelines(stream.chunks())
        if stream.fault:
            raise FocusedError(f"{path} {stream.fault}: give a whole export.")
        plain.seek(0)
        file = io.TextIOWrapper(plain, encoding="utf-8-sig", errors="replace", newline="")
        for line, delimiter in ((line, each) for line in islice(file, TITLE_LINES) for each in DELIMITERS):
            names = [name.strip().lower() for name in next(csv.reader([line], delimiter=delimiter), ())]
            if {"id", "content_hash"} <= set(names):
                rows = csv.reader(file, delimiter=delimiter, skipinitialspace=delimiter != "\t")
                yield from (dict(zip(names, row, strict=False)) for row in rows if "".join(row).strip())
                return
    raise FocusedError(f"{path} is not an export: it has no columns id and content_hash.")
