"""All that a crawl has learned, kept in step with the training examples in its store, and its checkpoint."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from zlib import crc32

from focused.base.checkpoints import Checkpoint, digest_of
from focused.base.statistics import HashedCounter
from focused.crawler.dedup import REMEMBERED_PAGES, Duplicates
from focused.crawler.traps import Family, Traps
from focused.crawler.verdicts import FinalScores, Verdicts, judged, up_to
from focused.extraction.document import Kind
from focused.frontier.link_model import LinkModel, LinkRules
from focused.links.classifiers import Classifier
from focused.links.examples import FetchOutcome, TrainingExample
from focused.links.statistics import ContentPrior, LinkStatistics
from focused.links.strategies.base import Strategy, StrategyContext
from focused.links.strategies.loading import make_strategy
from focused.relevance.context import Context, Pages
from focused.relevance.correction import Correction, Examples, Kernel
from focused.relevance.distillation import Distillation
from focused.relevance.features import PageFeatures, Sample
from focused.relevance.scorer import Scorer
from focused.relevance.weights import Recipe, shipped_weights
from focused.store.base import ReadableRecord, Store
from focused.store.formats import CURRENT

_PARTS = (Verdicts, Scorer, Recipe, Context, Pages, Correction, Examples, Kernel, PageFeatures, Kind, HashedCounter)
_MORE_PARTS = (Sample, Strategy, LinkStatistics, ContentPrior, Classifier, Duplicates, Traps, Family)

RESCORED_LINKS = 4_000
PAGES_PER_PAUSE = 40  # the gap between rescorings grows by a page for every so many training examples, up to
LONGEST_PAUSE = 25
RESCORING_SHARE = 0.1  # of a worker's time, since through Redis it is slow
LEAST_SAVED = 1_000  # training examples; fewer are soon learned again
SAVED_EVERY = 2_500
RELEARNED_EXAMPLES = 2_000  # past so many, a label changes the verdicts, and leaves the link model as it is
RELEARNING_GROWTH, LEAST_NEW_LABELS = 1.2, 3  # the link model learns anew when a language model's labels have so grown
# What a worker learns of the others' training examples:
JOINING_EXAMPLES = 2_000  # the latest, when it starts
YOUNG_EXAMPLES = 200  # all, until the crawl has had so many
PER_OWN_EXAMPLE = 1.5
PER_SECOND = 2.0
MOST_CREDIT = 20.0


@dataclass(kw_only=True, slots=True)
class LearnerState:
    verdicts: Verdicts
    strategy: Strategy
    duplicates: Duplicates = field(default_factory=Duplicates)
    traps: Traps = field(default_factory=Traps)
    last_id: int = 0  # of the training examples

    def learn(self, example_id: int, example: TrainingExample) -> None:
        self.strategy.learn(example)
        self.traps.learn(example)
        self.note(example_id, example)

    def note(self, example_id: int, example: TrainingExample) -> None:
        """Take of a training example only what tells its duplicates."""
        self.last_id = example_id
        if example.fetch_outcome == FetchOutcome.PAGE and example.sketch is not None:
            self.duplicates.add(example_id, example.url, example.sketch)


def judging_basis(context: StrategyContext, marks: Mapping[int, bool], languages: Collection[int]) -> str:
    """Return a digest of what verdicts depend on, besides the pages."""
    weights = shipped_weights()
    networks = (*weights.alone.values(), weights.context[context.recipe], weights.exclusion)
    numbers = b"".join(network.linear.tobytes() for network in networks)
    return digest_of(numbers, sorted(marks.items()), sorted(languages), context.topic.sense_names, CURRENT)


class Checkpointer:
    """Saves and loads the knowledge of one crawl, for one strategy and model."""

    def __init__(self, folder: Path, record: ReadableRecord, strategy: Strategy, distillation: Distillation) -> None:
        self._record = record
        self._strategy = strategy
        model = strategy.context.model
        classifier = model.classifiers["adaptive"]
        given = {"setting": strategy.context, "weights": shipped_weights(), "classifier": classifier}
        given["distillation"] = distillation
        kinds = (LearnerState, *_PARTS, *_MORE_PARTS, *type(strategy).__mro__[:-1])
        self._checkpoint = Checkpoint(folder / "learned", kinds, given)
        self._basis = (type(strategy).__name__, model.variant, model.note, classifier.slope, model.correction.tobytes())

    def save(self, state: LearnerState, judging: str) -> None:
        if type(self._strategy).learn is Strategy.learn:  # it has no state, and may hold what cannot be saved
            state = replace(state, strategy=Strategy(self._strategy.context))
        self._checkpoint.save((state, self._sum_of(state.last_id)), (self._basis, judging))

    def load(self, judging: str) -> LearnerState | None:
        """After a power cut, or with an older copy of the state, the checkpoint may know of examples that are gone."""
        state, last = self._checkpoint.load((self._basis, judging)) or (None, None)
        if not isinstance(state, LearnerState) or last != self._sum_of(state.last_id):
            return None
        return replace(state, strategy=self._strategy) if type(state.strategy) is Strategy else state

    def _sum_of(self, example_id: int) -> int | None:
        return next(
            (crc32(CURRENT.bytes_of(example)) for _, example in self._record.training_examples(example_id - 1)), None
        )


class Learner:
    """A crawl that resumes takes up its checkpoint, if that fits, and learns the training examples stored since."""

    def __init__(
        self,
        store: Store,
        strategy: str,
        context: StrategyContext,
        marks: Mapping[int, bool],
        rules: LinkRules,
        distillation: Distillation,
        taught: Mapping[str, bool],
        documents: Sequence[tuple[TrainingExample, bool]],
    ) -> None:
        """`taught` are a language model's verdicts on pages, by URL, which `distillation` does not have yet.

        `documents` are the user's own, which count as marked pages.
        """
        self._store = store
        self._strategy_name = strategy
        self.distillation = distillation
        self._distil(taught, (example for _, example in store.record.training_examples()))
        self._relearned_at = len(taught)
        self._context = context
        self._documents = [example for example, _ in documents]
        self._document_marks = {each.page_features.key: is_on for each, is_on in documents if each.page_features}
        self._marks = {**self._document_marks, **marks}
        self._languages = rules.languages
        self._fitted: set[str] = set()
        self._since_rescoring = 0
        self._resting_until = 0.0
        self._credit, self._credited_at = 0.0, time.monotonic()
        untaught, last_id = make_strategy(strategy, context), store.record.last_id()
        folder = None if context.user_strategy else store.checkpoints  # a checkpoint can hold only our own classes
        self._checkpointer = Checkpointer(folder, store.record, untaught, self.distillation) if folder else None
        saved = self._checkpointer.load(self._basis) if self._checkpointer else None
        self._saved_at = saved.last_id if saved else 0
        known = range(max(1, last_id + 1 - JOINING_EXAMPLES) if store.is_shared else 1, last_id + 1)
        self._state = saved or self._learned_anew(untaught, known)
        self.link_model = LinkModel(self.strategy, rules)
        self.final_scores = FinalScores(store, self.verdicts, self._basis, range(known.start, self.count + 1))
        self._take_stored()
        self.strategy.refit()

    @property
    def verdicts(self) -> Verdicts:
        return self._state.verdicts

    @property
    def strategy(self) -> Strategy:
        return self._state.strategy

    @property
    def duplicates(self) -> Duplicates:
        return self._state.duplicates

    @property
    def traps(self) -> Traps:
        return self._state.traps

    @property
    def count(self) -> int:
        """Of the training examples so far."""
        return self._state.last_id

    def rejudge(self, marks: Mapping[int, bool]) -> None:
        """Judge all pages by other marks. The strategy keeps what it has learned."""
        self._marks, known = {**self._document_marks, **marks}, range(1, self.count + 1)
        self.verdicts.relabel(
            self._marks, (example for _, example in up_to(self.count, self._store.record.training_examples()))
        )
        self.final_scores = FinalScores(self._store, self.verdicts, self._basis, known)
        self._saved_at = 0

    def teach(self, taught: Mapping[str, bool]) -> None:
        """Take further verdicts of a language model. Final rows stay as they are."""
        missing = self._distil(taught, self.final_scores.note_labels())
        latest = self._store.record.training_examples(max(0, self.count - JOINING_EXAMPLES))
        self._distil({url: taught[url] for url in missing}, (example for _, example in latest))
        labels = len(self.distillation.verdicts)
        is_due = labels >= max(RELEARNING_GROWTH * self._relearned_at, self._relearned_at + LEAST_NEW_LABELS)
        if is_due and self.strategy.learns and self.count <= RELEARNED_EXAMPLES and not self.link_model.found_after:
            self._relearned_at, strategy = labels, make_strategy(self._strategy_name, self._context)
            for _, example in judged(self.verdicts, up_to(self.count, self._store.record.training_examples())):
                strategy.learn(example)
            self._state.strategy = self.link_model.strategy = strategy
            self.rescore()

    def most_informative(self, ids: Collection[int]) -> list[int]:
        """Return those of these pages whose verdicts are open, beginning with the one that would teach most."""
        numbered = self.final_scores.among(ids)
        gains = self.verdicts.gains([example for _, example in numbered])
        return [page_id for _, page_id in sorted(zip(gains, (n for n, _ in numbered), strict=True), reverse=True)]

    def is_ruled_out(self, page_id: int) -> bool:
        return any(self.verdicts.is_ruled_out(example) for _, example in self.final_scores.among([page_id]))

    def _distil(self, taught: Mapping[str, bool], training_examples: Iterable[TrainingExample]) -> set[str]:
        """Look for the labelled pages among these examples, and return the URLs of those that are not there."""
        missing = set(taught)
        for example in training_examples if taught else ():
            if example.url in taught and example.page_features and example.fetch_outcome == FetchOutcome.PAGE:
                self.distillation.add(Sample(example.url, example.page_features), taught[example.url])
                missing.discard(example.url)
        return missing

    def verdict(self, example: TrainingExample) -> TrainingExample:
        """Judge a page that has just been downloaded."""
        if example.url not in self._fitted:
            self.verdicts.partial_fit(example)
        self._fitted.add(example.url)
        return self.verdicts.of([example])[0]

    def catch_up(self, own: tuple[int, TrainingExample] | None = None) -> None:
        """Learn the training examples stored since the last call, by anyone, and do what has become due.

        `own` is one just stored, which need not be read back unless others may have come before it.
        """
        self._credit += PER_OWN_EXAMPLE * bool(own)
        self._since_rescoring += bool(own)
        if own and own[0] == self.count + 1:
            self._learn(*own)
        else:
            self._take_stored(own[0] if own else 0)
        self.final_scores.advance()
        is_due = self._since_rescoring > min(self.count // PAGES_PER_PAUSE, LONGEST_PAUSE)
        if is_due and (began := time.monotonic()) >= self._resting_until:
            self.rescore()
            if self._store.is_shared:
                self._resting_until = began + (time.monotonic() - began) / RESCORING_SHARE
        if self.count >= self._saved_at + SAVED_EVERY:
            self.save()

    def save(self) -> None:
        if self._checkpointer and self.count >= max(LEAST_SAVED, self._saved_at + 1):
            self._checkpointer.save(self._state, self._basis)
            self._saved_at = self.count

    def begin_refresh(self, training_examples: int) -> None:
        """Put the links found before this many training examples out of play, and give the strategy a fresh start."""
        self.link_model.found_after = training_examples
        self.strategy.reset_patience()

    def rescore(self, links: int = RESCORED_LINKS, *, always: bool = False) -> None:
        self._since_rescoring = 0
        if self.strategy.learns or always:
            self.strategy.refit()
            self._store.frontier.rescore(self.link_model.priorities, links)

    def review(self) -> None:
        """Judge the pages whose verdicts are not final with all that is known now."""
        self.catch_up()
        self.final_scores.review()

    @property
    def _basis(self) -> str:
        return judging_basis(self._context, self._marks, self._languages)

    def _verdicts(self, known: range) -> Verdicts:
        verdicts = Verdicts(self._context.recipe, self._marks, self._languages, self.distillation)
        for example in self._documents:
            verdicts.partial_fit(example)
        for _, example in up_to(known.stop - 1, self._store.record.training_examples(known.start - 1)):
            verdicts.partial_fit(example)
        return verdicts

    def _learned_anew(self, strategy: Strategy, known: range) -> LearnerState:
        state, record = LearnerState(verdicts=self._verdicts(known), strategy=strategy), self._store.record
        for example_id, example in up_to(
            known.start - 1, record.training_examples(max(0, known.stop - REMEMBERED_PAGES))
        ):
            state.note(example_id, example)
            if self._is_marked(example):
                state.verdicts.partial_fit(example)
        for example_id, example in judged(
            state.verdicts, up_to(known.stop - 1, record.training_examples(known.start - 1))
        ):
            state.learn(example_id, example)
        return state

    def _take_stored(self, own_id: int = 0) -> None:
        """A worker learns its own training examples, and of the others' as many as it has credit for."""
        now = time.monotonic()
        self._credit = min(self._credit + PER_SECOND * (now - self._credited_at), MOST_CREDIT)
        self._credited_at = now
        for example_id, example in self._store.record.training_examples(self.count):
            is_young = example_id <= YOUNG_EXAMPLES
            self._since_rescoring += is_young and example_id != own_id
            if not self._store.is_shared or is_young or example_id == own_id or self._is_marked(example):
                self._learn(example_id, example)
            elif self._credit >= 1:
                self._credit -= 1
                self._learn(example_id, example)
            else:
                self._state.note(example_id, example)

    def _is_marked(self, example: TrainingExample) -> bool:
        return example.page_features is not None and example.page_features.key in self._marks

    def _learn(self, example_id: int, example: TrainingExample) -> None:
        if example.url in self._fitted:
            self._fitted.remove(example.url)
        else:
            self.verdicts.partial_fit(example)
        self._state.learn(example_id, example)
        self.final_scores.add(example_id, example)
