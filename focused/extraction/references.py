"""Reference lists and bibliographies, which are left out of a page's text."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from focused.extraction.boilerplate import Role, ancestors, linked_size, part_of
from focused.extraction.dom import children

LONGEST_CITATION = 600  # letters; a longer entry discusses its source
LEAST_OWN_TEXT = 300  # letters outside links and references; a page with fewer is a bibliography
MOST_TIMES_LONGER = 10  # and so is one whose references are so many times as long as that text
LONGEST_LABEL = 60  # letters of a bold paragraph that serves as a heading
HEADING_EXTRAS = 50  # letters that may share a wrapper with a heading, as its links for editing do

# What MediaWiki, DocBook, Sphinx, Pandoc, LaTeX's converters and journals write.
_BIBLIOGRAPHIES = (
    "ol.references, .refbegin, .bibliolist, .csl-bib-body, .thebibliography, .ltx_bibliography, .citation-list,"
    " dl.citation, [role=doc-bibliography], [role=doc-biblioentry]"
)
# These may also hold explanatory notes, a firm's customers, or a chapter on a language's references.
_DOUBTFUL = (
    ".references, .reflist, .ref-list, .reference-list, .references-list, .bibliography, .citations,"
    " .c-article-references, [role=doc-endnotes]"
)
_NOTE_GROUP = "[data-mw-group], .reflist[class*=-alpha] ol, .reflist[class*=-roman] ol, .reflist[class*=-greek] ol"
_CITATIONS = "cite.citation, span.Z3988, span.ouvrage"  # Z3988 is COinS, which reference managers read
# Most pages have none, and most elements are passed over sooner this way.
_CANDIDATES = f":is([class], [role]):is({_BIBLIOGRAPHIES}, {_DOUBTFUL}, {_CITATIONS})"

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_LISTS = ("ul", "ol")
_BOXES = (*_LISTS, "dl", "div", "section", "aside", "li", "table")
_TITLE = re.compile(
    r"[\W\d]*(?:(?:notes and )?references|bibliogra(?:phy|phie|f[ií]a|fie)|(?:works|literature) cited|citations|sources"
    r"|further reading|literatur(?:verzeichnis)?|einzelnachweise|quellen|(?:notes et )?références|refer[eê]ncias"
    r"|литература|参考文献)(?:\[.{0,40}\])?\W*",
    re.IGNORECASE,
)
_PAGE_TITLE = re.compile(r"bibliogra|\bpublications\b|^[\W\d]*references\W*$", re.IGNORECASE)
# An identifier, a page, or a year that is set off as in "Ames, J. (1998)" and "Oxford, 1998.", but not "in 1998".
_CITES = re.compile(
    r"\b(?:ISBN|doi[:.]|arXiv:|pp?\.\s?\d|Retrieved\s)|(?:\(|(?<!\d)[,.]\s)(?:1[5-9]|20)\d\d[a-z]?(?:[).,;:]|$)"
)


def remove_references(body: LexborNode) -> None:
    """Remove the lists of sources and the headings that they leave empty, unless they are what the page is for."""
    found = {node.mem_id: node for node in _references(body)}
    outermost = [node for node in found.values() if not any(above.mem_id in found for above in ancestors(node))]
    if not outermost or _is_bibliography(body, outermost):
        return
    for node in outermost:
        _remove_with_heading(node)
    for backlink in body.css(".mw-cite-backlink"):  # of the notes that stay
        backlink.decompose(recursive=False)


def _references(body: LexborNode) -> Iterator[LexborNode]:
    """Yield the lists and single entries. One may come twice, or lie within another."""
    for heading in body.css("h2, h3, h4"):
        if _TITLE.fullmatch(_text(heading)):
            yield from filter(_lists_sources, _lists_under(heading))
    if body.css_first(_CANDIDATES) is None:
        return
    notes = {node.mem_id for node in body.css(_NOTE_GROUP) if node.attributes.get("data-mw-group") != ""}
    for node in body.css(_BIBLIOGRAPHIES):
        if node.mem_id not in notes or _lists_sources(node):
            yield node
    for node in body.css(_DOUBTFUL):
        if node.tag in _BOXES and _lists_sources(node):
            yield node
    yield from _marked_entries(body)


def _lists_under(heading: LexborNode) -> Iterator[LexborNode]:
    """Yield the lists that follow a heading, up to the next one."""
    wrapper = heading.parent
    node = wrapper if wrapper is not None and _heading_of(wrapper) else heading
    while (following := _neighbour(node, after=True)) and not _opening_rank(following):
        node = following
        if node.tag in _LISTS:
            yield node


def _lists_sources(box: LexborNode) -> bool:
    """Whether most of its text is in entries that read like citations."""
    entries = children(box) if box.tag in _LISTS else box.css("li") or box.css("p, dd") or children(box)
    texts = map(_text, entries)
    cited = sum(len(text) for text in texts if len(text) <= LONGEST_CITATION and _CITES.search(text))
    return 2 * cited > len(_text(box)) and box.css_first("pre") is None


def _marked_entries(body: LexborNode) -> Iterator[LexborNode]:
    """Yield the list items that are marked as citations, and each list that is mostly made of them."""
    entries: dict[int, LexborNode] = {}
    for mark in body.css(_CITATIONS):
        entry = next((node for node in ancestors(mark) if node.tag in ("li", "dd")), None)
        if entry is not None and entry.mem_id not in entries and _is_citation(entry, mark):
            entries[entry.mem_id] = entry
    lists = {parent.mem_id: parent for entry in entries.values() if (parent := entry.parent)}
    for holder in lists.values():
        items = children(holder)
        marked = [item for item in items if item.mem_id in entries]
        if holder.tag in _LISTS and 2 * len(marked) > len(items):
            yield holder
        else:
            yield from marked


def _is_citation(entry: LexborNode, mark: LexborNode) -> bool:
    """Whether an entry is little more than the citation in it. COinS marks one with an empty element."""
    size, marked = len(_text(entry)), len(_text(mark))
    if marked or entry.css_first("cite.citation"):
        return 2 * marked > size
    return size <= LONGEST_CITATION


def _is_bibliography(body: LexborNode, references: list[LexborNode]) -> bool:
    headline = body.css_first("h1")
    if headline is not None and _PAGE_TITLE.search(_text(headline)):
        return True
    main = body.css_first("main, [role=main]") or body
    inside = [node for node in references if any(above.mem_id == main.mem_id for above in ancestors(node))]
    cited = sum(map(_unlinked_size, inside))
    own = _unlinked_size(main) - cited - sum(map(_unlinked_size, main.css("nav, footer")))
    return own < LEAST_OWN_TEXT or cited > MOST_TIMES_LONGER * own


def _remove_with_heading(node: LexborNode) -> None:
    """Remove an element, and in turn each wrapper and heading that is left with nothing."""
    while (parent := node.parent) is not None and node.tag != "body":
        before, after = _neighbour(node, after=False), _neighbour(node, after=True)
        node.decompose(recursive=False)
        if before is None and after is None:
            node = parent
        elif before is not None and _heads_nothing(before, after):
            node = before
        else:
            return


def _heads_nothing(node: LexborNode, following: LexborNode | None) -> bool:
    """Whether a node is a subheading whose section is empty. Boxes of links often end the page's last section."""
    heading = _heading_of(node)
    if heading is None or heading.tag == "h1":
        return False
    if following is None:
        return True
    if rank := _opening_rank(following):
        return rank <= _rank(heading)
    if following.is_element_node and part_of(following) in (Role.AROUND, Role.ABOUT):
        return True
    return following.tag not in _LISTS and bool(_TITLE.fullmatch(_text(heading)))


def _heading_of(node: LexborNode) -> LexborNode | None:
    """Return the heading that a node is, or that it only wraps."""
    if _rank(node):
        return node
    first = next(node.iter(), None) if node.tag in ("div", "header") else None
    if first is None or not _rank(first) or node.css_first("p, li, pre, table"):
        return None
    return first if len(_text(node)) - len(_text(first)) <= HEADING_EXTRAS else None


def _rank(node: LexborNode) -> int:
    """Return the level of a heading, or 0 for any other node. A label has the lowest."""
    if node.tag in _HEADINGS:
        return _HEADINGS.index(node.tag) + 1
    return len(_HEADINGS) + 1 if node.tag in ("p", "dl") and _is_label(node) else 0


def _is_label(node: LexborNode) -> bool:
    """Whether it is Sphinx's rubric, or a short line that is all bold."""
    if node.attributes.get("class") == "rubric":
        return True
    bold = node.css_first("b, strong, dt")
    return bold is not None and len(_text(bold)) == len(_text(node)) <= LONGEST_LABEL


def _opening_rank(node: LexborNode) -> int:
    """Return the level of the heading that a node is or begins with, or else 0."""
    while node.tag in ("div", "section", "header") and (first := next(filter(_text, children(node)), None)):
        node = first
    return _rank(node)


def _neighbour(node: LexborNode, *, after: bool) -> LexborNode | None:
    """Return the nearest sibling that is text or holds some."""
    other = node.next if after else node.prev
    while other is not None and (other.is_comment_node or not other.text(strip=True)):
        other = other.next if after else other.prev
    return other


def _text(node: LexborNode) -> str:
    return node.text().strip()


def _unlinked_size(node: LexborNode) -> int:
    return len(node.text(strip=True)) - linked_size(node)
