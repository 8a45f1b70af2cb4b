"""How a page stands among the other pages of a crawl."""

from collections.abc import Sequence

import numpy as np

from focused.base.arrays import Floats, Integers, logit, reduce_runs, sigmoid
from focused.intelligence.resemblance import Resemblance
from focused.intelligence.tally import Tally
from focused.representation.impression import Impression
from focused.representation.vectors import DIMENSIONS

CONTEXT = ("first_look", "contrast", "folder", "parents", "children", "words", "resemblance", "section", "endorsement")


class Context:
    """Fed with first looks, in log-odds. Throughout, a page's own part is taken out of what is said of it."""

    def __init__(self) -> None:
        self.count = 0
        self.masses = np.zeros(2)  # of the pages that look relevant, and not
        self._sums = np.zeros((2, DIMENSIONS), np.float32)  # of their vectors
        self._sum = np.zeros(DIMENSIONS, np.float32)
        self._total = self._total_odds = 0.0
        self._resemblance = Resemblance()
        self._pages, self._linked, self._folders, self._sections, self._words = (Tally() for _ in range(5))

    @property
    def centre(self) -> Floats:
        return self._sum / (self.count + 2)

    def folder_shares(self, folders: Integers) -> Floats:
        return np.asarray(self._sections.read(folders)[1] / max(self.count, 1))

    def add(self, page: Impression, look: float) -> None:
        belief = float(sigmoid(look))
        shares = np.array([belief, 1 - belief]) ** 2
        self._sums += shares[:, None] * page.vector
        self._sum += page.vector
        self.masses += shares
        self.count += 1
        self._total += belief
        self._total_odds += look
        self._resemblance.add(page, belief)
        self._pages.add([page.key], belief)
        self._linked.add(page.links, belief)
        self._folders.add(page.folders, belief)
        self._sections.add(page.folders[:1], look)
        self._words.add(page.words, belief)

    def features(self, pages: Sequence[Impression], looks: Floats) -> Floats:
        """Return the columns named by CONTEXT, but for the first."""
        belief = sigmoid(looks)
        usual = (self._total + 0.5) / (self.count + 1)
        usual_odds = logit(usual)
        shares = np.array([belief, 1 - belief]).T ** 2
        vectors = np.array([page.vector for page in pages], np.float32)
        own = shares * np.any(vectors, axis=1, keepdims=True)
        good, bad = ((vectors @ self._sums.T - own) / (self.masses - shares + 0.5)).T

        def lift(totals: Floats, counts: Floats, strength: float) -> Floats:
            return np.asarray(logit((totals + strength * usual) / (counts + strength)) - usual_odds)

        folders = np.array([page.folders for page in pages])
        totals, counts = self._folders.read(folders)
        folder = np.full(len(pages), usual)
        for level in (2, 1, 0):
            folder = (totals[:, level] - belief + 2 * folder) / (counts[:, level] - 1 + 2)
        totals, counts = self._sections.read(folders[:, 0])
        outside = (self._total_odds - totals) / (self.count - counts + 1e-6)
        known = (counts - 1) / (counts + 3) * (self.count - counts) / (self.count - counts + 4)
        section = known * ((totals - looks) / (counts - 1 + 1e-6) - outside)
        linked, counts = self._linked.read(np.array([page.key for page in pages], np.uint32))
        parents = lift(linked, counts, 1)
        lengths = np.array([len(page.links) for page in pages])
        totals, counts = self._pages.read(np.concatenate([page.links for page in pages]))
        children = lift(reduce_runs(np.add, totals, lengths), reduce_runs(np.add, counts, lengths), 1)
        lengths = np.array([len(page.words) for page in pages])
        totals, counts = self._words.read(np.concatenate([page.words for page in pages]))
        words = reduce_runs(np.add, lift(totals - np.repeat(belief, lengths), counts - 1, 2), lengths) / (lengths + 10)
        alike = self._resemblance.lifts(pages, belief)
        return np.array(
            [good - bad, logit(folder) - usual_odds, parents, children, words, alike, section, linked / (linked + 1)]
        ).T
