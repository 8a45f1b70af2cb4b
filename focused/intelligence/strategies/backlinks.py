"""Order by the number of links seen to a page (Cho et al. 1998)."""

from focused.base.arrays import Floats, Records
from focused.intelligence.strategies.base import Strategy, oldest_first


class Backlinks(Strategy):
    def score(self, evidence: Records) -> Floats:
        return oldest_first(evidence["parents"], evidence)
