"""How a page stands among the other pages of a crawl: its neighbours, its folder and its words."""

from collections.abc import Sequence

import numpy as np

from focused.base.arrays import Floats, Integers, logit, reduce_runs, sigmoid
from focused.base.statistics import HashedCounter, smoothed
from focused.relevance.features import PageFeatures
from focused.text.encoders import DIMENSIONS

NEIGHBOUR_FEATURES = (
    *("like_best", "like_best_share", "like_best_z", "contrast", "contrast_z", "log_odds_z"),
    *("neighbours_log_odds", "neighbours_belief", "like_neighbours"),
    *("best_log_odds", "mean_log_odds", "log_odds_spread", "best_likeness"),
)
BEST, NEAREST = 9, 5
LATEST = 400
YOUNG, MEASURED_EVERY = 50, 10  # pages; measuring what is usual with each one would take a tenth of a crawl's time
# Added to standard deviations, so that pages that are all alike are not told apart by chance.
LEAST_COSINE_SPREAD, LEAST_LOG_ODDS_SPREAD = 0.03, 0.5

CONTEXT = ("own_log_odds", "folder", "words", *NEIGHBOUR_FEATURES)


class Neighbours:
    """A page's own part is taken out of all that is said of it."""

    def __init__(self) -> None:
        self._latest, self._best = Pages(LATEST), Pages(BEST)
        self._count = 0
        self._usual = np.zeros((2, 2))  # the mean and spread of `like_best` and of `contrast` among the latest

    def add(self, key: int, vector: Floats, log_odds: float) -> None:
        self._latest.put(self._count % LATEST, key, vector, log_odds)
        worst = self._count if self._count < BEST else int(self._best.log_odds.argmin())
        if self._count < BEST or log_odds > self._best.log_odds[worst]:
            self._best.put(worst, key, vector, log_odds)
        self._count += 1
        if self._count < YOUNG or not self._count % MEASURED_EVERY:
            latest, best = self._latest.first(self._count), self._best.first(self._count)
            values = np.array(
                [best.likeness(latest.keys, latest.vectors), latest.contrast(latest.keys, latest.vectors)]
            )
            self._usual = np.column_stack([values.mean(axis=1), values.std(axis=1)])

    def features(self, keys: Sequence[int], vectors: Floats, log_odds: Floats) -> Floats:
        """Return the columns named by NEIGHBOUR_FEATURES."""
        if self._count < 2:
            return np.zeros((len(keys), len(NEIGHBOUR_FEATURES)))
        latest, best = self._latest.first(self._count), self._best.first(self._count)
        asked = np.array(keys, np.uint32)
        like_best, likeness = best.likeness(asked, vectors), float(best.likeness(best.keys, best.vectors).mean())
        contrast = latest.contrast(asked, vectors)
        alike = np.where(asked[:, None] == latest.keys, -np.inf, vectors @ latest.vectors.T)
        nearest = np.argpartition(-alike, count := min(NEAREST, len(latest.keys) - 1), axis=1)[:, :count]
        theirs = np.where(vectors.any(axis=1, keepdims=True), latest.log_odds[nearest], log_odds[:, None])
        mean, spread = latest.log_odds.mean(), latest.log_odds.std()
        columns = [
            like_best,
            like_best / (max(likeness, 0) + 0.05),
            _z(like_best, self._usual[0, 0], self._usual[0, 1], LEAST_COSINE_SPREAD),
            contrast,
            _z(contrast, self._usual[1, 0], self._usual[1, 1], LEAST_COSINE_SPREAD),
            _z(log_odds, mean, spread, LEAST_LOG_ODDS_SPREAD),
            theirs.mean(axis=1),
            sigmoid(theirs).mean(axis=1),
            np.maximum(np.take_along_axis(alike, nearest, axis=1), 0).mean(axis=1),
        ]
        of_all = [best.log_odds.mean(), mean, spread, likeness]
        return np.column_stack([*columns, np.tile(of_all, (len(keys), 1))])


class Pages:
    """Some pages' keys, vectors and own scores."""

    def __init__(self, size: int) -> None:
        self.keys = np.zeros(size, np.uint32)
        self.vectors = np.zeros((size, DIMENSIONS), np.float32)
        self.log_odds = np.zeros(size, np.float32)

    def put(self, slot: int, key: int, vector: Floats, log_odds: float) -> None:
        self.keys[slot], self.vectors[slot], self.log_odds[slot] = key, vector, log_odds

    def first(self, count: int) -> "Pages":
        part = Pages(0)
        part.keys, part.vectors, part.log_odds = self.keys[:count], self.vectors[:count], self.log_odds[:count]
        return part

    def likeness(self, keys: Integers, vectors: Floats, weights: Floats | None = None) -> Floats:
        """Return each vector's mean cosine to these pages, other than itself."""
        weights = np.ones(len(self.keys), np.float32) if weights is None else weights
        places = (keys[:, None] == self.keys).argmax(axis=1)
        own = np.where(self.keys[places] == keys, weights[places], 0)
        sums = vectors @ (weights @ self.vectors) - own * vectors.any(axis=1)
        return np.asarray(sums / (weights.sum() - own + 0.5))

    def contrast(self, keys: Integers, vectors: Floats) -> Floats:
        """Return how much more like the relevant pages each vector is than like the others (Rocchio's score)."""
        belief = sigmoid(self.log_odds)
        return self.likeness(keys, vectors, belief) - self.likeness(keys, vectors, 1 - belief)


def _z(values: Floats, mean: float, spread: float, least_spread: float) -> Floats:
    return np.asarray(np.clip((values - mean) / (spread + least_spread), -4, 4))


class Context:
    """Fed with the pages' own log-odds. Throughout, a page's own part is taken out of what is said of it."""

    def __init__(self, *, by_encoding: bool) -> None:
        self._by_encoding = by_encoding
        self._neighbours = Neighbours()
        self.count = 0
        self._sum = np.zeros(DIMENSIONS, np.float32)
        self._total = 0.0
        self._folders, self._words = HashedCounter(), HashedCounter()

    @property
    def centre(self) -> Floats:
        return self._sum / (self.count + 2)

    def folder_shares(self, folders: Integers) -> Floats:
        return np.asarray(self._folders.read(folders)[1] / max(self.count, 1))

    def add(self, page: PageFeatures, log_odds: float) -> None:
        belief = float(sigmoid(log_odds))
        self._sum += page.vector
        self.count += 1
        self._total += belief
        self._neighbours.add(page.key, self._vectors_of([page])[0], log_odds)
        self._folders.add(page.folders, belief)
        self._words.add(page.words, belief)

    def features(self, pages: Sequence[PageFeatures], log_odds: Floats) -> Floats:
        """Return the columns named by CONTEXT, but for the first."""
        belief = sigmoid(log_odds)
        usual = (self._total + 0.5) / (self.count + 1)
        usual_odds = logit(usual)
        vectors, keys = self._vectors_of(pages), [page.key for page in pages]

        def lift(totals: Floats, counts: Floats, strength: float) -> Floats:
            return np.asarray(logit(smoothed(totals, counts, usual, strength)) - usual_odds)

        folders = np.array([page.folders for page in pages])
        totals, counts = self._folders.read(folders)
        folder = np.full(len(pages), usual)
        for level in (2, 1, 0):
            folder = smoothed(totals[:, level] - belief, counts[:, level] - 1, folder, 2)
        lengths = np.array([len(page.words) for page in pages])
        totals, counts = self._words.read(np.concatenate([page.words for page in pages]))
        words = reduce_runs(np.add, lift(totals - np.repeat(belief, lengths), counts - 1, 2), lengths) / (lengths + 10)
        near = self._neighbours.features(keys, vectors, log_odds)
        return np.column_stack([logit(folder) - usual_odds, words, near])

    def _vectors_of(self, pages: Sequence[PageFeatures]) -> Floats:
        """A page that the encoder was spared has zeros."""
        vectors = np.zeros((len(pages), DIMENSIONS), np.float32)
        for row, page in zip(vectors, pages, strict=True):
            own = page.encoding if self._by_encoding else page.vector
            row[: len(own)] = own
        return vectors
