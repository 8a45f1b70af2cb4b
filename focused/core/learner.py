"""All that a crawl has learned, kept in step with the lessons in its store."""

import time
from collections.abc import Collection, Mapping

import numpy as np

from focused.base.arrays import Floats, Records
from focused.core.duplicates import REMEMBERED_PAGES, Duplicates
from focused.core.knowledge import Keeper, Knowledge, judging_basis
from focused.core.sealing import Sealing, judged, up_to
from focused.core.traps import Traps
from focused.frontier.tiers import Tier
from focused.intelligence.lesson import Lesson
from focused.intelligence.strategies.base import Setting, Strategy, make_strategy
from focused.intelligence.verdicts import Verdicts
from focused.representation.evidence import language_key
from focused.store.contract import Store

RESCORED_LINKS = 4_000
PAGES_PER_PAUSE = 40  # the gap between rescorings grows by a page for every so many lessons, up to
LONGEST_PAUSE = 25
RESCORING_SHARE = 0.1  # of a worker's time, since through Redis it is slow
LEAST_SAVED = 1_000  # lessons; fewer are soon learned again
SAVED_EVERY = 2_500
# What a worker learns of the others' lessons:
JOINING_LESSONS = 2_000  # the latest, when it starts
YOUNG_LESSONS = 200  # all, until the crawl has had so many
PER_OWN_LESSON = 1.5
PER_SECOND = 2.0
MOST_CREDIT = 20.0


class Learner:
    """A crawl that resumes takes up its checkpoint, if that fits, and learns the lessons stored since."""

    def __init__(
        self, store: Store, strategy: str, setting: Setting, marks: Mapping[int, bool], languages: Collection[str]
    ) -> None:
        self._store = store
        self._setting = setting
        self._marks = marks
        self._languages = [language_key(code) for code in languages]
        self._found_after = 0
        self._met: set[str] = set()
        self._unsettled = 0
        self._resting_until = 0.0
        self._credit, self._credited_at = 0.0, time.monotonic()
        untaught, last_id = make_strategy(strategy, setting), store.record.last_id()
        self._keeper = Keeper(store.checkpoints, store.record, untaught) if store.checkpoints else None
        saved = self._keeper.load(self._basis) if self._keeper else None
        self._saved_at = saved.last_id if saved else 0
        known = range(max(1, last_id + 1 - JOINING_LESSONS) if store.is_shared else 1, last_id + 1)
        self._knowledge = saved or self._learned_anew(untaught, known)
        self.sealing = Sealing(store, self.verdicts, self._basis, range(known.start, self.count + 1))
        self._take_stored()
        self.strategy.settle()

    @property
    def verdicts(self) -> Verdicts:
        return self._knowledge.verdicts

    @property
    def strategy(self) -> Strategy:
        return self._knowledge.strategy

    @property
    def duplicates(self) -> Duplicates:
        return self._knowledge.duplicates

    @property
    def traps(self) -> Traps:
        return self._knowledge.traps

    @property
    def count(self) -> int:
        """Of the lessons so far."""
        return self._knowledge.last_id

    def rejudge(self, marks: Mapping[int, bool]) -> None:
        """Judge all pages by other marks. The strategy keeps what it has learned."""
        self._marks, known = marks, range(1, self.count + 1)
        self.verdicts.relabel(marks, (lesson for _, lesson in up_to(self.count, self._store.record.lessons())))
        self.sealing = Sealing(self._store, self.verdicts, self._basis, known)
        self._saved_at = 0

    def verdict(self, lesson: Lesson) -> Lesson:
        """Judge a page that has just been downloaded."""
        if lesson.url not in self._met:
            self.verdicts.meet(lesson)
        self._met.add(lesson.url)
        return self.verdicts.of([lesson])[0]

    def catch_up(self, own: tuple[int, Lesson] | None = None) -> None:
        """Learn the lessons stored since the last call, by anyone, and do what has become due.

        `own` is one just stored, which need not be read back unless others may have come before it.
        """
        self._credit += PER_OWN_LESSON * bool(own)
        self._unsettled += bool(own)
        if own and own[0] == self.count + 1:
            self._learn(*own)
        else:
            self._take_stored(own[0] if own else 0)
        self.sealing.advance()
        is_due = self._unsettled > min(self.count // PAGES_PER_PAUSE, LONGEST_PAUSE)
        if is_due and (began := time.monotonic()) >= self._resting_until:
            self.settle()
            if self._store.is_shared:
                self._resting_until = began + (time.monotonic() - began) / RESCORING_SHARE
        if self.count >= self._saved_at + SAVED_EVERY:
            self.save()

    def save(self) -> None:
        if self._keeper and self.count >= max(LEAST_SAVED, self._saved_at + 1):
            self._keeper.save(self._knowledge, self._basis)
            self._saved_at = self.count

    def begin_refresh(self, lessons: int) -> None:
        """Put the links found before this many lessons out of play, and give the strategy a fresh start."""
        self._found_after = lessons
        self.strategy.take_heart()

    def settle(self, links: int = RESCORED_LINKS, *, always: bool = False) -> None:
        self._unsettled = 0
        if self.strategy.learns or always:
            self.strategy.settle()
            self._store.frontier.rescore(self.score, links)

    def review(self) -> None:
        """Judge the pages whose verdicts are not final with all that is known now."""
        self.catch_up()
        self.sealing.review()

    def score(self, evidence: Records) -> Floats:
        is_avoided = (evidence["trap"] | evidence["from_spam"]) > 0
        if self._languages:
            is_avoided |= (evidence["language"][:, None] != [0, *self._languages]).all(axis=1)
        scores = self.strategy.score(evidence) + Tier.AVOIDED.value * is_avoided
        scores[evidence["order"] < self._found_after] = Tier.SHELVED.value
        return np.asarray(np.where(evidence["forced"] > 0, Tier.FORCED.value + evidence["forced"], scores))

    @property
    def _basis(self) -> str:
        return judging_basis(self._setting, self._marks, self._languages)

    def _verdicts(self, known: range) -> Verdicts:
        verdicts = Verdicts(self._setting.recipe, self._marks, self._languages)
        for _, lesson in up_to(known.stop - 1, self._store.record.lessons(known.start - 1)):
            verdicts.meet(lesson)
        return verdicts

    def _learned_anew(self, strategy: Strategy, known: range) -> Knowledge:
        knowledge, record = Knowledge(verdicts=self._verdicts(known), strategy=strategy), self._store.record
        for lesson_id, lesson in up_to(known.start - 1, record.lessons(max(0, known.stop - REMEMBERED_PAGES))):
            knowledge.note(lesson_id, lesson)
            if self._is_marked(lesson):
                knowledge.verdicts.meet(lesson)
        for lesson_id, lesson in judged(knowledge.verdicts, up_to(known.stop - 1, record.lessons(known.start - 1))):
            knowledge.learn(lesson_id, lesson)
        return knowledge

    def _take_stored(self, own_id: int = 0) -> None:
        """A worker learns its own lessons, and of the others' as many as it has credit for."""
        now = time.monotonic()
        self._credit = min(self._credit + PER_SECOND * (now - self._credited_at), MOST_CREDIT)
        self._credited_at = now
        for lesson_id, lesson in self._store.record.lessons(self.count):
            is_young = lesson_id <= YOUNG_LESSONS
            self._unsettled += is_young and lesson_id != own_id
            if not self._store.is_shared or is_young or lesson_id == own_id or self._is_marked(lesson):
                self._learn(lesson_id, lesson)
            elif self._credit >= 1:
                self._credit -= 1
                self._learn(lesson_id, lesson)
            else:
                self._knowledge.note(lesson_id, lesson)

    def _is_marked(self, lesson: Lesson) -> bool:
        return lesson.impression is not None and lesson.impression.key in self._marks

    def _learn(self, lesson_id: int, lesson: Lesson) -> None:
        if lesson.url in self._met:
            self._met.remove(lesson.url)
        else:
            self.verdicts.meet(lesson)
        self._knowledge.learn(lesson_id, lesson)
        self.sealing.add(lesson_id, lesson)
