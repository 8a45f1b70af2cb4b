"""How a page stands among the other pages of a crawl."""

from collections.abc import Sequence

import numpy as np

from focused.base.arrays import Floats, Integers, logit, reduce_runs, sigmoid
from focused.base.tally import Tally
from focused.relevance import neighbours
from focused.relevance.page import Impression
from focused.representation.vectors import DIMENSIONS

CONTEXT = ("own_log_odds", "folder", "words", *neighbours.FEATURES)


class Context:
    """Fed with the pages' own log-odds. Throughout, a page's own part is taken out of what is said of it."""

    def __init__(self, *, by_encoding: bool) -> None:
        self._by_encoding = by_encoding
        self._neighbours = neighbours.Neighbours()
        self.count = 0
        self._sum = np.zeros(DIMENSIONS, np.float32)
        self._total = 0.0
        self._folders, self._words = Tally(), Tally()

    @property
    def centre(self) -> Floats:
        return self._sum / (self.count + 2)

    def folder_shares(self, folders: Integers) -> Floats:
        return np.asarray(self._folders.read(folders)[1] / max(self.count, 1))

    def add(self, page: Impression, log_odds: float) -> None:
        belief = float(sigmoid(log_odds))
        self._sum += page.vector
        self.count += 1
        self._total += belief
        self._neighbours.add(page.key, self._vectors_of([page])[0], log_odds)
        self._folders.add(page.folders, belief)
        self._words.add(page.words, belief)

    def features(self, pages: Sequence[Impression], log_odds: Floats) -> Floats:
        """Return the columns named by CONTEXT, but for the first."""
        belief = sigmoid(log_odds)
        usual = (self._total + 0.5) / (self.count + 1)
        usual_odds = logit(usual)
        vectors, keys = self._vectors_of(pages), [page.key for page in pages]

        def lift(totals: Floats, counts: Floats, strength: float) -> Floats:
            return np.asarray(logit((totals + strength * usual) / (counts + strength)) - usual_odds)

        folders = np.array([page.folders for page in pages])
        totals, counts = self._folders.read(folders)
        folder = np.full(len(pages), usual)
        for level in (2, 1, 0):
            folder = (totals[:, level] - belief + 2 * folder) / (counts[:, level] - 1 + 2)
        lengths = np.array([len(page.words) for page in pages])
        totals, counts = self._words.read(np.concatenate([page.words for page in pages]))
        words = reduce_runs(np.add, lift(totals - np.repeat(belief, lengths), counts - 1, 2), lengths) / (lengths + 10)
        near = self._neighbours.features(keys, vectors, log_odds)
        return np.column_stack([logit(folder) - usual_odds, words, near])

    def _vectors_of(self, pages: Sequence[Impression]) -> Floats:
        """A page that the encoder was spared has zeros."""
        vectors = np.zeros((len(pages), DIMENSIONS), np.float32)
        for row, page in zip(vectors, pages, strict=True):
            own = page.encoding if self._by_encoding else page.vector
            row[: len(own)] = own
        return vectors
