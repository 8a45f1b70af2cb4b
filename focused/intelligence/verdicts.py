"""A page's verdict: what it is about, weighed by whether it is worth having."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from focused.extraction.document import Kind
from focused.intelligence.lesson import Lesson, Occasion
from focused.relevance.page import Impression
from focused.relevance.scorer import Scorer
from focused.relevance.weights import Recipe, shipped_weights

LIST_WORTH = 0.35  # a list brings no page for the corpus, but may lead to many


class Verdicts:
    """Spam, walls and pages in other languages are kept out of the scorer's context, and a mark outranks all."""

    def __init__(
        self, recipe: Recipe, marks: Mapping[int, bool], languages: Collection[int], *, is_alone: bool = False
    ) -> None:
        """`languages` are the keys of those wanted; none stands for any."""
        self._scorer = Scorer(shipped_weights(), recipe, marks, is_alone=is_alone)
        self._marks = marks
        self._languages = languages

    def meet(self, lesson: Lesson) -> None:
        if page := self._telling(lesson):
            self._scorer.meet(page)

    def relabel(self, marks: Mapping[int, bool], lessons: Iterable[Lesson]) -> None:
        """Take other marks. The newly marked pages that have been met are looked for among these lessons."""
        added = marks.keys() - self._marks.keys()
        new = [lesson for lesson in lessons if lesson.impression and lesson.impression.key in added] if added else []
        unmet = [lesson for lesson in new if not self._telling(lesson)]
        self._marks = marks
        for lesson in unmet:
            self.meet(lesson)
        self._scorer.relabel(marks, filter(None, map(self._telling, new)))

    def of(self, lessons: Sequence[Lesson]) -> list[Lesson]:
        """Return the lessons, all met before, with the verdicts of this moment."""
        pages = {place: page for place, lesson in enumerate(lessons) if (page := self._telling(lesson))}
        found = (
            dict(zip(pages, self._scorer.probabilities(list(pages.values())).tolist(), strict=True)) if pages else {}
        )
        return [self._judged(lesson, found.get(place)) for place, lesson in enumerate(lessons)]

    def _judged(self, lesson: Lesson, topicality: float | None) -> Lesson:
        if topicality is None or lesson.impression is None:
            return replace(lesson, relevance=0.0, topicality=0.0, worth=0.0, is_telling=False)
        kind = Kind.CONTENT if lesson.impression.key in self._marks else lesson.impression.kind
        worth = {Kind.CONTENT: 1.0, Kind.LIST: LIST_WORTH}.get(kind, 0.0)
        return replace(lesson, relevance=topicality * worth, topicality=topicality, worth=worth, is_telling=True)

    def _telling(self, lesson: Lesson) -> Impression | None:
        page = lesson.impression
        if page is None or lesson.occasion != Occasion.PAGE:
            return None
        is_wanted = not self._languages or not page.language or page.language in self._languages
        return page if page.key in self._marks or (is_wanted and page.kind not in (Kind.WALL, Kind.SPAM)) else None
