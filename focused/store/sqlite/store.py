"""A crawl's file as a whole."""

import json
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from focused.base.limits import HOT_LINKS, MAX_WAITING_LINKS
from focused.extraction.document import Link
from focused.frontier.base import Ending
from focused.links.records import as_rows
from focused.relevance.labels import Source
from focused.store.base import Relinker, Reread, Store
from focused.store.folders import CHECKPOINTS
from focused.store.formats import CURRENT, Count, MetadataKey
from focused.store.pages import RowState, exchange_key
from focused.store.schema import build_queues, stamp
from focused.store.sqlite.database import Counts, connect, layout_of
from focused.store.sqlite.frontier import SqliteFrontier
from focused.store.sqlite.links import insert_entries
from focused.store.sqlite.record import SqliteBodies, SqliteRecord, insert_page

LINKS_AT_ONCE = 5_000
BODIES_AT_ONCE = 16


class LocalStore:
    """A `Store`. With no folder, it is in memory."""

    def __init__(self, folder: Path | None, *, capacity: int = MAX_WAITING_LINKS, hot: int = HOT_LINKS) -> None:
        self.checkpoints = folder / CHECKPOINTS if folder else None
        self._most_hot = hot if folder else capacity
        self._db = connect(folder, create=True)
        self._capacity = capacity
        self.bodies = SqliteBodies(self._db)
        self.layout = layout_of(self._db)
        self.frontier, self.record = self._open()

    def _open(self) -> tuple[SqliteFrontier, SqliteRecord]:
        counts = Counts(self._db)
        frontier = SqliteFrontier(self._db, self.layout, counts, self._capacity, self._most_hot)
        return frontier, SqliteRecord(self._db, self.layout, counts, frontier)

    def rewrite(self, relink: Relinker, training_examples: Iterable[Reread]) -> None:
        db, last = self._db, -1
        query = f"SELECT id, url, anchor, evidence FROM links WHERE id > ? ORDER BY id LIMIT {LINKS_AT_ONCE}"
        with db:
            db.execute("BEGIN")
            while rows := db.execute(query, (last,)).fetchall():
                ids, urls, anchors, records = zip(*rows, strict=True)
                link_features, last = self.layout.records_from(b"".join(records)), ids[-1]
                relink(list(map(Link, urls, anchors)), link_features)
                changed = zip(map(bytes, as_rows(link_features)), ids, strict=True)
                db.executemany("UPDATE links SET evidence = ? WHERE id = ?", changed)
            db.execute("CREATE TEMP TABLE relearned (id INTEGER PRIMARY KEY, lesson BLOB)")  # `lessons` is being read
            for example_id, example, page in training_examples:
                db.execute("INSERT INTO relearned VALUES (?, ?)", (example_id, CURRENT.bytes_of(example)))
                if page:
                    self.record.amend(page)
            db.execute("INSERT OR REPLACE INTO lessons SELECT * FROM relearned")
            db.execute("DROP TABLE relearned")
            stamp(db, CURRENT)
        self.layout = CURRENT
        self.frontier, self.record = self._open()

    def copy_from(self, other: Store, metadata: Mapping[str, Any]) -> None:
        """Fill an empty file with all that another store holds."""
        db, counts = self._db, other.record.counts()
        counts[Count.LEASED] = counts[Count.PAGES] = counts[Count.KEPT] = 0
        with db, ThreadPoolExecutor(BODIES_AT_ONCE) as threads:
            db.execute("BEGIN")
            insert_entries(db, other.frontier.entries())
            for entry in other.frontier.entries(Ending.REDIRECTED):
                if packed := other.bodies.get(exchange_key(entry.url)):
                    self.bodies.put(exchange_key(entry.url), packed)
            # Pages are read before the training examples, so that none lacks its own while workers still run.
            pages = other.record.pages()
            while batch := list(islice(pages, BODIES_AT_ONCE)):
                for page, body in zip(batch, threads.map(other.bodies.get, [p.body_key for p in batch]), strict=True):
                    self.bodies.put(page.body_key, body)
                    insert_page(db, page.id, page)
                    if page.row == RowState.SENT or page.edited:
                        db.execute("INSERT INTO rows VALUES (?, ?)", (page.id, other.record.stored_row(page.id)))
                    counts.update({Count.PAGES: 1, Count.KEPT: int(page.is_kept)})
            build_queues(db)
            training_examples = (
                (example_id, CURRENT.bytes_of(example)) for example_id, example in other.record.training_examples()
            )
            db.executemany("INSERT INTO lessons VALUES (?, ?)", training_examples)
            db.executemany(
                "INSERT OR REPLACE INTO memory VALUES (?, ?)", ((k, json.dumps(v)) for k, v in metadata.items())
            )
            Counts(db).add(counts)
            self.layout = replace(CURRENT, reading=other.layout.reading)
            stamp(db, self.layout)
        self.frontier, self.record = self._open()
        for source in Source:
            self.record.label(other.record.labels(source), source)

    def take_task(self, name: MetadataKey) -> bool:
        return True

    def checkpoint(self) -> None:
        self._db.rollback()  # offers whose page was never recorded
        self.frontier.save_scores()

    def close(self) -> None:
        self._db.close()
