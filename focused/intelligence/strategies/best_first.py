"""Best-first: a link is as good as its best parent."""

from focused.base.arrays import Floats, Records
from focused.intelligence.strategies.base import Strategy, oldest_first


class BestFirst(Strategy):
    def score(self, evidence: Records) -> Floats:
        return oldest_first(evidence["best_parent"], evidence)
