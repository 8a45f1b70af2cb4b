"""Strategies that predict a page's link distance to a relevant one."""

import numpy as np

from focused.base.arrays import Floats, Records, sigmoid
from focused.extraction.document import Document
from focused.links.examples import TrainingExample
from focused.links.strategies.base import Strategy, oldest_first

LAYERS = 4  # relevant pages, those one and two links before one, and all others


class Ordinal(Strategy):
    """Ordinal regression: the links of the page that is predicted to be nearest to a relevant one go first.

    Unlike Babaria et al. 2007, it uses topic-free page signals in place of words, does not cluster the examples, and
    has a last level that is in effect a negative class. Only the paper's abstract could be checked.
    """

    classifier = "ordinal"

    def annotate(self, parent: TrainingExample, document: Document, link_features: Records) -> None:
        if parent.page_features:
            nearness = self.context.model.classifiers[self.classifier].log_odds(parent.page_features.values[None])
            link_features["carried"] = sigmoid(nearness / 4)  # scaled so that it does not round to 1

    def score(self, link_features: Records) -> Floats:
        return oldest_first(link_features["carried"], link_features)


class OrdinalBaseline(Ordinal):
    """`Ordinal` with logistic regression, which knows only relevant and irrelevant."""

    classifier = "ordinal-baseline"


class ContextGraph(Strategy):
    """Context graphs (Diligenti et al. 2000): a classifier, and a queue, for each layer of link distance.

    The layers come from the backlinks in the training crawls, and the inputs are topic-free signals, not words. A
    fourth class stands in for the paper's threshold on weak matches. The number of layers could not be checked.
    """

    def annotate(self, parent: TrainingExample, document: Document, link_features: Records) -> None:
        if parent.page_features:
            classifiers = [self.context.model.classifiers[f"layer-{layer}"] for layer in range(LAYERS)]
            log_odds = [classifier.log_odds(parent.page_features.values[None])[0] for classifier in classifiers]
            layer = int(np.argmax(log_odds))
            confidence = 0.99 * sigmoid(log_odds[layer] / 10) if layer < LAYERS - 1 else 0
            link_features["carried"] = (LAYERS - 1 - layer + confidence) / LAYERS

    def score(self, link_features: Records) -> Floats:
        return oldest_first(link_features["carried"], link_features)
