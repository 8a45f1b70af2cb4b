"""The page judge: is a downloaded page on topic?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from focused.base.arrays import Floats, logit, reduce_runs, sigmoid, unit
from focused.intelligence.logistic import fit_correction
from focused.intelligence.tally import Tally
from focused.representation.embeddings import DIMENSIONS
from focused.representation.impression import SIGNALS, Impression

CONTEXT = ("first_look", "contrast", "folder", "parents", "children", "words")
FEATURES = (*SIGNALS, *CONTEXT)

CONTEXT_PAGES = 15  # with this many pages met, the second look counts half
MOST_LIFT = 4.0  # log-odds; good company alone must not carry a page whose own text is about something else
TYPICAL_PAGES = 20  # until this many pages look relevant, being unlike them says little against a page
MAX_MARKS = 500
EXCLUSION = 8.0  # log-odds taken from a page that is all about an excluded word
MARK_PRECISION = 0.15
MOST_SURE = 3.0


@dataclass(frozen=True, kw_only=True, slots=True)
class JudgeWeights:
    """Two linear models, each ending in its intercept."""

    first: Floats  # over SIGNALS
    second: Floats  # over FEATURES


def _doubted(log_odds: Floats) -> Floats:
    """Bound log-odds, so that no verdict is too sure for a mark to overturn."""
    return np.asarray(MOST_SURE * np.tanh(log_odds / MOST_SURE))


class Judge:
    """Takes a first look at a page alone, and a second at it among the crawl's other pages.

    The second look is fed by first looks only, and those depend on nothing but the topic. So feedback cannot
    feed on itself and drift from what was asked. Pages marked by the user then correct the result.
    """

    def __init__(self, weights: JudgeWeights) -> None:
        self._weights = weights
        self._count = 0
        self._total = 0.0
        self._sums = np.zeros((2, DIMENSIONS), np.float32)  # of the vectors of pages that look relevant, and not
        self._masses = np.zeros(2)
        self._pages, self._linked, self._folders, self._words = Tally(), Tally(), Tally(), Tally()
        self._marks: Mapping[int, bool] = {}
        self._marked: dict[int, Impression] = {}
        self._correction: tuple[Floats, Floats, Floats] | None = None
        self._corrected_at = 0

    def mark(self, marks: Mapping[int, bool]) -> None:
        """Take the user's verdicts, by URL hash. Call it before those pages are met."""
        self._marks = marks

    def meet(self, page: Impression) -> None:
        """Add a page to the context in which pages are judged."""
        belief = float(sigmoid(self._first_look([page])[0]))
        shares = np.array([belief, 1 - belief]) ** 2
        self._sums += shares[:, None] * page.vector
        self._masses += shares
        self._count += 1
        self._total += belief
        self._pages.add([page.key], belief)
        self._linked.add(page.links, belief)
        self._folders.add(page.folders, belief)
        self._words.add(page.words, belief)
        if page.key in self._marks and len(self._marked) < MAX_MARKS:
            self._marked[page.key] = page
            self._correction = None

    def topicality(self, pages: Sequence[Impression]) -> Floats:
        """Return the probability that each of these pages, all met before, is on topic."""
        log_odds = self._log_odds(pages)
        if self._marked:
            log_odds = _doubted(log_odds) + self._corrections(pages)
        return np.array([self._marks.get(p.key, r) for p, r in zip(pages, sigmoid(log_odds), strict=True)], float)

    def features(self, pages: Sequence[Impression]) -> Floats:
        """Return the inputs of the second look, named by FEATURES."""
        own = self._first_look(pages)
        belief = sigmoid(own)
        usual = (self._total + 0.5) / (self._count + 1)
        usual_odds = logit(usual)
        shares = np.array([belief, 1 - belief]).T ** 2  # throughout, a page's own part is taken out
        vectors = np.array([page.vector for page in pages], np.float32)
        good, bad = ((vectors @ self._sums.T - shares) / (self._masses - shares + 0.5)).T

        def lift(totals: Floats, counts: Floats, strength: float) -> Floats:
            return np.asarray(logit((totals + strength * usual) / (counts + strength)) - usual_odds)

        totals, counts = self._folders.read(np.array([page.folders for page in pages]))
        folder = np.full(len(pages), usual)
        for level in (2, 1, 0):
            folder = (totals[:, level] - belief + 2 * folder) / (counts[:, level] - 1 + 2)
        parents = lift(*self._linked.read(np.array([page.key for page in pages], np.uint32)), 1)
        lengths = np.array([len(page.links) for page in pages])
        totals, counts = self._pages.read(np.concatenate([page.links for page in pages]))
        children = lift(reduce_runs(np.add, totals, lengths), reduce_runs(np.add, counts, lengths), 1)
        lengths = np.array([len(page.words) for page in pages])
        totals, counts = self._words.read(np.concatenate([page.words for page in pages]))
        words = reduce_runs(np.add, lift(totals - np.repeat(belief, lengths), counts - 1, 2), lengths) / (lengths + 10)
        context = [own, good - bad, logit(folder) - usual_odds, parents, children, words]
        return np.concatenate([np.array([page.signals for page in pages]), np.array(context).T], axis=1)

    def _first_look(self, pages: Sequence[Impression]) -> Floats:
        looks = np.array([page.signals for page in pages]) @ self._weights.first[:-1] + self._weights.first[-1]
        looks = np.minimum(np.maximum(looks, -8), 8) - EXCLUSION * np.array([page.excluded for page in pages])
        for index, page in enumerate(pages):
            if page.key in self._marks:
                looks[index] = max(looks[index], 4) if self._marks[page.key] else min(looks[index], -4)
        return np.asarray(looks)

    def _log_odds(self, pages: Sequence[Impression]) -> Floats:
        features = self.features(pages)
        first = features[:, FEATURES.index("first_look")]
        second = features @ self._weights.second[:-1] + self._weights.second[-1]
        second -= EXCLUSION * np.array([page.excluded for page in pages])
        trust = self._count / (self._count + CONTEXT_PAGES)
        shift = np.minimum(second - first, MOST_LIFT)
        shift[shift < 0] *= min(1.0, self._masses[0] / TYPICAL_PAGES)
        return np.asarray(first + trust * shift)

    def _corrections(self, pages: Sequence[Impression]) -> Floats:
        """Shift log-odds as the marked pages show, most for pages like them: a small Gaussian process."""

        def kernel(these: Sequence[Impression], centre: Floats, marked: Floats) -> Floats:
            vectors = unit(np.array([page.vector for page in these], np.float32) - centre)
            return np.asarray(0.15 + np.maximum(vectors @ marked.T, 0) ** 2)

        if self._correction is None or self._count > 1.1 * self._corrected_at:
            examples = list(self._marked.values())
            centre = self._sums.sum(axis=0) / (self._masses.sum() + 5)
            marked = unit(np.array([page.vector for page in examples], np.float32) - centre)
            values, axes = np.linalg.eigh(kernel(examples, centre, marked))
            root = np.sqrt(np.maximum(values, 1e-3))
            targets = np.array([self._marks[page.key] for page in examples], float)
            marks, self._marks = self._marks, {}
            unaided = _doubted(self._log_odds(examples))
            self._marks = marks
            weights = fit_correction(axes * root, targets, unaided, MARK_PRECISION, steps=12)
            self._correction, self._corrected_at = (centre, marked, axes @ (weights / root)), self._count
        centre, marked, weights = self._correction
        return np.asarray(kernel(pages, centre, marked) @ weights)
