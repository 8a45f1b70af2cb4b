"""A crawl as those who only read it see it: the terminal, the report and the exports."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from focused.base.compression import unpack
from focused.base.errors import FocusedError
from focused.core.options import Options
from focused.extraction.document import Reply
from focused.frontier.contract import Links
from focused.results.rows import Rows, ShownArchive
from focused.store.contract import Archive, Bodies, Store
from focused.store.exchanges import exchange_key, unpacked_exchange
from focused.store.names import Memo
from focused.store.pages import Page
from focused.store.sqlite.database import Counts, connect, is_queued, layout_of
from focused.store.sqlite.links import StoredLinks
from focused.store.sqlite.record import SqliteArchive, SqliteBodies


@dataclass(frozen=True, slots=True)
class Snapshot:
    record: Archive
    links: Links
    _bodies: Bodies

    @classmethod
    def of(cls, store: Store) -> Self:
        """Follow an open crawl."""
        return cls(store.record, store.frontier, store.bodies)

    @property
    def job(self) -> dict[str, Any]:
        """The latest run's arguments."""
        return dict(self.record.recall(Memo.JOB))

    @property
    def options(self) -> Options:
        return Options.stored(self.job)

    @property
    def floor(self) -> float:
        return float(self.record.recall(Memo.FLOOR))

    def counts(self) -> Counter[str]:
        """Return the record's counts, with the links `waiting` and `dropped`."""
        counts = self.record.counts()
        counts["waiting"] = self.links.waiting(self.floor)
        counts["dropped"] = self.links.waiting() - counts["waiting"]
        return counts

    def reply(self, page: Page) -> Reply:
        """Return a whole page as it was downloaded. Its body is empty if that was not stored."""
        return page.reply(unpack(self._bodies.get(page.body_key)))

    def exchange(self, url: str) -> tuple[str, Reply] | None:
        """Return when a link that led elsewhere was fetched, and its reply, if that was stored."""
        packed = self._bodies.get(exchange_key(url))
        return unpacked_exchange(packed) if packed else None


@dataclass(frozen=True, slots=True)
class StoredSnapshot(Snapshot):
    """Its `record` has the pages as results show them, and `downloads` as they were recorded."""

    record: ShownArchive
    links: StoredLinks
    downloads: SqliteArchive
    rows: Rows

    @classmethod
    @contextmanager
    def of_folder(cls, folder: Path) -> Iterator[Self]:
        """See a running, killed or finished crawl of any format as it is at this moment, and change nothing in it."""
        with closing(connect(folder)) as db:
            db.execute("BEGIN")
            layout = layout_of(db)
            links = StoredLinks(db, layout, has_queues=is_queued(db))
            downloads, bodies = SqliteArchive(db, layout, Counts(db)), SqliteBodies(db)
            rows = Rows(downloads, bodies)
            snapshot = cls(ShownArchive(db, layout, Counts(db), rows), links, bodies, downloads, rows)
            if snapshot.record.recall(Memo.FLOOR) is None:
                raise FocusedError(f"The crawl in {folder} has not begun: run it first.")
            yield snapshot
