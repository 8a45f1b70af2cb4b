"""What a few marked pages say of the rest: a small Gaussian process on top of the judge's log-odds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from focused.base.arrays import Floats, logit, sigmoid, unit
from focused.intelligence.logistic import fit_correction
from focused.representation.impression import Impression

MOST_SURE = 4.0  # log-odds; no verdict is too sure for a mark to overturn
# How far the judge may be out, as variances of log-odds:
EVERYWHERE = 1.0
BY_MEANING = 6.0
BY_SIGNALS = 1.0
BY_FOLDER = 2.0


@dataclass(frozen=True, kw_only=True, slots=True)
class Judged:
    pages: Sequence[Impression]
    subject: Floats  # log-odds that each is on the topic's subject
    conditions: Floats  # the chance that it meets the topic's conditions

    @property
    def doubted(self) -> Floats:
        return np.asarray(MOST_SURE * np.tanh(logit(sigmoid(self.subject) * self.conditions) / MOST_SURE))


class Correction:
    def __init__(self, marked: Judged, verdicts: Floats, centre: Floats) -> None:
        self._centre = centre
        self._marked = self._described(marked)
        values, axes = np.linalg.eigh(self._kernel(marked))
        root = np.sqrt(np.maximum(values, 1e-3))
        self._weights = axes @ (fit_correction(axes * root, verdicts, marked.doubted, 1.0, steps=12) / root)

    def apply(self, judged: Judged) -> Floats:
        """Return probabilities, shifted most for the pages that are most like marked ones."""
        return sigmoid(judged.doubted + self._kernel(judged) @ self._weights)

    def _described(self, judged: Judged) -> tuple[Floats, Floats, Floats]:
        vectors = unit(np.array([page.vector for page in judged.pages], np.float32) - self._centre)
        signals = np.column_stack([np.array([page.signals for page in judged.pages]), judged.conditions])
        return vectors, signals, np.array([page.folders[0] for page in judged.pages])

    def _kernel(self, judged: Judged) -> Floats:
        (vectors, signals, folders), marked = self._described(judged), self._marked
        distances = (signals**2).sum(axis=1)[:, None] - 2 * signals @ marked[1].T + (marked[1] ** 2).sum(axis=1)
        return np.asarray(
            EVERYWHERE
            + BY_MEANING * np.maximum(vectors @ marked[0].T, 0) ** 2
            + BY_SIGNALS * np.exp(-distances)
            + BY_FOLDER * (folders[:, None] == marked[2])
        )
