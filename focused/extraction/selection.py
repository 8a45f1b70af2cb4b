"""Which of a page's blocks are its main content: a small fitted model, and the rules that overrule it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from focused.base.files import shipped
from focused.extraction.block_features import context_of, features_of
from focused.extraction.blocks import Array
from focused.extraction.boilerplate import SMALL_PRINT, Part
from focused.extraction.layout import SHORT_POST, Layout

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
        features = np.hstack([features, context_of(layout, expit(_affine(features, self.first)))])
        units = np.maximum(_affine(features, self.hidden), 0)
        return np.asarray(expit(_affine(features, self.direct) + _affine(units, self.output)))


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
    is_about = (layout.part(Part.ABOUT) + layout.tag("form") > 0) & (layout.share < 0.3)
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
    return np.asarray(np.array([node.tag in _FLOW for node in layout.blocks.nodes]) | (layout.part(Part.NOTE) > 0))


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
