"""Running means by hashed key, in fixed memory."""

import numpy as np
from numpy.typing import ArrayLike

from focused.base.arrays import Floats, Integers

SLOTS = 2**20


class Tally:
    def __init__(self) -> None:
        self._sums = np.zeros(SLOTS, np.complex64)  # total and count side by side, so that one lookup gets both

    def add(self, keys: ArrayLike, value: float, weight: float = 1.0) -> None:
        """Count `value` once under each distinct key. Key 0 stands for no key."""
        slots = np.bitwise_and(keys, SLOTS - 1, dtype=np.intp)
        self._sums.put(slots, self._sums.take(slots) + complex(value * weight, weight))
        self._sums[0] = 0

    def read(self, keys: Integers) -> tuple[Floats, Floats]:
        """Return the totals and the counts under `keys`."""
        sums = self._sums.take(keys & (SLOTS - 1))
        return sums.real, sums.imag
