"""pages.json, pages.jsonl and pages.csv: the table of rows as files, in the order in which the pages were fetched."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import takewhile
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from focused.base.checkpoints import digest_of
from focused.base.files import NOTHING, Extent, continuing, extent_of, is_intact
from focused.crawler.export_buffer import RowProgress
from focused.crawler.verdicts import Finalised
from focused.output.csv_rows import csv_header, csv_item
from focused.output.values import as_json_line
from focused.store.base import Record
from focused.store.formats import MetadataKey
from focused.store.rows import RowTable


class FileFormat(NamedTuple):
    """How a file holds rows. Both functions are given the columns."""

    name: str
    opening: Callable[[Sequence[str]], bytes]
    row: Callable[[Mapping[str, Any], Sequence[str]], bytes]
    separator: bytes = b""
    ending: bytes = b""


JSON = FileFormat("pages.json", lambda _: b"[", lambda row, _: b"\n" + as_json_line(row), b",", b"\n]\n")
JSON_LINES = FileFormat("pages.jsonl", lambda _: b"", lambda row, _: as_json_line(row) + b"\n")
CSV = FileFormat("pages.csv", csv_header, csv_item)
FILE_FORMATS = (JSON, JSON_LINES, CSV)


def write_rows(
    folder: Path,
    formats: Sequence[FileFormat],
    columns: Sequence[str],
    rows: Iterable[Mapping[str, Any]],
    extents: Sequence[Extent] | None = None,
) -> list[Extent]:
    """Write rows to a file of each format, after its extent or else anew. Return the extents that they then have."""
    with ExitStack() as stack:
        files = [
            stack.enter_context(continuing(folder / form.name, extent, form.ending))
            for form, extent in zip(formats, extents or [NOTHING] * len(formats), strict=True)
        ]
        openings = [form.opening(columns) for form in formats]
        for file, opening in zip(files, openings, strict=True):
            if not file.tell():
                file.write(opening)
        for row in rows:
            for form, file, opening in zip(formats, files, openings, strict=True):
                if file.tell() > len(opening):
                    file.write(form.separator)
                file.write(form.row(row, columns))
        sizes = [file.tell() for file in files]
    return [extent_of(folder / form.name, size) for form, size in zip(formats, sizes, strict=True)]


class RowFiles:
    """Keeps a folder's files equal to the table of rows.

    Rows become final out of order. The part of a file before the first page that is still open stays as it is, and the
    rest is written anew each time. So is all of it after a mark or a refresh has changed an earlier row.
    """

    def __init__(self, folder: Path, record: Record, keep: str) -> None:
        self._folder = folder
        self._record = record
        self._keep = keep

    def write(self, formats: Sequence[FileFormat]) -> None:
        """Write the rows that these files lack."""
        record, table = self._record, RowTable(self._record)
        progress, key = RowProgress.of(record), MetadataKey.FILE.of(" ".join(form.name for form in formats))
        changes = [record.get_metadata(name) for name in (MetadataKey.ALTERED, MetadataKey.DROPS_OPT_OUTS)]
        basis = digest_of(Finalised.of(record).round, progress.revision, table.pipelines, self._keep, changes)
        last_id, extents = self._final_part(key, basis, formats)
        if progress.last_id > last_id:
            rows = self._rows(table, last_id, progress.last_id)
            last_id, extents = progress.last_id, write_rows(self._folder, formats, table.fields, rows, extents)
            record.set_metadata(key, [basis, last_id, extents])
        write_rows(self._folder, formats, table.fields, self._rows(table, last_id, inf), extents)

    def _final_part(self, key: str, basis: str, formats: Sequence[FileFormat]) -> tuple[int, list[Extent] | None]:
        """Return the last page of the part of the files that still holds, and that part's extents."""
        stored_basis, last_id, stored = self._record.get_metadata(key) or ("", 0, [])
        extents = [(size, checksum) for size, checksum in stored]
        paths = [self._folder / form.name for form in formats]
        if stored_basis == basis and all(map(is_intact, paths, extents)):
            return last_id, extents
        return 0, None

    def _rows(self, table: RowTable, after: int, last_id: float) -> Iterator[dict[str, Any]]:
        for page in takewhile(lambda page: page.id <= last_id, self._record.pages(after, whole=False)):
            if page.has_row(self._keep):
                yield table.row(self._record.page(page.id))
