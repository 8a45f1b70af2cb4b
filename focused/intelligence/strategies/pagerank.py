"""Order by PageRank in the graph seen so far (Cho et al. 1998)."""

import numpy as np

from focused.base.arrays import Floats, Records
from focused.intelligence.strategies.base import oldest_first
from focused.intelligence.strategies.graph import ITERATIONS, Graph, GraphStrategy

DAMPING = 0.9


class PageRank(GraphStrategy):
    def analyse(self, graph: Graph) -> Floats:
        rank: Floats = np.ones(len(graph.relevance))
        degrees = np.maximum(graph.backward(rank), 1)
        for _ in range(ITERATIONS):
            rank = 1 - DAMPING + DAMPING * graph.forward(rank / degrees)
        return rank

    def score(self, evidence: Records) -> Floats:
        return oldest_first(self.values(evidence), evidence)
