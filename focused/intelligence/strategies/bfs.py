"""The baseline: links in the order they were found."""

from focused.base.arrays import Floats, Records
from focused.intelligence.strategies.base import Strategy


class BreadthFirst(Strategy):
    def score(self, evidence: Records) -> Floats:
        return -evidence["order"]
