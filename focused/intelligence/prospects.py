"""How likely a link is to bring a page worth having, whatever that page is about."""

import numpy as np

from focused.base.arrays import Floats, Records
from focused.base.tally import Tally
from focused.extraction.document import Kind
from focused.intelligence.experience import ANCHOR, FOLDER, SITE, TEMPLATE
from focused.intelligence.lesson import Lesson, Occasion
from focused.representation.evidence import DOUBT_SCALE

# How many pages' worth one fetch says about its site. Good sites have lists and dead links too, and no spam.
SAYS_OF_SITE = {Kind.CONTENT: 1.0, Kind.LIST: 0.15, Kind.THIN: 0.4, Kind.WALL: 2.0, Kind.SPAM: 8.0}
FAILURE_SAYS = 0.3  # it costs time, but no budget
PRIOR_PAGES = 2.0
LIKE_PAGES = 4.0  # the same for a shape of URL or an anchor text, which many sites share
CROWDING = 0.12  # a site with e times the usual number of pages loses this much log-probability
FEW_PAGES = 10


class Prospects:
    """Keeps the record of each site, folder and URL template; and across sites, of each shape of URL and anchor."""

    def __init__(self) -> None:
        self._worth, self._pages = Tally(), Tally()
        self._total = self._count = 10.0  # a crawl begins in good faith
        self._downloads = 0
        self._sites = 0

    def learn(self, lesson: Lesson) -> None:
        groups, page = lesson.evidence["groups"][0], lesson.impression
        if page is None:
            self._worth.add(groups[[SITE, FOLDER, TEMPLATE]], 0.0, FAILURE_SAYS)
            return
        says = SAYS_OF_SITE[Kind(page.kind)] * (1 + (lesson.occasion == Occasion.DUPLICATE))
        self._worth.add(groups[SITE : SITE + 1], lesson.worth, says)
        alike = [groups[ANCHOR], groups[TEMPLATE], lesson.evidence["shape"][0], groups[FOLDER]]
        if page.kind in (Kind.LIST, Kind.THIN):  # that a folder's index is a list says nothing of the pages in it
            name = lesson.url.rpartition("/")[2]
            alike = alike[:1] if name.startswith("index.") and "?" not in name else alike if name else alike[:-1]
        self._worth.add(alike, lesson.worth)
        self._total += lesson.worth
        self._count += 1
        self._downloads += 1
        self._sites += not self._pages.read(groups[SITE : SITE + 1])[1][0]
        self._pages.add(groups[SITE : SITE + 1], 1.0)

    def log_worth(self, evidence: Records) -> Floats:
        """Return the log of the expected worth, which is 0 at best, less a little for a site that has had its share."""
        groups, usual = evidence["groups"].T, self._total / self._count
        totals, counts = self._worth.read(np.array([*groups[[SITE, FOLDER, TEMPLATE, ANCHOR]], evidence["shape"]]))
        place = usual
        for level in range(3):
            place = (totals[level] + PRIOR_PAGES * place) / (counts[level] + PRIOR_PAGES)
        promise = usual * (1 - evidence["doubt"] / DOUBT_SCALE)
        anchor = (totals[3] + LIKE_PAGES * usual) / (counts[3] + LIKE_PAGES)
        shape = (totals[4] + PRIOR_PAGES * promise) / (counts[4] + PRIOR_PAGES)
        own = np.minimum(shape, 2 * promise) * np.minimum(anchor / usual, 1)
        worth = np.minimum(own * place / usual, 1)
        share = (self._pages.read(groups[SITE])[1] + FEW_PAGES) / (self._downloads / max(self._sites, 1) + FEW_PAGES)
        return np.asarray(np.log(worth + 1e-6) - CROWDING * np.log(np.maximum(share, 1)))
