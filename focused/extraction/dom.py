"""A response's HTML as a tree, within the limits and as a browser would show it."""

import re
from collections import defaultdict
from html import escape
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from focused.base.limits import MAX_ANCHORS, MAX_NESTING, MAX_TAGS
from focused.extraction.decoding import content_type, decode
from focused.extraction.document import Cut, RawResponse

INLINE = frozenset("a abbr b big cite code em font i mark nobr s small span strong sub sup time tt u var".split())

MAX_STREAMED_PARTS = 500
NOTICE = 400  # letters; a <noscript> with more does not just ask for scripts

_INVISIBLE = ["script", "style", "template", "svg", "select", "rt", "rp", "rtc"]  # the last three are ruby's readings
_NOT_PROSE = ["iframe", "video", "audio", "object", "canvas", "textarea", "input", "annotation-xml"]
_HIDDEN = (
    "[hidden], [style*='display:none'], [style*='display: none'], dialog:not([open]), noscript,"
    " .sr-only, .visually-hidden, .screen-reader-text"
)
_ON_REQUEST = re.compile(r"tab(?!le)|collaps|accordion|answer|spoiler|toggle|until-found|detail", re.IGNORECASE)
_NAMES = ("class", "id", "role", "hidden")
_SIGNS = ":is(h1, h2, h3, h4, h5, h6, dt) a[href*='#'], a.headerlink, a.permalink, span.mw-editsection, sup.reference"
_ANCHOR_SIGNS = frozenset(("", "¶", "#", "§", "🔗", "\uf0c1", "\u200b"))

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


def select(tree: LexborHTMLParser, selectors: str) -> list[LexborNode]:
    """Return each element once. `css` returns it once for each selector that it matches."""
    return list({node.mem_id: node for node in tree.css(selectors)}.values())


def beside(node: LexborNode, *, after: bool) -> LexborNode | None:
    """Return the element next to this one, unless text stands between them."""
    other = node.next if after else node.prev
    while other is not None and not other.is_element_node:
        if other.is_text_node and (other.text_content or "").strip():
            return None
        other = other.next if after else other.prev
    return other


def children(node: LexborNode) -> list[LexborNode]:
    return [child for child in node.iter() if child.is_element_node]


def names_of(node: LexborNode) -> str:
    """Return an element's classes and id."""
    given = node.attributes
    return f"{given.get('class') or ''} {given.get('id') or ''}"


def replace(node: LexborNode, markup: str) -> None:
    """Put markup in an element's place. The element is only unlinked, so nodes within it stay valid."""
    holder = node.parser.create_node("div")
    holder.inner_html = markup
    for child in list(holder.iter(include_text=True)):
        node.insert_before(child)
    node.decompose(recursive=False)


def element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text, quote=False)}</{tag}>"


def finish_streaming(tree: LexborHTMLParser) -> bool:
    """Do what React's inline scripts do: put each part that came late, `S:n`, in the place of `B:n` or `P:n`.

    Return False if there were too many to place.
    """
    parts = tree.css("[hidden][id*='S:'], [hidden] > [id*='S:']")
    places = {node.id: node for node in tree.css("template[id*=':']")} if parts else {}
    holders: dict[int, LexborNode] = {}
    for part in parts[:MAX_STREAMED_PARTS]:
        prefix, _, number = (part.id or "").rpartition("S:")
        boundary = places.get(f"{prefix}B:{number}")
        if place := boundary or places.get(f"{prefix}P:{number}"):
            holders[place.mem_id] = part
        elif "hidden" in part.attrs:
            del part.attrs["hidden"]
    for place in reversed(places.values()):  # a part holds the places of later ones
        if late := holders.get(place.mem_id):
            if "B:" in (place.id or ""):
                _remove_fallback(place)
            for child in list(late.iter(include_text=True)):
                place.insert_before(child)
            late.attrs["hidden"] = ""
            late.inner_html = ""
    return len(parts) <= MAX_STREAMED_PARTS


def _remove_fallback(place: LexborNode) -> None:
    """Remove React's fallback after `place`. It runs to the comment `/$`, and may hold other such pairs."""
    depth = 1
    while node := place.next:
        if node.is_comment_node:
            depth += {"$": 1, "/": -1}.get((node.html or "")[4:5], 0)
        if not depth:
            return
        node.decompose(recursive=False)


def remove_invisible(tree: LexborHTMLParser) -> None:
    """Remove what is no text at all, not even of a link."""
    tree.strip_tags(_INVISIBLE, recursive=True)


def remove_unseen(body: LexborNode) -> None:
    """Remove what nobody reads. Tabs and folded parts stay, and so does a page that hides until it has loaded."""
    body.strip_tags(_NOT_PROSE, recursive=True)
    hidden = body.css(_HIDDEN)
    whole = len(body.text(strip=True)) if hidden else 0
    for node in reversed(hidden):
        size = len(node.text(strip=True))
        is_the_page = 2 * size >= whole and (node.tag != "noscript" or size > NOTICE)
        if is_the_page and node.tag == "noscript":
            node.unwrap()
        elif not is_the_page and not _ON_REQUEST.search(" ".join(filter(None, map(node.attributes.get, _NAMES)))):
            node.decompose(recursive=False)
    for sign in body.css(_SIGNS):
        if sign.tag != "a" or sign.text(strip=True) in _ANCHOR_SIGNS:
            sign.decompose(recursive=False)


class Parsed(NamedTuple):
    """A response's tree, and the encoding that it was read in."""

    tree: LexborHTMLParser
    encoding: str
    cuts: tuple[str, ...]  # the limits at which it was cut


def parse(response: RawResponse) -> Parsed:
    declared = content_type(response.headers.get("content-type", ""))
    markup, encoding = decode(response.body, declared.charset)
    if "xml" in declared.media or markup.startswith("<?xml"):  # to an HTML parser, <script/> swallows the page
        markup = _SELF_CLOSED.sub(r"<\1\2></\1>", markup)
    markup, cuts = _within_limits(markup)
    tree = LexborHTMLParser(markup)
    if "S:" in markup and not finish_streaming(tree):
        cuts += (Cut.STREAMED_PARTS,)
    return Parsed(tree, encoding, cuts)


class _Nesting:
    """The elements that are open at a place in the markup."""

    def __init__(self) -> None:
        self._depth = 0
        self._unclosed: defaultdict[str, int] = defaultdict(int)
        self._left_out: defaultdict[str, int] = defaultdict(int)

    def admits(self, name: str) -> bool:
        """Track the next tag, such as "p" or "/p". Return False if it opens or closes an element that is too deep."""
        if name[0] == "/":
            name = name[1:]
            if self._left_out[name]:
                self._left_out[name] -= 1
                return False
            if self._unclosed[name]:
                self._unclosed[name] -= 1
                self._depth -= 1
            return True
        most = MOST_OPEN_INLINE if name in _INLINE else MOST_OPEN_BLOCKS
        if self._depth >= MAX_NESTING or self._unclosed[name] >= most:
            self._left_out[name] += 1
            return False
        self._unclosed[name] += 1
        self._depth += 1
        return True


def _within_limits(markup: str) -> tuple[str, tuple[str, ...]]:
    """Cut what is too long. Like a browser, leave out tags that nest too deeply, and keep their text.

    This is a guess at what the parser will see. Markup that fools it is left to the deadline for a page.
    """
    if markup.count("<") <= UNCHECKED_TAGS:
        return markup, ()
    anchors = start = 0
    nesting = _Nesting()
    kept: list[str] = []
    for count, tag in enumerate(_TAG.finditer(markup)):
        name = (tag[2] or "").lower()
        if count == MAX_TAGS or (name == "a" and (anchors := anchors + 1) > MAX_ANCHORS):
            return "".join([*kept, markup[start : tag.start()]]), (Cut.TAGS if count == MAX_TAGS else Cut.LINKS,)
        if not name or name in _NEVER_NESTED or tag.start() < start:
            continue
        if nesting.admits(name):
            continue
        kept += [markup[start : tag.start()], "" if name.removeprefix("/") in _INLINE else "<br>"]
        start = _REST_OF_TAG.match(markup, tag.end()).end()  # type: ignore[union-attr]
    return "".join([*kept, markup[start:]]), ()
