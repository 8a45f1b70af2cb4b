"""Pages' verdicts: the score weighed by the kind of page, and when that becomes final."""

import secrets
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple

from focused.extraction.document import Kind
from focused.links.examples import RELEVANT, FetchOutcome, TrainingExample
from focused.relevance.distillation import Distillation
from focused.relevance.features import Sample
from focused.relevance.scorer import Scorer
from focused.relevance.weights import Recipe
from focused.relevance.weights_file import shipped_weights
from focused.store.base import ReadableRecord, Store
from focused.store.formats import MetadataKey

LIST_WORTH = 0.35  # a list brings no page for the corpus, but may lead to many

OPEN_EXAMPLES = 1_000  # the latest, at least, are still judged again
FINALISED_AT_ONCE = 250

Numbered = tuple[int, TrainingExample]


class Verdicts:
    """Judges pages. Spam, walls and other languages are kept out of the scorer's context, and a mark outranks all."""

    def __init__(
        self,
        recipe: Recipe,
        marks: Mapping[int, bool],
        languages: Collection[int],
        distillation: Distillation | None = None,
        *,
        is_alone: bool = False,
    ) -> None:
        """`languages` are the keys of those wanted; none stands for any."""
        self._scorer = Scorer(shipped_weights(), recipe, marks, distillation, is_alone=is_alone)
        self._marks = marks
        self._languages = languages

    def partial_fit(self, example: TrainingExample) -> None:
        if page := self._informative(example):
            self._scorer.partial_fit(page)

    def relabel(self, marks: Mapping[int, bool], training_examples: Iterable[TrainingExample]) -> None:
        """Take other marks. The newly marked pages that have been seen are looked for among these training examples."""
        added = marks.keys() - self._marks.keys()
        new = (
            [example for example in training_examples if example.page_features and example.page_features.key in added]
            if added
            else []
        )
        unmet = [example for example in new if not self._informative(example)]
        self._marks = marks
        for example in unmet:
            self.partial_fit(example)
        self._scorer.relabel(marks, filter(None, map(self._informative, new)))

    def of(self, training_examples: Sequence[TrainingExample]) -> list[TrainingExample]:
        """Return the training examples, all fitted before, with the verdicts of this moment."""
        pages = {place: page for place, example in enumerate(training_examples) if (page := self._informative(example))}
        found = (
            dict(zip(pages, self._scorer.probabilities(list(pages.values())).tolist(), strict=True)) if pages else {}
        )
        return [self._judged(example, found.get(place)) for place, example in enumerate(training_examples)]

    def gains(self, training_examples: Sequence[TrainingExample]) -> list[float]:
        """Return how much a language model's verdict on each page would teach."""
        samples = [Sample(each.url, each.page_features) for each in training_examples if each.page_features]
        return list(self._scorer.gains(samples).tolist()) if samples else []

    def is_ruled_out(self, example: TrainingExample) -> bool:
        """Whether an exclusion or a quote of the user's rules the page out."""
        return example.page_features is None or bool(self._scorer.allowed([example.page_features])[0] < RELEVANT)

    def _judged(self, example: TrainingExample, topicality: float | None) -> TrainingExample:
        if topicality is None or example.page_features is None:
            return replace(example, relevance=0.0, topicality=0.0, worth=0.0, is_informative=False)
        kind = Kind.CONTENT if example.page_features.key in self._marks else example.page_features.kind
        worth = {Kind.CONTENT: 1.0, Kind.LIST: LIST_WORTH}.get(kind, 0.0)
        return replace(example, relevance=topicality * worth, topicality=topicality, worth=worth, is_informative=True)

    def _informative(self, example: TrainingExample) -> Sample | None:
        page = example.page_features
        if page is None or example.fetch_outcome != FetchOutcome.PAGE:
            return None
        is_wanted = not self._languages or not page.language or page.language in self._languages
        is_informative = page.key in self._marks or (is_wanted and page.kind not in (Kind.WALL, Kind.SPAM))
        return Sample(example.url, page) if is_informative else None


class Finalised(NamedTuple):
    """How far a crawl's verdicts are final."""

    last_id: int = 0  # verdicts are final up to it
    basis: str = ""  # what they were judged by
    round: str = ""  # changes whenever final verdicts are given anew

    @classmethod
    def of(cls, record: ReadableRecord) -> "Finalised":
        return cls(*record.get_metadata(MetadataKey.FINALISED) or ())


def judged(verdicts: Verdicts, training_examples: Iterable[Numbered]) -> Iterator[Numbered]:
    """Yield the training examples with the verdicts of this moment."""
    left = iter(training_examples)
    while batch := list(islice(left, FINALISED_AT_ONCE)):
        ids, own = zip(*batch, strict=True)
        yield from zip(ids, verdicts.of(own), strict=True)


def up_to(last_id: int, training_examples: Iterable[Numbered]) -> Iterator[Numbered]:
    return takewhile(lambda pair: pair[0] <= last_id, training_examples)


class FinalScores:
    """Holds the training examples whose verdicts are still open, and stores each verdict as it becomes final."""

    def __init__(self, store: Store, verdicts: Verdicts, basis: str, known: range) -> None:
        """`verdicts` has seen the `known` training examples. All that were judged on another basis are judged again."""
        self._store = store
        self._verdicts = verdicts
        self.finalised = Finalised.of(store.record)
        last = known.stop - 1
        if store.record.get_metadata(MetadataKey.JUDGED) != basis:
            self.finalised = Finalised(max(known.start - 1, last - OPEN_EXAMPLES), basis, secrets.token_hex(8))
            self._revise(up_to(last, store.record.training_examples(known.start - 1)), final_too=True)
            self._close(self.finalised.last_id, ())
            store.record.set_metadata(MetadataKey.JUDGED, basis)
        elif self.finalised.basis != basis:
            self.finalised = Finalised(known.start - 1, basis, secrets.token_hex(8))
            self._close(
                max(self.finalised.last_id, last - OPEN_EXAMPLES),
                store.record.training_examples(self.finalised.last_id),
            )
        self._open = deque(up_to(last, store.record.training_examples(self.finalised.last_id)))
        self._is_reviewed = False

    def add(self, example_id: int, example: TrainingExample) -> None:
        if example_id > self.finalised.last_id:
            self._open.append((example_id, example))
            self._is_reviewed = False

    def advance(self) -> None:
        if len(self._open) >= OPEN_EXAMPLES + FINALISED_AT_ONCE:
            due = [self._open.popleft() for _ in range(len(self._open) - OPEN_EXAMPLES)]
            self._close(due[-1][0], due)

    def review(self) -> None:
        """Judge the pages again whose rows are not final, unless nothing has been learned since."""
        if not self._is_reviewed:
            self._revise(self._open)
            self._is_reviewed = True

    def judge(self, ids: Collection[int]) -> dict[int, float]:
        """Return the relevance, by all that is known now, of those of these pages that are not final."""
        return {page_id: example.relevance for page_id, example in judged(self._verdicts, self.among(ids))}

    def among(self, ids: Collection[int]) -> list[Numbered]:
        """Return those of these training examples whose verdicts are not final."""
        wanted = set(ids)
        return [pair for pair in self._open if pair[0] in wanted] if wanted else []

    def note_labels(self) -> Iterator[TrainingExample]:
        """Have the open verdicts reviewed again. Return their examples, among which newly labelled pages will be."""
        self._is_reviewed = False
        return (example for _, example in self._open)

    def _close(self, last_id: int, training_examples: Iterable[Numbered]) -> None:
        self._revise(up_to(last_id, training_examples))
        self.finalised = self.finalised._replace(last_id=last_id)
        self._store.record.set_metadata(MetadataKey.FINALISED, self.finalised)

    def _revise(self, training_examples: Iterable[Numbered], *, final_too: bool = False) -> None:
        relevance = {
            page_id: seen.relevance for page_id, seen in judged(self._verdicts, training_examples) if seen.page_features
        }
        self._store.record.revise(relevance, final_too=final_too)
