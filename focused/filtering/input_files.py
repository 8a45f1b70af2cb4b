"""The files given to `filter`, checked before any work: its inputs, examples, counterexamples and feedback."""

import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from focused.base.errors import FocusedError
from focused.crawler.marks import read_feedback
from focused.crawler.options import Options
from focused.extraction.document import Document, UnreadableError
from focused.extraction.urls import distinct, normalise
from focused.filtering.documents import NoPageError, url_in
from focused.filtering.pipeline import read_record
from focused.filtering.readers import BadFile, InputRecord, records_in
from focused.filtering.writers import STANDARD_OUTPUT
from focused.relevance.scorer import MAX_MARKS
from focused.sources.documents import read_document
from focused.sources.seeds import read_urls
from focused.store.sqlite.database import FILE_NAME

OPENING_BYTES = 2**20  # more than a block of bzip2

_NAME = re.compile(
    r"[^.].*\.(?:(?:warc|wet|jsonl|ndjson|jl|parquet)(?:\.\w{2,4})?|json\.(?:gz|bz2|xz|zstd?))", re.IGNORECASE
)
_ALWAYS_WRITTEN = frozenset("title text kind language published author modified license opt_outs".split())


def files_in(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for the files under it that are named as ours. A crawl's folder has its pages several times."""
    files: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise FocusedError(f"There is no file {path}.")
        found = sorted(filter(_is_wanted, _under(path, set()))) if path.is_dir() else [path]
        if not found:
            raise FocusedError(f"{path} holds no WARC, WET, JSON Lines or Parquet files. Name any others one by one.")
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def _under(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """`rglob` would pass over linked folders, and those that it may not read, without a word."""
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen and path.name != "lost+found":
            yield from _under(path, seen)


def _is_wanted(file: Path) -> bool:
    is_repeated = file.name == "pages.jsonl" and all(file.with_name(n).exists() for n in (FILE_NAME, "pages.warc.gz"))
    is_index = file.suffix in (".cdx", ".cdxj", ".idx", ".crc", ".md5", ".lock", ".tmp")
    if not _NAME.fullmatch(file.name) or is_repeated or is_index:
        return False
    if not file.exists():
        raise FocusedError(f"{file} is a link to a file that is not there.")
    return file.is_file()


def check_formats(files: Sequence[Path]) -> None:
    """Raise FocusedError for the first file in no format of ours. A pipe can be read only once, so it is not tried."""
    for path in filter(Path.is_file, files):
        with path.open("rb") as file:
            records_in(io.BufferedReader(io.BytesIO(file.read(OPENING_BYTES))), path, {})


def files_to_read(paths: Sequence[Path], target: str, others: Sequence[Path]) -> list[Path]:
    """Return the files of `paths`, without an earlier output in a folder. Refuse a `target` that is any other input.

    `others` are the files and folders that arguments name.
    """
    output = _status_of(target)
    refusal = FocusedError(f"-O {target} is also an input, and would be lost: name another file.")

    def is_output(path: Path) -> bool:
        with suppress(OSError, ValueError):
            return output is not None and path.is_file() and os.path.samestat(path.stat(), output)
        return False

    if Path(target).resolve() in map(Path.resolve, paths) or any(map(is_output, paths)):
        raise refusal
    if any(is_output(file) for path in others for file in (_under(path, set()) if os.path.isdir(path) else [path])):
        raise refusal
    files = files_in(paths)
    if not (same := list(filter(is_output, files))):
        return files
    if len(same) == len(files) or not _is_earlier_output(same[0]):
        raise refusal
    return [file for file in files if file not in same]


def _status_of(target: str) -> os.stat_result | None:
    with suppress(OSError, ValueError):
        return os.fstat(sys.stdout.fileno()) if target == STANDARD_OUTPUT else os.stat(target)
    return None


def _is_earlier_output(path: Path) -> bool:
    with path.open("rb") as file, suppress(FocusedError):
        records = records_in(file, path, {}) if path.stat().st_size else ()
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


def marked_pages(options: Options, files: Sequence[Path], field: str | None) -> list[tuple[Document, bool]]:
    """A file gives its own pages. URLs are looked for in the input, which costs a quick pass over it."""
    marked: list[tuple[Document, bool]] = []
    given = read_feedback(options.feedback) if options.feedback else {}
    wanted = {url: verdict for url, verdict in given.items() if verdict is not None}
    for name, verdict in (("examples", True), ("counterexamples", False)):
        if (value := getattr(options, name)) is None:
            continue
        with _rereadable(value) as source:
            if pages := _pages_in(Path(source).expanduser(), field):
                marked += [(page, verdict) for page in pages]
            else:
                wanted |= {target.url: verdict for target in distinct(read_urls(source, name)[0])}
    if wanted and (pipes := [path for path in files if not path.is_file()]):
        raise FocusedError(
            f"{pipes[0]} is a pipe, and finding marked URLs takes a second reading of the input:"
            " save it as a file, or give the examples as a file of pages."
        )
    for record in _records(files) if wanted else ():
        if isinstance(record, BadFile):
            continue  # the run itself reports it
        if (url := normalise(url_in(record.content))) in wanted:
            with suppress(NoPageError, UnreadableError):
                marked.append((read_record(record, field)[0], wanted.pop(url)))
        if not wanted:
            break
    if wanted:
        raise FocusedError(f"The input has no page at {next(iter(wanted))}. Nothing is downloaded: give it as a file.")
    return marked


@contextmanager
def _rereadable(value: str) -> Iterator[str]:
    """Copy a pipe to a file, since telling pages from a list of URLs takes several readings."""
    if not os.path.exists(value) or os.path.isfile(value) or os.path.isdir(value):
        yield value
        return
    with tempfile.TemporaryDirectory(prefix="focused-") as folder:
        copy = Path(folder, Path(value).name)
        with open(value, "rb") as pipe, copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield str(copy)


def _pages_in(path: Path, field: str | None) -> list[Document]:
    """Return none if it is no file, or a list of URLs."""
    if not os.path.exists(path):  # unlike Path.exists, it takes a long list of URLs for no name
        return []
    try:
        files = files_in([path])
        check_formats(files)
    except FocusedError:
        with suppress(FocusedError):
            read_urls(str(path), "examples")
            return []
        return list(map(read_document, sorted(path.glob("[!.]*.*")) if path.is_dir() else [path]))
    pages = []
    for record in islice(_records(files), MAX_MARKS):
        if isinstance(record, BadFile):
            raise FocusedError(f"{record.path} {record.fault}.")
        with suppress(NoPageError, UnreadableError):
            pages.append(read_record(record, field)[0])
    return pages


def _records(files: Sequence[Path]) -> Iterator[InputRecord | BadFile]:
    for path in files:
        with path.open("rb") as file:
            yield from (record for record in records_in(file, path, {}) if isinstance(record, InputRecord | BadFile))
