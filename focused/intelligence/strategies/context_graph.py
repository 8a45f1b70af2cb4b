"""Context graphs (Diligenti et al. 2000): a classifier, and a queue, for each layer of link distance."""

import numpy as np

from focused.base.arrays import Floats, Records, sigmoid
from focused.extraction.document import Document
from focused.intelligence.lesson import Lesson
from focused.intelligence.strategies.base import Strategy, oldest_first

LAYERS = 4  # relevant pages, those one and two links before one, and all others


class ContextGraph(Strategy):
    def annotate(self, parent: Lesson, document: Document, evidence: Records) -> None:
        if parent.impression:
            classifiers = [self.setting.model.classifiers[f"layer-{layer}"] for layer in range(LAYERS)]
            log_odds = [classifier.log_odds(parent.impression.signals[None])[0] for classifier in classifiers]
            layer = int(np.argmax(log_odds))
            confidence = 0.99 * sigmoid(log_odds[layer] / 10) if layer < LAYERS - 1 else 0
            evidence["carried"] = (LAYERS - 1 - layer + confidence) / LAYERS

    def score(self, evidence: Records) -> Floats:
        return oldest_first(evidence["carried"], evidence)
