"""The rule of Safran et al. and Dahiwale et al.: a classifier on the four attributes, and nothing more."""

from math import log

from focused.base.arrays import Floats, Records, log_sigmoid
from focused.intelligence.strategies.base import BELOW, FAR_BELOW, Strategy


class Paper(Strategy):
    floor = log(0.5)  # P(Yes) * product of P(attribute | Yes) must exceed the same for No
    margin, margin_if_middling = FAR_BELOW, BELOW

    def score(self, evidence: Records) -> Floats:
        return log_sigmoid(self.setting.model.classifiers["paper"].log_odds(evidence["attributes"]))
