"""A page as a table of its block elements, in document order, with the text that each holds itself."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from selectolax.lexbor import LexborNode

from focused.extraction.passages import size_of

Array = NDArray[Any]

_BLOCKS = frozenset(
    "div p li ul ol dl dt dd h1 h2 h3 h4 h5 h6 table tr caption pre blockquote section article main aside nav header"
    " footer form fieldset figure figcaption details summary address center".split()
)


class Blocks:
    """Row 0 is the root. An inline element has a row only if it holds a block, and a cell if it has several lines."""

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
