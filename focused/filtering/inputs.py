"""The inputs of `filter`: local files, folders of documents and URLs, found and checked before any work."""

import io
import os
import re
import sys
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from glob import glob
from itertools import chain, islice
from pathlib import Path
from typing import Any

from focused.base.errors import FocusedError
from focused.base.terminal import counted
from focused.filtering import remote
from focused.filtering.readers import InputRecord, records_in
from focused.filtering.sources import CrawlFolder, Documents, Download, Input, LocalFile
from focused.filtering.writers import STANDARD_OUTPUT
from focused.sources.documents import is_document
from focused.store import mark_log
from focused.store.folders import is_own_file
from focused.store.sqlite.database import FILE_NAME

OPENING_BYTES = 2**20  # more than a block of bzip2
MAX_INPUTS = 1_000_000  # ten whole crawls of Common Crawl, in about 0.5 GiB of memory
NAMED_FILES = 3

_NAME = re.compile(
    r"[^.].*\.(?:(?:warc|wet|jsonl|ndjson|jl|parquet)(?:\.\w{2,4})?|json\.(?:gz|bz2|xz|zstd?))", re.IGNORECASE
)
_CARD = re.compile(r"(?:readme|licen[sc]e)\.\w+", re.IGNORECASE)
_OTHERS_OF_A_CRAWL = re.compile(r"state\.sqlite.*|report\.html|crawl\.log|model\.joblib")
_ALWAYS_WRITTEN = frozenset("title text kind language published author modified license opt_outs".split())
_OTHER_FORMAT, _HIDDEN, _ABOUT_DATA = "not named as a format that filter reads", "hidden", "a data set's description"


class InputFinder:
    """Finds the inputs that paths, globs, folders and listings stand for, and counts the files that it passes over."""

    def __init__(self, target: str = "", *, allow_private: bool = False) -> None:
        """Prepare to find inputs for the output `target`, which is never one of them."""
        self._target, self._allow_private = target, allow_private
        self._output, self._output_status = Path(target).resolve() if target else None, _status_of(target)
        self._passed_over: defaultdict[str, dict[str, None]] = defaultdict(dict)  # the names, by cause
        self._past_limit = 0

    def inputs_at(self, places: Sequence[str], others: Sequence[Path], max_files: int | None) -> list[Input]:
        """Return each input once, without an earlier output in a folder. Refuse an output that is any other input.

        `others` are the files and folders that arguments name.
        """
        if self._names_output(places, others):
            raise self._refusal()
        inputs: dict[str, Input] = {}
        for count, each in enumerate((each for given in places for each in self.at(given)), 1):
            if isinstance(each, LocalFile) and self._is_output(each.path):
                if not _is_earlier_output(each.path):
                    raise self._refusal()
            elif len(inputs) == max_files:
                self._past_limit += 1
                if self._past_limit == MAX_INPUTS:
                    break
            elif count > MAX_INPUTS:
                raise FocusedError(f"The inputs name over {MAX_INPUTS:,} files: give --max-files, or a part of them.")
            else:
                inputs.setdefault(each.identity, each)
        if not inputs:
            raise self._refusal()
        return list(inputs.values())

    def _names_output(self, places: Sequence[str], others: Sequence[Path]) -> bool:
        """Whether one of the `places` is the output or lies in it, or one of the `others` is or holds it."""
        named = [Path(given) for given in places if not remote.is_url(given)]
        if self._output and any(path.resolve().is_relative_to(self._output) for path in named):
            return True
        files = (file for path in others for file in (_under(path, set()) if os.path.isdir(path) else [path]))
        return any(map(self._is_output, chain(named, files)))

    def lines(self) -> Iterator[str]:
        """Yield a line for each cause of passing files over."""
        for cause, names in self._passed_over.items():
            shown = [*islice(names, NAMED_FILES), "..."] if len(names) > NAMED_FILES else names
            yield f"Passed over {counted(len(names), 'file')} ({cause}): {', '.join(shown)}"
        if self._past_limit:
            least = "at least " if self._past_limit == MAX_INPUTS else ""
            yield f"Passed over {least}{counted(self._past_limit, 'file')} (past --max-files)."

    def at(self, given: str) -> Iterator[Input]:
        """Yield the inputs at one place."""
        path = Path(given := given.removeprefix("file://"))
        if remote.is_url(given):
            yield from self._at_url(given)
        elif not path.exists() and (matches := sorted(glob(given, recursive=True))):
            yield from (each for match in matches for each in self.at(match))
        elif remote.is_listing(given) and path.exists():
            yield from self._listed(given)
        elif path.is_dir():
            yield from self._in_folder(path)
        elif is_single_document(path):
            yield Documents(path, [path])
        else:
            yield from map(LocalFile, files_in(path))

    def _at_url(self, given: str) -> Iterator[Download]:
        urls = remote.urls_at(given, allow_private=self._allow_private)
        wanted = {url for url in urls if _NAME.fullmatch(url.rpartition("/")[2])} or set(urls)
        for url in urls:
            if url not in wanted:
                self._passed_over[_OTHER_FORMAT][remote.shown(url)] = None
        for url in filter(wanted.__contains__, urls):
            yield from self._listed(url) if remote.is_listing(url) else [Download(url, False, self._allow_private)]

    def _listed(self, listing: str) -> Iterator[Download]:
        urls = remote.listed_in(listing, allow_private=self._allow_private)
        return (Download(url, True, self._allow_private) for url in urls)

    def _in_folder(self, folder: Path) -> list[Input]:
        files = sorted(_under(folder, set()))
        crawls = dict.fromkeys(file.parent for file in files if file.name == FILE_NAME)
        records, documents = self._records_and_documents(folder, files, crawls)
        has_records = any(file.resolve() != self._output for file in records)
        if has_records and documents and all(_CARD.fullmatch(file.name) for file in documents):
            self._passed_over[_ABOUT_DATA] |= dict.fromkeys(map(str, documents))
            documents = []
        if not (crawls or records or documents):
            raise FocusedError(f"{folder} holds no WARC, WET, JSON Lines, Parquet, Markdown, text, HTML or PDF files.")
        loose = [Documents(folder, documents)] if documents else []
        return [*loose, *map(CrawlFolder, crawls), *map(LocalFile, records)]

    def _records_and_documents(
        self, folder: Path, files: Sequence[Path], crawls: Container[Path]
    ) -> tuple[list[Path], list[Path]]:
        """Return the files of records and the documents, apart from the crawls' own. Note what is passed over."""
        records, documents = [], []
        for file in files:
            if _is_of_crawl(file, crawls):
                if self._is_output(file):
                    raise self._refusal()
                continue
            if file.resolve().parent == self._output:
                continue
            if _is_wanted(file):
                records.append(file)
            elif any(part.startswith(".") for part in file.relative_to(folder).parts):
                if is_document(Path(file.name.lstrip("."))):  # the others are those of programs, such as git
                    self._passed_over[_HIDDEN][str(file)] = None
            elif is_document(file) and file.is_file():
                documents.append(file)
            elif file.resolve() != self._output:
                self._passed_over[_OTHER_FORMAT][str(file)] = None
        return records, documents

    def _refusal(self) -> FocusedError:
        return FocusedError(f"The output {self._target} is also an input, and would be lost: name another.")

    def _is_output(self, path: Path) -> bool:
        with suppress(OSError, ValueError):
            status = self._output_status
            return status is not None and path.is_file() and os.path.samestat(path.stat(), status)
        return False


def _is_of_crawl(file: Path, crawls: Container[Path]) -> bool:
    """Whether one of these crawls wrote it."""
    tops = (path for path in (file, *file.parents) if path.parent in crawls)
    return any(is_own_file(top) or _OTHERS_OF_A_CRAWL.fullmatch(top.name) for top in tops)


def is_single_document(path: Path) -> bool:
    """Whether a file is an input by its name. One of text or HTML may hold records, or an error in their place."""
    return path.is_file() and path.suffix.lower() in (".md", ".markdown", ".mdx", ".rst", ".pdf")


def files_in(path: Path) -> list[Path]:
    """Return the file itself, or the files of records under a folder. Of a crawl's copies of its pages, one counts."""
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
    """Yield the files under a folder. `rglob` would silently pass over linked and unreadable folders."""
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
    """Whether a row is one that filter wrote. A crawl's item has the same fields, but no verdict moved aside."""
    return (
        isinstance(row, dict)
        and isinstance(row.get("relevant"), bool)
        and isinstance(row.get("relevance"), float)
        and _ALWAYS_WRITTEN.issubset(name.strip().lower() for name in row)
        and ("predicted" not in row or "source_relevance" in row)
    )
