"""A page's main content, without what stands around it."""

from dataclasses import dataclass

import numpy as np
from resiliparse.extract.html2text import extract_plain_text
from selectolax.lexbor import LexborHTMLParser, LexborNode

from focused.extraction.blocks import Array, Blocks
from focused.extraction.boilerplate import Part, part_of, unnamed_footer
from focused.extraction.kinds import LEAST_ENTRIES, LONG_PASSAGE
from focused.extraction.layout import CODE_SPANS, SENTENCE, Layout
from focused.extraction.plain_pages import is_manual, plain_article, plain_manual
from focused.extraction.preparation import CONTROLS
from focused.extraction.selection import BlockModel, all_but_menus, select, shipped_block_model
from focused.extraction.visible import remove_unseen

_MENUS = "nav, footer, [role=navigation], :not(li) > ul:is([class*=menu], [class*=nav])"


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
    keeps_all = is_manual(tree)
    if keeps_all and (root := plain_manual(body)):
        return Content(root, root.inner_html or "", _shows_code(root))
    without_menus(body)
    if not keeps_all and (root := plain_article(body)):
        return Content(root, root.inner_html or "", _shows_code(root))
    if (layout := layout_of(tree, body)) is None:
        return Content(body, "", False)
    blocks, everything = layout.blocks, all_but_menus(layout)
    chosen = everything if keeps_all else select(layout, model or shipped_block_model())
    is_short = blocks.below(layout.prose)[layout.core] < LONG_PASSAGE
    wider = ""
    if (
        is_short
        and not layout.is_reply[layout.core]
        and not layout.is_thread
        and np.count_nonzero(layout.linked[everything & ~chosen]) >= LEAST_ENTRIES
    ):
        blocks.keep(everything | chosen)
        wider = body.inner_html or ""
    blocks.keep(chosen)
    _unlink_bylines(layout, chosen)
    return Content(body, body.inner_html or "", _shows_code(body), wider)


def without_menus(body: LexborNode) -> LexborNode:
    """Remove what needs no weighing, which is a good part of a page's elements."""
    remove_unseen(body)
    body.strip_tags(list(CONTROLS), recursive=True)
    for node in unnamed_footer(body):
        node.attrs["role"] = "contentinfo"
    for menu in body.css(_MENUS):
        if part_of(menu) == Part.AROUND and not menu.css_first("h1, main, article, p + p"):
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
    """A post's author and date are links, which would make a thread look like a list of headlines and teasers."""
    is_byline = chosen & layout.is_reply & (layout.blocks.below(layout.blocks.sizes) < SENTENCE) & (layout.links > 0)
    for row in np.flatnonzero(is_byline & (layout.tag("p") + layout.tag("li") == 0)):
        for link in layout.blocks.nodes[row].css("a[href]"):
            del link.attrs["href"]


def _shows_code(root: LexborNode) -> bool:
    return root.css_first("pre") is not None or len(root.css("code")) >= CODE_SPANS
