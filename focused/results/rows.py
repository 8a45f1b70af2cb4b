"""Pages as every result must show them: as the user's item pipelines have left them."""

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from focused.core.furniture import without_boilerplate
from focused.results.items import FIELDS, item_of
from focused.store.contract import Archive, Bodies
from focused.store.edits import CONTENT_FIELDS, Edits, Pipelines
from focused.store.layout import Layout
from focused.store.pages import Page, Row
from focused.store.sqlite.database import Counts
from focused.store.sqlite.record import SqliteArchive


class Rows:
    """Takes pages as they are recorded.

    Once a crawl's pipelines have dropped or edited a page, the text of pages that they never saw is withheld too.
    """

    def __init__(self, record: Archive, bodies: Bodies) -> None:
        self._bodies = bodies
        self.pipelines = Pipelines.of(record)

    @property
    def fields(self) -> tuple[str, ...]:
        return (*FIELDS, *self.pipelines.added)

    def item(self, page: Page) -> dict[str, Any]:
        """Return a whole page's row."""
        item = item_of(page)
        return Edits.load(self._bodies, page.edits_key).applied_to(item) if page.edits_key else item

    def is_withheld(self, page: Page) -> bool:
        if not self.pipelines.names or page.row == Row.SENT:
            return False
        return page.row != Row.FINAL or bool(self.pipelines.filtered)

    def is_original(self, page: Page) -> bool:
        """Whether a result may hold the page as it was downloaded."""
        return not self.is_withheld(page) and CONTENT_FIELDS.isdisjoint(page.edited)

    def shown(self, page: Page) -> Page:
        """Return the page with the title, text and URL that results show."""
        if self.is_withheld(page):
            has_title = page.row == Row.FINAL and "title" not in self.pipelines.filtered
            return replace(page, title=page.title if has_title else "", text="", author=None, boilerplate=())
        if CONTENT_FIELDS.isdisjoint(page.edited):
            return without_boilerplate(page)
        own = {"url": page.address, "title": page.title, "text": without_boilerplate(page).text, "author": page.author}
        left = Edits.load(self._bodies, page.edits_key).applied_to(own)
        url, title, text, author = (left[name] if isinstance(left.get(name), str) else "" for name in own)
        return replace(page, address=url or None, title=title, text=text, author=author or None, boilerplate=())


class ShownArchive(SqliteArchive):
    """An `Archive` whose pages are as results show them."""

    def __init__(self, db: sqlite3.Connection, layout: Layout, counts: Counts, rows: Rows) -> None:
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
