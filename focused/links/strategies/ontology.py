"""Score a link by the shortest path from a concept that it names to the topic, in WordNet or a SKOS file."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf

from focused.base.arrays import Floats, Records
from focused.extraction.document import Document
from focused.links.examples import TrainingExample
from focused.links.strategies.base import Strategy, StrategyContext, oldest_first
from focused.text.tokens import STOP_WORDS, stemmer, url_words, words_of
from focused.topic.skos import concept_distances
from focused.topic.wordnet import path_length

LONGEST_LABEL = 3  # words
PARENT_SHARE = 0.1  # the parent's relevance orders links whose paths are as long


class Ontology(Strategy):
    """Orders links by the shortest path from a concept in their anchor or URL to the topic.

    A word takes its commonest sense.
    """

    def __init__(self, context: StrategyContext) -> None:
        super().__init__(context)
        self._stem = stemmer(context.topic.language)
        self._keyword_groups = {self._label(group) for group in context.topic.keyword_groups}
        self._distances = concept_distances(context.ontology, context.topic, self._label) if context.ontology else None
        self._distance = lru_cache(maxsize=100_000)(self._measure)

    def annotate(self, parent: TrainingExample, document: Document, link_features: Records) -> None:
        nearness = []
        for link in document.links:
            texts = (words_of(link.anchor)[:8], url_words(link.url.rstrip("/").rpartition("/")[2])[:8])
            spans = (t[at : at + n] for t in texts for n in range(1, LONGEST_LABEL + 1) for at in range(len(t) - n + 1))
            nearness.append(1 / (1 + min((self._distance(" ".join(span).lower()) for span in spans), default=inf)))
        link_features["carried"] = nearness

    def score(self, link_features: Records) -> Floats:
        return oldest_first(link_features["carried"] + PARENT_SHARE * link_features["best_parent"], link_features)

    def _label(self, words: Sequence[str]) -> str:
        return " ".join(map(self._stem, words))

    def _measure(self, phrase: str) -> float:
        label = self._label(phrase.split())
        if label in self._keyword_groups:
            return 0
        if self._distances is not None:
            return self._distances.get(label, inf)
        return inf if phrase in STOP_WORDS else path_length(phrase, self.context.topic.senses)
