"""A page's main text: its blocks are chosen by a small fitted model, or by plain markup where that leaves no doubt."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from resiliparse.extract.html2text import extract_plain_text
from selectolax.lexbor import LexborHTMLParser, LexborNode

from focused.base.arrays import sigmoid
from focused.base.files import shipped
from focused.extraction.block_features import context_of, features_of
from focused.extraction.blocks import CODE_SPANS, SENTENCE, SHORT_POST, Array, Blocks, Layout
from focused.extraction.boilerplate import NAMED, SMALL_PRINT, Role, ancestors, linked_size, part_of, unnamed_footer
from focused.extraction.cleaning import CONTROLS
from focused.extraction.dom import children, remove_unseen
from focused.extraction.page_kind import LEAST_ENTRIES, LONG_PASSAGE
from focused.extraction.references import remove_references

MODEL_FILE = "blocks.npz"
ARTICLE = 300  # letters of prose; with fewer, a page has too little for the model to go by
THRESHOLD = 0.45  # a little under half, which gave the best F1 on sites left out in turn
FEW_BLOCKS = 30
MOST_BLOCKS = 20_000  # far beyond the pages that it was fitted on; their features would take much memory
PARAGRAPHS = 150  # letters of chosen prose, beside which lists, tables and code are content too
HEADLINE = 20  # letters a link, on average, in a box that points to other articles
LINKED_SHARE = 0.7  # of such a box, or of a menu
MENU_LINKS = 3
UNLIKELY = 0.1  # a score below which even a reference page loses a paragraph

_TITLES = frozenset("h2 h3 h4 h5 h6 dt summary".split())
_FLOW = frozenset("p pre table ul ol dl blockquote h1 h2 h3 h4 h5 h6 details".split())

LONG_TEXT = 1_500  # letters in the paragraphs of one element
PARAGRAPH_SHARE = 0.25  # of its text; the rest may be tables, lists and references
WHOLE_PAGE = 0.95  # its share of all text in the page's <main>, or else in the body

# What DocBook, Sphinx, MkDocs, Asciidoctor, Docusaurus, Doxygen and Javadoc write.
_MANUAL = ".titlepage, .headerlink, .admonition, .sectionbody, .hash-link, .textblock, .memitem, .summary-table"
_POSTED = (
    "time, [class*=post], [class*=message], [class*=reply], [class*=answer], [class~=comment], meta[content=article]"
)
_UNWANTED = (Role.AROUND, Role.COMMENTS)

_MENUS = "nav, footer, [role=navigation], :not(li) > ul:is([class*=menu], [class*=nav])"


@dataclass(frozen=True, kw_only=True, slots=True)
class BlockModel:
    """Logistic regression scores each block, and a network with one hidden layer revises the scores in context."""

    low: Array  # the range of each feature in training
    high: Array
    first: Array  # each array of weights ends with its bias
    direct: Array
    hidden: Array
    output: Array

    def scores(self, layout: Layout) -> Array:
        """Return for each block with text the probability that it is main content."""
        features = features_of(layout).clip(self.low, self.high)
        features = np.hstack([features, context_of(layout, sigmoid(_affine(features, self.first)))])
        units = np.maximum(_affine(features, self.hidden), 0)
        return sigmoid(_affine(features, self.direct) + _affine(units, self.output))


@cache
def shipped_block_model() -> BlockModel:
    with shipped(MODEL_FILE).open("rb") as file:
        return BlockModel(**np.load(file))


def select(layout: Layout, model: BlockModel) -> Array:
    """Return which rows are main content."""
    blocks, is_clean = layout.blocks, ~layout.is_boilerplate
    if len(blocks) > MOST_BLOCKS or (layout.prose.sum() < ARTICLE and len(blocks.filled) < FEW_BLOCKS):
        return all_but_menus(layout)
    scores = np.zeros(len(blocks))
    scores[blocks.filled] = model.scores(layout)
    chosen = scores > THRESHOLD * scores.max()
    if layout.prose[is_clean].sum() < ARTICLE:
        is_misnamed = layout.prose[chosen].sum() >= SMALL_PRINT
        return np.asarray(all_but_menus(layout) | ((scores > THRESHOLD) & (is_clean | is_misnamed)))
    if layout.prose[chosen & is_clean].sum() >= ARTICLE:
        chosen &= is_clean & ~_teasers(layout)
    if layout.is_reference:
        chosen |= all_but_menus(layout) & (_spanned(layout, chosen) | ((layout.prose > 0) & (scores > UNLIKELY)))
    chosen |= is_clean & (_amid_paragraphs(layout, chosen) | _replies(layout))
    chosen &= ~_copies(layout, chosen)
    return np.asarray(chosen | (is_clean & _titles(layout, chosen)))


def all_but_menus(layout: Layout) -> Array:
    """Return the rows that are in the page's <main>, if it has one, and not in boilerplate or in a menu."""
    blocks = layout.blocks
    on_line = blocks.around(layout.core)
    beside = on_line[blocks.parents] & ~on_line & ~blocks.around(layout.headline) & ~_is_flow(layout)
    beside &= blocks.parents < np.flatnonzero(on_line)[-1]
    is_linked = blocks.below(layout.linked) > LINKED_SHARE * blocks.below(blocks.sizes)
    sizes = blocks.below(blocks.sizes * ~layout.is_boilerplate)
    beside &= 2 * sizes < sizes[0]  # a longer list of links is what the page is for
    is_menu = beside & is_linked & (blocks.below(layout.links) >= MENU_LINKS) & (blocks.below(layout.prose) == 0)
    in_main = blocks.within(layout.tag("main"))
    return (in_main if blocks.sizes[in_main].any() else True) & ~layout.is_boilerplate & ~blocks.within(is_menu)


def _amid_paragraphs(layout: Layout, chosen: Array) -> Array:
    """Return the headings, lists, tables, code and notes among chosen paragraphs, but not links to other articles."""
    blocks = layout.blocks
    prose = layout.prose * layout.tag("p")
    kept, whole = (np.bincount(blocks.parents, sizes, len(blocks)) for sizes in (prose * chosen, prose))
    is_text = (kept >= PARAGRAPHS) & (kept > 0.7 * whole)
    size, linked, links = map(blocks.below, (blocks.sizes, layout.linked, layout.links))
    is_pointer = (linked > LINKED_SHARE * size) & (linked > HEADLINE * links)
    is_flow = _is_flow(layout)
    has_parts = (blocks.below(is_flow) > 0) | (blocks.below(blocks.sizes > 0) > 1)
    is_plain = has_parts & (5 * linked < size) & (blocks.below(layout.images + layout.tag("form")) == 0)
    is_about = (layout.part(Role.ABOUT) + layout.tag("form") > 0) & (layout.share < 0.3)
    return blocks.within((is_flow | is_plain) & is_text[blocks.parents] & ~is_pointer) & ~blocks.within(is_about)


def _spanned(layout: Layout, chosen: Array) -> Array:
    """Return the rows within the smallest element that holds all of the chosen prose."""
    prose = layout.blocks.below(layout.prose * chosen)
    rows = np.arange(len(prose))
    return layout.blocks.within(rows == rows[prose == prose[0]][-1])


def _teasers(layout: Layout) -> Array:
    """Return the small boxes with a linked headline that stand beside a whole article."""
    blocks, core = layout.blocks, layout.core
    in_core = blocks.within(np.arange(len(blocks)) == core)
    if not (layout.headline and in_core[layout.headline]) or layout.prose[in_core].sum() < SHORT_POST:
        return np.zeros(len(blocks), dtype=bool)
    is_linked = (layout.tag("h2") + layout.tag("h3") > 0) & (layout.linked > HEADLINE)
    is_box = np.bincount(blocks.parents, is_linked, len(blocks)) > 0
    return blocks.within(is_box & ~in_core & ~blocks.around(core) & (blocks.below(layout.prose > 0) <= 2))


def _titles(layout: Layout, chosen: Array) -> Array:
    """Return the subheadings and questions that stand right before chosen prose."""
    blocks = layout.blocks
    rows = blocks.filled[:-1][(chosen & (layout.prose > 0))[blocks.filled[1:]]]
    is_title = np.zeros(len(blocks), dtype=bool)
    for row in rows[~chosen[rows] & (layout.linked[rows] == 0)]:
        is_title[row] = blocks.nodes[row].tag in _TITLES or blocks.texts[row].endswith(("?", "？"))
    return is_title


def _is_flow(layout: Layout) -> Array:
    return np.asarray(np.array([node.tag in _FLOW for node in layout.blocks.nodes]) | (layout.part(Role.NOTE) > 0))


def _replies(layout: Layout) -> Array:
    """Return the prose of a thread's replies, and the short ones written in the same markup, but no signatures."""
    blocks = layout.blocks
    is_aside = blocks.within(layout.cue("signature") + layout.cue("quote"))
    is_text = layout.is_reply & ~is_aside & (layout.linked < blocks.sizes / 2)
    return np.asarray(np.logical_and(is_text, np.bincount(layout.kinds, layout.prose * is_text)[layout.kinds] > 0))


def _copies(layout: Layout, chosen: Array) -> Array:
    """Return the prose that stands earlier in other markup: a post that a reply quotes, or a copy for small screens."""
    blocks, kinds = layout.blocks, layout.kinds.tolist()
    is_copy = np.zeros(len(blocks), dtype=bool)
    firsts: dict[str, int] = {}
    is_exact = layout.tag("pre") + layout.tag("tr") > 0
    for row in np.flatnonzero(chosen & (layout.prose > 0) & ~is_exact).tolist():
        is_copy[row] = firsts.setdefault(blocks.texts[row], kinds[row]) != kinds[row]
    return is_copy


def _affine(features: Array, weights: Array) -> Array:
    return np.asarray(features @ weights[:-1] + weights[-1])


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
    if (line := _article_line(body)) is None:
        return None
    core, root = line[0], line[-1]
    named = [(node, part) for node in root.css(NAMED) if (part := part_of(node)) and node.mem_id != root.mem_id]
    if any(part == Role.COMMENTS for _, part in named) or body.css_first(".comment, .reply, .answer"):
        return None
    for node in [*_extras(core, root, named), *_menus_beside(line)]:
        node.decompose(recursive=False)
    return root


def _article_line(body: LexborNode) -> list[LexborNode] | None:
    """Return the element whose paragraphs are nearly all of the page, and its ancestors up to <main>."""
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
    return line


def _extras(core: LexborNode, root: LexborNode, named: list[tuple[LexborNode, Role]]) -> list[LexborNode]:
    """Return an article's named boilerplate, its bylines, small figures and forms, and its pointers to others."""
    size = _size(core)
    extras = [node for node, part in named if part == Role.AROUND or (part == Role.ABOUT and _is_small(node, size))]
    extras += [node for node in root.css("figure, form") if _is_small(node, size)]
    extras += [node for node in core.iter() if node.is_element_node and _is_pointer(node)]
    return extras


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


@dataclass(frozen=True, slots=True)
class Content:
    """A page's main content, as an element and as markup."""

    root: LexborNode | None
    markup: str
    is_reference: bool  # it shows code
    is_manual: bool = False
    wider: str = ""  # the markup with all but boilerplate, if it may be a list's and not an article's


def main_content(tree: LexborHTMLParser, model: BlockModel | None = None) -> Content:
    """Return the main content, destroying the tree. A manual or a page with little prose loses only boilerplate."""
    if (body := tree.body) is None:
        return Content(None, "", False)
    keeps_all = is_manual(tree)
    remove_references(body)
    if keeps_all and (root := plain_manual(body)):
        return Content(root, root.inner_html or "", _shows_code(root), is_manual=True)
    without_menus(body)
    if not keeps_all and (root := plain_article(body)):
        return Content(root, root.inner_html or "", _shows_code(root))
    if (layout := layout_of(tree, body)) is None:
        return Content(body, "", False)
    blocks, everything = layout.blocks, all_but_menus(layout)
    chosen = everything if keeps_all else select(layout, model or shipped_block_model())
    wider = ""
    if _may_be_list(layout, everything & ~chosen):
        blocks.keep(everything | chosen)
        wider = body.inner_html or ""
    blocks.keep(chosen)
    _unlink_bylines(layout, chosen)
    return Content(body, body.inner_html or "", _shows_code(body), is_manual=keeps_all, wider=wider)


def whole_content(tree: LexborHTMLParser) -> Content:
    """Return all of a page that was rendered from a document's source, and so has nothing around its content."""
    if (body := tree.body) is None:
        return Content(None, "", False)
    remove_unseen(body)
    return Content(body, body.inner_html or "", _shows_code(body), is_manual=is_manual(tree))


def _may_be_list(layout: Layout, left_out: Array) -> bool:
    """Whether the page has little prose in one place, is no thread, and has many links in the rows left out."""
    is_short = layout.blocks.below(layout.prose)[layout.core] < LONG_PASSAGE
    if not is_short or layout.is_reply[layout.core] or layout.is_thread:
        return False
    return bool(np.count_nonzero(layout.linked[left_out]) >= LEAST_ENTRIES)


def without_menus(body: LexborNode) -> LexborNode:
    """Remove what needs no weighing, which is a good part of a page's elements."""
    remove_unseen(body)
    body.strip_tags(list(CONTROLS), recursive=True)
    for node in unnamed_footer(body):
        node.attrs["role"] = "contentinfo"
    for menu in body.css(_MENUS):
        if part_of(menu) == Role.AROUND and not menu.css_first("h1, main, article, p + p"):
            menu.decompose(recursive=False)
    return body


def layout_of(tree: LexborHTMLParser, body: LexborNode) -> Layout | None:
    """Return None if the page has no text."""
    blocks = Blocks(body)
    if not blocks.sizes.any():
        return None
    title, declared = tree.css_first("title"), tree.css_first("meta[property='og:type'][content]")
    return Layout(
        blocks, " ".join(title.text().split()) if title else "", (declared and declared.attrs["content"]) or ""
    )


def text_of(markup: str) -> str:
    """Return the text with its paragraphs kept."""
    return extract_plain_text(markup, list_bullets=False, alt_texts=False)


def _unlink_bylines(layout: Layout, chosen: Array) -> None:
    """Unlink the authors and dates of posts, which would make a thread look like a list of teasers."""
    is_byline = chosen & layout.is_reply & (layout.blocks.below(layout.blocks.sizes) < SENTENCE) & (layout.links > 0)
    for row in np.flatnonzero(is_byline & (layout.tag("p") + layout.tag("li") == 0)):
        for link in layout.blocks.nodes[row].css("a[href]"):
            del link.attrs["href"]


def _shows_code(root: LexborNode) -> bool:
    return root.css_first("pre") is not None or len(root.css("code")) >= CODE_SPANS
