"""The correction of scores by the user's marks, and the choice of the pages whose marks would help most.

The scorer's errors in log-odds are taken for a Gaussian process, in which like pages have like errors.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from focused.base.arrays import Floats, Integers, logit, sigmoid, unit
from focused.base.statistics import fit_correction
from focused.relevance.context import Context, encodings_of, keys_of, sections_of, vectors_of
from focused.relevance.features import PageFeatures
from focused.relevance.weights import Background
from focused.text.encoders import DIMENSIONS

MOST_SURE = 4.0  # log-odds; no verdict is too sure for a mark to overturn

# How far the scorer may be out, as variances of log-odds. Set by marking pages in 50 crawls of training topics.
EVERYWHERE = 4.0
ALONG_MEANING = 8.0
NEARBY = 25.0  # for pages much like one another
ALONG_ENCODING = 15.0
IN_A_SECTION = 2.5  # for each folder, and each prefix of the file's name, that two pages share
# Marks that all have one verdict, or that all correct a mistake, were picked for that, and say little of the rest.
EVERYWHERE_IF_PICKED = 0.4
SHARE_IF_ALL_WRONG = 0.4  # of every variance
FAIR_SHARE_WRONG = 0.6
SURE = 0.95  # the chance of a verdict from which its page waits for all others; review.js has it too
REVIEW_TEMPERATURE = 2.0  # divides log-odds, since the crawls that need marks are those whose scores are too sure

# A page's log-odds by its likeness to examples: a logistic regression on 37 topics of the test bed's data/many/.
NEAREST_EXAMPLES = 5
LIKENESS_SLOPE = 20.0
LEAST_LIKENESS, SHARE_OF_MUTUAL = 0.1, 0.5  # the line is the first, plus that share of the examples' own likeness
MUTUAL_OF_ONE = 0.3  # stands in for that, if there is one example
# The examples' mean log-odds by the topic, from where their likeness counts fully to where it counts for nothing.
# In those topics it is below the first for nine in ten vague wordings, and above the second for as many clear ones.
UNEXPLAINED, EXPLAINED = -1.5, 0.0
BEST_OF_LIKE = 0.9  # the topic explains them too if the pages like them have such log-odds at this quantile


class Examples:
    """Scores pages by their likeness to those marked as on topic, as far as the topic's words do not explain these."""

    def __init__(
        self, pages: Sequence[PageFeatures], log_odds: Floats, context: Context, background: Background
    ) -> None:
        """Fit to the pages marked as on topic. `log_odds` are those that they have by themselves."""
        self._mean, self._whitening = background.mean[:DIMENSIONS], _whitening_of(background)
        self._keys, vectors = keys_of(pages), vectors_of(pages)
        self._vectors = _centred(vectors, self._mean, self._whitening)
        mutual = float(self._likeness(self._keys, vectors).mean()) if len(pages) > 1 else MUTUAL_OF_ONE
        self._line = LEAST_LIKENESS + SHARE_OF_MUTUAL * max(mutual, 0)
        keys, vectors, theirs = context.latest()
        like = theirs[(self._likeness(keys, vectors) > self._line) & ~np.isin(keys, self._keys)]
        explained = max(log_odds.mean(), np.quantile(like, BEST_OF_LIKE) if len(like) else -np.inf)
        self._weight = float(np.interp(explained, [UNEXPLAINED, EXPLAINED], [1, 0]))

    def raised(self, pages: Sequence[PageFeatures], log_odds: Floats) -> Floats:
        """Return log-odds, which are higher than those given for the pages that are like the examples."""
        if not self._weight:
            return log_odds
        likeness = self._likeness(keys_of(pages), vectors_of(pages))
        by_likeness = np.minimum(LIKENESS_SLOPE * (likeness - self._line), MOST_SURE)
        return np.asarray(log_odds + self._weight * np.maximum(by_likeness - log_odds, 0))

    def _likeness(self, keys: Integers, vectors: Floats) -> Floats:
        """Return each page's mean cosine to the nearest examples, other than itself unless it is the only one."""
        cosines = _centred(vectors, self._mean, self._whitening) @ self._vectors.T
        if len(self._keys) > 1:
            cosines[keys[:, None] == self._keys] = -np.inf
        nearest = np.sort(cosines)[:, -NEAREST_EXAMPLES:]
        return np.asarray(nearest.mean(axis=1, where=np.isfinite(nearest)))


class Centre(NamedTuple):
    """The mean page of a crawl. Pages are compared by how they differ from it."""

    vector: Floats
    encoding: Floats

    @classmethod
    def of(cls, pages: Sequence[PageFeatures]) -> Self:
        encodings = encodings_of(pages)
        return cls(vectors_of(pages).mean(axis=0), encodings.sum(axis=0) / max(encodings.any(axis=1).sum(), 1))


class Kernel:
    """The covariance of the scorer's errors on any pages with its errors on given ones, less the part common to all."""

    def __init__(self, pages: Sequence[PageFeatures], centre: Centre, shares: Floats, background: Background) -> None:
        """Describe the given pages. `shares` says for each of their sections what share of the crawl it holds."""
        self._vector_centre, self._encoding_centre = centre
        self._whitening = _whitening_of(background)
        self._vectors, self._encodings, self._sections = self._described(pages)
        self._in_section = IN_A_SECTION * (1 - shares) * (self._sections > 0)  # a whole site is no section

    def of(self, pages: Sequence[PageFeatures]) -> Floats:
        """Return a row for each of these pages."""
        vectors, encodings, sections = self._described(pages)
        alike = vectors @ self._vectors.T
        by_meaning = ALONG_MEANING * alike + NEARBY * np.maximum(alike, 0) ** 2
        by_section = ((sections[:, None] == self._sections) * self._in_section).sum(axis=2)
        return np.asarray(by_meaning + ALONG_ENCODING * (encodings @ self._encodings.T) + by_section)

    def _described(self, pages: Sequence[PageFeatures]) -> tuple[Floats, Floats, Integers]:
        vectors = _centred(vectors_of(pages), self._vector_centre, self._whitening)
        return vectors, _centred(encodings_of(pages), self._encoding_centre), sections_of(pages)


class Correction:
    """Shifts the scores of pages, most for those that are most like marked ones."""

    def __init__(
        self, marked: Sequence[PageFeatures], scores: Floats, verdicts: Floats, context: Context, background: Background
    ) -> None:
        centre = Centre(context.centre, context.encoding_centre)
        self._kernel = Kernel(marked, centre, context.section_shares(sections_of(marked)), background)
        log_odds = _bounded_log_odds(scores)
        picked = float(np.interp(np.mean((log_odds >= 0) != verdicts), [FAIR_SHARE_WRONG, 1], [0, 1]))
        scale = 1 - picked * (1 - SHARE_IF_ALL_WRONG)
        if verdicts.min() == verdicts.max():
            picked = 1
        everywhere = EVERYWHERE - picked * (EVERYWHERE - EVERYWHERE_IF_PICKED)
        values, axes = np.linalg.eigh(scale * (everywhere + self._kernel.of(marked)))
        root = np.sqrt(np.maximum(values, 1e-3))
        self._weights = scale * axes @ (fit_correction(axes * root, verdicts, log_odds, 1.0, steps=15) / root)
        self._shift = everywhere * float(self._weights.sum())

    def apply(self, pages: Sequence[PageFeatures], scores: Floats) -> Floats:
        """Return the corrected probabilities."""
        return sigmoid(_bounded_log_odds(scores) + self._shift + self._kernel.of(pages) @ self._weights)


def most_informative(
    pages: Sequence[PageFeatures], scores: Floats, marked: Sequence[int], count: int, background: Background
) -> list[int]:
    """Return the places of up to `count` pages to mark, given those of the `marked`.

    Each is the page whose mark would take most variance from the doubtful pages, once those before it are marked.
    So it is doubtful itself, is like many other doubtful pages, and is unlike those before it. Pages with a
    sure verdict come last, the least sure first.
    """
    sections = sections_of(pages)
    _, places, sizes = np.unique(sections, return_inverse=True, return_counts=True)
    shares = np.minimum(sizes[places].reshape(sections.shape) / len(pages), 1)
    covariance = (EVERYWHERE + Kernel(pages, Centre.of(pages), shares, background).of(pages)).astype(np.float32)
    chances = sigmoid(_bounded_log_odds(scores) / REVIEW_TEMPERATURE).astype(np.float32)
    doubts = chances * (1 - chances)
    noise, known = 1 / doubts, list(marked)
    covariance -= covariance[:, known] @ np.linalg.solve(
        covariance[np.ix_(known, known)] + np.diag(noise[known]), covariance[known]
    )
    is_open = np.maximum(scores, 1 - scores) < SURE
    is_open[known], doubts[known] = False, 0
    chosen: list[int] = []
    while len(chosen) < count and is_open.any():
        variances = covariance.diagonal()
        gains = doubts * (covariance**2 @ doubts - variances**2 * doubts) / (variances + noise)
        best = int(np.where(is_open, gains, -np.inf).argmax())
        chosen.append(best)
        is_open[best] = False
        covariance -= np.outer(covariance[best], covariance[best] / (variances[best] + noise[best]))
    taken = {*known, *chosen}
    rest = [place for place in np.argsort(abs(scores - 0.5), kind="stable").tolist() if place not in taken]
    return [*chosen, *rest][:count]


def _bounded_log_odds(scores: Floats) -> Floats:
    """Return the scores' log-odds, squashed to within MOST_SURE of zero."""
    return np.asarray(MOST_SURE * np.tanh(logit(scores) / MOST_SURE))


def _centred(vectors: Floats, centre: Floats, whitening: Floats | None = None) -> Floats:
    """Return the rows' directions from the centre. A row of zeros stays so."""
    offsets = (vectors - centre) * vectors.any(axis=1, keepdims=True)
    return unit(offsets if whitening is None else offsets @ whitening)


@lru_cache(maxsize=4)
def _whitening_of(background: Background) -> Floats:
    """Return a matrix that shrinks the directions in which pages vary most, so that unrelated ones are unlike."""
    covariance = background.covariance[:DIMENSIONS, :DIMENSIONS]
    ridge = covariance.diagonal().mean() * np.eye(DIMENSIONS)
    return np.linalg.inv(np.linalg.cholesky(covariance + ridge)).T.astype(np.float32)
