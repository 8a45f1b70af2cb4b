"""The correction of scores by a language model's verdicts: a Gaussian process classifier over the scorer's log-odds.

Its kernel is a sum of several kinds of likeness, and the verdicts decide how much each counts. So it can learn a
sub-subject from meaning, a genre from words, or a part of a site from URLs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from focused.base.arrays import Floats, Integers, key_of, sigmoid, unit
from focused.relevance.context import encodings_of, vectors_of
from focused.relevance.features import PageFeatures, Sample
from focused.text.tokens import url_words

MOST_LABELS = 500  # the latest; the fit takes time by their cube
GROWTH = 1.05  # it is fitted again when the labels have grown by this much
MOST_SURE = 4.0  # log-odds; no score is too sure to be overturned
LABEL_NOISE = 0.03
# Variances of log-odds from which the fit starts, set by replaying the training topics.
VARIANCES = {
    "everywhere": 1.0,
    "score": 4.0,
    "description": 1.0,
    "meaning": 15.0,
    "near_meaning": 3.0,
    "encoding": 15.0,
    "words": 10.0,
    "links": 3.0,
    "folders": 3.0,
    "url_words": 1.0,
}
DESCRIPTION_WEIGHT = 1.5  # log-odds for a page that is clearly more like the examples than like the near misses
CLEAR_LEAD, NEAREST = 0.15, 3  # in mean cosine to so many of each
FIRMNESS = 1.0  # how many labels' worth of evidence those count for
STEPS = 10
LEAST_DOUBT = 0.02
SLOTS = 2**17
MOST_FOLDERS, MOST_URL_WORDS = 12, 30


@dataclass(frozen=True)
class _Described:
    """Pages, as the kernels compare them."""

    log_odds: Floats
    lead: Floats  # of the description's examples over its near misses
    meaning: Floats
    encoding: Floats
    bags: list[Any]  # sparse rows of words, links, folders and URL words

    @cached_property
    def columns(self) -> list[Any]:
        return [bag.T.tocsr() for bag in self.bags]


Score = Callable[[list[PageFeatures]], Floats]  # gives the scorer's own log-odds


class Distillation:
    """Holds a language model's verdicts on pages, and corrects the scorer's log-odds by them."""

    def __init__(self, examples: Sequence[PageFeatures] = (), near_misses: Sequence[PageFeatures] = ()) -> None:
        """Start with no verdicts, from the examples and near misses that the model has made up for the topic."""
        self._sides = (examples, near_misses) if examples and near_misses else ()
        self.verdicts: dict[int, bool] = {}  # by the page's key
        self._samples: dict[int, Sample] = {}
        self._fit: _Fit | None = None
        self._fitted_at = 0

    def add(self, sample: Sample, verdict: bool) -> None:
        self.verdicts[sample.page.key] = verdict
        self._samples[sample.page.key] = sample
        if len(self._samples) > MOST_LABELS:
            del self._samples[next(iter(self._samples))]

    def remove(self, key: int) -> None:
        self.verdicts.pop(key, None)
        if self._samples.pop(key, None):
            self._fit = None

    def log_odds(self, samples: Sequence[Sample], score: Score) -> Floats:
        """Return the scorer's log-odds, corrected."""
        own, leads = score([sample.page for sample in samples]), self._leads(samples)
        return fit.log_odds(samples, own, leads) if (fit := self._fitted(score)) else own + DESCRIPTION_WEIGHT * leads

    def gains(self, samples: Sequence[Sample], score: Score) -> Floats:
        """Return how much a verdict on each of these pages would settle about all of them."""
        if fit := self._fitted(score):
            return fit.gains(samples, score([sample.page for sample in samples]), self._leads(samples))
        return -np.abs(self.log_odds(samples, score))

    def _fitted(self, score: Score) -> "_Fit | None":
        if self._samples and (self._fit is None or len(self.verdicts) > GROWTH * self._fitted_at):
            labelled, self._fitted_at = list(self._samples.values()), len(self.verdicts)
            verdicts = np.array([self.verdicts[key] for key in self._samples], float)
            self._fit = _Fit(labelled, score([sample.page for sample in labelled]), self._leads(labelled), verdicts)
        return self._fit

    def _leads(self, samples: Sequence[Sample]) -> Floats:
        """Return how much more like the examples each page is than like the near misses, from -1 to 1."""
        if not self._sides:
            return np.zeros(len(samples))
        vectors = _joint_vectors([sample.page for sample in samples])
        likeness = [np.sort(vectors @ _joint_vectors(side).T)[:, -NEAREST:].mean(axis=1) for side in self._sides]
        return np.asarray(np.tanh((likeness[0] - likeness[1]) / CLEAR_LEAD))


class _Fit:
    """A Gaussian process fitted by Laplace's approximation, with MacKay's updates for the kernels' variances."""

    def __init__(self, labelled: Sequence[Sample], log_odds: Floats, leads: Floats, verdicts: Floats) -> None:
        count = len(labelled)
        self._centre = np.sum([sample.page.vector for sample in labelled], axis=0, dtype=np.float32) / (count + 2)
        uses = (np.bincount(bag.indices, minlength=SLOTS) for bag in _bags(labelled))
        self._rarity = [np.log((count + 2) / (np.maximum(used, 1) + 1)).astype(np.float32) for used in uses]
        self._labelled = self._described(labelled, log_odds, leads)
        kernels, offsets = _kernels(self._labelled, self._labelled), self._labelled.log_odds
        targets = LABEL_NOISE + (1 - 2 * LABEL_NOISE) * verdicts
        start = np.array(list(VARIANCES.values()))
        variances, shifts = start, np.zeros(count)
        for _ in range(STEPS):
            chances = sigmoid(offsets + shifts)
            curvature = np.maximum(chances * (1 - chances), 0.05)
            self._variances, kernel = variances, np.tensordot(variances, kernels, 1)
            self._precision = np.linalg.inv(kernel + np.diag(1 / curvature))
            self._weights = self._precision @ (shifts + (targets - chances) / curvature)
            shifts = kernel @ self._weights
            explained = variances**2 * (kernels @ self._weights @ self._weights)
            determined = variances * np.tensordot(kernels, self._precision, 2)
            variances = (explained + FIRMNESS * start) / (determined + FIRMNESS)

    def log_odds(self, samples: Sequence[Sample], log_odds: Floats, leads: Floats) -> Floats:
        asked = self._described(samples, log_odds, leads)
        return np.asarray(asked.log_odds + self._kernel(asked, self._labelled) @ self._weights)

    def gains(self, samples: Sequence[Sample], log_odds: Floats, leads: Floats) -> Floats:
        """Return each page's doubt, times the variance that its verdict would take from the doubtful pages."""
        asked = self._described(samples, log_odds, leads)
        kernel = self._kernel(asked, self._labelled)
        covariance = self._kernel(asked, asked) - kernel @ self._precision @ kernel.T
        variances = np.maximum(covariance.diagonal(), 0)
        chances = sigmoid((asked.log_odds + kernel @ self._weights) / np.sqrt(1 + np.pi * variances / 8))
        doubts = chances * (1 - chances) + LEAST_DOUBT
        return np.asarray(doubts * (covariance**2 @ doubts) / (variances + 1 / doubts))

    def _kernel(self, these: _Described, those: _Described) -> Floats:
        return np.asarray(np.tensordot(self._variances, _kernels(these, those), 1))

    def _described(self, samples: Sequence[Sample], log_odds: Floats, leads: Floats) -> _Described:
        bags = _bags(samples)
        for bag, rarity in zip(bags, self._rarity, strict=True):
            rows, weights = np.repeat(np.arange(len(samples)), np.diff(bag.indptr)), rarity[bag.indices]
            bag.data = weights / np.sqrt(np.bincount(rows, weights**2, len(samples))[rows] + 0.1)
        meaning = unit(np.array([sample.page.vector for sample in samples], np.float32) - self._centre)
        start = MOST_SURE * np.tanh(log_odds / MOST_SURE) + DESCRIPTION_WEIGHT * leads
        return _Described(start, leads, meaning, encodings_of([sample.page for sample in samples]), bags)


def _kernels(these: _Described, those: _Described) -> Floats:
    """Return one matrix for each of VARIANCES, in order."""
    meaning = these.meaning @ those.meaning.T
    bags = [(rows @ columns).toarray() for rows, columns in zip(these.bags, those.columns, strict=True)]
    scores = np.outer(these.log_odds, those.log_odds) / MOST_SURE**2
    encodings = these.encoding @ those.encoding.T
    return np.array(
        [np.ones_like(meaning), scores, np.outer(these.lead, those.lead), meaning, meaning**2, encodings, *bags]
    )


def _joint_vectors(pages: Sequence[PageFeatures]) -> Floats:
    return unit(np.hstack([vectors_of(pages), encodings_of(pages)]))


def _bags(samples: Sequence[Sample]) -> list[Any]:
    from scipy.sparse import csr_array

    def matrix(rows: Sequence[Integers]) -> Any:
        slots = [np.unique(keys & (SLOTS - 1)) for keys in rows]
        ends = np.cumsum([0, *map(len, slots)])
        return csr_array((np.ones(ends[-1]), np.concatenate(slots), ends), shape=(len(rows), SLOTS))

    pages = [sample.page for sample in samples]
    links = [np.append(page.links, np.uint32(page.key)) for page in pages]
    urls = [sample.url for sample in samples]
    bags = ([page.words for page in pages], links, list(map(_folders_of, urls)), list(map(_words_of, urls)))
    return list(map(matrix, bags))


@lru_cache(maxsize=2 * MOST_LABELS)
def _folders_of(url: str) -> Integers:
    """Return the hashes of a URL's host, of each folder that it lies in, and of its own folder as that."""
    segments = url.partition("?")[0].split("/")
    folders = ["/".join(segments[:end]) for end in range(3, len(segments))]
    return np.array([key_of(folder) for folder in [*folders[:MOST_FOLDERS], f"{folders[-1:]}"]], np.uint32)


@lru_cache(maxsize=2 * MOST_LABELS)
def _words_of(url: str) -> Integers:
    return np.array(list(map(key_of, url_words("/".join(url.split("/")[3:]))[:MOST_URL_WORDS])), np.uint32)
