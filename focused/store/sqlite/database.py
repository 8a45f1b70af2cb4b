"""Opening a crawl's SQLite file, and refusing one that is damaged."""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from focused.base.errors import FocusedError
from focused.store.base import FORMAT_VERSION, check_version
from focused.store.formats import CURRENT, Layout, MetadataKey
from focused.store.migration import upgrade_file, view_as_current
from focused.store.schema import TABLES, build_queues, stamp, version_of

FILE_NAME = "state.sqlite"
LOG_BYTES = 2**26  # the write-ahead log grows while anyone reads the file, and is then cut back to this
PAGE_BYTES = 4096  # SQLite's default
AMONG = "IN (SELECT value FROM json_each(?))"

_RESULTS = ("pages.json", "pages.csv", "pages.warc.gz", "report.html")


class NotBegunError(FocusedError):
    """The file has no tables, as when a crawl is killed while it makes them."""


def connect(folder: Path | None, *, create: bool = False) -> sqlite3.Connection:
    """Open a crawl's state, also while the crawl runs. With no folder, the state is in memory."""
    path = folder / FILE_NAME if folder else None
    if not create and not (path and path.is_file()):
        raise FocusedError(f"{folder} is not a crawl's folder: it has no {FILE_NAME}.")
    if path:
        _refuse_cut_short(path)
    db = None
    try:
        is_read_only = path and not create and not all(os.access(each, os.W_OK) for each in (path, path.parent))
        db = _read_only(path) if path and is_read_only else sqlite3.connect(path or ":memory:", timeout=30)
        db.execute("PRAGMA trusted_schema = OFF")  # the file may be someone else's
        check_version(version := version_of(db), path)
        if not version and not create:
            db.close()
            raise NotBegunError(f"{path} holds no crawl.")
        if create:
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = NORMAL")  # a power cut loses the last pages, never the file
            db.execute("PRAGMA wal_autocheckpoint = 8000")
            db.execute(f"PRAGMA journal_size_limit = {LOG_BYTES}")
            if not version:
                with db:
                    db.execute("BEGIN")
                    for name, columns in TABLES.items():
                        db.execute(f"CREATE TABLE {name} {columns}")
                    build_queues(db)
                    stamp(db, CURRENT)
            elif version < FORMAT_VERSION:
                upgrade_file(db)
        elif version < FORMAT_VERSION:
            view_as_current(db)
        db.execute("SELECT 1 FROM memory")
    except sqlite3.DatabaseError as error:
        if db:
            db.close()
        raise FocusedError(
            f"Cannot open {path} ({error}): check the disk, restore it from a copy, or use another folder."
        ) from None
    return db


def _read_only(path: Path) -> sqlite3.Connection:
    """Make no file beside it, as SQLite would to share a write-ahead log."""
    uri = f"{path.absolute().as_uri()}?mode=ro"
    if not _size(f"{path}-wal"):
        return sqlite3.connect(f"{uri}&immutable=1", uri=True)
    if _size(f"{path}-shm"):
        return sqlite3.connect(uri, uri=True, timeout=30)
    db = sqlite3.connect(f"{uri}&vfs={'win32' if os.name == 'nt' else 'unix'}-none", uri=True)
    db.execute("PRAGMA locking_mode = EXCLUSIVE")  # the log's index is then kept in memory
    return db


def _size(path: str | Path) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def _refuse_cut_short(path: Path) -> None:
    """SQLite takes an empty file for a new one, deleting its log, and takes the rest of a cut page for zeros."""
    size = _size(path)
    if size % PAGE_BYTES and not _size(f"{path}-wal"):  # with a log, a full disk may have cut a page that the log has
        raise _lost(path.parent, "is cut short, or is no database")
    if not size and path.exists() and _size(f"{path}-wal"):
        raise _lost(path.parent, "is empty, and a new crawl would overwrite the pages in its log")
    if not size:
        _refuse_results(path.parent, "is empty" if path.exists() else "is missing")


def _refuse_results(folder: Path, fault: str) -> None:
    if any(_size(folder / name) for name in _RESULTS):
        raise _lost(folder, f"{fault}, and a new crawl would overwrite the results there")


def _lost(folder: Path, fault: str) -> FocusedError:
    return FocusedError(f"{folder / FILE_NAME} {fault}. Restore it from a copy, or use another folder.")


def job_in(folder: Path) -> dict[str, Any]:
    """Return the job of a crawl that is not open, or nothing if it is safe to begin one in the folder."""
    path = folder / FILE_NAME
    _refuse_cut_short(path)
    job = None
    if _size(path):
        with suppress(NotBegunError):
            job = peek(folder, MetadataKey.JOB)
    if not job:
        _refuse_results(folder, "holds no crawl")
    return dict(job or {})


def peek(folder: Path, key: MetadataKey) -> Any:
    """Return one piece of the metadata of a crawl that is not open."""
    with closing(connect(folder)) as db:
        row = db.execute("SELECT value FROM memory WHERE name = ?", (key,)).fetchone()
    return json.loads(row[0]) if row else None


def listed(values: Iterable[int | str]) -> tuple[str]:
    """Return the parameter for AMONG."""
    return (json.dumps(list(values)),)


def layout_of(db: sqlite3.Connection) -> Layout:
    (stored,) = db.execute("SELECT value FROM memory WHERE name = ?", (MetadataKey.LAYOUT,)).fetchone()
    return Layout.stored(json.loads(stored))


class Counts(Counter[str]):
    """The stored counts, with a copy in memory. The frontier and the record share it."""

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(dict(db.execute("SELECT name, value FROM counters")))
        self._db = db

    def add(self, changes: Mapping[str, int]) -> None:
        self._db.executemany(
            "INSERT INTO counters VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = value + ?2",
            [change for change in changes.items() if change[1]],
        )
        self.update(changes)
