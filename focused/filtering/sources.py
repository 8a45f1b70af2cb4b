"""The kinds of input that `filter` reads: a local file, a folder's documents, a crawl and a download."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import quote_plus

from focused.base.errors import FocusedError
from focused.extraction.directives import NOARCHIVE
from focused.extraction.document import Cut, Document, RawResponse
from focused.extraction.strings import document_of
from focused.filtering import remote
from focused.filtering.readers import BadFile, BadRecord, CrawledPage, InputRecord, records_in
from focused.output.snapshot import StoredSnapshot
from focused.output.warc import NAME as WARC_NAME
from focused.store.pages import Page, Status
from focused.store.sqlite.database import FILE_NAME

REMOTE_BUFFER, PARQUET_BUFFER = 2**17, 2**24  # Parquet's reader goes to and fro within a row group

_NOT_STORED = {Status.NOINDEX: "noindex", Status.OPTED_OUT: "opted out", Status.GONE: "gone"}

Types = dict[str, list[Any]]  # of the columns read from Parquet


@dataclass(frozen=True, slots=True)
class Withheld:
    """A page of a crawl whose text may not be used."""

    cause: str


Records = Iterator[InputRecord | BadRecord | BadFile | Withheld]


class Input(Protocol):
    """The interface of everything that `filter` reads records from."""

    size: int  # 0 while it is not known
    position: int  # how much of that has been read
    version: Any  # of what has been read, in JSON's types

    @property
    def name(self) -> str:
        """The name by which it is shown."""

    @property
    def identity(self) -> str:
        """A name that is the same wherever a run is started."""

    def records(self, types: Types) -> Records:
        """Raise FocusedError if it is in no format of ours, or cannot be downloaded."""

    def has_changed_from(self, version: Any) -> bool:
        """Whether it is no longer the `version` that an earlier run read."""

    def changed_at(self) -> float:
        """Return when it was last changed, or 0 if that is not known."""


class Local:
    """An input on this machine. Its version is taken before it is read, so a change meanwhile is seen next time."""

    def __init__(self, name: Path, identity: Path, files: Iterable[Path]) -> None:
        self.name, self.identity = str(name), str(identity.resolve())
        found = {file: file.stat() for file in files}
        self.size, self.position = sum(status.st_size for status in found.values()), 0
        self.is_pipe = not all(map(os.path.isfile, found))
        # A downloaded file may bring an old time of modification with it, so the time of the inode counts too.
        self._changed_at = max(max(status.st_mtime, status.st_ctime) for status in found.values())
        facts = [(file.name, status.st_size, status.st_mtime, status.st_ctime) for file, status in found.items()]
        self.version: Any = sha256(ascii(facts).encode()).hexdigest()[:16]

    def has_changed_from(self, version: Any) -> bool:
        return self.is_pipe or version != self.version

    def changed_at(self) -> float:
        return self._changed_at


class LocalFile(Local):
    """A file of records on this machine, or a pipe."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, path, [path])
        self.path = path

    def records(self, types: Types) -> Records:
        with self.path.open("rb") as file:
            is_seekable = file.seekable()
            for record in records_in(file, self.name, types):
                self.position = file.tell() if is_seekable else 0
                yield record


class Documents(Local):
    """A folder of Markdown, text, HTML or PDF files, each of which is a record."""

    def __init__(self, folder: Path, files: Sequence[Path]) -> None:
        super().__init__(folder, folder, files)
        self._files = files

    def records(self, types: Types) -> Records:
        self.position = 0
        for file in self._files:
            self.position += (size := file.stat().st_size)
            yield InputRecord(str(file), file, size)


class CrawlFolder(Local):
    """All downloads of a crawl, kept or not, from its state. Its result files each lack some, or may be behind."""

    def __init__(self, folder: Path) -> None:
        known_as = WARC_NAME if (folder / WARC_NAME).exists() else "pages.jsonl"  # existing shards are named so
        log = folder / f"{FILE_NAME}-wal"
        files = [folder / FILE_NAME, log] if log.exists() and log.stat().st_size else [folder / FILE_NAME]
        super().__init__(folder, folder / known_as, files)
        self._folder = folder

    def records(self, types: Types) -> Records:
        with StoredSnapshot.of_folder(self._folder) as snapshot:
            last_id = snapshot.downloads.last_id()
            for page in snapshot.downloads.pages():
                self.position = self.size * page.id // last_id
                if page.status in _NOT_STORED:
                    yield Withheld(_NOT_STORED[page.status])
                elif snapshot.rows.is_withheld(page):
                    yield Withheld("withheld by its item pipelines")
                elif page.status != Status.REPLACED:
                    url, stored = snapshot.rows.shown(page).shown_url, _stored(page, snapshot)
                    size = len(stored.body if isinstance(stored, RawResponse) else stored.text)
                    yield InputRecord(f"{self.name}, {url}", CrawledPage(url, page.fetched_at, stored), size)


def _stored(page: Page, snapshot: StoredSnapshot) -> RawResponse | Document:
    """Return a page's download, or its text where the site or the item pipelines allow no more."""
    is_original = snapshot.rows.is_original(page)
    if is_original and NOARCHIVE not in page.opt_outs and (response := snapshot.response(page)).body:
        return replace(response, cuts=tuple(cut for cut in page.cuts if cut == Cut.INCOMPLETE_BODY))
    left = snapshot.rows.shown(page)
    document = document_of(left.text, left.shown_url, left.title)
    about = ("kind", "language", "published", "modified", "author", "license") if is_original else ()
    facts = {name: getattr(page, name) for name in about}
    return replace(document, opt_outs=tuple(page.opt_outs), cuts=tuple(page.cuts), **facts)


@dataclass(slots=True)
class Download:
    """A file of records at a URL."""

    url: str
    is_listed: bool
    allow_private: bool
    size: int = 0
    position: int = 0
    version: Any = None

    @property
    def name(self) -> str:
        return remote.shown(self.url)

    @property
    def identity(self) -> str:
        return f"{self.name}.{quote_plus(self.url.partition('?')[2])}"

    def records(self, types: Types) -> Records:
        raw = self._file()
        with io.BufferedReader(raw, PARQUET_BUFFER if ".parquet" in self.name else REMOTE_BUFFER) as file:
            if self.url.lower().startswith("http") and not file.peek(1).strip():  # as from a failing server
                raise remote.DownloadError("is empty")
            for record in records_in(file, self.name, types):
                self.size, self.position = raw.size or 0, raw.tell()
                yield record
        self.version = raw.version

    def has_changed_from(self, version: Any) -> bool:
        return not isinstance(version, list) or self._file().has_changed_from(remote.Version(*version[:3]))

    def changed_at(self) -> float:
        return 0

    def _file(self) -> remote.RemoteFile:
        return remote.RemoteFile(self.url, is_listed=self.is_listed, allow_private=self.allow_private)


def records_of(each: Input, types: Types) -> Records:
    """Yield an input's records, and last any fault: it is no reason to discard the work on the other inputs."""
    try:
        yield from each.records(types)
    except FocusedError as error:
        fault = str(error).removeprefix(f"{each.name} ").rstrip(".")
        yield BadFile(each.name, fault, is_download=isinstance(error, remote.DownloadError))
    except OSError as error:
        yield BadFile(each.name, f"cannot be read ({error.strerror})")
