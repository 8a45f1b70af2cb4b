"""What pages like this one looked like at first: a ridge regression of first looks on the pages' vectors."""

from collections.abc import Sequence

import numpy as np

from focused.base.arrays import Floats
from focused.representation.impression import Impression
from focused.representation.vectors import DIMENSIONS

RIDGE = 1.0
MOST_UNFITTED = 0.1  # of the pages, while they are judged one by one
MOST_WAITING = 200


class Resemblance:
    """It sets aside what all of a crawl's pages share, so it tells close neighbours apart better than a mean does."""

    def __init__(self) -> None:
        self._gram = np.diag([RIDGE] * DIMENSIONS + [1e-3])  # the last column is for the intercept
        self._moments = np.zeros(DIMENSIONS + 1)
        self._inverse = np.zeros_like(self._gram, np.float32)
        self._weights = np.zeros(DIMENSIONS + 1)
        self._waiting: list[tuple[Impression, float]] = []
        self._count = 0
        self._is_stale = False

    def add(self, page: Impression, belief: float) -> None:
        if len(self._waiting) == MOST_WAITING:
            self._take_in()
        self._waiting.append((page, belief))

    def lifts(self, pages: Sequence[Impression], beliefs: Floats) -> Floats:
        """Return how far above the usual belief the other pages put each of these."""
        if self._waiting and (len(pages) > 1 or self._is_stale or len(self._waiting) > MOST_UNFITTED * self._count):
            self._take_in()
        if self._is_stale:
            inverse = np.linalg.inv(self._gram)
            self._inverse, self._weights, self._is_stale = inverse.astype(np.float32), inverse @ self._moments, False
        rows, usual = _rows(pages), self._moments[-1] / self._gram[-1, -1]
        if len(pages) == 1 and self._waiting and self._waiting[-1][0] is pages[0]:
            return np.asarray(rows @ self._weights - usual)
        own = np.minimum(np.einsum("ij,ij->i", rows @ self._inverse, rows), 0.95)
        return np.asarray((rows @ self._weights - usual - own * (beliefs - usual)) / (1 - own))

    def _take_in(self) -> None:
        pages, beliefs = zip(*self._waiting, strict=True)
        rows = _rows(pages).astype(np.float64)
        self._gram += rows.T @ rows
        self._moments += np.array(beliefs) @ rows
        self._count += len(pages)
        self._waiting, self._is_stale = [], True


def _rows(pages: Sequence[Impression]) -> Floats:
    rows = np.ones((len(pages), DIMENSIONS + 1), np.float32)
    rows[:, :-1] = [page.vector for page in pages]
    return rows
