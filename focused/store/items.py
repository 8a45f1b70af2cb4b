"""A page as an item: the fields of a row, before any pipeline has had it."""

import re
from hashlib import sha256
from typing import Any

from focused.extraction.document import Kind
from focused.extraction.urls import normalise, without_route
from focused.links.examples import RELEVANT
from focused.links.records import ATTRIBUTES
from focused.store.pages import Page, without_boilerplate

ID_DIGITS = 24
FIELDS = (
    *("url", "title", "relevant", "relevance", "predicted", "attributes", "anchor_text", "parent_url", "depth"),
    *("is_seed", "fetched_at", "language", "published", "text", "kind"),
    *("author", "modified", "license", "opt_outs", "cut", "judged_by", "reason", "id", "content_hash"),
)

_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
_ABSOLUTE = re.compile(r"\s*https?://", re.IGNORECASE)


def item_of(page: Page) -> dict[str, Any]:
    """Return a whole page as the pipelines get it."""
    text, verdict = final_text(page), verdict_fields(page)
    return {
        "url": page.shown_url,
        "title": page.title,
        "relevant": verdict["relevant"],
        "relevance": verdict["relevance"],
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
        "kind": verdict["kind"],
        "author": page.author,
        "modified": page.modified,
        "license": page.license,
        "opt_outs": list(page.opt_outs),
        "cut": list(page.cuts),
        "judged_by": verdict["judged_by"],
        "reason": verdict["reason"],
        "id": page_id(page.shown_url),
        "content_hash": content_hash(text),
    }


def verdict_fields(page: Page) -> dict[str, Any]:
    """Return the fields of an item that a mark can change."""
    is_relevant = page.relevance >= RELEVANT
    return {
        "relevant": is_relevant,
        "relevance": round(page.relevance, 6),
        "kind": (Kind.CONTENT if is_relevant else page.kind).value,  # the user's mark outranks it
        "judged_by": str(page.judged_by),
        "reason": page.reason,
    }


def final_text(page: Page) -> str:
    """Return a whole page's text without its site's boilerplate and without control characters."""
    return without_controls(without_boilerplate(page).text)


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


def without_controls(text: str) -> str:
    return _CONTROLS.sub("", text)
