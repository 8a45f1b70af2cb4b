"""Manuals and long articles whose markup leaves no doubt. They are read without the model, which is quicker."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from selectolax.lexbor import LexborHTMLParser, LexborNode

from focused.extraction.boilerplate import NAMED, Part, ancestors, linked_size, part_of
from focused.extraction.layout import CODE_SPANS
from focused.extraction.nodes import children
from focused.extraction.selection import HEADLINE, LINKED_SHARE, MENU_LINKS
from focused.extraction.visible import remove_unseen

LONG_TEXT = 1_500  # letters in the paragraphs of one element
PARAGRAPH_SHARE = 0.25  # of its text; the rest may be tables, lists and references
WHOLE_PAGE = 0.95  # its share of all text in the page's <main>, or else in the body

# What DocBook, Sphinx, MkDocs, Asciidoctor, Docusaurus, Doxygen and Javadoc write.
_MANUAL = ".titlepage, .headerlink, .admonition, .sectionbody, .hash-link, .textblock, .memitem, .summary-table"
_POSTED = (
    "time, [class*=post], [class*=message], [class*=reply], [class*=answer], [class~=comment], meta[content=article]"
)
_UNWANTED = (Part.AROUND, Part.COMMENTS)


def is_manual(tree: LexborHTMLParser) -> bool:
    """Whether a tool for manuals wrote it, or it shows code and has no sign of a blog or a forum."""
    if tree.css_first(_MANUAL):
        return True
    return len(tree.css("pre, code")) >= CODE_SPANS and not tree.css_first(_POSTED)


def plain_manual(body: LexborNode) -> LexborNode | None:
    """Return the content, unless names put it in doubt."""
    marks = body.css(_MANUAL)
    signs = marks or body.css("pre") or body.css("code")
    if not signs:
        return None
    line = _up_to_main(list(ancestors(signs[len(signs) // 2])))
    if not line or any(part_of(node) in _UNWANTED for node in line[:-1]):
        return None
    root = line[-1]
    remove_unseen(root)
    beside = [] if marks else list(_menus_beside(line))
    for node in beside + [
        node for node in root.css(NAMED) if part_of(node) in _UNWANTED and node.mem_id != root.mem_id
    ]:
        node.decompose(recursive=False)  # this only unlinks it, so the order does not matter
    return root


def plain_article(body: LexborNode) -> LexborNode | None:
    """Return the content, if it is the paragraphs of one element and next to nothing stands beside that."""
    sizes: Counter[int] = Counter()
    holders = {}
    for paragraph in body.css("p"):
        holder = paragraph.parent or body
        holders[holder.mem_id] = holder
        sizes[holder.mem_id] += _size(paragraph)
    key, prose = max(sizes.items(), key=lambda item: item[1], default=(0, 0))
    if prose < LONG_TEXT or 4 * prose < 3 * sizes.total():
        return None
    line = _up_to_main([holders[key], *ancestors(holders[key])])
    core, root = line[0], line[-1]
    size = _size(core)
    least = WHOLE_PAGE if core.tag == "body" else PARAGRAPH_SHARE  # a body's other children may be anything
    if prose < least * size or size < WHOLE_PAGE * _size(root) or any(part_of(node) in _UNWANTED for node in line[:-1]):
        return None
    named = [(node, part) for node in root.css(NAMED) if (part := part_of(node)) and node.mem_id != root.mem_id]
    if any(part == Part.COMMENTS for _, part in named) or body.css_first(".comment, .reply, .answer"):
        return None
    unwanted = [node for node, part in named if part == Part.AROUND or (part == Part.ABOUT and _is_small(node, size))]
    unwanted += [node for node in root.css("figure, form") if _is_small(node, size)]
    unwanted += [node for node in core.iter() if node.is_element_node and _is_pointer(node)]
    for node in [*unwanted, *_menus_beside(line)]:
        node.decompose(recursive=False)
    return root


def _up_to_main(line: list[LexborNode]) -> list[LexborNode]:
    mains = (place for place, node in enumerate(line) if node.tag == "main" or node.attributes.get("role") == "main")
    return line[: max(mains, default=len(line)) + 1]


def _menus_beside(line: list[LexborNode]) -> Iterator[LexborNode]:
    """Yield the boxes of links beside the containers of the content, whatever they are called."""
    for child, parent in pairwise(line):
        if child.tag in ("div", "main", "article", "td"):
            for node in children(parent):
                is_box = node.mem_id != child.mem_id and not node.css_first("h1, pre, th, p + p")
                if is_box and len(node.css("a[href]")) >= MENU_LINKS and linked_size(node) > LINKED_SHARE * _size(node):
                    yield node


def _is_small(node: LexborNode, article: int) -> bool:
    return 2 * _size(node) < article and not node.css_first("h1, table, blockquote, pre")


def _is_pointer(node: LexborNode) -> bool:
    """Whether it is the linked headlines of other articles."""
    size = _size(node)
    if size > (HEADLINE * 10 if node.tag == "p" else LONG_TEXT):
        return False
    linked = linked_size(node)
    return linked > LINKED_SHARE * size and linked > HEADLINE * len(node.css("a[href]"))


def _size(node: LexborNode) -> int:
    return len(node.text(strip=True))
