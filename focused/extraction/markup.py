"""A reply's HTML as a tree, within the limits."""

import re
from collections import defaultdict
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from focused.base.limits import MAX_ANCHORS, MAX_NESTING, MAX_TAGS
from focused.extraction.decoding import decode
from focused.extraction.document import Cut, Reply
from focused.extraction.mime import content_type
from focused.extraction.visible import finish_streaming

UNCHECKED_TAGS = 5_000  # however they nest, so few are parsed within a second
MOST_OPEN_BLOCKS = 400  # of one name
MOST_OPEN_INLINE = 50  # old pages never close theirs, and must not use up the depth

# A tag's name, or a stretch in which a parser sees no tags.
_TAG = re.compile(r"<(?:!--(?:-?>|.*?(?:--!?>|\Z))|(?i:(script|style)\b.*?(?:</\1|\Z))|(/?[a-zA-Z][\w-]*))", re.DOTALL)
_REST_OF_TAG = re.compile(r"""(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+>?""")
_NEVER_NESTED = frozenset(
    "a area base br col dd dt embed hr img input li link meta option p param source tbody td th thead tr track wbr"
    " path circle rect line polygon use stop rt rp rb title textarea colgroup tfoot optgroup".split()
)
_INLINE = frozenset("font b i u s em strong span small big tt nobr sub sup code strike".split())
_SELF_CLOSED = re.compile(r"<(script|title|style|textarea|iframe|a)\b([^<>]*)/>", re.IGNORECASE)


class Parsed(NamedTuple):
    tree: LexborHTMLParser
    encoding: str
    cuts: tuple[str, ...]  # the limits at which it was cut


def parse(reply: Reply) -> Parsed:
    declared = content_type(reply.headers.get("content-type", ""))
    markup, encoding = decode(reply.body, declared.charset)
    if "xml" in declared.media or markup.startswith("<?xml"):  # to an HTML parser, <script/> swallows the page
        markup = _SELF_CLOSED.sub(r"<\1\2></\1>", markup)
    markup, cuts = _within_limits(markup)
    tree = LexborHTMLParser(markup)
    if "S:" in markup and not finish_streaming(tree):
        cuts += (Cut.STREAMED_PARTS,)
    return Parsed(tree, encoding, cuts)


def _within_limits(markup: str) -> tuple[str, tuple[str, ...]]:
    """Cut what is too long. Like a browser, leave out tags that nest too deeply, and keep their text.

    This is a guess at what the parser will see. Markup that fools it is left to the deadline for a page.
    """
    if markup.count("<") <= UNCHECKED_TAGS:
        return markup, ()
    depth = anchors = start = 0
    unclosed: defaultdict[str, int] = defaultdict(int)
    left_out: defaultdict[str, int] = defaultdict(int)
    kept: list[str] = []
    for count, tag in enumerate(_TAG.finditer(markup)):
        name = (tag[2] or "").lower()
        if count == MAX_TAGS or (name == "a" and (anchors := anchors + 1) > MAX_ANCHORS):
            return "".join([*kept, markup[start : tag.start()]]), (Cut.TAGS if count == MAX_TAGS else Cut.LINKS,)
        if not name or name in _NEVER_NESTED or tag.start() < start:
            continue
        if name[0] == "/":
            if not left_out[name := name[1:]]:
                depth -= unclosed[name] > 0
                unclosed[name] -= unclosed[name] > 0
                continue
            left_out[name] -= 1
        elif depth < MAX_NESTING and unclosed[name] < (MOST_OPEN_INLINE if name in _INLINE else MOST_OPEN_BLOCKS):
            unclosed[name] += 1
            depth += 1
            continue
        else:
            left_out[name] += 1
        kept += [markup[start : tag.start()], "" if name in _INLINE else "<br>"]
        start = _REST_OF_TAG.match(markup, tag.end()).end()  # type: ignore[union-attr]
    return "".join([*kept, markup[start:]]), ()
