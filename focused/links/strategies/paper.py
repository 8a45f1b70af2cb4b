"""The rule of Safran et al. and Dahiwale et al.: a classifier on the four attributes, or on the first two."""

from math import log

from focused.base.arrays import Floats, Records, log_sigmoid, sigmoid
from focused.links.strategies.base import BELOW, FAR_BELOW, Strategy


class Paper(Strategy):
    """The rule of Safran et al. and Dahiwale et al.: a classifier on the four attributes, and nothing more.

    Our version is trained beforehand on other topics, and uses WordNet's hierarchy as well as its synonyms.
    """

    floor = log(0.5)  # P(Yes) * product of P(attribute | Yes) must exceed the same for No
    margin, margin_if_middling = FAR_BELOW, BELOW

    def score(self, link_features: Records) -> Floats:
        return log_sigmoid(self.context.model.paper_log_odds(link_features))


class TwoAttribute(Paper):
    """The forerunner of the paper's rule: URL words and anchor text only."""

    def score(self, link_features: Records) -> Floats:
        return log_sigmoid(self._log_odds(link_features))

    def probability(self, link_features: Records) -> Floats:
        return sigmoid(self._log_odds(link_features))

    def _log_odds(self, link_features: Records) -> Floats:
        return self.context.model.classifiers["two-attribute"].log_odds(link_features["attributes"][:, :2])
