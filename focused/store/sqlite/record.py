"""The pages, training examples, metadata and bodies in a crawl's file."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from focused.frontier.base import Entry
from focused.links.examples import RELEVANT, TrainingExample
from focused.relevance.labels import Label, Source
from focused.store.base import Outcome
from focused.store.formats import CURRENT, Count, Layout
from focused.store.pages import Page, Status, facts_of, headers_of, page_from
from focused.store.sqlite.database import AMONG, Counts, listed
from focused.store.sqlite.frontier import SqliteFrontier

_WHOLE_PAGES = "SELECT pages.*, text, headers FROM pages JOIN contents USING (id)"


class ReadableSqliteRecord:
    """A `ReadableRecord`. Its counts are those of the moment when it was made."""

    def __init__(self, db: sqlite3.Connection, layout: Layout, counts: Counts) -> None:
        self._db = db
        self._layout = layout
        self._counts = counts

    def counts(self) -> Counter[str]:
        return Counter(self._counts)

    def training_examples(self, after: int = 0) -> Iterator[tuple[int, TrainingExample]]:
        rows = self._db.execute("SELECT id, lesson FROM lessons WHERE id > ? ORDER BY id", (after,))
        return ((example_id, self._layout.example_from(data)) for example_id, data in rows)

    def last_id(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(id), 0) FROM lessons").fetchone()[0])

    def pages(self, after: int = 0, *, whole: bool = True) -> Iterator[Page]:
        query = f"{_WHOLE_PAGES if whole else 'SELECT * FROM pages'} WHERE id > ? ORDER BY id"
        rows = self._db.execute(query, (after,))
        return (page_from(*row) for row in rows)

    def page(self, page_id: int, *, whole: bool = True) -> Page:
        return next(self.some([page_id], whole=whole))

    def some(self, ids: Iterable[int], *, whole: bool = True) -> Iterator[Page]:
        query = f"{_WHOLE_PAGES if whole else 'SELECT * FROM pages'} WHERE id {AMONG} ORDER BY id"
        return (page_from(*row) for row in self._db.execute(query, listed(ids)))

    def verdicts(self, after: int = 0) -> Iterator[tuple[int, str, str, float]]:
        return self._db.execute("SELECT id, url, status, relevance FROM pages WHERE id > ? ORDER BY id", (after,))

    def stored_row(self, page_id: int) -> bytes:
        found = self._db.execute("SELECT row FROM rows WHERE id = ?", (page_id,)).fetchone()
        return bytes(found[0]) if found else b""

    def openings(self, ids: Iterable[int], size: int) -> Iterator[tuple[int, str]]:
        """Yield the ids, each with the first characters of its page's text."""
        return self._db.execute(f"SELECT id, substr(text, 1, ?) FROM contents WHERE id {AMONG}", (size, *listed(ids)))

    def labels(self, source: Source = Source.USER) -> dict[str, Label]:
        rows = self._db.execute("SELECT url, verdict, reason FROM labels WHERE source = ? ORDER BY rowid", (source,))
        return {url: Label(None if is_on is None else bool(is_on), source, why) for url, is_on, why in rows}

    def get_metadata(self, name: str) -> Any:
        row = self._db.execute("SELECT value FROM memory WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None


class SqliteRecord(ReadableSqliteRecord):
    """A `Record`."""

    def __init__(self, db: sqlite3.Connection, layout: Layout, counts: Counts, frontier: SqliteFrontier) -> None:
        super().__init__(db, layout, counts)
        self._frontier = frontier

    def complete(self, lease: Entry, outcome: Outcome) -> int | None:
        page, changes, example_id = outcome.page, Counter(outcome.counts), 0
        with self._db:
            is_new_page = page is not None and not outcome.supersedes
            if not self._frontier.end(lease, outcome.ending, outcome.detail, outcome.pause, is_new_page=is_new_page):
                return None
            if outcome.supersedes:
                earlier, status = outcome.supersedes
                if self.page(earlier).is_kept:
                    changes[Count.KEPT] -= 1
                self._db.execute("UPDATE pages SET status = ? WHERE id = ?", (status, earlier))
            if outcome.example:
                data = CURRENT.bytes_of(outcome.example)
                example_id = self._db.execute("INSERT INTO lessons (lesson) VALUES (?)", (data,)).lastrowid or 0
            if page:
                insert_page(self._db, example_id, page)
                changes.update({Count.PAGES: 1, Count.KEPT: int(page.is_kept)})
            self._counts.add(changes)
        return example_id

    def amend(self, page: Page) -> None:
        self._db.execute("UPDATE pages SET url = ?, facts = ? WHERE id = ?", (page.url, facts_of(page), page.id))
        self._db.execute("UPDATE contents SET text = ?1 WHERE id = ?2 AND text != ?1", (page.text, page.id))

    def restate(self, statuses: Mapping[int, Status]) -> None:
        self._change("status", statuses)

    def revise(self, relevance: Mapping[int, float], *, final_too: bool = False) -> None:
        self._change("relevance", relevance, "" if final_too else "AND json_extract(facts, '$.row') IS NULL")

    def update_rows(self, pages: Sequence[Page], metadata: Mapping[str, Any]) -> None:
        with self._db:
            self._db.executemany("UPDATE pages SET facts = ? WHERE id = ?", ((facts_of(p), p.id) for p in pages))
            values = ((name, json.dumps(value)) for name, value in metadata.items())
            self._db.executemany("INSERT OR REPLACE INTO memory VALUES (?, ?)", values)

    def store_row(self, page: Page, row: bytes, metadata: Mapping[str, Any]) -> None:
        self._db.execute("INSERT OR REPLACE INTO rows VALUES (?, ?)", (page.id, row))
        self.update_rows([page], metadata)

    def _change(self, column: str, values: Mapping[int, object], condition: str = "") -> None:
        query = f"SELECT count(*) FROM pages WHERE status = ? AND relevance >= ? AND id {AMONG}"
        which = (Status.PAGE, RELEVANT, *listed(values))
        with self._db:
            (before,) = self._db.execute(query, which).fetchone()
            self._db.executemany(f"UPDATE pages SET {column} = ?2 WHERE id = ?1 {condition}", values.items())
            self._counts.add({Count.KEPT: self._db.execute(query, which).fetchone()[0] - before})

    def label(self, labels: Mapping[str, Label | None], source: Source = Source.USER) -> None:
        with self._db:
            self._db.execute(f"DELETE FROM labels WHERE source = ? AND url {AMONG}", (source, *listed(labels)))
            rows = ((url, *label) for url, label in labels.items() if label)
            self._db.executemany("INSERT INTO labels VALUES (?, ?, ?, ?)", rows)

    def claim_labels(self, urls: Sequence[str], source: Source) -> list[str]:
        query = "INSERT OR IGNORE INTO labels (url, source) VALUES (?, ?)"
        with self._db:
            return [url for url in urls if self._db.execute(query, (url, source)).rowcount]

    def increment(self, name: str, amount: int = 1) -> int:
        with self._db:
            self._counts.add({name: amount})
        return self._counts[name]

    def set_metadata(self, name: str, value: Any, *, replace: bool = True) -> Any:
        with self._db:
            conflict = "REPLACE" if replace else "IGNORE"
            self._db.execute(f"INSERT OR {conflict} INTO memory VALUES (?, ?)", (name, json.dumps(value)))
        return self.get_metadata(name)


def insert_page(db: sqlite3.Connection, page_id: int, page: Page) -> None:
    row = (page_id, page.url, page.status, page.relevance, facts_of(page))
    db.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?)", row)
    db.execute("INSERT INTO contents VALUES (?, ?, ?, x'')", (page_id, page.text, json.dumps(headers_of(page))))


class SqliteBodies:
    """`Bodies`. One is committed with its page."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def put(self, key: str, packed: bytes) -> None:
        self._db.execute("INSERT OR IGNORE INTO bodies VALUES (?, ?)", (key, packed))

    def get(self, key: str) -> bytes:
        row = self._db.execute("SELECT body FROM bodies WHERE key = ?", (key,)).fetchone()
        return bytes(row[0]) if row else b""
