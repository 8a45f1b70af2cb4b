"""A page's main content, without what stands around it."""

from dataclasses import dataclass

import numpy as np
from resiliparse.extract.html2text import extract_plain_text
from selectolax.lexbor import LexborHTMLParser, LexborNode

from focused.extraction.blocks import Blocks
from focused.extraction.boilerplate import NAMED, Part, ancestors, part_of, unnamed_footer
from focused.extraction.kinds import LEAST_ENTRIES, LONG_PASSAGE
from focused.extraction.layout import CODE_SPANS, Layout
from focused.extraction.preparation import CONTROLS
from focused.extraction.selection import BlockModel, all_but_menus, select, shipped_block_model
from focused.extraction.visible import remove_unseen

# What DocBook, Sphinx, MkDocs, Asciidoctor, Docusaurus, Doxygen and Javadoc write.
_MANUAL = ".titlepage, .headerlink, .admonition, .sectionbody, .hash-link, .textblock, .memitem, .summary-table"
_UNWANTED = (Part.AROUND, Part.COMMENTS)


@dataclass(frozen=True, slots=True)
class Content:
    root: LexborNode | None
    markup: str
    is_reference: bool  # it shows code
    wider: str = ""  # the markup with all but boilerplate, if it may be a list's and not an article's


def main_content(tree: LexborHTMLParser, model: BlockModel | None = None) -> Content:
    """Take the tree apart. A manual and a page with little prose lose only menus and named boilerplate."""
    if (body := tree.body) is None:
        return Content(None, "", False)
    is_manual = body.css_first(_MANUAL) is not None
    if is_manual and (root := _plain_manual(body)):
        return Content(root, root.inner_html or "", _shows_code(root))
    if (layout := layout_of(tree, body)) is None:
        return Content(body, "", False)
    blocks, everything = layout.blocks, all_but_menus(layout)
    chosen = everything if is_manual else select(layout, model or shipped_block_model())
    is_short = blocks.below(layout.prose)[layout.core] < LONG_PASSAGE
    wider = ""
    if is_short and not layout.is_thread and np.count_nonzero(layout.linked[everything & ~chosen]) >= LEAST_ENTRIES:
        blocks.keep(everything | chosen)
        wider = body.inner_html or ""
    blocks.keep(chosen)
    return Content(body, body.inner_html or "", _shows_code(body), wider)


def layout_of(tree: LexborHTMLParser, body: LexborNode) -> Layout | None:
    """Return None if the page has no text."""
    remove_unseen(body)
    body.strip_tags(list(CONTROLS), recursive=True)
    for node in unnamed_footer(body):
        node.attrs["role"] = "contentinfo"
    for menu in body.css("nav"):  # no model is needed for these, and they are a good part of a page's elements
        if not menu.css_first("h1, main, article, p + p"):
            menu.decompose(recursive=False)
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


def _plain_manual(body: LexborNode) -> LexborNode | None:
    """Return the content of a manual whose names leave no doubt. That saves weighing all of its prose."""
    signs = body.css(f"{_MANUAL}, pre")
    line = list(ancestors(signs[len(signs) // 2]))
    mains = (place for place, node in enumerate(line) if node.tag == "main" or node.attributes.get("role") == "main")
    line = line[: max(mains, default=len(line)) + 1]
    if not line or any(part_of(node) in _UNWANTED for node in line[:-1]):
        return None
    root = line[-1]
    remove_unseen(root)
    for node in [node for node in root.css(NAMED) if part_of(node) in _UNWANTED and node.mem_id != root.mem_id]:
        node.decompose(recursive=False)  # this only unlinks it, so the order does not matter
    return root


def _shows_code(root: LexborNode) -> bool:
    return root.css_first("pre") is not None or len(root.css("code")) >= CODE_SPANS
