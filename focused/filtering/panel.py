"""The page judge, without a crawl."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import compress, zip_longest
from typing import Any

import numpy as np

from focused.base.errors import ArgumentError
from focused.core.encoders import EncoderChoice
from focused.core.options import Options
from focused.core.reader import Reader
from focused.core.scope import Scope
from focused.core.understanding import Understanding
from focused.extraction.document import Document
from focused.filtering.contents import NO_ADDRESS
from focused.intelligence.lesson import Lesson, Occasion
from focused.intelligence.models.files import load_model
from focused.intelligence.verdicts import Verdicts
from focused.relevance.labels import Source
from focused.relevance.scorer import MAX_MARKS
from focused.relevance.weights import Recipe
from focused.representation.attributes import own_links
from focused.representation.evidence import EVIDENCE, language_key
from focused.store.names import Memo
from focused.store.sqlite.store import LocalStore

ARGUMENTS = ("topic", "exclude", "language", "languages", "model", "without", "examples", "counterexamples")
REMEMBERED_WORDS = 40_000  # fewer than a crawl's, since there is a process on every core

_NO_LINK = np.zeros(1, EVIDENCE)


def options_for(arguments: Mapping[str, Any], also: Collection[str] = ()) -> Options:
    """Refuse the arguments that only a crawl can use."""
    options, known = Options.parse(arguments), (*ARGUMENTS, *also)
    if unused := [name for name in arguments if name not in known]:
        raise ArgumentError(f"-a {unused[0]} is for a crawl. Judging takes {', '.join(known)}.")
    return options


class Panel:
    """Scores each page by itself, so its relevance does not depend on the others. It is picklable."""

    def __init__(self, options: Options, embeddings: str, marked: Sequence[tuple[Document, bool]] = ()) -> None:
        """The examples among the `marked` settle the topic's senses. The pages to be judged have no say in that."""
        encoder, model = EncoderChoice(options, embeddings), load_model(options.model)
        self.encoder = encoder.name
        self.notices = list(encoder.notices(model))
        with closing(LocalStore(None, capacity=1)) as store:
            understanding = Understanding(options, store, encoder.name)
            examples = (f"{document.title}\n{document.text}" for document, is_example in marked if is_example)
            understanding.settle([mention for text in examples for mention in understanding.reader.mentions(text)])
            self.reading: dict[str, Any] = store.record.recall(Memo.READING)
        self._topic = understanding.topic
        scope = Scope((), allow_private=True)
        self._reader = Reader(
            scope=scope, embeddings=encoder.name, without=frozenset(options.without), remembered_words=REMEMBERED_WORDS
        )
        lessons = [self._lesson(document) for document in _teaching(marked)]
        self._marks = marks = {_key_of(document): verdict for document, verdict in marked}
        languages = [language_key(code) for code in options.wanted_languages]
        self._verdicts = Verdicts(Recipe.of(self._reader.loaded()), marks, languages, is_alone=True)
        for lesson in lessons:
            self._verdicts.meet(lesson)

    def relevance(self, document: Document) -> float:
        return round(self._verdicts.of([self._lesson(document)])[0].relevance, 6)

    def source_of(self, document: Document) -> Source:
        return Source.USER if self._marks and _key_of(document) in self._marks else Source.SCORER

    def _lesson(self, document: Document) -> Lesson:
        document = replace(document, links=list(compress(document.links, own_links(document))))
        impression = self._reader.observe(document, self._topic).observation.impression
        impression = replace(impression, key=(key := _key_of(document)))
        if document.url == NO_ADDRESS:  # it has no folder in common with others
            impression = replace(impression, folders=np.full(len(impression.folders), key, np.uint32))
        return Lesson(occasion=Occasion.PAGE, url=document.url, evidence=_NO_LINK, impression=impression)


def _teaching(marked: Sequence[tuple[Document, bool]]) -> list[Document]:
    """The judge learns from MAX_MARKS pages, and many examples must not crowd out the counterexamples."""
    if len(marked) <= MAX_MARKS:
        return [document for document, _ in marked]
    sides = ([document for document, verdict in marked if verdict == side] for side in (True, False))
    return [document for pair in zip_longest(*sides) for document in pair if document][:MAX_MARKS]


def _key_of(document: Document) -> int:
    """A mark holds for its text, at whatever address."""
    return zlib.crc32(document.text.strip().encode(errors="replace"))
