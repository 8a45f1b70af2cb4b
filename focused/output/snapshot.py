"""A crawl as those who only read it see it, with its pages as the user's item pipelines have left them."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from focused.base.errors import FocusedError
from focused.base.files import unpack
from focused.crawler.options import Options
from focused.extraction.document import RawResponse
from focused.extraction.urls import normalise
from focused.frontier.base import Entry, Links
from focused.store.base import Bodies, ReadableRecord, Store
from focused.store.formats import Layout, MetadataKey
from focused.store.pages import Page, exchange_key, unpacked_exchange
from focused.store.rows import RowTable
from focused.store.sqlite.database import Counts, connect, layout_of
from focused.store.sqlite.links import StoredLinks
from focused.store.sqlite.record import ReadableSqliteRecord, SqliteBodies

REMEMBERED_PARENTS = 1_000  # links are stored parent by parent


class PagesByUrl:
    """Finds the latest download of a URL in a record that may be growing."""

    def __init__(self, record: ReadableRecord) -> None:
        self._record = record
        self._ids: dict[str, int] = {}
        self._last_id = 0

    def find(self, url: str | None) -> Page | None:
        """Take a normalised URL. The page may lack its text and headers."""
        for page_id, page_url, _, _ in self._record.verdicts(self._last_id):
            self._ids[page_url] = self._last_id = page_id
        return self._record.page(self._ids[url], whole=False) if url in self._ids else None


class ShownLinks(StoredLinks):
    """`Links` whose anchor texts are as results show them. Each is a piece of its parent's text."""

    def __init__(self, db: sqlite3.Connection, layout: Layout, downloads: ReadableRecord, rows: RowTable) -> None:
        super().__init__(db, layout)
        self._rows = rows
        self._pages = PagesByUrl(downloads)
        self._may_quote = lru_cache(REMEMBERED_PARENTS)(self._is_unedited)

    def _select(self, where: str, *values: object) -> Iterator[Entry]:
        entries = super()._select(where, *values)
        return map(self._shown, entries) if self._rows.pipelines.names else entries

    def _shown(self, entry: Entry) -> Entry:
        if not self._may_quote(entry.parent_url):
            return replace(entry, anchor="")
        if (page := self._pages.find(entry.url)) and "anchor_text" in page.edited:
            return replace(entry, anchor=self._rows.shown(page).anchor_text)
        return entry

    def _is_unedited(self, parent_url: str | None) -> bool:
        if parent := self._pages.find(normalise(parent_url or "")):
            return self._rows.is_original(parent)
        return not parent_url or not self._rows.pipelines.filtered


class ShownRecord(ReadableSqliteRecord):
    """A `ReadableRecord` whose pages are as results show them."""

    def __init__(self, db: sqlite3.Connection, layout: Layout, counts: Counts, rows: RowTable) -> None:
        super().__init__(db, layout, counts)
        self._rows = rows

    def pages(self, after: int = 0, *, whole: bool = True) -> Iterator[Page]:
        return map(self._rows.shown, super().pages(after, whole=whole))

    def some(self, ids: Iterable[int], *, whole: bool = True) -> Iterator[Page]:
        return map(self._rows.shown, super().some(ids, whole=whole))

    def openings(self, ids: Iterable[int], size: int) -> Iterator[tuple[int, str]]:
        """Yield the ids, each with the first characters of its page's text."""
        as_stored: list[int] = []
        others: list[int] = []
        for page in super().some(ids, whole=False):
            is_as_stored = self._rows.is_original(page) and not page.boilerplate
            (as_stored if is_as_stored else others).append(page.id)
        yield from super().openings(as_stored, size)
        yield from ((page.id, page.text[:size]) for page in self.some(others))


@dataclass(frozen=True, slots=True)
class Snapshot:
    """What can be read of a crawl."""

    record: ReadableRecord
    links: Links
    _bodies: Bodies

    @classmethod
    def of(cls, store: Store) -> Self:
        """Follow an open crawl."""
        return cls(store.record, store.frontier, store.bodies)

    @property
    def job(self) -> dict[str, Any]:
        """The latest run's arguments."""
        return dict(self.record.get_metadata(MetadataKey.JOB))

    @property
    def options(self) -> Options:
        return Options.stored(self.job)

    @property
    def floor(self) -> float:
        return float(self.record.get_metadata(MetadataKey.FLOOR))

    def counts(self) -> Counter[str]:
        """Return the record's counts, with the links `waiting` and `dropped`."""
        counts = self.record.counts()
        counts["waiting"] = self.links.waiting(self.floor)
        counts["dropped"] = self.links.waiting() - counts["waiting"]
        return counts

    def response(self, page: Page) -> RawResponse:
        """Return a whole page as it was downloaded. Its body is empty if that was not stored."""
        return page.response(unpack(self._bodies.get(page.body_key)))

    def exchange(self, url: str) -> tuple[str, RawResponse] | None:
        """Return when a link that led elsewhere was fetched, and its response, if that was stored."""
        packed = self._bodies.get(exchange_key(url))
        return unpacked_exchange(packed) if packed else None


@dataclass(frozen=True, slots=True)
class StoredSnapshot(Snapshot):
    """A crawl in a folder. Its `record` has the pages as results show them, and `downloads` as they were recorded."""

    record: ShownRecord
    links: StoredLinks
    downloads: ReadableSqliteRecord
    rows: RowTable

    @classmethod
    @contextmanager
    def of_folder(cls, folder: Path) -> Iterator[Self]:
        """See a running, killed or finished crawl of any format as it is at this moment, and change nothing in it."""
        with closing(connect(folder)) as db:
            db.execute("BEGIN")
            layout = layout_of(db)
            downloads, bodies = ReadableSqliteRecord(db, layout, Counts(db)), SqliteBodies(db)
            rows = RowTable(downloads)
            links = ShownLinks(db, layout, downloads, rows)
            snapshot = cls(ShownRecord(db, layout, Counts(db), rows), links, bodies, downloads, rows)
            if snapshot.record.get_metadata(MetadataKey.FLOOR) is None:
                raise FocusedError(f"The crawl in {folder} has not begun: run it first.")
            yield snapshot
