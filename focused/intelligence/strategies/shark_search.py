"""Shark-search (Hersovici et al. 1998): a score that decays down the generations, and the anchor's context."""

import numpy as np

from focused.base.arrays import Floats, Records
from focused.extraction.document import Document
from focused.intelligence.lesson import RELEVANT, Lesson
from focused.intelligence.strategies.base import Strategy, oldest_first

DECAY = 0.5
ANCHOR_SHARE = 0.8
INHERITED_SHARE = 0.5
DEPTH = 3  # irrelevant pages in a row, after which a path is given up


class SharkSearch(Strategy):
    floor = -0.5

    def annotate(self, parent: Lesson, document: Document, evidence: Records) -> None:
        inherited = parent.promise if parent.promise >= RELEVANT else parent.evidence["carried"][0]
        evidence["carried"] = DECAY * inherited

    def score(self, evidence: Records) -> Floats:
        _, anchor, _, context = evidence["attributes"].T
        neighbourhood = ANCHOR_SHARE * anchor + (1 - ANCHOR_SHARE) * np.where(anchor > 0, 1, context)
        potential = INHERITED_SHARE * evidence["carried"] + (1 - INHERITED_SHARE) * neighbourhood
        return oldest_first(potential - 2.0 * (evidence["distance"] >= DEPTH), evidence)
