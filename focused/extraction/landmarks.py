"""What a page's markup says of its structure that Markdown cannot: its anchors, its terms and its boxes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from focused.extraction.boilerplate import letters_of
from focused.extraction.cleaning import prepare
from focused.extraction.document import RawResponse
from focused.extraction.dom import beside, parse, replace
from focused.extraction.main_text import main_content
from focused.extraction.responses import is_html

LEVELS = 5  # of elements around a heading that may be its section or its box; DocBook has four
EMPTY_NODES = 20  # anchors, icons and white space that may stand before the heading in each

_HEADINGS = "h1, h2, h3, h4, h5, h6"
_LANDMARKS = f":is({_HEADINGS}, dt, p[id], a[name] + p, p:has(> a[name]))"
_BOX = re.compile(
    r"(?<!\S)(?:note|tip|hint|important|caution|warning|danger|notice|sidebar"
    r"|\S*(?:admonition|callout|notecard|infobox)\S*|alert(?:-\S+)?)(?!\S)",
    re.IGNORECASE,
)


class Landmark(NamedTuple):
    """A heading, a term of a definition list, or a paragraph that has an anchor."""

    letters: str  # of its text
    anchor: str = ""
    is_heading: bool = False
    is_term: bool = False


def landmarks_of(response: RawResponse) -> list[Landmark]:
    """Return those of the page's main content, in order."""
    if not is_html(response) or not response.body:
        return []
    tree = parse(response).tree
    prepare(tree)
    anchors, taken = {}, {""}  # a browser goes to the first element with a name
    for node in tree.css(_LANDMARKS):  # now, since choosing the content removes many elements that hold an anchor
        anchors[node.mem_id] = anchor = next((name for name in _names_for(node) if name not in taken), "")
        taken.add(anchor)
    if (root := main_content(tree).root) is None:
        return []
    demote_box_titles(root)
    return [
        Landmark(
            letters_of(node.text()),
            anchor=anchors.get(node.mem_id, ""),
            is_heading=node.tag not in ("dt", "p"),
            is_term=node.tag == "dt" and _is_defined(node),
        )
        for node in root.css(_LANDMARKS)
    ]


def _names_for(node: LexborNode) -> Iterator[str]:
    """Yield the names that lead to an element: its own, those within it, those of what it opens, and those before."""
    yield from map(_name_of, node.css("[id], a[name]"))
    opened = [node, *_opened_by(node)]
    yield from map(_name_of, opened)
    for each in opened:
        before = beside(each, after=False)
        if before is not None and before.tag in ("a", "span", "p", "div") and not before.text(strip=True):
            yield from map(_name_of, before.css("[id], a[name]"))


def _name_of(node: LexborNode) -> str:
    return node.id or (node.tag == "a" and node.attributes.get("name")) or ""


def _opened_by(node: LexborNode) -> Iterator[LexborNode]:
    """Yield the elements around this one that have no text before it."""
    for _ in range(LEVELS):
        if not _is_first(node) or node.parent is None or node.parent.tag in ("body", "html"):
            return
        node = node.parent
        yield node


def _is_first(node: LexborNode) -> bool:
    for _ in range(EMPTY_NODES):
        if node.prev is None:
            return True
        node = node.prev
        if not node.is_comment_node and node.text(strip=True):
            break
    return False


def _is_defined(term: LexborNode) -> bool:
    """Whether a description follows at once. A table of contents may be a list of terms alone."""
    after = beside(term, after=True)
    return after is not None and after.tag == "dd"


def demote_box_titles(root: LexborNode) -> None:
    """Turn the heading of a box, such as "Note", into a bold paragraph, since it heads nothing after the box."""
    for heading in root.css("h2, h3, h4, h5, h6"):
        box = next(filter(_is_box, _opened_by(heading)), None)
        if box is not None and len(box.css(_HEADINGS)) == 1 and box.mem_id != root.mem_id:
            replace(heading, f"<p><strong>{heading.inner_html}</strong></p>")


def _is_box(node: LexborNode) -> bool:
    given = node.attributes
    return node.tag == "aside" or given.get("role") in ("note", "alert") or bool(_BOX.search(given.get("class") or ""))
