"""A crawl's SQLite file: its layout, and everything that is read from it."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from focused.errors import FocusedError
from focused.frontier.contract import FORMAT_VERSION, Ending, Entry, Page, Status
from focused.frontier.evidence import from_bytes

FILE_NAME = "state.sqlite"

_SCHEMA = f"""
BEGIN;
CREATE TABLE memory (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE pauses (host TEXT PRIMARY KEY, until REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE links (
    id INTEGER PRIMARY KEY, url TEXT NOT NULL, anchor TEXT NOT NULL, parent_url TEXT, payload TEXT,
    evidence BLOB NOT NULL, score REAL NOT NULL, attempts INTEGER NOT NULL DEFAULT 0,
    ending TEXT, detail TEXT NOT NULL DEFAULT '');
CREATE TABLE lessons (id INTEGER PRIMARY KEY, lesson BLOB NOT NULL);
CREATE TABLE pages (
    id INTEGER PRIMARY KEY, url TEXT NOT NULL, status TEXT NOT NULL, relevance REAL NOT NULL, facts TEXT NOT NULL);
CREATE TABLE contents (id INTEGER PRIMARY KEY, text TEXT NOT NULL, headers TEXT NOT NULL, body BLOB NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
ENTRY_COLUMNS = "url, anchor, parent_url, payload, evidence, score, attempts, ending, detail"
_FACTS = [f.name for f in fields(Page) if f.name not in {"id", "url", "status", "relevance", "text", "headers", "body"}]


def facts_of(page: Page) -> str:
    """Return as JSON the fields of a page that are small and never change."""
    return json.dumps({name: getattr(page, name) for name in _FACTS})


def page_from(
    page_id: int,
    url: str,
    status: str,
    relevance: float,
    facts: str,
    text: str = "",
    headers: str = "{}",
    body: bytes = b"",
) -> Page:
    contents = {"text": text, "headers": json.loads(headers), "body": body}
    return Page(id=page_id, url=url, status=Status(status), relevance=relevance, **json.loads(facts), **contents)


def entry_from(row: tuple[Any, ...]) -> Entry:
    url, anchor, parent_url, payload, evidence, score, attempts, ending, detail = row
    return Entry(
        url=url,
        anchor=anchor,
        parent_url=parent_url,
        payload=payload,
        evidence=from_bytes(evidence),
        score=score,
        attempts=attempts,
        ending=Ending(ending) if ending else None,
        detail=detail,
    )


def check_version(version: int, where: object) -> None:
    if version > FORMAT_VERSION:
        raise FocusedError(
            f"{where} has state format {version}, and this release reads up to {FORMAT_VERSION}: upgrade focused."
        )


class Archive:
    """Reads a crawl's state, also while the crawl runs. With no folder, the state is in memory."""

    def __init__(self, folder: Path | None, *, create: bool = False) -> None:
        self.folder = folder
        path = folder / FILE_NAME if folder else None
        if not create and not (path and path.is_file()):
            raise FocusedError(f"{folder} is not a crawl's folder: it has no {FILE_NAME}.")
        try:
            self._db = sqlite3.connect(path or ":memory:", timeout=30)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            check_version(version, path)
            if create:
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.execute("PRAGMA synchronous = NORMAL")  # a power cut loses the last pages, never the file
                self._db.execute("PRAGMA wal_autocheckpoint = 8000")
                if not version:
                    self._db.executescript(_SCHEMA)
            self._db.execute("SELECT 1 FROM memory")
        except sqlite3.DatabaseError as error:
            raise FocusedError(f"Cannot open {path} ({error}): check the disk, or use another folder.") from None

    @classmethod
    def of_crawl(cls, folder: Path) -> "Archive":
        """Open a folder to read it, as it is at this moment."""
        archive = Archive(folder)
        archive._db.execute("BEGIN")
        if archive.recall("floor") is None:
            raise FocusedError(f"The crawl in {folder} has not begun: run it first.")
        return archive

    def counters(self) -> dict[str, int]:
        return Counter(dict(self._db.execute("SELECT name, value FROM counters")))

    def lessons(self, after: int = 0) -> Iterator[tuple[int, bytes]]:
        return iter(self._db.execute("SELECT id, lesson FROM lessons WHERE id > ? ORDER BY id", (after,)))

    def pages(self, *, whole: bool = True) -> Iterator[Page]:
        tables = "pages JOIN contents USING (id)" if whole else "pages"
        return (page_from(*row) for row in self._db.execute(f"SELECT * FROM {tables} ORDER BY id"))

    def page(self, page_id: int) -> Page:
        row = self._db.execute("SELECT * FROM pages JOIN contents USING (id) WHERE id = ?", (page_id,)).fetchone()
        return page_from(*row)

    def entries(self, where: str = "1", *values: object) -> Iterator[Entry]:
        """Yield links; `where` is SQL, and may go on to order and limit them."""
        return map(entry_from, self._db.execute(f"SELECT {ENTRY_COLUMNS} FROM links WHERE {where}", values))

    def link_counts(self, floor: float) -> dict[str, int]:
        """Count the waiting links above `floor`, and the dropped ones, by their scores as last saved."""
        query = "SELECT total(score > ?1), total(score <= ?1) FROM links WHERE ending IS NULL"
        return dict(zip(("waiting", "dropped"), map(int, self._db.execute(query, (floor,)).fetchone()), strict=True))

    def recall(self, name: str) -> Any:
        row = self._db.execute("SELECT value FROM memory WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    def close(self) -> None:
        self._db.close()
