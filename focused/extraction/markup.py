"""A reply's HTML as a tree, within the nesting limit."""

import re
from collections import Counter

from selectolax.lexbor import LexborHTMLParser

from focused.extraction.decoding import decode
from focused.extraction.document import Reply
from focused.limits import MAX_NESTING

MAIN = "main, [role=main]"
MENUS = (
    "nav, aside, footer, body > header, [role=navigation], [role=banner], [role=contentinfo], [role=complementary],"
    " .nav, .navbar, .navigation, .menu, .sidebar, .footer, .breadcrumb, .breadcrumbs,"
    " #nav, #navbar, #navigation, #menu, #sidebar, #footer"
)
INVISIBLE = ["script", "style", "template", "svg", "select"]

_TAG = re.compile(r"<(/?)([a-zA-Z][\w-]*)")
_NEVER_NESTED = frozenset(
    "a area base br col dd dt embed hr img input li link meta option p param source tbody td th thead tr track wbr"
    " path circle rect line polygon use stop".split()
)
_SELF_CLOSED = re.compile(r"<(script|title|style|textarea|iframe|a)\b([^<>]*)/>", re.IGNORECASE)


def parse(reply: Reply) -> tuple[LexborHTMLParser, bool]:
    """Return the page's tree, and whether it was cut for nesting too deeply."""
    content_type = reply.headers.get("content-type", "")
    whole = decode(reply.body, content_type)
    if "xml" in content_type or whole.startswith("<?xml"):  # to an HTML parser, <script/> swallows the page
        whole = _SELF_CLOSED.sub(r"<\1\2></\1>", whole)
    markup = _within_nesting(whole)
    return LexborHTMLParser(markup), len(markup) < len(whole)


def _within_nesting(markup: str) -> str:
    if markup.count("<") <= 2 * MAX_NESTING:
        return markup
    depth = 0
    unclosed: Counter[str] = Counter()
    for tag in _TAG.finditer(markup):
        closing, name = tag[1], tag[2].lower()
        if name in _NEVER_NESTED or (closing and not unclosed[name]):
            continue
        step = -1 if closing else 1
        unclosed[name] += step
        depth += step
        if depth > MAX_NESTING:
            return markup[: tag.start()]
    return markup
