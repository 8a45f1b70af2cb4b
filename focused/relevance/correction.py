"""What a few marked pages say of the rest: a small Gaussian process on top of the scorer's log-odds."""

from collections.abc import Sequence

import numpy as np

from focused.base.arrays import Floats, Integers, logit, sigmoid, unit
from focused.base.statistics import fit_correction
from focused.relevance.context import Context
from focused.relevance.features import PageFeatures

MOST_SURE = 4.0  # log-odds; no verdict is too sure for a mark to overturn
# How far the scorer may be out, as variances of log-odds:
EVERYWHERE = 0.3
NEARBY = 10.0  # for pages much like one another
IN_A_FOLDER = 4.0
ALONG_MEANING = 30.0
# Someone who marks only mistakes picks out exceptions, which say less about the pages that are somewhat like them.
ALONG_MEANING_IF_ALL_WRONG = 6.0
FAIR_SHARE_WRONG = 0.6


class Correction:
    def __init__(self, marked: Sequence[PageFeatures], scores: Floats, verdicts: Floats, context: Context) -> None:
        self._centre = context.centre
        self._vectors, self._folders = self._described(marked)
        self._in_folder = IN_A_FOLDER * (1 - context.folder_shares(self._folders))  # a whole site is no section
        wrong = np.mean((_doubted(scores) >= 0) != verdicts)
        self._along = float(np.interp(wrong, [FAIR_SHARE_WRONG, 1], [ALONG_MEANING, ALONG_MEANING_IF_ALL_WRONG]))
        values, axes = np.linalg.eigh(self._kernel(marked))
        root = np.sqrt(np.maximum(values, 1e-3))
        self._weights = axes @ (fit_correction(axes * root, verdicts, _doubted(scores), 1.0, steps=15) / root)

    def apply(self, pages: Sequence[PageFeatures], scores: Floats) -> Floats:
        """Return probabilities, shifted most for the pages that are most like marked ones."""
        return sigmoid(_doubted(scores) + self._kernel(pages) @ self._weights)

    def _described(self, pages: Sequence[PageFeatures]) -> tuple[Floats, Integers]:
        vectors = unit(np.array([page.vector for page in pages], np.float32) - self._centre)
        return vectors, np.array([page.folders[0] for page in pages])

    def _kernel(self, pages: Sequence[PageFeatures]) -> Floats:
        vectors, folders = self._described(pages)
        alike = vectors @ self._vectors.T
        in_folder = self._in_folder * (folders[:, None] == self._folders)
        return np.asarray(EVERYWHERE + self._along * alike + NEARBY * np.maximum(alike, 0) ** 2 + in_folder)


def _doubted(scores: Floats) -> Floats:
    return np.asarray(MOST_SURE * np.tanh(logit(scores) / MOST_SURE))
