"""Strategies that analyse the link graph."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from focused.base.arrays import Floats, Integers, Records, unit
from focused.base.statistics import HashedCounter
from focused.extraction.document import Document
from focused.links.examples import RELEVANT, TrainingExample
from focused.links.strategies.base import Strategy, StrategyContext, oldest_first
from focused.relevance.features import PageFeatures

REMEMBERED_PAGES = 5_000
REMEMBERED_LINKS = 200  # of each page
GROWTH = 1.03  # the analysis is repeated when the graph has grown by this much
ITERATIONS = 15

DAMPING = 0.9

TOP_HUBS = 5

DEPTH = 1  # d
DEGREE = 2  # tau: children and parents are of degree 1, siblings and grandchildren of degree 2
NEARER_FIRST = 1e-3

JOINING_SIMILARITY = 0.6


@dataclass(frozen=True, kw_only=True, slots=True)
class Graph:
    """The link graph as arrays of edges. Nodes are numbered from 0, fetched or not."""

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
    """The base of the strategies that keep the latest pages' content links, and compute a value for each node."""

    learns = True

    def __init__(self, context: StrategyContext) -> None:
        super().__init__(context)
        self._pages: deque[tuple[int, float, Integers]] = deque(maxlen=REMEMBERED_PAGES)
        self._count = 0
        self._analysed_at = 0
        self._keys: Integers = np.zeros(1, np.uint32)
        self._values: Floats = np.zeros(1)

    def analyse(self, graph: Graph) -> Floats:
        raise NotImplementedError

    def learn(self, example: TrainingExample) -> None:
        if example.page_features:
            self._pages.append(
                (example.page_features.key, example.value_as_parent, example.page_features.links[:REMEMBERED_LINKS])
            )
            self._count += 1

    def refit(self) -> None:
        if self._count <= GROWTH * self._analysed_at:
            return
        self._analysed_at = self._count
        keys, verdicts, links = zip(*self._pages, strict=True)
        self._keys, nodes = np.unique(np.concatenate([np.array(keys, np.uint32), *links]), return_inverse=True)
        pages, relevance = nodes[: len(keys)], np.zeros(len(self._keys))
        relevance[pages] = verdicts
        sources = np.repeat(pages, list(map(len, links)))
        self._values = self.analyse(Graph(sources=sources, targets=nodes[len(keys) :], relevance=relevance))

    def values(self, link_features: Records) -> Floats:
        """Return each link's value in the last analysis, or 0 if it was not in it."""
        places = np.minimum(self._keys.searchsorted(link_features["key"]), len(self._keys) - 1)
        return np.asarray(np.where(self._keys[places] == link_features["key"], self._values[places], 0.0))


class Backlinks(Strategy):
    """Order by the number of links seen to a page (Cho et al. 1998)."""

    def score(self, link_features: Records) -> Floats:
        return oldest_first(link_features["parents"], link_features)


class PageRank(GraphStrategy):
    """Order by PageRank in the graph seen so far (Cho et al. 1998).

    Menus are left out of the graph. In the paper, a page without links counts as linking to every page. We drop its
    rank, which only rescales the converged ranks. DAMPING could not be checked against the paper.
    """

    def analyse(self, graph: Graph) -> Floats:
        rank: Floats = np.ones(len(graph.relevance))
        degrees = np.maximum(graph.backward(rank), 1)
        for _ in range(ITERATIONS):
            rank = 1 - DAMPING + DAMPING * graph.forward(rank / degrees)
        return rank

    def score(self, link_features: Records) -> Floats:
        return oldest_first(self.values(link_features), link_features)


class Distiller(GraphStrategy):
    """Soft focus: every link waits, in the order of its parent's relevance.

    Unlike Chakrabarti et al. 1999, it has no taxonomy and no threshold for authorities, and it counts links within a
    site. The edge weights could not be checked against the paper. Ours are the source's relevance towards the
    authority, and the target's relevance back to the hub.
    """

    def analyse(self, graph: Graph) -> Floats:
        """Run HITS with links weighted by relevance, and return what the top hubs lend to each node, up to 1."""
        hubs: Floats = np.ones(len(graph.relevance))
        for _ in range(ITERATIONS):
            authorities = graph.forward(hubs * (graph.relevance + 0.01))
            hubs = graph.backward(authorities * graph.relevance)
            hubs /= hubs.max() + 1e-12
        hubs[np.argsort(-hubs)[TOP_HUBS:]] = 0
        lent = graph.forward(hubs)
        return np.asarray(lent / (lent.max() + 1e-12))

    def score(self, link_features: Records) -> Floats:
        return oldest_first(link_features["best_parent"] + self.values(link_features), link_features)


class HardDistiller(Distiller):
    """Hard focus: only the links of relevant pages and of hubs are followed."""

    floor = RELEVANT


class Relatives(GraphStrategy):
    """Search exhaustively to depth d, then go on from the best page and its relatives (Tsoi et al. 2003).

    Our version moves on as soon as a better page appears.
    """

    def analyse(self, graph: Graph) -> Floats:
        """Return, for each node, the relevance of its best relative."""
        best = graph.relevance
        for _ in range(DEGREE):
            handed_on, best = best * (1 - NEARER_FIRST), best.copy()
            np.maximum.at(best, graph.targets, handed_on[graph.sources])
            np.maximum.at(best, graph.sources, handed_on[graph.targets])
        return best

    def score(self, link_features: Records) -> Floats:
        best_relative = np.maximum(self.values(link_features), link_features["best_parent"] * (1 - NEARER_FIRST))
        return oldest_first(
            np.where(link_features["depth"] <= DEPTH, 2.0 + DEPTH - link_features["depth"], best_relative),
            link_features,
        )


class LinkContent(Strategy):
    """Orders links by their parent's rank: (links to seeds + links from seeds) * (0.1 + similarity).

    In our version of Jamali et al. 2006, the similarity is that of vectors, and a page's rank is never revised.
    Similar, linked pages join the seeds.
    """

    def __init__(self, context: StrategyContext) -> None:
        super().__init__(context)
        self._content = context.topic.vector.copy()
        self._seeds, self._linked_from_seeds = HashedCounter(), HashedCounter()

    def annotate(self, parent: TrainingExample, document: Document, link_features: Records) -> None:
        if parent.page_features:
            ties, similarity = self._ties_and_similarity(parent, parent.page_features)
            rank = ties * (0.1 + max(similarity, 0))
            link_features["carried"] = rank / (rank + 10)

    def learn(self, example: TrainingExample) -> None:
        if page := example.page_features:
            ties, similarity = self._ties_and_similarity(example, page)
            if example.link_features["forced"][0] or (ties and similarity >= JOINING_SIMILARITY):
                self._content += page.vector
                self._seeds.add([page.key], 1)
                self._linked_from_seeds.add(page.links, 1)

    def score(self, link_features: Records) -> Floats:
        return oldest_first(link_features["carried"], link_features)

    def _ties_and_similarity(self, example: TrainingExample, page: PageFeatures) -> tuple[float, float]:
        """Return the number of the page's links to and from seeds, and its similarity to the seeds' content."""
        to_seeds = self._seeds.read(page.links)[1].sum()
        from_seeds = self._linked_from_seeds.read(np.array([page.key], np.uint32))[1][0]
        ties = to_seeds + from_seeds + example.link_features["is_seed"][0]
        return float(ties), float(unit(self._content) @ page.vector)
