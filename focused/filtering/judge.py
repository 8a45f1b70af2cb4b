"""The page scorer without a crawl, as `filter` and `focused.Judge` use it."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import compress, zip_longest
from typing import Any

import numpy as np

from focused.base.errors import ArgumentError
from focused.crawler.options import Options
from focused.crawler.page_reader import PageReader
from focused.crawler.scope import Scope
from focused.crawler.topic_setup import EncoderChoice, TopicSetup
from focused.crawler.verdicts import Verdicts
from focused.extraction.document import Document
from focused.filtering.documents import NO_ADDRESS
from focused.links.attributes import own_links
from focused.links.examples import FetchOutcome, TrainingExample
from focused.links.model_files import load_model
from focused.links.records import LINK_RECORD
from focused.relevance.features import language_key
from focused.relevance.labels import Source
from focused.relevance.scorer import MAX_MARKS
from focused.relevance.weights import Recipe
from focused.store.formats import MetadataKey
from focused.store.sqlite.store import LocalStore

ARGUMENTS = ("topic", "exclude", "language", "languages", "model", "without", "examples", "counterexamples")
REMEMBERED_WORDS = 40_000  # fewer than a crawl's, since there is a process on every core

_NO_LINK = np.zeros(1, LINK_RECORD)


def options_for(arguments: Mapping[str, Any], also: Collection[str] = ()) -> Options:
    """Refuse the arguments that only a crawl can use."""
    options, known = Options.parse(arguments), (*ARGUMENTS, *also)
    if unused := [name for name in arguments if name not in known]:
        raise ArgumentError(f"-a {unused[0]} is for a crawl. Judging takes {', '.join(known)}.")
    return options


class PageScorer:
    """Scores each page by itself, so its relevance does not depend on the others. It is picklable."""

    def __init__(self, options: Options, embeddings: str, marked: Sequence[tuple[Document, bool]] = ()) -> None:
        """The examples among the `marked` choose the topic's senses. The pages to be judged have no say in that."""
        encoder, model = EncoderChoice(options, embeddings), load_model(options.model)
        self.encoder = encoder.name
        self.notices = list(encoder.notices(model))
        with closing(LocalStore(None, capacity=1)) as store:
            topic_setup = TopicSetup(options, store, encoder.name)
            examples = (f"{document.title}\n{document.text}" for document, is_example in marked if is_example)
            topic_setup.choose_senses([mention for text in examples for mention in topic_setup.builder.mentions(text)])
            self.reading: dict[str, Any] = store.record.get_metadata(MetadataKey.READING)
        self._topic = topic_setup.topic
        scope = Scope((), allow_private=True)
        self._reader = PageReader(
            scope=scope, embeddings=encoder.name, without=frozenset(options.without), remembered_words=REMEMBERED_WORDS
        )
        training_examples = [self._example(document) for document in _teaching(marked)]
        self._marks = marks = {_key_of(document): verdict for document, verdict in marked}
        languages = [language_key(code) for code in options.wanted_languages]
        self._verdicts = Verdicts(Recipe.of(self._reader.loaded()), marks, languages, is_alone=True)
        for example in training_examples:
            self._verdicts.partial_fit(example)

    def relevance(self, document: Document) -> float:
        return round(self._verdicts.of([self._example(document)])[0].relevance, 6)

    def source_of(self, document: Document) -> Source:
        return Source.USER if self._marks and _key_of(document) in self._marks else Source.SCORER

    def _example(self, document: Document) -> TrainingExample:
        document = replace(document, links=list(compress(document.links, own_links(document))))
        page_features = self._reader.parse(document, self._topic).features.page
        page_features = replace(page_features, key=(key := _key_of(document)))
        if document.url == NO_ADDRESS:  # it has no folder in common with others
            page_features = replace(page_features, folders=np.full(len(page_features.folders), key, np.uint32))
        return TrainingExample(
            fetch_outcome=FetchOutcome.PAGE, url=document.url, link_features=_NO_LINK, page_features=page_features
        )


def _teaching(marked: Sequence[tuple[Document, bool]]) -> list[Document]:
    """The scorer learns from MAX_MARKS pages, and many examples must not crowd out the counterexamples."""
    if len(marked) <= MAX_MARKS:
        return [document for document, _ in marked]
    sides = ([document for document, verdict in marked if verdict == side] for side in (True, False))
    return [document for pair in zip_longest(*sides) for document in pair if document][:MAX_MARKS]


def _key_of(document: Document) -> int:
    """A mark holds for its text, at whatever address."""
    return zlib.crc32(document.text.strip().encode(errors="replace"))
