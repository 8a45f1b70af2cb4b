"""Strategies that need no model: breadth-first, best-first and shark-search."""

import numpy as np

from focused.base.arrays import Floats, Records
from focused.extraction.document import Document
from focused.links.examples import RELEVANT, TrainingExample
from focused.links.strategies.base import Strategy, oldest_first

DECAY = 0.5
ANCHOR_SHARE = 0.8
INHERITED_SHARE = 0.5
DEPTH = 3  # irrelevant pages in a row, after which a path is given up


class BreadthFirst(Strategy):
    """The baseline: links in the order they were found."""

    def score(self, link_features: Records) -> Floats:
        return -link_features["order"]


class BestFirst(Strategy):
    """Best-first: a link is as good as its best parent.

    Unlike in second-hand summaries of the method, a list on the topic also counts as a good parent.
    """

    def score(self, link_features: Records) -> Floats:
        return oldest_first(link_features["best_parent"], link_features)


class SharkSearch(Strategy):
    """Shark-search (Hersovici et al. 1998): a score that decays down the generations, and the anchor's context.

    It has no limit on width or time, and a link takes each part from its best parent. The formulas agree with another
    implementation. The weights could not be checked against the paper, and two other implementations disagree on them.
    """

    floor = -0.5

    def annotate(self, parent: TrainingExample, document: Document, link_features: Records) -> None:
        inherited = parent.value_as_parent if parent.value_as_parent >= RELEVANT else parent.link_features["carried"][0]
        link_features["carried"] = DECAY * inherited

    def score(self, link_features: Records) -> Floats:
        _, anchor, _, context = link_features["attributes"].T
        neighbourhood = ANCHOR_SHARE * anchor + (1 - ANCHOR_SHARE) * np.where(anchor > 0, 1, context)
        potential = INHERITED_SHARE * link_features["carried"] + (1 - INHERITED_SHARE) * neighbourhood
        penalty = np.where(link_features["distance"] >= DEPTH, 2.0, 0.0)
        return oldest_first(potential - penalty, link_features)
