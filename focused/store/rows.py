"""The table of rows, from which every result is made, and what the user's item pipelines have done to it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from focused.store.base import ReadableRecord, Record
from focused.store.formats import MetadataKey
from focused.store.items import FIELDS, final_text, verdict_fields
from focused.store.pages import Page, RowState, without_boilerplate

CONTENT_FIELDS = frozenset({"url", "title", "text", "author"})  # the download would show what these were before

# The fields of a row that results also read from its page, each with the page's name for it.
_PAGE_FIELDS = {"url": "address"} | {name: name for name in ("title", "text", "author", "anchor_text", "reason")}
_BLANK = Page(url="")


def edited_fields(item: Mapping[str, Any], row: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the fields that the pipelines have changed, removed or added, if they made this row of this item."""
    names = dict.fromkeys([*item, *row])
    return tuple(name for name in names if name not in item or name not in row or item[name] != row[name])


def withholds_reason(edited: Iterable[str]) -> bool:
    """Return whether a language model's reason must go, since it may quote the content as it was before."""
    return not CONTENT_FIELDS.isdisjoint(edited) and "reason" not in edited


def as_stored(page: Page, row: Mapping[str, Any]) -> bytes:
    """Return a row as the table holds it: JSON, with our fields first.

    The text and the verdict are null, and stand for the page's, unless a pipeline has edited them. So the text is
    stored once, and a mark changes the row with the page.
    """
    references = {"text", *verdict_fields(page)}.difference(page.edited)
    names = dict.fromkeys([*(name for name in FIELDS if name in row), *row])
    fields = {name: None if name in references else row[name] for name in names}
    return json.dumps(fields, separators=(",", ":")).encode()


@dataclass(frozen=True, slots=True)
class Pipelines:
    """The user's item pipelines of a crawl. The names are only compared and shown, never imported."""

    names: tuple[str, ...] = ()
    added: tuple[str, ...] = ()  # the fields that they have given some row
    filtered: tuple[str, ...] = ()  # the content fields that they have changed in some row; `text` if they dropped one

    @classmethod
    def of(cls, record: ReadableRecord) -> Self:
        return cls(**{name: tuple(value) for name, value in (record.get_metadata(MetadataKey.PIPELINES) or {}).items()})

    def save(self, record: Record) -> None:
        record.set_metadata(MetadataKey.PIPELINES, asdict(self))

    def having_left(self, page: Page) -> Self:
        """Return them with what they have done to this page's row."""
        added = [name for name in page.edited if name not in FIELDS]
        filtered = {"text"} if page.row == RowState.DROPPED else CONTENT_FIELDS.intersection(page.edited)
        return replace(
            self, added=tuple(dict.fromkeys([*self.added, *added])), filtered=tuple(sorted({*self.filtered, *filtered}))
        )


class RowTable:
    """Reads a crawl's rows, and its pages as the pipelines have left them. It takes pages as they were recorded.

    Once the pipelines have dropped or edited a page, the text of pages that they never saw is withheld too.
    """

    def __init__(self, record: ReadableRecord) -> None:
        self._record = record
        self.pipelines = Pipelines.of(record)

    @property
    def fields(self) -> tuple[str, ...]:
        return (*FIELDS, *self.pipelines.added)

    def row(self, page: Page) -> dict[str, Any]:
        """Return the row of a whole page that has one."""
        row: dict[str, Any] = json.loads(self._record.stored_row(page.id))
        row |= {name: value for name, value in verdict_fields(page).items() if name not in page.edited}
        if "text" not in page.edited:
            row["text"] = final_text(page)
        if withholds_reason(page.edited):
            row["reason"] = None
        return row

    def is_withheld(self, page: Page) -> bool:
        """Return whether no result may hold the page's text, since the pipelines have not let it pass."""
        if not self.pipelines.names or page.row == RowState.SENT:
            return False
        return page.row != RowState.FINAL or bool(self.pipelines.filtered)

    def is_original(self, page: Page) -> bool:
        """Return whether a result may hold the page as it was downloaded."""
        return not self.is_withheld(page) and CONTENT_FIELDS.isdisjoint(page.edited)

    def shown(self, page: Page) -> Page:
        """Return the page with the texts and URLs that results show."""
        if self.is_withheld(page):
            has_title = page.row == RowState.FINAL and "title" not in self.pipelines.filtered
            title = page.title if has_title else ""
            return replace(page, title=title, anchor_text="", reason=None, text="", author=None, boilerplate=())
        if _PAGE_FIELDS.keys().isdisjoint(page.edited):
            return without_boilerplate(page)
        row, shown = self.row(page), dict[str, Any]()
        for name, attribute in _PAGE_FIELDS.items():
            value = row.get(name)
            shown[attribute] = value if isinstance(value, str) else getattr(_BLANK, attribute)
        return replace(page, **shown, boilerplate=())
