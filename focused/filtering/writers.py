"""Where the kept records go, with our fields beside their own. A file appears only when it is whole."""

import bz2
import gzip
import lzma
import math
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, Protocol

from filelock import FileLock, Timeout

from focused.base.errors import FocusedError
from focused.base.files import Spool, replacing, zstd
from focused.output.csv_rows import csv_header, csv_item
from focused.output.parquet import ParquetRows, need_parquet
from focused.output.values import as_json, jsonable, storable
from focused.store.items import without_controls

_VERDICT = ("relevant", "relevance")

STANDARD_OUTPUT = "-"
_COLUMNS = ("url", "text", "relevant", "relevance", "kind")  # of a table with no rows
_COMPRESSORS: dict[str, Any] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 3, file, mtime=0),
    ".bz2": partial(bz2.open, mode="wb"),
    ".xz": partial(lzma.open, mode="wb", preset=1),
    ".zst": partial(zstd.open, mode="wb"),
}
_LINES = (".jsonl", ".ndjson", ".jl")


def set_aside(row: dict[str, Any], name: str) -> None:
    """Rename the row's own field of that name, if it has one, to `source_NAME`."""
    if name in row:
        aside = name
        while aside in row:
            aside = f"source_{aside}"
        row[aside] = row.pop(name)


def joined(own: dict[str, Any], added: dict[str, Any]) -> dict[str, Any]:
    """Return a row with our fields. Its own win, but a verdict, or a text other than the judged one, moves aside.

    The lists of cuts are joined.
    """
    row = dict(own)
    texts = [name for name in row if name.strip().lower() == "text"]
    unjudged = [
        name for name in texts if not isinstance(row[name], str) or without_controls(row[name]) != added["text"]
    ]
    for name in (*_VERDICT, *unjudged):
        set_aside(row, name)
    if isinstance(earlier := row.get("cut"), list | None) and all(isinstance(name, str) for name in earlier or ()):
        row.pop("cut", None)
        added = added | {"cut": list(dict.fromkeys([*(earlier or ()), *added["cut"]]))}
    set_aside(row, "cut")  # if it is still there, it means something else
    known = {name.strip().lower() for name in row}  # many tables take Text and text for one column
    return row | {name: value for name, value in added.items() if name not in known or name in (*_VERDICT, "cut")}


class Rows(Protocol):
    """A writer of rows in one format."""

    def write(self, row: Mapping[str, Any]) -> None: ...

    def close(self) -> None: ...


class _Json:
    def __init__(self, file: IO[bytes], *, is_array: bool) -> None:
        self._file, self._is_array, self._before = file, is_array, b"[\n"

    def write(self, row: Mapping[str, Any]) -> None:
        line = as_json(row).encode(errors="backslashreplace")
        self._file.write(self._before + line if self._is_array else line + b"\n")
        self._before = b",\n"

    def close(self) -> None:
        if self._is_array:
            self._file.write(b"[]\n" if self._before == b"[\n" else b"\n]\n")


class _Csv:
    def __init__(self, file: IO[bytes], if_empty: Sequence[str]) -> None:
        self._file, self._if_empty, self._spool = file, if_empty, Spool()

    def write(self, row: Mapping[str, Any]) -> None:
        self._spool.add({name: _as_cell(value) for name, value in storable(row).items()})

    def close(self) -> None:
        with self._spool as spool:
            columns = list(spool.columns or self._if_empty)
            self._file.write(csv_header(columns))
            for rows in spool.batches():
                self._file.writelines(csv_item(row, columns) for row in rows)


def _as_cell(value: Any) -> Any:
    return value if isinstance(value, float) and math.isinf(value) else jsonable(value)


def is_folder(target: str) -> bool:
    return target.endswith(("/", os.sep)) or os.path.isdir(target)


def format_of(target: str) -> str:
    """Return the suffix that names the output's format, or raise FocusedError."""
    path = Path(target.lower())
    uncompressed = path.with_suffix("") if path.suffix in _COMPRESSORS else path
    form = ".jsonl" if target == STANDARD_OUTPUT else uncompressed.suffix
    if form not in (*_LINES, ".json", ".csv") and path.suffix != ".parquet":
        raise FocusedError(f"The output {target}: end the name in .jsonl, .jsonl.gz, .parquet, .json or .csv.")
    if form == ".parquet":
        need_parquet()
    if Path(target).is_dir():
        raise FocusedError(f"The output {target} is a folder: name a file.")
    return form


@contextmanager
def reserved(target: str) -> Iterator[None]:
    """Keep other runs from writing to `target`, or raise FocusedError if one does."""
    if target == STANDARD_OUTPUT:
        yield
        return
    path = Path(target)
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise FocusedError(f"Another run is writing {target}: wait for it, or name another file.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses, but there the release deletes it
            Path(lock.lock_file).unlink()
        lock.release()


@contextmanager
def open_output(target: str, types: Mapping[str, list[Any]], if_empty: Sequence[str] = _COLUMNS) -> Iterator[Rows]:
    """Yield a writer for `target`, which must be `reserved`. Parquet columns' `types` may be added until the end."""
    form, path = format_of(target), Path(target)
    with ExitStack() as files:
        if target == STANDARD_OUTPUT:
            file: IO[bytes] = sys.stdout.buffer
        else:
            file = files.enter_context(replacing(path))
            files.callback(_sync, file)
        if compressor := _COMPRESSORS.get(path.suffix.lower()):
            file = files.enter_context(compressor(file))
        rows: Rows
        if form == ".parquet":
            rows = ParquetRows(file, if_empty, types)
        else:
            rows = _Csv(file, if_empty) if form == ".csv" else _Json(file, is_array=form == ".json")
        yield rows
        rows.close()
        if target == STANDARD_OUTPUT:
            file.flush()  # so that a full disk is reported


def _sync(file: IO[bytes]) -> None:
    """Flush to disk. Otherwise, after a power cut, an empty file could pass for a finished one."""
    file.flush()
    os.fsync(file.fileno())
