"""Classifier and distiller (Chakrabarti et al. 1999): follow relevant pages, and promote the links of hubs."""

import numpy as np

from focused.base.arrays import Floats, Records
from focused.intelligence.lesson import RELEVANT
from focused.intelligence.strategies.base import oldest_first
from focused.intelligence.strategies.graph import ITERATIONS, Graph, GraphStrategy

TOP_HUBS = 5


class Distiller(GraphStrategy):
    """Soft focus: every link waits, in the order of its parent's relevance."""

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

    def score(self, evidence: Records) -> Floats:
        return oldest_first(evidence["best_parent"] + self.values(evidence), evidence)


class HardDistiller(Distiller):
    """Hard focus: only the links of relevant pages and of hubs are followed."""

    floor = RELEVANT
