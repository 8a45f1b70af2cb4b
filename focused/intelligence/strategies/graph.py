"""What the strategies that analyse the link graph share."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from focused.base.arrays import Floats, Integers, Records
from focused.intelligence.lesson import Lesson
from focused.intelligence.strategies.base import Setting, Strategy

REMEMBERED_PAGES = 5_000
REMEMBERED_LINKS = 200  # of each page
GROWTH = 1.03  # the analysis is repeated when the graph has grown by this much
ITERATIONS = 15


@dataclass(frozen=True, kw_only=True, slots=True)
class Graph:
    """Nodes are numbered from 0, fetched or not."""

    sources: Integers
    targets: Integers
    relevance: Floats  # 0 for a page not fetched

    def forward(self, values: Floats) -> Floats:
        """Return, for each node, the sum of `values` over the nodes that link to it."""
        return np.bincount(self.targets, values[self.sources], len(values)).astype(float)

    def backward(self, values: Floats) -> Floats:
        """Return, for each node, the sum of `values` over the nodes that it links to."""
        return np.bincount(self.sources, values[self.targets], len(values)).astype(float)


class GraphStrategy(Strategy):
    """Keeps the content links of the latest pages, and a value for each node."""

    learns = True

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._pages: deque[tuple[int, float, Integers]] = deque(maxlen=REMEMBERED_PAGES)
        self._count = 0
        self._analysed_at = 0
        self._keys: Integers = np.zeros(1, np.uint32)
        self._values: Floats = np.zeros(1)

    def analyse(self, graph: Graph) -> Floats:
        raise NotImplementedError

    def learn(self, lesson: Lesson) -> None:
        if lesson.impression:
            self._pages.append((lesson.impression.key, lesson.promise, lesson.impression.links[:REMEMBERED_LINKS]))
            self._count += 1

    def settle(self) -> None:
        if self._count <= GROWTH * self._analysed_at:
            return
        self._analysed_at = self._count
        keys, verdicts, links = zip(*self._pages, strict=True)
        self._keys, nodes = np.unique(np.concatenate([np.array(keys, np.uint32), *links]), return_inverse=True)
        pages, relevance = nodes[: len(keys)], np.zeros(len(self._keys))
        relevance[pages] = verdicts
        sources = np.repeat(pages, list(map(len, links)))
        self._values = self.analyse(Graph(sources=sources, targets=nodes[len(keys) :], relevance=relevance))

    def values(self, evidence: Records) -> Floats:
        """Return each link's value in the last analysis, or 0 if it was not in it."""
        places = np.minimum(self._keys.searchsorted(evidence["key"]), len(self._keys) - 1)
        return np.asarray(np.where(self._keys[places] == evidence["key"], self._values[places], 0.0))
