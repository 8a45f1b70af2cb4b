"""The forerunner of the paper's rule: URL words and anchor text only."""

from focused.base.arrays import Floats, Records, log_sigmoid, sigmoid
from focused.intelligence.strategies.paper import Paper


class TwoAttribute(Paper):
    def score(self, evidence: Records) -> Floats:
        return log_sigmoid(self._log_odds(evidence))

    def probability(self, evidence: Records) -> Floats:
        return sigmoid(self._log_odds(evidence))

    def _log_odds(self, evidence: Records) -> Floats:
        return self.setting.model.classifiers["two-attribute"].log_odds(evidence["attributes"][:, :2])
