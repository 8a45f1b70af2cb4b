"""Ordinal regression on a page's link distance to a relevant one (Babaria et al. 2007), and its baseline."""

from focused.base.arrays import Floats, Records, sigmoid
from focused.extraction.document import Document
from focused.intelligence.lesson import Lesson
from focused.intelligence.strategies.base import Strategy, oldest_first


class Ordinal(Strategy):
    """The links of the page that is predicted to be nearest to a relevant one go first."""

    classifier = "ordinal"

    def annotate(self, parent: Lesson, document: Document, evidence: Records) -> None:
        if parent.impression:
            nearness = self.setting.model.classifiers[self.classifier].log_odds(parent.impression.signals[None])
            evidence["carried"] = sigmoid(nearness / 4)  # scaled so that it does not round to 1

    def score(self, evidence: Records) -> Floats:
        return oldest_first(evidence["carried"], evidence)


class OrdinalBaseline(Ordinal):
    """The same with logistic regression, which knows only relevant and irrelevant."""

    classifier = "ordinal-baseline"
