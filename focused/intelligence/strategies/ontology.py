"""Score a link by the shortest path from a concept that it names to the topic, in WordNet or a SKOS file."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf

from focused.base.arrays import Floats, Records
from focused.extraction.document import Document
from focused.intelligence.lesson import Lesson
from focused.intelligence.strategies.base import Setting, Strategy, oldest_first
from focused.representation.skos import concept_distances
from focused.representation.wordnet import path_length
from focused.representation.words import STOP_WORDS, stemmer, url_words, words_of

LONGEST_LABEL = 3  # words
PARENT_SHARE = 0.1  # the parent's relevance orders links whose paths are as long


class Ontology(Strategy):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._stem = stemmer(setting.topic.language)
        self._facets = {self._label(facet) for facet in setting.topic.facets}
        self._distances = concept_distances(setting.ontology, setting.topic, self._label) if setting.ontology else None
        self._distance = lru_cache(maxsize=100_000)(self._measure)

    def annotate(self, parent: Lesson, document: Document, evidence: Records) -> None:
        nearness = []
        for link in document.links:
            texts = (words_of(link.anchor)[:8], url_words(link.url.rstrip("/").rpartition("/")[2])[:8])
            spans = (t[at : at + n] for t in texts for n in range(1, LONGEST_LABEL + 1) for at in range(len(t) - n + 1))
            nearness.append(1 / (1 + min((self._distance(" ".join(span).lower()) for span in spans), default=inf)))
        evidence["carried"] = nearness

    def score(self, evidence: Records) -> Floats:
        return oldest_first(evidence["carried"] + PARENT_SHARE * evidence["best_parent"], evidence)

    def _label(self, words: Sequence[str]) -> str:
        return " ".join(map(self._stem, words))

    def _measure(self, phrase: str) -> float:
        label = self._label(phrase.split())
        if label in self._facets:
            return 0
        if self._distances is not None:
            return self._distances.get(label, inf)
        return inf if phrase in STOP_WORDS else path_length(phrase, self.setting.topic.senses)
