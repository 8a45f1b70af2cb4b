"""The features of a page's blocks: what each holds, what it is called, and where it stands."""

import re
from collections import Counter
from functools import lru_cache

import numpy as np

from focused.extraction.blocks import Array, Blocks
from focused.extraction.boilerplate import SMALL_PRINT, Part, part_of

SENTENCE = 50  # letters; anything shorter may be a label
PASSAGE = 400  # an element with this much text of its own is more than a paragraph
SHORT_POST = 600
CODE_SPANS = 3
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
    "signature signatures sig", "quote blockquote", "post message reply answer", "user profile avatar member",
    "content body text prose markdown rich richtext", "description details specs features", "faq faqs accordion",
    "product products price", "card cards tile grid", "review reviews rating testimonial testimonials",
    "carousel slider slide swiper", "hidden hide mobile", "widget banner notice alert", "toc filter filters dropdown",
    "actions btn button controls", "title heading headline",
)  # fmt: skip
_CUE_BITS = {word: 1 << column for column, words in enumerate(_CUES) for word in words.split()}
_WORD = re.compile(r"[A-Z]?[a-z]+")
_LINKS = "a[href]:not(:is(h1, h2, h3, h4, h5, h6) > [href^='#'])"  # those only open a panel or mark a place
_STOPS = tuple('.!?。"”)')


class Layout:
    """Arrays have one value for each row of `blocks`. Features have a line for each row with text of its own."""

    def __init__(self, blocks: Blocks, title: str, declared_type: str) -> None:
        self.blocks, self._title, self._declared_type = blocks, title, declared_type
        nodes, size = blocks.nodes, blocks.sizes
        self.tags = np.zeros((len(blocks), len(_TAGS) + 1))
        self.parts = np.zeros((len(blocks), len(_PARTS)))
        columns = [len(_TAGS)] * len(blocks)
        kinds, paths, cues = ([0] * len(blocks) for _ in range(3))
        seen: dict[object, int] = {}
        parents = blocks.parents.tolist()
        for row in np.flatnonzero(blocks.below(size))[1:].tolist():
            node = nodes[row]
            tag, names = node.tag or "", node.attrs.get("class") or ""
            columns[row] = _TAG_COLUMNS.get(tag, len(_TAGS))
            cues[row] = _cues_in(names)
            if part := part_of(node):
                self.parts[row, _PARTS.index(part)] = 1
            kinds[row] = seen.setdefault((tag, names.partition(" ")[0].rstrip("0123456789")), len(seen))
            paths[row] = seen.setdefault((kinds[row], paths[parents[row]]), len(seen))
        self.tags[np.arange(len(blocks)), columns] = 1
        self.paths = np.array(paths)  # rows with one number have the same tags and classes all the way up
        self.cues = np.array(cues)[:, None] >> np.arange(len(_CUES)) & 1
        near, up = np.array(kinds), blocks.parents
        self.kinds = np.unique((near * len(seen) + near[up]) * len(seen) + near[up[up]], return_inverse=True)[1]
        self.images = blocks.count("img")
        anchors = nodes[0].css(_LINKS)
        rows = np.array([blocks.row_of(anchor) for anchor in anchors], dtype=int)
        self.links = np.bincount(rows, minlength=len(blocks))
        lengths = np.bincount(rows, [len(anchor.text(strip=True)) for anchor in anchors], len(blocks))
        share = np.minimum(lengths / np.maximum(list(map(len, blocks.texts)), 1), 1)
        self.linked = size * np.where(blocks.above(self.tag("a")) > 0, 1, share)
        self.prose = np.where(size - self.linked >= SENTENCE, size - self.linked, 0)
        self.share = blocks.below(self.prose + size / 20) / (self.prose + size / 20).sum()  # of the page's text
        self.trusted = self.prose.copy()
        for part, trust in _TRUST.items():
            self.trusted = np.where(blocks.above(self.part(part)) > 0, trust * self.prose, self.trusted)
        is_passage = (size >= PASSAGE) & (self.tag("p") == 0)
        holders = np.where(is_passage, np.arange(len(blocks)), blocks.parents)
        self.held = np.bincount(holders, self.trusted, len(blocks))
        self.headline = self._headline()
        if landmark := self.headline or int(self.tag("main").argmax()):  # then short text in boilerplate is no core
            self.held[
                blocks.within(self.part(Part.AROUND) * ~blocks.around(landmark))
                & (np.bincount(holders, self.prose, len(blocks)) < SMALL_PRINT)
            ] = 0
        # The element with the most paragraphs of its own.
        self.core = int(self.held.argmax()) if self.held.any() else int(blocks.parents[self.headline])
        self.levels = self._levels()
        self.is_thread = self._is_thread()
        self.is_boilerplate = self._boilerplate()
        is_post = self.is_thread or blocks.within(self.cue("post"))[self.core]
        self.is_reference = not is_post and blocks.count("pre, code")[~self.is_boilerplate].sum() >= CODE_SPANS

    def tag(self, name: str) -> Array:
        return self.tags[:, _TAG_COLUMNS[name]]

    def part(self, part: Part) -> Array:
        return self.parts[:, _PARTS.index(part)]

    def cue(self, word: str) -> Array:
        return np.asarray(self.cues[:, _CUE_BITS[word].bit_length() - 1])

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

    def _is_thread(self) -> bool:
        """Whether the comments are what the page is for, as they are not under an article."""
        blocks = self.blocks
        is_reply = blocks.above(self.part(Part.COMMENTS)) > 0
        replies = np.flatnonzero(is_reply & (self.prose > 0))
        if is_reply[self.core] or len(replies) < 2:
            return bool(is_reply[self.core])
        # A reply that can be edited in place stands in a form of its own, like the post that it answers.
        forms = blocks.below(self.prose)[(self.tag("form") > 0) & is_reply]
        if np.count_nonzero(forms) > 1 and 2 * forms.sum() > self.prose[replies].sum():
            return True
        opening = blocks.below(self.prose * ~is_reply)[self.core]
        return bool(opening < min(SHORT_POST, self.prose[replies].sum()) and "article" not in self._declared_type)

    def _boilerplate(self) -> Array:
        """Return which rows are within named boilerplate, unless the content stands under the same name."""
        named = self.part(Part.AROUND) + (0 if self.is_thread else self.part(Part.COMMENTS))
        spared = self.blocks.around(self.core) & (named > 0)
        return self.blocks.above(named * ~np.isin(self.paths, self.paths[spared])) > 0

    def _by_core(self) -> list[Array]:
        """Describe the fork at which the way to a block leaves the way to the core."""
        blocks, rows = self.blocks, self.blocks.filled
        on_line = blocks.around(self.core)
        line = np.append(np.flatnonzero(on_line), self.core)
        depth = blocks.above(on_line.astype(float)).astype(int)[rows]
        prose = blocks.below(self.prose * ~self.is_boilerplate)
        have, is_within = prose[line[depth]] + 1, line[depth - 1] == self.core
        beside = prose[line[depth - 1]] / have - 1
        is_whole = blocks.below(self.tag("h1"))[line[depth]] > 0
        is_fork = on_line[blocks.parents] & ~on_line
        branch = blocks.above(is_fork * np.arange(len(blocks))).astype(int)[rows]
        is_twin = blocks.above(1.0 * (self.paths == self.paths[self.core]))[rows] > 0
        is_clean = ~self.is_boilerplate[rows]
        is_continued = np.zeros(len(line) + 1, dtype=bool)
        is_continued[depth] = beside > np.where(is_whole, 1.5, 0.5)
        return [
            ~is_clean,
            ~is_clean * self.share[self.core],
            is_twin,
            is_twin & is_clean & (self.prose[rows] > 0),
            is_twin & (self.linked[rows] > 0.7 * blocks.sizes[rows]),
            is_clean & ~is_within & is_continued[depth],
            is_whole & ~is_twin,
            is_whole & ~is_twin & (have > 900),
            ~is_twin * np.log(have),
            ~is_twin * np.log1p(beside.clip(0, 5)),
            ~is_twin & (rows > self.core),
            self.paths[branch] == self.paths[line[depth]],
            blocks.below(self.linked)[branch] / np.maximum(blocks.below(blocks.sizes)[branch], 1),
            self.is_thread & (blocks.above(self.part(Part.COMMENTS))[rows] > 0),
            ~is_clean * np.log(prose[0] + 100),
        ]

    def features(self) -> Array:
        return np.column_stack(
            [*self._own(), *self._enclosing(), *self._place(), *self._by_core(), self._page()]
        ).astype(np.float32)

    def _own(self) -> list[Array]:
        blocks, rows = self.blocks, self.blocks.filled
        size, texts = blocks.sizes[rows], [blocks.texts[row] for row in rows.tolist()]
        counts, first = Counter(texts), dict(zip(reversed(texts), reversed(range(len(texts))), strict=True))
        wording = np.array(
            [
                (
                    text.endswith(_STOPS),
                    text.endswith(("...", "…", "…]")),
                    text.endswith((":", "?")),
                    text[0].isdigit() or text[-1].isdigit(),
                    text.isupper(),
                    text.istitle(),
                    len(text) > 10 and text in self._title,
                    first[text] < place,
                    first[text] < place and len(text) > SENTENCE,
                    counts[text] - 1,
                    text.count(","),
                    text.count(". "),
                )
                for place, text in enumerate(texts)
            ],
            dtype=float,
        )
        is_heading = (self.tag("h1") + self.tag("h2") + self.tag("h3"))[rows]
        brief = np.column_stack([np.log(size), self.linked[rows] / size, wording[:, 0], is_heading])
        paths = self.paths[rows]
        alike, amount = np.bincount(paths)[paths], np.bincount(paths, size)[paths]
        return [
            brief,
            *(_shifted(brief, step) for step in (-2, -1, 1, 2)),
            np.log1p(wording[:, 1:]),
            np.log1p(self.links[rows]),
            self.prose[rows] > 0,
            (blocks.above(self.tag("blockquote"))[rows] > 0) * blocks.above(self.cues[:, 2] * 1.0)[rows].clip(0, 1),
            self.tags[rows, :2],
            np.log(alike),
            np.log(amount / alike),
            np.bincount(paths, self.linked[rows])[paths] / amount,
            np.bincount(paths, self.prose[rows])[paths] / (self.prose.sum() + 1),
        ]

    def _enclosing(self) -> list[Array]:
        blocks, rows = self.blocks, self.blocks.filled
        size, linked, count = map(blocks.below, (blocks.sizes, self.linked, np.sign(blocks.sizes)))
        size, count = np.maximum(size, 1), np.maximum(count, 1)
        times, images = blocks.below(blocks.count("time")), blocks.below(self.images)
        trusted = blocks.below(self.trusted) / (self.trusted.sum() + 1)
        alike = np.bincount(self.paths)[self.paths]
        described = np.column_stack(
            [
                np.log(count),
                np.log(size / count),
                linked / size,
                blocks.below(self.prose) / size,
                trusted,
                np.log(alike),
                np.minimum(images / count, 1),
                times > 0,
                blocks.below(self.tag("h1")) > 0,
            ]
        )
        marks = np.column_stack([self.parts, self.tags[:, 2:-1], self.cues])
        wide = np.column_stack([self.parts, self.tag("article"), self.tag("main"), self.tag("form")])
        return [
            *(described[level] for level in self.levels),
            np.minimum(blocks.above(marks * (1 - self.share[:, None])), 1)[rows],
            np.minimum(blocks.above(wide * self.share[:, None]), 1)[rows],
        ]

    def _place(self) -> list[Array]:
        blocks, rows = self.blocks, self.blocks.filled
        trusted = self.trusted / (self.trusted.sum() + 1)
        before = np.cumsum(trusted) - trusted
        found = [before[rows], (1 - before - trusted)[rows], (self.held / (self.held.max() + 1))[blocks.parents[rows]]]
        for row in (self.core, self.headline):
            line = np.flatnonzero(blocks.around(row))
            common = line[blocks.above(blocks.around(row).astype(float)).astype(int)[rows] - 1]
            found += [
                common == row,
                rows < row,
                blocks.below(trusted)[common],
                blocks.below(blocks.sizes)[common] / blocks.sizes.sum(),
                abs(before[rows] - before[row]),
                (common <= self.core) & (blocks.ends[common] > self.core) & (common > line[0]),
            ]
        return found

    def _headline(self) -> int:
        """Return the row of the heading that the title quotes, or else of the first <h1>, or else 0."""
        texts = self.blocks.texts
        headings = [row for tag in ("h1", "h2") for row in np.flatnonzero(self.tag(tag)).tolist()]
        quoted = (row for row in headings if len(texts[row]) > 15 and texts[row][:40] in self._title)
        return next(quoted, int(self.tag("h1").argmax()))

    def _page(self) -> Array:
        blocks, prose = self.blocks, self.prose.sum() + 1
        facts = [
            np.log(prose + 300),
            prose / (blocks.sizes.sum() + 1),
            self.held.max() / (self.trusted.sum() + 1),
            np.log(blocks.below(self.prose)[self.core] + 100),
            self.prose[blocks.above(self.part(Part.COMMENTS)) > 0].sum() / prose,
            np.log(min((self.paths == self.paths[self.core]).sum(), 10)),
            "article" in self._declared_type,
            "product" in self._declared_type,
        ]
        return np.tile(facts, (len(blocks.filled), 1))

    def mean_by(self, groups: Array, scores: Array) -> Array:
        """Return for each block the mean score of the text in its group."""
        groups, size = groups[self.blocks.filled], self.blocks.sizes[self.blocks.filled]
        return np.bincount(groups, scores * size)[groups] / np.bincount(groups, size)[groups]

    def context(self, scores: Array) -> Array:
        """Return features that sum up the first scores of the blocks near each block, and of those like it."""
        blocks, rows = self.blocks, self.blocks.filled
        size = blocks.sizes[rows]
        mass = np.zeros(len(blocks))
        mass[rows] = scores * size
        within, total = blocks.below(mass), mass.sum() + 1
        mean = within / np.maximum(blocks.below(blocks.sizes), 1)
        before = (np.cumsum(mass) - mass)[rows] / total
        near = [np.convolve(values, np.ones(11))[5:-5] for values in (scores * size, size)]
        smallest = np.flatnonzero(within >= 0.8 * within[0])[-1]
        return np.column_stack(
            [
                scores,
                *(_shifted(scores, step) for step in (-2, -1, 1, 2)),
                near[0] / near[1],
                *(values[level] for level in self.levels for values in (mean, within / total)),
                self.mean_by(self.paths, scores),
                self.mean_by(self.kinds, scores),
                np.sqrt(np.maximum(before, 0)),
                np.sqrt(np.maximum(1 - before - mass[rows] / total, 0)),
                (rows >= smallest) & (rows < blocks.ends[smallest]),
                np.full(len(rows), (scores * mass[rows]).sum() / total),
            ]
        ).astype(np.float32)


@lru_cache(maxsize=20_000)
def _cues_in(names: str) -> int:
    return sum({_CUE_BITS.get(word.lower(), 0) for word in _WORD.findall(names[:200])})


def _shifted(values: Array, step: int) -> Array:
    """Return for each line the one so many lines on, or zeros past an end."""
    padding = np.zeros((abs(step), *values.shape[1:]))
    return np.concatenate([values, padding])[step:] if step > 0 else np.concatenate([padding, values])[:step]
