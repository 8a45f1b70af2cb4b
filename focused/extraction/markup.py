"""A reply's HTML as a tree, within the limits."""

import re
from collections import defaultdict

from selectolax.lexbor import LexborHTMLParser

from focused.base.limits import MAX_ANCHORS, MAX_NESTING, MAX_TAGS
from focused.extraction.decoding import decode
from focused.extraction.document import Reply

MAIN = "main, [role=main]"
MENUS = (
    "nav, aside, footer, body > header, [role=navigation], [role=banner], [role=contentinfo], [role=complementary],"
    " .nav, .navbar, .navigation, .menu, .sidebar, .footer, .breadcrumb, .breadcrumbs,"
    " #nav, #navbar, #navigation, #menu, #sidebar, #footer"
)
INVISIBLE = ["script", "style", "template", "svg", "select"]
UNCHECKED_TAGS = 5_000  # however they nest, so few are parsed within a second

# A tag's name, or a stretch in which a parser sees no tags.
_TAG = re.compile(r"<(?:!--(?:-?>|.*?(?:--!?>|\Z))|(?i:(script|style)\b.*?(?:</\1|\Z))|(/?[a-zA-Z][\w-]*))", re.DOTALL)
_NEVER_NESTED = frozenset(
    "a area base br col dd dt embed hr img input li link meta option p param source tbody td th thead tr track wbr"
    " path circle rect line polygon use stop".split()
)
_SELF_CLOSED = re.compile(r"<(script|title|style|textarea|iframe|a)\b([^<>]*)/>", re.IGNORECASE)


def parse(reply: Reply) -> tuple[LexborHTMLParser, tuple[str, ...]]:
    """Return the page's tree, and the limit at which it was cut, if any."""
    content_type = reply.headers.get("content-type", "")
    markup = decode(reply.body, content_type)
    if "xml" in content_type or markup.startswith("<?xml"):  # to an HTML parser, <script/> swallows the page
        markup = _SELF_CLOSED.sub(r"<\1\2></\1>", markup)
    end, cuts = _end_within_limits(markup)
    return LexborHTMLParser(markup[:end]), cuts


def _end_within_limits(markup: str) -> tuple[int, tuple[str, ...]]:
    """This is a guess at what the parser will see. Markup that fools it is left to the deadline for a page."""
    if markup.count("<") <= UNCHECKED_TAGS:
        return len(markup), ()
    depth = anchors = 0
    unclosed: defaultdict[str, int] = defaultdict(int)
    for count, tag in enumerate(_TAG.finditer(markup)):
        if count == MAX_TAGS:
            return tag.start(), ("tags",)
        name = (tag[2] or "").lower()
        if name == "a" and (anchors := anchors + 1) > MAX_ANCHORS:
            return tag.start(), ("links",)
        if name.startswith("/"):
            if unclosed[name := name[1:]]:
                unclosed[name] -= 1
                depth -= 1
        elif name and name not in _NEVER_NESTED:
            unclosed[name] += 1
            depth += 1
            if depth > MAX_NESTING:
                return tag.start(), ("nesting",)
    return len(markup), ()
