"""How a page is laid out: what its blocks are called, where its prose stands, and whether it is a thread."""

import re
from functools import lru_cache

import numpy as np

from focused.extraction.blocks import Array, Blocks
from focused.extraction.boilerplate import SMALL_PRINT, Part, part_of

SENTENCE = 50  # letters; anything shorter may be a label
PASSAGE = 400  # an element with this much text of its own is more than a paragraph
SHORT_POST = 800  # letters; comments on less than this are what the page is for
CODE_SPANS = 3  # on a page that shows code
LEVELS = 4  # of enclosing elements that are described

# What prose counts for under such an element, when the core is chosen. Names mislead, so none is ruled out.
_TRUST = {Part.BODY: 2.0, Part.AROUND: 0.3, Part.COMMENTS: 0.05}
_PARTS = (Part.AROUND, Part.COMMENTS, Part.ABOUT, Part.NOTE, Part.BODY)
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


class Layout:
    """Arrays have one value for each row of `blocks`."""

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
        is_comment = blocks.within(self.part(Part.COMMENTS))
        self.is_thread = self._is_thread(is_comment)
        self.is_reply = self._posts() | (is_comment & self.is_thread)
        self.is_boilerplate = self._boilerplate()
        is_post = self.is_thread or blocks.within(self.cue("post") + self.cue("reply"))[self.core]
        self.is_reference = not is_post and blocks.count("pre, code")[~self.is_boilerplate].sum() >= CODE_SPANS

    def tag(self, name: str) -> Array:
        return np.asarray(self.tags[:, _TAG_COLUMNS[name]])

    def part(self, part: Part) -> Array:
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
            held[is_small & blocks.within(self.part(Part.AROUND) * ~blocks.around(landmark))] = 0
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
        is_editor = (self.tag("form") > 0) & is_comment & (self.part(Part.COMMENTS) == 0)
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
        named = self.part(Part.AROUND) + (0 if self.is_thread else self.part(Part.COMMENTS))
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
    cues = {1 << _CUE_COLUMNS[word] for word in map(str.lower, _WORD.findall(classes)) if word in _CUE_COLUMNS}
    return _TAG_COLUMNS.get(tag, len(_TAGS)), sum(cues), f"{tag}.{classes.partition(' ')[0].rstrip('0123456789')}"
