"""Scrapy's -o and -O feeds and scrapyd's items: safe cells, and no page twice after a resume."""

import codecs
import csv
import json
import os
import re
import shutil
from pathlib import Path
from typing import IO, Any

from scrapy.exporters import BaseItemExporter, CsvItemExporter, JsonLinesItemExporter
from scrapy.settings import BaseSettings
from w3lib.url import file_uri_to_path

from focused.base.errors import FocusedError
from focused.base.files import replacing
from focused.output.csv_rows import cell, with_csv_cut
from focused.output.parquet import ParquetRows, need_parquet
from focused.output.values import on_one_line
from focused.store.base import Store
from focused.store.formats import MetadataKey
from focused.store.items import FIELDS

SCRAPYD_JOB = "FOCUSED_SCRAPYD_JOB"  # set at the launch, to the id of a job of scrapyd

_APPENDABLE = {"jsonlines", "jsonl", "jl", "csv"}


class SafeCsvExporter(CsvItemExporter):
    """Scrapy's exporter with the safe cells of pages.csv. It adds no header to a file that has one."""

    def __init__(self, file: Any, **options: Any) -> None:
        is_new = not file.seekable() or file.tell() == 0
        options["include_headers_line"] = is_new and options.get("include_headers_line", True)
        if is_new and file.seekable() and codecs.lookup(options.get("encoding") or "utf-8").name == "utf-8":
            file.write(codecs.BOM_UTF8)
        super().__init__(file, **options)

    def export_item(self, item: Any) -> None:
        super().export_item(with_csv_cut(item) if isinstance(item, dict) and "cut" in item else item)

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        is_json = isinstance(value, dict | list) and "serializer" not in field  # as in pages.csv
        return cell(value if is_json else super().serialize_field(field, name, value))


class SafeJsonLinesExporter(JsonLinesItemExporter):
    """Writes each item on one line, whatever a reader takes for a line break."""

    def export_item(self, item: Any) -> None:
        line = on_one_line(self.encoder.encode(dict(self.get_serialized_fields(item))))
        self.file.write(f"{line}\n".encode(self.encoding or "utf-8"))


class ParquetExporter(BaseItemExporter):
    """Writes a feed's items as one Parquet file when the crawl ends."""

    def __init__(self, file: Any, **options: Any) -> None:
        super().__init__(dont_fail=True, **options)
        self._rows = ParquetRows(file, FIELDS)

    def export_item(self, item: Any) -> None:
        self._rows.write(dict(self.get_serialized_fields(item)))

    def finish_exporting(self) -> None:
        self._rows.close()


def rewind_feeds(settings: BaseSettings, store: Store) -> None:
    """Cut each appending feed back to where this crawl began it, since a resumed crawl sends every page again.

    A killed process loses buffered rows and leaves half a row, so appending could be neither whole nor valid.
    """
    starts = store.record.get_metadata(MetadataKey.FEEDS) or {}
    for uri, options in settings.getdict("FEEDS").items():
        if options.get("format") == "parquet":
            need_parquet()
        path = _local_path(str(uri))
        if path is None:
            continue
        _check_writable(path)
        size = path.stat().st_size if path.is_file() else 0
        start = min(starts.setdefault(str(path), size), size)
        if options.get("overwrite"):
            start = 0
        elif size and options.get("postprocessing"):
            raise FocusedError(f"-o {uri} cannot add to a compressed file without repeating rows: use -O.")
        elif start and options["format"] not in _APPENDABLE:
            raise FocusedError(
                f"-o {uri} would append to a {options['format']} file and spoil it: use -O, or a .jsonl file."
            )
        elif start == size > 0 and not _ends_a_line(path):
            raise FocusedError(f"{uri} ends in half a row, so appending would spoil it: use -O, or a new file.")
        elif start < size:
            with path.open("rb") as file:
                file.seek(start)
                is_ours = _holds_only(
                    file, options["format"], {page.fetched_at for page in store.record.pages(whole=False)}
                )
            if not is_ours:
                raise FocusedError(
                    f"Cannot tell that {uri} holds only this crawl's rows: resume with -O, or a new file."
                )
            os.truncate(path, start)
        starts[str(path)] = start
    store.record.set_metadata(MetadataKey.FEEDS, starts)


def publish_csv(settings: BaseSettings, folder: Path) -> None:
    """Copy a scrapyd job's pages.csv to where scrapyd serves it, if it serves items.

    That is not beside the job's own items, since scrapyd keeps only the latest few files there.
    """
    job_id = settings[SCRAPYD_JOB]
    for path in filter(None, map(_local_path, map(str, settings.getdict("FEEDS")))):
        if job_id and path.name == f"{job_id}.jl":
            target = path.parents[1] / "csv" / f"{folder.name}.csv"
            target.parent.mkdir(exist_ok=True)
            with (folder / "pages.csv").open("rb") as table, replacing(target, is_contested=True) as copy:
                shutil.copyfileobj(table, copy)


def _local_path(uri: str) -> Path | None:
    if "%(" in uri or (re.match(r"\w\w+:", uri) and not uri.startswith("file:")):
        return None
    return Path(file_uri_to_path(uri) if uri.startswith("file:") else uri).resolve()


def _ends_a_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() == b"\n"


def _check_writable(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.is_dir():
            path.open("ab").close()
    except OSError as error:
        raise FocusedError(f"Cannot write the feed {path}: {error.strerror}. Name another file.") from None


def _holds_only(file: IO[bytes], form: str, moments: set[str]) -> bool:
    """Whether each row was fetched at one of `moments`. The last may be cut short."""
    lines = (line.decode("utf-8-sig", "replace") for line in file if line.endswith(b"\n"))
    if form == "csv":
        rows = list(map(set, csv.reader(lines)))
        return all("fetched_at" in row or not moments.isdisjoint(row) or len(row) < 5 for row in rows)
    if form == "xml":
        return all(moment in moments for line in lines for moment in re.findall("<fetched_at>([^<]*)</", line))
    try:
        items = (json.loads(line.strip(",[] \n") or "null") for line in lines)
        return all(item is None or item["fetched_at"] in moments for item in items)
    except (ValueError, KeyError, TypeError):
        return False
