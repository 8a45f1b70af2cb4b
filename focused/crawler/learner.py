"""All that a crawl has learned, kept in step with the training examples in its store, and its checkpoint."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from zlib import crc32

import numpy as np

from focused.base.arrays import key_of
from focused.base.checkpoints import Checkpoint, digest_of
from focused.base.statistics import HashedCounter
from focused.crawler.dedup import REMEMBERED_PAGES, Duplicates
from focused.crawler.labels import Labels, by_key
from focused.crawler.options import Options
from focused.crawler.page_reader import ParsedPage
from focused.crawler.settings import CrawlSettings
from focused.crawler.topic_reader import TopicReader
from focused.crawler.traps import Family, Traps
from focused.crawler.verdicts import FinalScores, Numbered, Verdicts, judged, up_to
from focused.extraction.document import Document, Kind
from focused.links.classifiers import Classifier
from focused.links.examples import FetchOutcome, TrainingExample
from focused.links.model_files import Model
from focused.links.records import LINK_RECORD
from focused.links.statistics import ContentPrior, LinkStatistics
from focused.links.strategies.base import Strategy, StrategyContext
from focused.links.strategies.loading import make_strategy
from focused.relevance.context import Context, Pages
from focused.relevance.correction import Correction, Examples, Kernel
from focused.relevance.distillation import Distillation
from focused.relevance.features import PageFeatures, Sample, language_key
from focused.relevance.labels import Label, Source, verdicts_in
from focused.relevance.scorer import Scorer
from focused.relevance.weights import Recipe
from focused.relevance.weights_file import shipped_weights
from focused.store.base import ReadableRecord, Store
from focused.store.formats import CURRENT

_PARTS = (Verdicts, Scorer, Recipe, Context, Pages, Correction, Examples, Kernel, PageFeatures, Kind, HashedCounter)
_MORE_PARTS = (Sample, Strategy, LinkStatistics, ContentPrior, Classifier, Duplicates, Traps, Family)

LEAST_SAVED = 1_000  # training examples; fewer are soon learned again
SAVED_EVERY = 2_500
RELEARNED_EXAMPLES = 2_000  # past so many, a label changes the verdicts, and leaves the link model as it is
RELEARNING_GROWTH, LEAST_NEW_LABELS = 1.2, 3  # the link model learns anew when a language model's labels have so grown
SEARCHED_EXAMPLES = 2_000  # the latest, among which a page that the language model has labelled is looked for
YOUNG_EXAMPLES = 200  # until a crawl has had so many, each worker learns all of them


@dataclass(kw_only=True, slots=True)
class LearnerState:
    """What a checkpoint holds."""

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
        """Take only a training example's sketch, by which its duplicates are found."""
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
    """Saves and loads the state of one crawl's learner, for one strategy and model."""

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
        """Return the saved state, unless it knows of examples that are gone, as it may after a power cut."""
        state, last = self._checkpoint.load((self._basis, judging)) or (None, None)
        if not isinstance(state, LearnerState) or last != self._sum_of(state.last_id):
            return None
        return replace(state, strategy=self._strategy) if type(state.strategy) is Strategy else state

    def _sum_of(self, example_id: int) -> int | None:
        return next(
            (crc32(CURRENT.bytes_of(example)) for _, example in self._record.training_examples(example_id - 1)), None
        )


class Learner:
    """The page scorer and the link model of one crawl, which learn from each training example that is stored.

    A crawl that resumes takes up its checkpoint, if that fits, and learns the training examples stored since.
    """

    def __init__(
        self, options: Options, store: Store, model: Model, reader: TopicReader, labels: Labels, settings: CrawlSettings
    ) -> None:
        self.model = model
        self.labels = labels
        self._options = options
        self._store = store
        self._reader = reader
        self._settings = settings
        self._languages = [language_key(code) for code in options.wanted_languages]
        self._is_refreshing = False
        self.restart()

    def restart(self) -> None:
        """Learn everything anew, as is needed when the topic, its description or the examples have changed."""
        record, page_reader, topic = self._store.record, self._reader.page_reader, self._reader.topic
        self._context = self._strategy_context()
        self._sampler = self._settings.new_sampler()
        self._documents = [(page_reader.example_of(each, topic), verdict) for each, verdict in self.labels.documents()]
        self._marks = self._all_marks()
        self._fitted: set[str] = set()  # the URLs that the scorer has seen, and whose examples are not yet stored
        self.distillation = page_reader.distillation_for(self.labels.description, topic)
        llm_verdicts = verdicts_in(self.labels.llm_labels)
        self._distil(llm_verdicts, (example for _, example in record.training_examples()))
        self._relearned_at = len(llm_verdicts)
        self.since_refit = 0  # the training examples that the link model has learned since `refit`

        strategy = make_strategy(self._options.strategy, self._context)
        folder = None if self._settings.user_strategy else self._store.checkpoints  # one can hold only our own classes
        self._checkpointer = Checkpointer(folder, record, strategy, self.distillation) if folder else None
        saved = self._checkpointer.load(self._basis) if self._checkpointer else None
        self._saved_at = saved.last_id if saved else 0
        last_id = record.last_id()
        known = range(self._sampler.first_id(last_id), last_id + 1)
        self._state = saved or self._learned_anew(strategy, known)
        self.final_scores = FinalScores(self._store, self.verdicts, self._basis, range(known.start, self.count + 1))
        self._learn_stored()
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
        """The number of training examples so far."""
        return self._state.last_id

    def verdict(self, example: TrainingExample) -> TrainingExample:
        """Return the training example of a page that has just been downloaded, with its verdict."""
        if example.url not in self._fitted:
            self.verdicts.partial_fit(example)
        self._fitted.add(example.url)
        return self.verdicts.of([example])[0]

    def preview(self, parsed: ParsedPage) -> float:
        """Return the relevance of a page that is about to be recorded."""
        example = TrainingExample(
            fetch_outcome=FetchOutcome.PAGE,
            url=parsed.document.url,
            link_features=np.zeros(1, LINK_RECORD),
            page_features=parsed.features.page,
        )
        return self.verdict(example).relevance

    def learn_own(self, example_id: int, example: TrainingExample) -> None:
        """Learn a training example that this process has just stored, after any that others stored before it."""
        self._sampler.note_own()
        if example_id == self.count + 1:
            self._learn(example_id, example)
            self.since_refit += 1
            self._advance()
        else:
            self.catch_up(example_id)

    def catch_up(self, own_id: int = 0) -> None:
        """Learn the training examples that have been stored since the last call, by any process."""
        self._learn_stored(own_id)
        self._advance()

    def refit(self) -> None:
        """Do the costlier part of the link model's learning."""
        self.since_refit = 0
        self.strategy.refit()

    def review(self) -> None:
        """Judge the pages whose verdicts are not final with all that is known now."""
        self.catch_up()
        self.final_scores.review()

    def save(self) -> None:
        """Write a checkpoint, unless there is little to learn again."""
        if self._checkpointer and self.count >= max(LEAST_SAVED, self._saved_at + 1):
            self._checkpointer.save(self._state, self._basis)
            self._saved_at = self.count

    def begin_refresh(self) -> None:
        """Keep the link model from being learned anew from now on, and let it forget its latest misses."""
        self._is_refreshing = True
        self.strategy.reset_patience()

    def mark(self, marks: Mapping[str, bool | None]) -> None:
        """Take the user's verdicts on URLs, or take them back, and judge all pages again in their light."""
        if not self.labels.mark(marks):
            return
        if self._may_relearn:
            self.restart()
        else:
            self._marks = self._all_marks()
            self.verdicts.relabel(self._marks, (example for _, example in self._examples(range(1, self.count + 1))))
            self.final_scores = FinalScores(self._store, self.verdicts, self._basis, range(1, self.count + 1))
            self._saved_at = 0
        self.review()

    def replace_documents(self, by_verdict: Mapping[bool, Sequence[Document]]) -> None:
        """Take the user's own examples and counterexamples, each in place of any earlier ones."""
        if self.labels.replace_documents(by_verdict):
            examples = [f"{each.title}\n{each.text}" for each, verdict in self.labels.documents() if verdict]
            if examples:
                self._reader.choose_senses(self._reader.topic_setup.builder.samples_of(examples))
            self.restart()

    def learn_llm_labels(self, labels: Mapping[str, Label], source: Source) -> bool:
        """Learn a language model's stored labels. Return whether that has changed the link model."""
        new = self.labels.note_llm_labels(labels, source)
        if not new or source == Source.LLM_ON_LINK:
            return bool(new)
        missing = self._distil(new, self.final_scores.note_labels())
        latest = self._store.record.training_examples(max(0, self.count - SEARCHED_EXAMPLES))
        self._distil({url: new[url] for url in missing}, (example for _, example in latest))
        count = len(self.distillation.verdicts)
        is_due = count >= max(RELEARNING_GROWTH * self._relearned_at, self._relearned_at + LEAST_NEW_LABELS)
        if not (is_due and self.strategy.learns and self._may_relearn):
            return False
        self._relearned_at = count
        strategy = make_strategy(self._options.strategy, self._context)
        for _, example in judged(self.verdicts, self._examples(range(1, self.count + 1))):
            strategy.learn(example)
        self._state.strategy = strategy
        return True

    def remove_llm_label(self, url: str) -> None:
        self.labels.remove_llm_label(url)
        self.distillation.remove(key_of(url))

    def most_informative(self, ids: Collection[int]) -> list[int]:
        """Return those of these pages whose verdicts are open, beginning with the one whose label would help most."""
        numbered = self.final_scores.among(ids)
        gains = self.verdicts.gains([example for _, example in numbered])
        return [page_id for _, page_id in sorted(zip(gains, (n for n, _ in numbered), strict=True), reverse=True)]

    def is_ruled_out(self, page_id: int) -> bool:
        """Return whether an exclusion or a quote of the user's rules out a page whose verdict is open."""
        return any(self.verdicts.is_ruled_out(example) for _, example in self.final_scores.among([page_id]))

    @property
    def _may_relearn(self) -> bool:
        return self.count <= RELEARNED_EXAMPLES and not self._is_refreshing

    @property
    def _basis(self) -> str:
        return judging_basis(self._context, self._marks, self._languages)

    def _strategy_context(self) -> StrategyContext:
        return StrategyContext(
            model=self.model,
            topic=self._reader.topic,
            recipe=Recipe.of(self._reader.page_reader.loaded()),
            ontology=self._options.ontology,
            is_within_site=bool(self._options.site),
            without=frozenset(self._options.without),
            user_strategy=self._settings.user_strategy,
            advice=self.labels.link_verdicts,
        )

    def _all_marks(self) -> dict[int, bool]:
        """Return the user's verdicts by their pages' keys. The user's own documents count as marked pages."""
        marks = {each.page_features.key: verdict for each, verdict in self._documents if each.page_features}
        return marks | by_key(self.labels.marks)

    def _examples(self, ids: range) -> Iterator[Numbered]:
        return up_to(ids.stop - 1, self._store.record.training_examples(max(0, ids.start - 1)))

    def _distil(self, llm_verdicts: Mapping[str, bool], training_examples: Iterable[TrainingExample]) -> set[str]:
        """Give the distillation the labelled pages among these examples. Return the URLs that are not among them."""
        missing = set(llm_verdicts)
        if not missing:
            return missing
        for example in training_examples:
            if example.url in llm_verdicts and example.page_features and example.fetch_outcome == FetchOutcome.PAGE:
                self.distillation.add(Sample(example.url, example.page_features), llm_verdicts[example.url])
                missing.discard(example.url)
        return missing

    def _learned_anew(self, strategy: Strategy, known: range) -> LearnerState:
        """Return the state after the `known` examples. Of earlier ones, it takes only marks and duplicates."""
        verdicts = Verdicts(self._context.recipe, self._marks, self._languages, self.distillation)
        for example, _ in self._documents:
            verdicts.partial_fit(example)
        for _, example in self._examples(known):
            verdicts.partial_fit(example)
        state = LearnerState(verdicts=verdicts, strategy=strategy)
        for example_id, example in self._examples(range(known.stop + 1 - REMEMBERED_PAGES, known.start)):
            state.note(example_id, example)
            if self._is_marked(example):
                verdicts.partial_fit(example)
        for example_id, example in judged(verdicts, self._examples(known)):
            state.learn(example_id, example)
        return state

    def _learn_stored(self, own_id: int = 0) -> None:
        for example_id, example in self._store.record.training_examples(self.count):
            if example_id == own_id or example_id <= YOUNG_EXAMPLES:
                self._learn(example_id, example)
                self.since_refit += 1
            elif self._is_marked(example) or self._sampler.takes(example_id):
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

    def _advance(self) -> None:
        self.final_scores.advance()
        if self.count >= self._saved_at + SAVED_EVERY:
            self.save()
