"""The passages that decided a page's verdict."""

import re

import numpy as np

from focused.base.arrays import unit
from focused.relevance.features import NEAR, passages_of
from focused.representation.embeddings import load_embeddings
from focused.representation.words import parts_of, stemmer, stop_words, words_of
from focused.results.snapshot import Snapshot
from focused.store.names import Memo

PASSAGES = 3  # besides the opening
LONGEST_PASSAGE = 320
SHOWN = 0.15  # a word that weighs this much is pointed out

_SENTENCE = re.compile(
    rf"\S.{{0,{LONGEST_PASSAGE}}}?(?:(?<=\w\w)[.!?](?=\s)|[。！？]|$)|\S.{{{LONGEST_PASSAGE}}}", re.MULTILINE
)
_PIECES = re.compile(r"(\w+)")

Passage = list[str]  # plain and telling stretches, in turn


class Highlighter:
    """Weighs words as the scorer does: the topic's own, its WordNet terms, and those near it in meaning."""

    def __init__(self, snapshot: Snapshot) -> None:
        options, reading = snapshot.options, snapshot.record.recall(Memo.READING) or {}
        self._stem, self._empty = stemmer(options.language), stop_words(options.language)
        terms = [term for term in reading.get("terms") or () if " " not in term]
        own = words_of(" ".join([options.topic, *options.exclude]))
        self._known = {self._stem(term): 0.5 for term in terms}
        self._known |= {
            self._stem(part): 1.0 for word in own for part in parts_of(word) if word.lower() not in self._empty
        }
        self._vector = np.array(reading["vector"], np.float32) if reading.get("vector") else None
        self._weights: dict[str, float] = {}

    def passages(self, text: str) -> list[Passage]:
        """Return the opening, and the sentences that weigh most among those that the scorer read."""
        sentences = list(dict.fromkeys(_SENTENCE.findall("\n".join(passages_of(text)))))
        self._weigh({word for sentence in sentences for word in _PIECES.findall(sentence)})
        weights = [sum(map(self._weights.__getitem__, set(_PIECES.findall(each)))) for each in sentences]
        opening = next((place for place, sentence in enumerate(sentences) if len(sentence) > 40), 0)
        best = sorted(range(len(sentences)), key=lambda place: -weights[place])[:PASSAGES]
        chosen = {opening, *(place for place in best if weights[place] > 0)} if sentences else set()
        return [self._marked(sentences[place]) for place in sorted(chosen)]

    def _weigh(self, words: set[str]) -> None:
        new = list(words - self._weights.keys())
        near = np.zeros(len(new))
        if self._vector is not None and new:
            near = np.maximum(unit(load_embeddings().words.embed(new)) @ self._vector - NEAR, 0)
        for word, nearness in zip(new, near.tolist(), strict=True):
            named = max(self._known.get(self._stem(part), 0.0) for part in parts_of(word))
            self._weights[word] = 0.0 if word.lower() in self._empty else max(named, nearness)

    def _marked(self, sentence: str) -> Passage:
        stretches = [""]
        for piece in _PIECES.split(sentence):
            if self._weights.get(piece, 0.0) >= SHOWN:
                stretches += [piece, ""]
            else:
                stretches[-1] += piece
        return stretches
