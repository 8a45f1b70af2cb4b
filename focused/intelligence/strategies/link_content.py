"""Grow the seed set by content similarity and by links to and from it (Jamali et al. 2006)."""

import numpy as np

from focused.base.arrays import Floats, Records, unit
from focused.base.tally import Tally
from focused.extraction.document import Document
from focused.intelligence.lesson import Lesson
from focused.intelligence.strategies.base import Setting, Strategy, oldest_first
from focused.relevance.page import Impression

JOINING_SIMILARITY = 0.6


class LinkContent(Strategy):
    """A page's rank is (links to seeds + links from seeds) * (0.1 + similarity); its links take that rank."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._content = setting.topic.vector.copy()
        self._seeds, self._linked_from_seeds = Tally(), Tally()

    def annotate(self, parent: Lesson, document: Document, evidence: Records) -> None:
        if parent.impression:
            ties, similarity = self._standing(parent, parent.impression)
            rank = ties * (0.1 + max(similarity, 0))
            evidence["carried"] = rank / (rank + 10)

    def learn(self, lesson: Lesson) -> None:
        if page := lesson.impression:
            ties, similarity = self._standing(lesson, page)
            if lesson.evidence["forced"][0] or (ties and similarity >= JOINING_SIMILARITY):
                self._content += page.vector
                self._seeds.add([page.key], 1)
                self._linked_from_seeds.add(page.links, 1)

    def score(self, evidence: Records) -> Floats:
        return oldest_first(evidence["carried"], evidence)

    def _standing(self, lesson: Lesson, page: Impression) -> tuple[float, float]:
        to_seeds = self._seeds.read(page.links)[1].sum()
        from_seeds = self._linked_from_seeds.read(np.array([page.key], np.uint32))[1][0]
        return float(to_seeds + from_seeds + lesson.evidence["is_seed"][0]), float(unit(self._content) @ page.vector)
