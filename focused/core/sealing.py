"""Verdicts become final as a crawl goes, so that neither its end nor its exports have to go back over all pages."""

import secrets
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from focused.intelligence.lesson import Lesson
from focused.intelligence.verdicts import Verdicts
from focused.store.contract import Archive, Store
from focused.store.names import Memo

OPEN_LESSONS = 1_000  # the latest, at least, are still judged again
SEALED_AT_ONCE = 250

Numbered = tuple[int, Lesson]


class Seal(NamedTuple):
    last_id: int = 0  # verdicts are final up to it
    basis: str = ""  # what they were judged by
    round: str = ""  # changes whenever final verdicts are given anew

    @classmethod
    def of(cls, record: Archive) -> "Seal":
        return cls(*record.recall(Memo.SEALED) or ())


def judged(verdicts: Verdicts, lessons: Iterable[Numbered]) -> Iterator[Numbered]:
    """Yield the lessons with the verdicts of this moment."""
    left = iter(lessons)
    while batch := list(islice(left, SEALED_AT_ONCE)):
        ids, own = zip(*batch, strict=True)
        yield from zip(ids, verdicts.of(own), strict=True)


def up_to(last_id: int, lessons: Iterable[Numbered]) -> Iterator[Numbered]:
    return takewhile(lambda pair: pair[0] <= last_id, lessons)


class Sealing:
    """Holds the lessons whose verdicts are still open. A worker of a shared crawl has its own, and stores no seal."""

    def __init__(self, store: Store, verdicts: Verdicts, basis: str, known: range) -> None:
        """`verdicts` has met the `known` lessons. All that were judged on another basis are judged again."""
        self._store = store
        self._verdicts = verdicts
        self.seal, last = Seal() if store.is_shared else Seal.of(store.record), known.stop - 1
        if store.record.recall(Memo.JUDGED) != basis:
            self.seal = Seal(max(known.start - 1, last - OPEN_LESSONS), basis, secrets.token_hex(8))
            self._revise(up_to(last, store.record.lessons(known.start - 1)), final_too=True)
            self._close(self.seal.last_id, ())
            store.record.remember(Memo.JUDGED, basis)
        elif self.seal.basis != basis:
            self.seal = Seal(known.start - 1, basis, secrets.token_hex(8))
            self._close(max(self.seal.last_id, last - OPEN_LESSONS), store.record.lessons(self.seal.last_id))
        self._open = deque(up_to(last, store.record.lessons(self.seal.last_id)))
        self._is_reviewed = False

    def add(self, lesson_id: int, lesson: Lesson) -> None:
        if lesson_id > self.seal.last_id:
            self._open.append((lesson_id, lesson))
            self._is_reviewed = False

    def advance(self) -> None:
        if len(self._open) >= OPEN_LESSONS + SEALED_AT_ONCE:
            due = [self._open.popleft() for _ in range(len(self._open) - OPEN_LESSONS)]
            self._close(due[-1][0], due)

    def review(self) -> None:
        """Judge the pages again whose rows are not final, unless nothing has been learned since."""
        if not self._is_reviewed:
            self._revise(self._open)
            self._is_reviewed = True

    def judge(self, ids: Collection[int]) -> dict[int, float]:
        """Return the relevance, by all that is known now, of those of these pages that are not sealed."""
        wanted = set(ids)
        lessons = [pair for pair in self._open if pair[0] in wanted] if wanted else []
        return {page_id: lesson.relevance for page_id, lesson in judged(self._verdicts, lessons)}

    def _close(self, last_id: int, lessons: Iterable[Numbered]) -> None:
        self._revise(up_to(last_id, lessons))
        self.seal = self.seal._replace(last_id=last_id)
        if not self._store.is_shared:
            self._store.record.remember(Memo.SEALED, self.seal)

    def _revise(self, lessons: Iterable[Numbered], *, final_too: bool = False) -> None:
        relevance = {page_id: seen.relevance for page_id, seen in judged(self._verdicts, lessons) if seen.impression}
        self._store.record.revise(relevance, final_too=final_too)
