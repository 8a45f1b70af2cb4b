"""A page as an item."""

import json
import re
from collections.abc import Mapping
from typing import Any

import orjson

from focused.core.furniture import without_boilerplate
from focused.extraction.document import Kind
from focused.intelligence.lesson import RELEVANT
from focused.representation.evidence import ATTRIBUTES
from focused.store.pages import Page

FIELDS = (
    *("url", "title", "relevant", "relevance", "predicted", "attributes", "anchor_text", "parent_url", "depth"),
    *("is_seed", "fetched_at", "language", "published", "text", "kind"),
    *("author", "modified", "license", "opt_outs", "cut", "judged_by"),
)

_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")


def item_of(page: Page) -> dict[str, Any]:
    """Return a whole page as the pipelines get it."""
    return {
        "url": page.shown_url,
        "title": page.title,
        "relevant": page.relevance >= RELEVANT,
        "relevance": round(page.relevance, 6),
        "predicted": round(page.predicted, 6),
        "attributes": {name: round(value, 4) for name, value in zip(ATTRIBUTES, page.attributes, strict=True)},
        "anchor_text": without_controls(page.anchor_text),
        "parent_url": page.parent_url,
        "depth": page.depth,
        "is_seed": page.is_seed,
        "fetched_at": page.fetched_at,
        "language": page.language,
        "published": page.published,
        "text": without_controls(without_boilerplate(page).text),
        "kind": (Kind.CONTENT if page.relevance >= RELEVANT else page.kind).value,  # the user's mark outranks it
        "author": page.author,
        "modified": page.modified,
        "license": page.license,
        "opt_outs": list(page.opt_outs),
        "cut": list(page.cuts),
        "judged_by": str(page.judged_by),
    }


def as_json_line(item: Mapping[str, Any]) -> bytes:
    try:
        return orjson.dumps(item)
    except orjson.JSONEncodeError:  # a pipeline left a very large integer, or half a surrogate pair
        return json.dumps(item).encode()


def without_controls(text: str) -> str:
    return _CONTROLS.sub("", text)
