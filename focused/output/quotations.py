"""The fields of a row that repeat another text, and would bring back what the item pipelines took out of it."""

import re
from collections.abc import Mapping
from typing import Any

from focused.extraction.urls import normalise
from focused.output.snapshot import PagesByUrl
from focused.store.base import ReadableRecord
from focused.store.items import item_of
from focused.store.pages import Page, RowState
from focused.store.rows import CONTENT_FIELDS, Pipelines, RowTable, edited_fields, withholds_reason

_WORD = re.compile(r"\w(?:\S*\w)?")  # an e-mail address is one


class Quotations:
    """Blanks such fields. `reason` may quote the page itself, and `anchor_text` and `parent_url` its parent."""

    def __init__(self, record: ReadableRecord) -> None:
        self._record = record
        self._rows = RowTable(record)
        self._pages = PagesByUrl(record)

    def replacements(self, page: Page, item: Mapping[str, Any], left: Mapping[str, Any]) -> dict[str, Any]:
        """Return new values for the row that the pipelines have `left` of a page's item.

        A field that they have changed themselves stays as it is.
        """
        edited = edited_fields(item, left)
        new: dict[str, Any] = {"reason": None} if withholds_reason(edited) else {}
        if _is_taken_out(page.anchor_text, item, left):
            new["anchor_text"] = ""
        if parent := self._pages.find(normalise(page.parent_url or "")):
            new |= self._from_parent(parent, page.anchor_text)
        return {name: value for name, value in new.items() if name not in edited}

    def _from_parent(self, parent: Page, anchor: str) -> dict[str, Any]:
        if parent.row in (RowState.OPEN, RowState.WAITING):  # with another worker, so its fate is not known
            return {"anchor_text": ""} if Pipelines.of(self._record).filtered else {}
        if parent.row in (RowState.DROPPED, RowState.FAILED):
            return {"anchor_text": ""}
        if CONTENT_FIELDS.isdisjoint(parent.edited):
            return {}
        parent = self._record.page(parent.id)
        left = self._rows.row(parent)
        new = {"parent_url": left.get("url")} if "url" in parent.edited else {}
        return new | {"anchor_text": ""} if _is_taken_out(anchor, item_of(parent), left) else new


def _is_taken_out(phrase: str, item: Mapping[str, Any], left: Mapping[str, Any]) -> bool:
    """Whether the phrase, or a word of it, was in a field of the item and is no longer there."""
    pieces = [piece.casefold() for piece in (phrase, *_WORD.findall(phrase))]
    for name in CONTENT_FIELDS:
        if item[name] != left.get(name):
            before, after = (" ".join(str(row.get(name) or "").casefold().split()) for row in (item, left))
            if any(piece in before and piece not in after for piece in pieces):
                return True
    return False
