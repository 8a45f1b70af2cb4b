"""The inputs of `filter`: local files, folders of documents and URLs, found and checked before any work."""

import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import quote_plus

from focused.base.errors import FocusedError
from focused.filtering import remote
from focused.filtering.readers import BadFile, InputRecord, InputRecords, records_in
from focused.filtering.writers import STANDARD_OUTPUT
from focused.sources.documents import documents_in
from focused.store import mark_log
from focused.store.sqlite.database import FILE_NAME

OPENING_BYTES = 2**20  # more than a block of bzip2
REMOTE_BUFFER, PARQUET_BUFFER = 2**17, 2**24  # Parquet's reader goes to and fro within a row group

_NAME = re.compile(
    r"[^.].*\.(?:(?:warc|wet|jsonl|ndjson|jl|parquet)(?:\.\w{2,4})?|json\.(?:gz|bz2|xz|zstd?))", re.IGNORECASE
)
_ALWAYS_WRITTEN = frozenset("title text kind language published author modified license opt_outs".split())


Types = dict[str, list[Any]]  # of the columns read from Parquet


class Input(Protocol):
    name: str  # as it is shown
    identity: str  # the same wherever a run is started
    size: int  # 0 while it is not known
    position: int  # how much of that has been read

    def records(self, types: Types) -> InputRecords:
        """Raise FocusedError if it is in no format of ours, or cannot be downloaded."""

    def changed_at(self) -> float:
        """Return when it was last changed, or 0 if that is not known."""


class LocalFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name, self.identity, self.size, self.position = str(path), str(path.resolve()), path.stat().st_size, 0

    def records(self, types: Types) -> InputRecords:
        with self.path.open("rb") as file:
            is_seekable = file.seekable()
            for record in records_in(file, self.name, types):
                self.position = file.tell() if is_seekable else 0
                yield record

    def changed_at(self) -> float:
        return _changed_at(self.path)


class Documents:
    """A folder of Markdown, text, HTML or PDF files, each of which is a record."""

    def __init__(self, folder: Path, files: Sequence[Path]) -> None:
        self._folders, self._files = {folder, *(file.parent for file in files)}, files
        self.name, self.identity = str(folder), str(folder.resolve())
        self.size, self.position = sum(file.stat().st_size for file in files), 0

    def records(self, types: Types) -> InputRecords:
        self.position = 0
        for file in self._files:
            self.position += (size := file.stat().st_size)
            yield InputRecord(str(file), file, size)

    def changed_at(self) -> float:
        return max(map(_changed_at, (*self._folders, *self._files)))


class Download:
    def __init__(self, url: str, *, is_listed: bool = False) -> None:
        self._url, self._is_listed = url, is_listed
        self.name, self.size, self.position = remote.shown(url), 0, 0
        self.identity = f"{self.name}.{quote_plus(url.partition('?')[2])}"

    def records(self, types: Types) -> InputRecords:
        raw = remote.RemoteFile(self._url, is_listed=self._is_listed)
        with io.BufferedReader(raw, PARQUET_BUFFER if ".parquet" in self.name else REMOTE_BUFFER) as file:
            for record in records_in(file, self.name, types):
                self.size, self.position = raw.size or 0, raw.tell()
                yield record

    def changed_at(self) -> float:
        return 0


def _changed_at(path: Path) -> float:
    """A download may bring an old time of modification with it."""
    return max(path.stat().st_mtime, path.stat().st_ctime)


def inputs_at(places: Sequence[str], target: str, others: Sequence[Path]) -> list[Input]:
    """Return each input once, without an earlier output in a folder. Refuse a `target` that is any other input.

    `others` are the files and folders that arguments name.
    """
    output, place = _status_of(target), Path(target).resolve()
    refusal = FocusedError(f"-O {target} is also an input, and would be lost: name another.")

    def is_output(path: Path) -> bool:
        with suppress(OSError, ValueError):
            return output is not None and path.is_file() and os.path.samestat(path.stat(), output)
        return False

    named = [Path(given) for given in places if not remote.is_url(given)]
    if any(path.resolve().is_relative_to(place) or is_output(path) for path in named):
        raise refusal
    if any(is_output(file) for path in others for file in (_under(path, set()) if os.path.isdir(path) else [path])):
        raise refusal
    inputs = list({each.identity: each for given in places for each in _inputs_at(given, place)}.values())
    same = [each for each in inputs if isinstance(each, LocalFile) and is_output(each.path)]
    if same and (len(same) == len(inputs) or not _is_earlier_output(same[0].path)):
        raise refusal
    return [each for each in inputs if each not in same]


def _inputs_at(given: str, output: Path) -> Sequence[Input]:
    if remote.is_url(given := given.removeprefix("file://")):
        urls = remote.urls_at(given)
        urls = [url for url in urls if _NAME.fullmatch(url.rpartition("/")[2])] or urls
        return [each for url in urls for each in (_listed(url) if remote.is_listing(url) else [Download(url)])]
    path = Path(given)
    if not path.exists() and (matches := sorted(glob(given, recursive=True))):
        return [each for match in matches for each in _inputs_at(match, output)]
    if remote.is_listing(given) and path.exists():
        return _listed(given)
    if not path.is_dir():
        return list(map(LocalFile, files_in(path)))
    files = [file for file in _record_files(path) if file.resolve().parent != output]
    is_output_alone = [file.resolve() for file in files] == [output]
    if (not files or is_output_alone) and (documents := documents_in(path)):
        return [Documents(path, documents), *map(LocalFile, files)]
    if not files:
        raise FocusedError(f"{path} holds no WARC, WET, JSON Lines, Parquet, Markdown, text, HTML or PDF files.")
    return list(map(LocalFile, files))


def _listed(listing: str) -> list[Download]:
    return [Download(url, is_listed=True) for url in remote.listed_in(listing)]


def files_in(path: Path) -> list[Path]:
    """A folder stands for the files under it that are named as ours. A crawl's folder has its pages several times."""
    if not path.exists():
        raise FocusedError(f"There is no file {path}, and no such folder.")
    if not path.is_dir():
        return [path]
    files: dict[Path, Path] = {}
    for file in _record_files(path):
        files.setdefault(file.resolve(), file)
    if not files:
        raise FocusedError(f"{path} holds no WARC, WET, JSON Lines or Parquet files. Name any others one by one.")
    return list(files.values())


def _record_files(folder: Path) -> list[Path]:
    return sorted(filter(_is_wanted, _under(folder, set())))


def _under(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """`rglob` would pass over linked folders, and those that it may not read, without a word."""
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen and path.name != "lost+found":
            yield from _under(path, seen)


def _is_wanted(file: Path) -> bool:
    is_repeated = file.name == "pages.jsonl" and file.with_name("pages.warc.gz").exists()
    is_crawls = (is_repeated or file.name == mark_log.FILE_NAME) and file.with_name(FILE_NAME).exists()
    is_index = file.suffix in (".cdx", ".cdxj", ".idx", ".crc", ".md5", ".lock", ".tmp")
    if not _NAME.fullmatch(file.name) or is_crawls or is_index:
        return False
    if not file.exists():
        raise FocusedError(f"{file} is a link to a file that is not there.")
    return file.is_file()


def check_formats(inputs: Sequence[Input]) -> None:
    """Raise FocusedError for the first local file in no format of ours. A pipe, which reads only once, is not tried."""
    for path in (each.path for each in inputs if isinstance(each, LocalFile) and each.path.is_file()):
        with path.open("rb") as file:
            records_in(io.BufferedReader(io.BytesIO(file.read(OPENING_BYTES))), str(path), {})


def records_of(each: Input, types: Types) -> InputRecords:
    """An input that turns out to be unreadable is no reason to discard the work on those before it."""
    try:
        yield from each.records(types)
    except FocusedError as error:
        fault = str(error).removeprefix(f"{each.name} ").rstrip(".")
        yield BadFile(each.name, fault, is_download=isinstance(error, remote.DownloadError))


def _status_of(target: str) -> os.stat_result | None:
    with suppress(OSError, ValueError):
        return os.fstat(sys.stdout.fileno()) if target == STANDARD_OUTPUT else os.stat(target)
    return None


def _is_earlier_output(path: Path) -> bool:
    with path.open("rb") as file, suppress(FocusedError):
        records = records_in(file, str(path), {}) if path.stat().st_size else ()
        return all(isinstance(record, InputRecord) and _is_filtered(record.content) for record in records)
    return False


def _is_filtered(row: Any) -> bool:
    """A crawl's item has all the same fields, but has not had its verdict moved aside."""
    return (
        isinstance(row, dict)
        and isinstance(row.get("relevant"), bool)
        and isinstance(row.get("relevance"), float)
        and _ALWAYS_WRITTEN.issubset(name.strip().lower() for name in row)
        and ("predicted" not in row or "source_relevance" in row)
    )
