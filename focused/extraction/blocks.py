"""A page as a table of its block elements, in document order, with the text that each holds itself."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from selectolax.lexbor import LexborNode

from focused.extraction.passages import size_of

Array = NDArray[Any]

_BLOCKS = (
    "div, p, li, ul, ol, dl, dt, dd, h1, h2, h3, h4, h5, h6, table, tr, caption, pre, blockquote, section, article,"
    " main, aside, nav, header, footer, form, fieldset, figure, figcaption, details, summary, address, center,"
    " td:has(> br)"
)


class Blocks:
    """Row 0 is the root. An inline element has a row only if it holds a block, and a cell if it has several lines."""

    def __init__(self, root: LexborNode) -> None:
        self.nodes = [root]
        self._rows = {root.mem_id: 0}
        parents = [0]
        for node in root.css(_BLOCKS):
            line = []
            while (row := self._rows.get(node.mem_id)) is None:
                line.append(node)
                node = node.parent or root
            for node in reversed(line):
                parents.append(row)
                row = self._rows[node.mem_id] = len(self.nodes)
                self.nodes.append(node)
        ends = list(range(1, len(parents) + 1))
        for row in reversed(range(1, len(parents))):
            if ends[row] > ends[parents[row]]:
                ends[parents[row]] = ends[row]
        self.parents, self.ends = np.array(parents), np.array(ends)  # a row's descendants run up to its end
        self._by_end = np.argsort(self.ends)
        self._ended = np.searchsorted(self.ends[self._by_end], np.arange(len(ends)), side="right")
        self.texts = [
            " ".join((node.text() if end == row + 1 else "".join(map(_text, self.inline_in(node)))).split())
            for row, (node, end) in enumerate(zip(self.nodes, ends, strict=True))
        ]
        self.sizes = np.array(list(map(size_of, self.texts)), dtype=float)
        self.filled = np.flatnonzero(self.sizes)  # the rows with text of their own

    def __len__(self) -> int:
        return len(self.nodes)

    def inline_in(self, node: LexborNode) -> Iterator[LexborNode]:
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
        sums = np.cumsum(values, axis=0)
        return np.asarray(sums[self.ends - 1] - sums + values)

    def above(self, values: Array) -> Array:
        """Sum over each row and its ancestors."""
        ended = np.cumsum(np.concatenate([np.zeros_like(values[:1]), values[self._by_end]]), axis=0)
        return np.asarray(np.cumsum(values, axis=0) - ended[self._ended])

    def within(self, marked: Array) -> Array:
        """Return which rows are marked, or are descendants of one that is."""
        return self.above(marked.astype(float)) > 0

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
            unwanted += self.inline_in(self.nodes[row])
        for node in unwanted:
            node.decompose(recursive=False)


def _text(node: LexborNode) -> str:
    return "" if node.is_comment_node else node.text()
