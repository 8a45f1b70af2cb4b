"""The page scorer without a crawl, as `filter` and `focused.Judge` use it."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from itertools import zip_longest
from typing import Any

from focused.base.errors import ArgumentError
from focused.base.spelling import option
from focused.crawler.options import JUDGING_ARGUMENTS, JudgingOptions
from focused.crawler.page_reader import PageReader, text_key
from focused.crawler.scope import Scope
from focused.crawler.topic_setup import EncoderChoice, TopicSetup
from focused.crawler.verdicts import Verdicts
from focused.extraction.document import Document, Kind, RawResponse
from focused.extraction.html import rough_document
from focused.extraction.responses import is_html
from focused.filtering.crawl_labels import CrawlLabels, read_crawl_labels
from focused.links.examples import TrainingExample
from focused.relevance.distillation import MOST_LABELS, Distillation
from focused.relevance.features import EncoderUse, Sample, language_key
from focused.relevance.labels import Label, Source
from focused.relevance.prefilter import Prefilter
from focused.relevance.scorer import MAX_MARKS
from focused.relevance.weights import Recipe
from focused.store.formats import MetadataKey
from focused.store.sqlite.store import LocalStore
from focused.text.encoders import ENGLISH, STATIC

ROUGH_MARGIN = 1.0  # log-odds under the prefilter's threshold, since boilerplate dilutes a page's text
REMEMBERED_WORDS = 80_000  # fewer than a crawl's, since there is a process on every core


def options_for(arguments: Mapping[str, Any], also: Collection[str] = ()) -> JudgingOptions:
    """Return the parsed options, or raise ArgumentError for one that only a crawl can use."""
    options, known = JudgingOptions.parse(arguments), (*JUDGING_ARGUMENTS, *also)
    if "llm" in arguments:
        raise ArgumentError(
            f"Only a crawl asks a language model. To apply what it taught one, give {option('labels', 'FOLDER')}."
        )
    if unused := [name for name in arguments if name not in known]:
        raise ArgumentError(f"{option(unused[0])} is for a crawl. Judging takes {', '.join(known)}.")
    return options


class PageScorer:
    """Scores each page by itself, so its relevance does not depend on the others. It is picklable."""

    def __init__(self, options: JudgingOptions, embeddings: str, marked: Sequence[tuple[Document, bool]] = ()) -> None:
        """Read the topic, and fit to the labels. Only the examples among the `marked` choose the topic's senses."""
        crawl_labels = read_crawl_labels(options.labels, options.topic) if options.labels else None
        encoder = EncoderChoice(options, embeddings)
        self.encoder = encoder.name
        self.notices = list(encoder.notices())
        with closing(LocalStore(None, capacity=1)) as store:
            if crawl_labels and crawl_labels.senses is not None:
                store.record.set_metadata(MetadataKey.SENSES, crawl_labels.senses)
            topic_setup = TopicSetup(options, store, encoder.name)
            examples = (f"{document.title}\n{document.text}" for document, is_example in marked if is_example)
            topic_setup.choose_senses(topic_setup.builder.samples_of(list(examples)))
            self.reading: dict[str, Any] = store.record.get_metadata(MetadataKey.READING)
        self._topic = topic_setup.topic
        scope = Scope((), allow_private=True)
        self._reader = PageReader(
            scope=scope, embeddings=encoder.name, without=frozenset(options.without), remembered_words=REMEMBERED_WORDS
        )
        self._languages = options.wanted_languages
        # Labels can lift any page, and the quick tests know only the topic.
        is_thorough = bool(crawl_labels or marked or "prefilter" in options.without)
        self._encoder_use = EncoderUse.CRAWL if is_thorough else EncoderUse.ALONE
        self._rejects_early = not is_thorough and self._reader.loaded().name in (ENGLISH, STATIC)
        self._prefilter: Prefilter | None = None
        self._fit_labels(crawl_labels, marked)

    def _fit_labels(self, crawl_labels: CrawlLabels | None, marked: Sequence[tuple[Document, bool]]) -> None:
        labelled = list(crawl_labels.pages) if crawl_labels else []
        labelled += [(document, Label(verdict)) for document, verdict in marked]
        self._labels = {text_key(document): label for document, label in labelled}
        marked = [(document, bool(label.verdict)) for document, label in labelled if label.source == Source.USER]
        marks = {text_key(document): verdict for document, verdict in marked}
        languages = [language_key(code) for code in self._languages]
        distillation = self._distilled(crawl_labels) if crawl_labels else None
        self._verdicts = Verdicts(Recipe.of(self._reader.loaded()), marks, languages, distillation, is_alone=True)
        for document in _balanced(marked):
            self._verdicts.partial_fit(self._example(document))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_prefilter": None}

    def relevances(self, documents: Sequence[Document]) -> list[float]:
        """Return each page's relevance. A batch is faster than its pages one by one, and gives the same."""
        found = list(map(self._known, documents))
        places = [place for place, relevance in enumerate(found) if relevance is None]
        if self._rejects_early and places:
            for place, relevance in zip(places, self._misses([documents[n] for n in places]), strict=True):
                found[place] = relevance
        return [self._scored(page) if known is None else known for page, known in zip(documents, found, strict=True)]

    def is_clear_miss(self, response: RawResponse) -> bool:
        """Return whether the page is far off topic even with its boilerplate, so that it need not be extracted."""
        rough = rough_document(response) if self._rejects_early and is_html(response) else None
        return rough is not None and self._misses([rough], ROUGH_MARGIN)[0] is not None

    def _misses(self, documents: Sequence[Document], margin: float = 0.0) -> list[float | None]:
        self._prefilter = self._prefilter or self._reader.prefilter_for(self._topic)
        return self._prefilter.misses(documents, margin)

    def _known(self, document: Document) -> float | None:
        """Return the relevance of a page whose subject does not matter."""
        if label := self.label_of(document):
            return float(bool(label.verdict))
        is_wanted = not self._languages or not document.language or document.language in self._languages
        return None if is_wanted and document.kind in (Kind.CONTENT, Kind.LIST) else 0.0

    def _scored(self, document: Document) -> float:
        return round(self._verdicts.of([self._example(document)])[0].relevance, 6)

    def label_of(self, document: Document) -> Label | None:
        return self._labels.get(text_key(document)) if self._labels else None

    def _distilled(self, crawl_labels: CrawlLabels) -> Distillation:
        distillation = self._reader.distillation_for(crawl_labels.description, self._topic)
        llm_labels = [(document, label) for document, label in crawl_labels.pages if label.source == Source.LLM]
        for document, label in llm_labels[-MOST_LABELS:]:
            if page := self._example(document).page_features:
                distillation.add(Sample(document.url, page), bool(label.verdict))
        return distillation

    def _example(self, document: Document) -> TrainingExample:
        return self._reader.example_of(document, self._topic, self._encoder_use)


def _balanced(marked: Sequence[tuple[Document, bool]]) -> list[Document]:
    """Return up to MAX_MARKS of the pages, so that many examples do not crowd out the counterexamples."""
    if len(marked) <= MAX_MARKS:
        return [document for document, _ in marked]
    sides = ([document for document, verdict in marked if verdict == side] for side in (True, False))
    return [document for pair in zip_longest(*sides) for document in pair if document][:MAX_MARKS]
