"""A page as an item, and any value in the forms that our files can hold."""

import base64
import json
import math
import re
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from hashlib import sha256
from typing import Any
from uuid import UUID

import orjson

from focused.crawler.site_boilerplate import without_boilerplate
from focused.extraction.document import Kind
from focused.extraction.urls import normalise, without_route
from focused.links.examples import RELEVANT
from focused.links.records import ATTRIBUTES
from focused.store.pages import Page

ID_DIGITS = 24
REPLACEMENT = "\ufffd"

_SURROGATE = re.compile("[\ud800-\udfff]")
_ABSOLUTE = re.compile(r"\s*https?://", re.IGNORECASE)
_LINE_BREAKS = {"\x85": r"\u0085", "\u2028": r"\u2028", "\u2029": r"\u2029"}

FIELDS = (
    *("url", "title", "relevant", "relevance", "predicted", "attributes", "anchor_text", "parent_url", "depth"),
    *("is_seed", "fetched_at", "language", "published", "text", "kind"),
    *("author", "modified", "license", "opt_outs", "cut", "judged_by", "reason", "id", "content_hash"),
)

_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")


def storable(value: Any) -> Any:
    """Return it in built-in types, with each lone surrogate replaced, since UTF-8 has none."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub(REPLACEMENT, value)
    if isinstance(value, int | float | bytes | Decimal | date | time | timedelta | UUID | None):
        return value
    if isinstance(value, Mapping):
        fields: dict[str, Any] = {}
        for key, inner in value.items():
            name = storable(str(key))
            while name in fields:  # the two differed only in what was replaced
                name += REPLACEMENT
            fields[name] = storable(inner)
        return fields
    if isinstance(value, tuple):  # Arrow wants a map's entries so
        return tuple(map(storable, value))
    if isinstance(value, list | set | frozenset):
        return list(map(storable, value))
    if is_dataclass(value) and not isinstance(value, type):
        return storable(asdict(value))
    return storable(value.tolist() if hasattr(value, "tolist") else str(value))


def jsonable(value: Any) -> Any:
    """Return it in JSON's types. JSON has no NaN or infinity, so they become null."""
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {name: jsonable(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(jsonable, value))
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


def as_json(value: Any) -> str:
    return on_one_line(json.dumps(jsonable(value), ensure_ascii=False))


def on_one_line(encoded: str) -> str:
    """Escape the characters that JSON allows in a string, but at which `str.splitlines` and editors end a line."""
    for character, escape in _LINE_BREAKS.items():
        encoded = encoded.replace(character, escape)
    return encoded


def depth_of(value: Any) -> int:
    """Return how many lists and dicts are nested in each other, without recursion."""
    depth, level = 0, [value]
    while level := [outer for outer in level if isinstance(outer, dict | list | tuple)]:
        depth += 1
        level = [inner for outer in level for inner in (outer.values() if isinstance(outer, dict) else outer)]
    return depth


def real_url(url: str) -> str | None:
    """Return a row's URL normalised, or None if it is no web address, such as `unknown` or a path."""
    return normalise(without_route(url)) if _ABSOLUTE.match(url) else None


def page_id(url: str, text: str = "") -> str:
    """Return the id that a URL has in every crawl.

    A fragment names a part of the page, such as a post, which has its own id. A row with no real URL goes by its text.
    """
    if not (page := real_url(url)):
        return content_hash(text or url)[:ID_DIGITS]
    fragment = url.strip().partition("#")[2]
    return content_hash(f"{page}#{fragment}" if fragment else page)[:ID_DIGITS]


def content_hash(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()


def item_of(page: Page) -> dict[str, Any]:
    """Return a whole page as the pipelines get it."""
    text = without_controls(without_boilerplate(page).text)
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
        "text": text,
        "kind": (Kind.CONTENT if page.relevance >= RELEVANT else page.kind).value,  # the user's mark outranks it
        "author": page.author,
        "modified": page.modified,
        "license": page.license,
        "opt_outs": list(page.opt_outs),
        "cut": list(page.cuts),
        "judged_by": str(page.judged_by),
        "reason": page.reason,
        "id": page_id(page.shown_url),
        "content_hash": content_hash(text),
    }


def as_json_line(item: Mapping[str, Any]) -> bytes:
    try:
        return on_one_line(orjson.dumps(item).decode()).encode()
    except orjson.JSONEncodeError:  # a pipeline left a very large integer, or half a surrogate pair
        return json.dumps(item).encode()


def without_controls(text: str) -> str:
    return _CONTROLS.sub("", text)
