"""Search exhaustively to depth d, then go on from the best page and its relatives (Tsoi et al. 2003)."""

import numpy as np

from focused.base.arrays import Floats, Records
from focused.intelligence.strategies.base import oldest_first
from focused.intelligence.strategies.graph import Graph, GraphStrategy

DEPTH = 1  # d
DEGREE = 2  # tau: children and parents are of degree 1, siblings and grandchildren of degree 2
NEARER_FIRST = 1e-3


class Relatives(GraphStrategy):
    def analyse(self, graph: Graph) -> Floats:
        """Return, for each node, the relevance of its best relative."""
        best = graph.relevance
        for _ in range(DEGREE):
            handed_on, best = best * (1 - NEARER_FIRST), best.copy()
            np.maximum.at(best, graph.targets, handed_on[graph.sources])
            np.maximum.at(best, graph.sources, handed_on[graph.targets])
        return best

    def score(self, evidence: Records) -> Floats:
        kinship = np.maximum(self.values(evidence), evidence["best_parent"] * (1 - NEARER_FIRST))
        return oldest_first(np.where(evidence["depth"] <= DEPTH, 2.0 + DEPTH - evidence["depth"], kinship), evidence)
