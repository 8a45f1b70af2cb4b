"""What a browser shows of a page once its own small scripts have run."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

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
    """It runs to the comment `/$`, and may hold other such pairs."""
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
