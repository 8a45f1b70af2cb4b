"""What a crawl has learned from its lessons, and the checkpoint that saves learning them again."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from zlib import crc32

import numpy as np

from focused.base.checkpoints import Checkpoint, digest_of
from focused.base.tally import Tally
from focused.core.duplicates import Duplicates
from focused.core.traps import Family, Traps
from focused.extraction.document import Kind
from focused.intelligence.experience import Experience
from focused.intelligence.lesson import Lesson, Occasion
from focused.intelligence.models.classifiers import Classifier
from focused.intelligence.prospects import Prospects
from focused.intelligence.strategies.base import Setting, Strategy
from focused.intelligence.verdicts import Verdicts
from focused.relevance.context import Context
from focused.relevance.correction import Correction
from focused.relevance.neighbours import Neighbours, Pages
from focused.relevance.page import Impression
from focused.relevance.scorer import Scorer
from focused.relevance.weights import Recipe, shipped_weights
from focused.store.contract import Archive
from focused.store.layout import CURRENT

_PARTS = (Verdicts, Scorer, Recipe, Context, Neighbours, Pages, Correction, Impression, Kind, Tally)
_MORE_PARTS = (Strategy, Experience, Prospects, Classifier, Duplicates, Traps, Family)


@dataclass(kw_only=True, slots=True)
class Knowledge:
    verdicts: Verdicts
    strategy: Strategy
    duplicates: Duplicates = field(default_factory=Duplicates)
    traps: Traps = field(default_factory=Traps)
    last_id: int = 0  # of the lessons

    def learn(self, lesson_id: int, lesson: Lesson) -> None:
        self.strategy.learn(lesson)
        self.traps.learn(lesson)
        self.note(lesson_id, lesson)

    def note(self, lesson_id: int, lesson: Lesson) -> None:
        """Take of a lesson only what tells its duplicates."""
        self.last_id = lesson_id
        if lesson.occasion == Occasion.PAGE and lesson.sketch is not None:
            self.duplicates.add(lesson_id, lesson.url, lesson.sketch)


def judging_basis(setting: Setting, marks: Mapping[int, bool], languages: Collection[int]) -> str:
    """Return a digest of what verdicts depend on, besides the pages."""
    weights = shipped_weights()
    numbers = np.concatenate([*weights.alone.values(), weights.context[setting.recipe], weights.exclusion]).tobytes()
    return digest_of(numbers, sorted(marks.items()), sorted(languages), setting.topic.sense_names, CURRENT)


class Keeper:
    """Saves and loads the knowledge of one crawl, for one strategy and model."""

    def __init__(self, folder: Path, record: Archive, strategy: Strategy) -> None:
        self._record = record
        self._strategy = strategy
        model = strategy.setting.model
        classifier = model.classifiers["adaptive"]
        given = {"setting": strategy.setting, "weights": shipped_weights(), "classifier": classifier}
        kinds = (Knowledge, *_PARTS, *_MORE_PARTS, *type(strategy).__mro__[:-1])
        self._checkpoint = Checkpoint(folder / "learned", kinds, given)
        self._basis = (type(strategy).__name__, model.variant, model.note, classifier.slope, model.correction.tobytes())

    def save(self, knowledge: Knowledge, judging: str) -> None:
        if type(self._strategy).learn is Strategy.learn:  # it has no state, and may hold what cannot be saved
            knowledge = replace(knowledge, strategy=Strategy(self._strategy.setting))
        self._checkpoint.save((knowledge, self._sum_of(knowledge.last_id)), (self._basis, judging))

    def load(self, judging: str) -> Knowledge | None:
        """After a power cut, or with an older copy of the state, the checkpoint may know of lessons that are gone."""
        knowledge, last = self._checkpoint.load((self._basis, judging)) or (None, None)
        if not isinstance(knowledge, Knowledge) or last != self._sum_of(knowledge.last_id):
            return None
        return replace(knowledge, strategy=self._strategy) if type(knowledge.strategy) is Strategy else knowledge

    def _sum_of(self, lesson_id: int) -> int | None:
        return next((crc32(CURRENT.bytes_of(lesson)) for _, lesson in self._record.lessons(lesson_id - 1)), None)
