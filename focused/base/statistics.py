"""Online statistics for a crawl: hashed counters, smoothing, and logistic regression towards a prior."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from focused.base.arrays import Floats, Integers, sigmoid

SLOTS = 2**20


class HashedCounter:
    """A total and a count for each key, in a table of fixed size. Keys that collide share theirs."""

    @cached_property
    def _sums(self) -> NDArray[np.complex64]:
        """Totals and counts side by side, so that one lookup gets both. An unused counter takes no room in a pickle."""
        return np.zeros(SLOTS, np.complex64)

    def add(self, keys: ArrayLike, value: float, weight: float = 1.0) -> None:
        """Count `value` once under each distinct key. Key 0 stands for no key."""
        slots = np.bitwise_and(keys, SLOTS - 1, dtype=np.intp)
        self._sums.put(slots, self._sums.take(slots) + complex(value * weight, weight))
        self._sums[0] = 0

    def read(self, keys: Integers) -> tuple[Floats, Floats]:
        """Return the totals and the counts under `keys`."""
        sums = self._sums.take(keys & (SLOTS - 1))
        return sums.real, sums.imag


def fit_correction(features: Floats, targets: Floats, offset: Floats, precision: float, steps: int = 4) -> Floats:
    """Return the weights that best correct the log-odds `offset`, under a Gaussian prior around zero."""
    weights = np.zeros(features.shape[1])
    ridge = precision * np.eye(len(weights))
    for _ in range(steps):
        predicted = sigmoid(offset + features @ weights)
        curvature = (features.T * np.maximum(predicted * (1 - predicted), 0.05)) @ features
        weights += np.linalg.solve(curvature + ridge, features.T @ (targets - predicted) - precision * weights)
    return weights


def smoothed(totals: Floats, counts: Floats, prior: Floats | float, strength: float) -> Floats:
    """Return means that are drawn towards a prior, which counts as `strength` observations."""
    return np.asarray((totals + strength * prior) / (counts + strength))
