"""The fields of a row that repeat another text, and would bring back what the item pipelines took out of it."""

import re
from collections.abc import Mapping
from typing import Any

from focused.extraction.urls import normalise
from focused.output.items import item_of
from focused.output.snapshot import PagesByUrl, Rows
from focused.store.base import Bodies, ReadableRecord
from focused.store.edits import CONTENT_FIELDS, Edits, Pipelines
from focused.store.pages import Page, Row

_WORD = re.compile(r"\w(?:\S*\w)?")  # an e-mail address is one


class Quotations:
    """`reason` may quote the page itself. `anchor_text` and `parent_url` come from its parent."""

    def __init__(self, record: ReadableRecord, bodies: Bodies) -> None:
        self._record = record
        self._rows = Rows(record, bodies)
        self._pages = PagesByUrl(record)

    def replacements(self, page: Page, left: Mapping[str, Any]) -> dict[str, Any]:
        """Return new values for the row that the pipelines have `left` of a whole page.

        A field that they have changed themselves stays as it is.
        """
        item = item_of(page)
        edits = Edits.between(item, left)
        new: dict[str, Any] = {"reason": None} if edits.withholds_reason else {}
        if _is_taken_out(page.anchor_text, item, left):
            new["anchor_text"] = ""
        if parent := self._pages.find(normalise(page.parent_url or "")):
            new |= self._from_parent(parent, page.anchor_text)
        return {name: value for name, value in new.items() if not edits.touches(name)}

    def _from_parent(self, parent: Page, anchor: str) -> dict[str, Any]:
        if parent.row in (Row.OPEN, Row.WAITING):  # with another worker, so its fate is not known
            return {"anchor_text": ""} if Pipelines.of(self._record).filtered else {}
        if parent.row in (Row.DROPPED, Row.FAILED):
            return {"anchor_text": ""}
        if CONTENT_FIELDS.isdisjoint(parent.edited):
            return {}
        parent = self._record.page(parent.id)
        left = self._rows.item(parent)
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
