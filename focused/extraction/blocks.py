"""A page as a table of its block elements, and their layout: where the prose stands, and whether it is a thread."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from selectolax.lexbor import LexborNode

from focused.extraction.boilerplate import SMALL_PRINT, Role, part_of, without_hashes
from focused.extraction.passages import size_of

Array = NDArray[Any]

_BLOCKS = frozenset(
    "div p li ul ol dl dt dd h1 h2 h3 h4 h5 h6 table tr caption pre blockquote section article main aside nav header"
    " footer form fieldset figure figcaption details summary address center".split()
)

SENTENCE = 50  # letters; anything shorter may be a label
PASSAGE = 400  # an element with this much text of its own is more than a paragraph
SHORT_POST = 800  # letters; comments on less than this are what the page is for
CODE_SPANS = 3  # on a page that shows code
LEVELS = 4  # of enclosing elements that are described

# What prose counts for under such an element, when the core is chosen. Names mislead, so none is ruled out.
_TRUST = {Role.BODY: 2.0, Role.AROUND: 0.3, Role.COMMENTS: 0.05}
_PARTS = (Role.AROUND, Role.COMMENTS, Role.ABOUT, Role.NOTE, Role.BODY)
_TAGS = (
    "p", "div", "h1", "h2", "h3 h4 h5 h6", "li", "dl", "tr", "pre", "blockquote", "figure", "details", "table",
    "form", "a", "article", "main", "section", "header", "footer", "aside",
)  # fmt: skip
_TAG_COLUMNS = {tag: column for column, tags in enumerate(_TAGS) for tag in tags.split()}
# Words in class names that decide nothing alone. Each string is one feature.
_CUES = (
    "signature signatures sig", "quote blockquote", "post message", "user profile avatar member",
    "content body text prose markdown rich richtext", "description details specs features", "faq faqs accordion",
    "product products price", "card cards tile grid", "review reviews rating testimonial testimonials",
    "carousel slider slide swiper", "hidden hide mobile", "widget banner notice alert", "toc filter filters dropdown",
    "actions btn button controls", "title heading headline", "question discussion thread forum forums",
    "reply answer response",
)  # fmt: skip
_CUE_COLUMNS = {word: column for column, words in enumerate(_CUES) for word in words.split()}
_WORD = re.compile(r"[A-Z]?[a-z]+")
_DISCUSSION = "[itemtype$=DiscussionForumPosting], [itemtype$=QAPage]"
_LINKS = "a[href]:not(:is(h1, h2, h3, h4, h5, h6) > [href^='#'])"  # those only open a panel or mark a place


class Blocks:
    """A tree's block elements as the rows of a table. Row 0 is the root.

    An inline element has a row only if it holds a block, and a cell if it has several lines.
    """

    def __init__(self, root: LexborNode) -> None:
        self.nodes = [root]
        self._rows = {root.mem_id: 0}
        parents = [0]
        rows = self._rows
        for node in root.traverse():
            if (tag := node.tag) in _BLOCKS or (tag == "td" and any(child.tag == "br" for child in node.iter())):
                if (row := rows.get((node.parent or root).mem_id)) is None:
                    row = self._add_inline(node.parent or root, parents)
                rows[node.mem_id] = len(parents)
                parents.append(row)
                self.nodes.append(node)
        ends = list(range(1, len(parents) + 1))
        for row in reversed(range(1, len(parents))):
            if ends[row] > ends[parents[row]]:
                ends[parents[row]] = ends[row]
        self.parents, self.ends = np.array(parents), np.array(ends)  # a row's descendants run up to its end
        self._lasts = self.ends - 1
        self.texts = [
            node.text(separator=" ", strip=True).strip() if end == row else self._own_text(node)
            for row, (node, end) in enumerate(zip(self.nodes, ends, strict=True), start=1)
        ]
        self.sizes = np.array([size_of(text) if text else 0 for text in self.texts], dtype=float)
        self.filled = np.flatnonzero(self.sizes)  # the rows with text of their own

    def __len__(self) -> int:
        return len(self.nodes)

    def _add_inline(self, node: LexborNode, parents: list[int]) -> int:
        """Give rows to this element and to those between it and the nearest that has one. Return its own."""
        line = []
        while (row := self._rows.get(node.mem_id)) is None:
            line.append(node)
            node = node.parent or self.nodes[0]
        for node in reversed(line):
            parents.append(row)
            row = self._rows[node.mem_id] = len(self.nodes)
            self.nodes.append(node)
        return row

    def _own_text(self, node: LexborNode) -> str:
        if not node.text(deep=False, strip=True):
            for child in node.iter():
                if child.mem_id not in self._rows:
                    break
            else:
                return ""
        inline = (child for child in self._inline_in(node) if not child.is_comment_node)
        return " ".join(child.text(separator=" ", strip=True) for child in inline).strip()

    def _inline_in(self, node: LexborNode) -> Iterator[LexborNode]:
        return (child for child in node.iter(include_text=True) if child.mem_id not in self._rows)

    def row_of(self, node: LexborNode) -> int:
        """Return the row of the element, or of the nearest block around it."""
        while (row := self._rows.get(node.mem_id)) is None:
            node = node.parent or self.nodes[0]
        return row

    def count(self, selector: str) -> Array:
        """Return how many such elements each row is or holds itself."""
        rows = np.array([self.row_of(node) for node in self.nodes[0].css(selector)], dtype=int)
        return np.bincount(rows, minlength=len(self)).astype(float)

    def below(self, values: Array) -> Array:
        """Sum over each row and its descendants."""
        sums = values.cumsum(axis=0)
        return np.asarray(sums[self._lasts] - sums + values)

    def above(self, values: Array) -> Array:
        """Sum over each row and its ancestors."""
        if values.ndim == 1:
            return np.asarray((values - np.bincount(self.ends, values)[:-1]).cumsum())
        rows, columns = values.nonzero()  # few are
        steps = np.vstack([values, np.zeros_like(values[0])])
        np.subtract.at(steps, (self.ends[rows], columns), values[rows, columns])
        return np.asarray(steps[:-1].cumsum(axis=0))

    def within(self, marked: Array) -> Array:
        """Return which rows are marked, or are descendants of one that is."""
        return self.above(marked) > 0

    def around(self, row: int) -> Array:
        """Return which rows are this one or its ancestors."""
        return (np.arange(len(self)) <= row) & (self.ends > row)

    def keep(self, wanted: Array) -> None:
        """Take the text of all other rows out of the tree, with the elements that then have none."""
        is_left = self.below(wanted.astype(float)) > 0
        is_left[0] = True
        has_text = self.below(self.sizes) > 0
        unwanted = [self.nodes[row] for row in np.flatnonzero(has_text & ~is_left & is_left[self.parents])]
        for row in np.flatnonzero(is_left & ~wanted & (self.sizes > 0)):
            unwanted += self._inline_in(self.nodes[row])
        for node in unwanted:
            node.decompose(recursive=False)


class Layout:
    """The tags, names, prose and links of a page's blocks, as arrays with one value for each row of `blocks`."""

    def __init__(self, blocks: Blocks, title: str, declared_type: str) -> None:
        self.blocks, self.title, self.declared_type = blocks, title, declared_type
        columns, parts, cues, names, self.paths = _described(blocks).T  # a path is all tags and classes up to the root
        self.tags = np.eye(len(_TAGS) + 1, dtype=np.float32)[columns]
        self.parts = np.eye(len(_PARTS) + 1, dtype=np.float32)[parts, :-1]
        self.cues = cues[:, None] >> np.arange(len(_CUES)) & 1
        up, base = blocks.parents, names.max() + 1
        # Like a path, but of three levels only, and so alike for replies that nest.
        self.kinds = np.unique((names * base + names[up]) * base + names[up[up]], return_inverse=True)[1]
        self.images = blocks.count("img")
        self.links, self.linked = self._links()
        unlinked = blocks.sizes - self.linked
        self.prose = np.where(unlinked >= SENTENCE, unlinked, 0)
        text = blocks.below(self.prose + blocks.sizes / 20)
        self.share = text / text[0]
        self.trusted = self.prose
        for part, trust in _TRUST.items():
            self.trusted = np.where(blocks.within(self.part(part)), trust * self.prose, self.trusted)
        self.headline = self._headline()
        self.held = self._held()
        # The element with the most paragraphs of its own.
        self.core = int(self.held.argmax() if self.held.any() else blocks.parents[self.headline])
        self.levels = self._levels()
        is_comment = blocks.within(self.part(Role.COMMENTS))
        self.is_thread = self._is_thread(is_comment)
        self.is_reply = self._posts() | (is_comment & self.is_thread)
        self.is_boilerplate = self._boilerplate()
        is_post = self.is_thread or blocks.within(self.cue("post") + self.cue("reply"))[self.core]
        self.is_reference = not is_post and blocks.count("pre, code")[~self.is_boilerplate].sum() >= CODE_SPANS

    def tag(self, name: str) -> Array:
        return np.asarray(self.tags[:, _TAG_COLUMNS[name]])

    def part(self, part: Role) -> Array:
        return self.parts[:, _PARTS.index(part)]

    def cue(self, word: str) -> Array:
        return np.asarray(self.cues[:, _CUE_COLUMNS[word]])

    def _links(self) -> tuple[Array, Array]:
        """Return each row's number of links, and the size of their text."""
        blocks = self.blocks
        anchors = blocks.nodes[0].css(_LINKS)
        rows = np.array(list(map(blocks.row_of, anchors)), dtype=int)
        lengths = np.bincount(rows, [len(anchor.text(strip=True)) for anchor in anchors], len(blocks))
        share = np.minimum(lengths / np.maximum(list(map(len, blocks.texts)), 1), 1)
        return np.bincount(rows, minlength=len(blocks)), blocks.sizes * np.where(blocks.within(self.tag("a")), 1, share)

    def _headline(self) -> int:
        """Return the row of the heading that the title quotes, or else of the first <h1>, or else 0."""
        texts = self.blocks.texts
        headings = [row for tag in ("h1", "h2") for row in np.flatnonzero(self.tag(tag)).tolist()]
        quoted = (row for row in headings if len(texts[row]) > 15 and texts[row][:40] in self.title)
        return next(quoted, int(self.tag("h1").argmax()))

    def _held(self) -> Array:
        """Return the prose in each row's own paragraphs. Small print has none, if the headline is elsewhere."""
        blocks = self.blocks
        is_passage = (blocks.sizes >= PASSAGE) & (self.tag("p") == 0)
        holders = np.where(is_passage, np.arange(len(blocks)), blocks.parents)
        held = np.bincount(holders, self.trusted, len(blocks))
        if landmark := self.headline or int(self.tag("main").argmax()):
            is_small = np.bincount(holders, self.prose, len(blocks)) < SMALL_PRINT
            held[is_small & blocks.within(self.part(Role.AROUND) * ~blocks.around(landmark))] = 0
        return held

    def _levels(self) -> list[Array]:
        """Return each block's enclosing elements, without those that only wrap another."""
        blocks = self.blocks
        sizes = blocks.below(blocks.sizes)
        outermost = np.where(sizes[blocks.parents] == sizes, blocks.parents, np.arange(len(blocks)))
        while ((further := outermost[outermost]) != outermost).any():
            outermost = further
        levels = [outermost[blocks.filled]]
        for _ in range(LEVELS):
            levels.append(outermost[blocks.parents[levels[-1]]])
        return levels[1:]

    def _is_thread(self, is_comment: Array) -> bool:
        """Whether the comments are part of what the page is for, as they are not under an article."""
        blocks, comments = self.blocks, self.prose[is_comment].sum()
        if is_comment[self.core] or not comments:
            return bool(is_comment[self.core])
        # A reply that can be edited in place stands in a form, and not beside it as the form for a new one does.
        is_editor = (self.tag("form") > 0) & is_comment & (self.part(Role.COMMENTS) == 0)
        if 2 * self.prose[blocks.within(is_editor)].sum() > comments:
            return True
        if self.prose[blocks.within(self.cue("answer")) & ~is_comment].sum() > SHORT_POST:
            return False  # the answers are the replies, and these are remarks on them
        body = blocks.nodes[0]
        is_forum = _named("body", body.attributes.get("class"))[1] >> _CUE_COLUMNS["question"] & 1
        if is_forum or blocks.within(self.cue("question"))[self.core] or body.css_first(_DISCUSSION):
            return True
        opening = blocks.below(self.prose * ~is_comment)[self.core]
        return "article" not in self.declared_type and bool(opening < min(SHORT_POST, 2 * comments))

    def _posts(self) -> Array:
        """Return the rows within answers, and within posts that follow each other and are no teasers."""
        blocks = self.blocks
        has_prose = blocks.below(self.prose) > 0
        is_headline = blocks.within(self.tag("h2") + self.tag("h3")) & (self.linked > SENTENCE / 2)
        is_post = (self.cue("post") > 0) & has_prose & (blocks.below(is_headline + self.images) == 0)
        pairs = np.unique((blocks.parents * len(blocks) + self.kinds)[is_post], return_inverse=True, return_counts=True)
        is_post[is_post] = pairs[2][pairs[1]] > 1
        return blocks.within(is_post | ((self.cue("reply") > 0) & (self.share < 0.9)))

    def _boilerplate(self) -> Array:
        """Return which rows are within named boilerplate, unless the content stands under the same name."""
        named = self.part(Role.AROUND) + (0 if self.is_thread else self.part(Role.COMMENTS))
        is_spared = np.bincount(self.paths, named * self.blocks.around(self.core))[self.paths] > 0
        return self.blocks.within(named * ~is_spared)


def _described(blocks: Blocks) -> Array:
    """Return for each row its tag's column, its part's column, its cues, and numbers for its name and its path."""
    found, parents = [(len(_TAGS), len(_PARTS), 0, 0, 0)] * len(blocks), blocks.parents.tolist()
    names: dict[str, int] = {"": 0}
    paths: dict[tuple[int, int], int] = {(0, 0): 0}
    for row in np.flatnonzero(blocks.below(blocks.sizes))[1:].tolist():
        node = blocks.nodes[row]
        given = node.attributes
        column, cues, name = _named(node.tag, given.get("class"))
        number = names.setdefault(name, len(names))
        part = part_of(node, given)
        path = paths.setdefault((number, found[parents[row]][4]), len(paths))
        found[row] = (column, _PARTS.index(part) if part else len(_PARTS), cues, number, path)
    return np.array(found)


@lru_cache(maxsize=20_000)
def _named(tag: str, classes: str | None) -> tuple[int, int, str]:
    classes = (classes or "")[:200]
    words = map(str.lower, _WORD.findall(without_hashes(classes)))
    cues = {1 << _CUE_COLUMNS[word] for word in words if word in _CUE_COLUMNS}
    return _TAG_COLUMNS.get(tag, len(_TAGS)), sum(cues), f"{tag}.{classes.partition(' ')[0].rstrip('0123456789')}"
