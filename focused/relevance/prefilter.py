"""A quick test for pages that are clearly off topic, at a small part of the scorer's cost.

It is a logistic regression on a few of the scorer's kinds of feature, computed for many pages at once. It was fitted to
the scorer's verdicts by fitting/prefilter.py.
"""

from collections.abc import Sequence
from functools import cache
from math import log

import numpy as np

from focused.base.arrays import Flags, Floats, Integers, reduce_runs, saturate, sigmoid, unit
from focused.base.files import shipped
from focused.extraction.document import Document
from focused.relevance.features import NEAR
from focused.relevance.page_text import FEW_WORDS, OPENING, OPENING_WORDS, PASSAGE, PASSAGES, passages_of
from focused.relevance.similarity import WordSimilarity
from focused.relevance.weights import Weights
from focused.text.encoders import Embeddings
from focused.text.tokens import url_words, words_of
from focused.topic.lexicon import Lexicon

FILE_NAME = "prefilter.npz"
READ_WHOLE = OPENING + (PASSAGES - 1) * PASSAGE  # characters
_URL, _TITLE, _OPENING, _REST = range(4)  # the runs of words of each page


class Prefilter:
    """Finds the pages of a batch that are clearly off one topic."""

    def __init__(self, lexicon: Lexicon, embeddings: Embeddings, weights: Weights) -> None:
        self._lexicon, topic = lexicon, lexicon.topic
        self._similarity = WordSimilarity(topic, embeddings, weights)
        words = log(min(len(words_of(topic.wanted)), 8) or 1)
        self._of_topic = [saturate(len(topic.terms), 50.0), words, self._similarity.spread, self._similarity.usual]

    def misses(self, documents: Sequence[Document], margin: float) -> list[float | None]:
        """Return a relevance for each page that is clearly off topic by this margin, and None for the others."""
        weights, threshold = _fitted()
        log_odds = (self.features(documents) * weights[:-1]).sum(axis=1) + weights[-1]
        pairs = zip(sigmoid(log_odds).tolist(), (log_odds < threshold - margin).tolist(), strict=True)
        return [round(chance, 4) if is_miss else None for chance, is_miss in pairs]

    def features(self, documents: Sequence[Document]) -> Floats:
        lexicon = self._lexicon
        numbers, lengths = lexicon.number([run for document in documents for run in _runs_of(document)])
        sizes = lengths.reshape(-1, 4)

        def by_run(operation: np.ufunc, values: Floats | Integers) -> Floats:
            return reduce_runs(operation, values, lengths).reshape(-1, 4)

        def opening_and_body(values: Floats | Flags) -> tuple[Floats, Floats]:
            sums = by_run(np.add, values.astype(np.float32))
            opening = sums[:, _TITLE] + sums[:, _OPENING]
            return opening, (opening + sums[:, _REST]) / size

        size, bits = sizes[:, _TITLE:].sum(axis=1) + FEW_WORDS, lexicon.keywords[numbers]
        used = by_run(np.bitwise_or, bits).astype(np.intp)
        keywords = lexicon.coverage[np.bitwise_or.reduce(used[:, _TITLE:], axis=1)]
        terms = opening_and_body(lexicon.wordnet[numbers])
        near = opening_and_body(np.maximum(lexicon.towards[numbers] / (lexicon.length[numbers] + 1e-6) - NEAR, 0))
        columns = [
            keywords,
            lexicon.coverage[used[:, _TITLE] | used[:, _OPENING]] ** 2,
            lexicon.coverage[used[:, _TITLE] | used[:, _URL]] ** 2,
            saturate(opening_and_body(bits > 0)[1] * keywords**2, 0.01),
            *(saturate(terms[0], 2.0), saturate(terms[1], 0.01)),
            *(saturate(near[0], 1.5), saturate(near[1], 0.015)),
            np.log(size),
            sizes[:, _TITLE] > 0,
            *self._cosines(numbers, lengths),
        ]
        return np.column_stack([*columns, np.tile(self._of_topic, (len(documents), 1))])

    def _cosines(self, numbers: Integers, lengths: Integers) -> list[Floats]:
        """Return the cosines of the title, the opening and the whole text to the topic, each on several scales."""
        from scipy.sparse import csr_array

        table, similarity = self._lexicon.vectors, self._similarity
        ends = np.append(0, np.cumsum(lengths))
        counts = csr_array((np.ones(len(numbers), np.float32), numbers, ends), (len(lengths), len(table)))
        sums = np.cumsum((counts @ table).reshape(-1, 4, table.shape[1])[:, _TITLE:], axis=1)
        title, opening, body = unit(sums).swapaxes(0, 1)
        title = np.where(title.any(axis=1, keepdims=True), title, opening)
        topic = self._lexicon.topic
        return [
            column
            for vectors in (title, opening, body)
            for column in (
                similarity.cosines(vectors),
                (vectors @ similarity.vector - similarity.usual) / similarity.spread,
                vectors @ topic.vector,
            )
        ]


def _runs_of(document: Document) -> tuple[list[str], ...]:
    text = document.judged_text
    words = words_of(text if len(text) < READ_WHOLE else " ".join(passages_of(text)))
    url = list(filter(str.isalpha, url_words(document.url[:300].partition("//")[2])))
    return url, words_of(document.title[:200]), words[:OPENING_WORDS], words[OPENING_WORDS:]


@cache
def _fitted() -> tuple[Floats, float]:
    with shipped(FILE_NAME).open("rb") as file, np.load(file) as stored:
        return stored["weights"], float(stored["threshold"])
