"""The evidence that links take from their parent, once it has been judged."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from focused.base.arrays import Records
from focused.base.limits import FIRST_LISTINGS
from focused.extraction.document import Link
from focused.extraction.urls import host_of
from focused.frontier.tiers import Precedence
from focused.intelligence.lesson import RELEVANT, Lesson


def inherit_relevance(evidence: Records, relevance: float, moment: int) -> None:
    in_content = evidence["in_menu"] == 0
    evidence["order"] = moment + np.arange(len(evidence)) / (len(evidence) + 1)
    evidence["parents"] = 1
    evidence["parent_relevance"] = evidence["best_parent"] = evidence["carried"] = relevance
    evidence["share"] = in_content * relevance / (in_content.sum() + 5)


def inherit_path(evidence: Records, parent: Lesson) -> None:
    link = parent.evidence[0]
    evidence["depth"] = min(int(link["depth"]) + 1, 2**16 - 1)
    evidence["distance"] = 0 if parent.promise >= RELEVANT else min(int(link["distance"]) + 1, 255)


class Listings:
    """A sitemap or feed costs no budget and has no words to go by, so a host's first few do not have to compete."""

    def __init__(self) -> None:
        self._by_host: defaultdict[str, set[str]] = defaultdict(set)

    def promote(self, parent: Lesson, links: Sequence[Link], evidence: Records) -> None:
        if parent.promise >= RELEVANT or parent.evidence["forced"][0]:
            for place in np.flatnonzero(evidence["is_listing"]).tolist():
                promoted = self._by_host[host_of(links[place].url)]
                if len(promoted) < FIRST_LISTINGS:
                    promoted.add(links[place].url)
                    evidence["forced"][place] = Precedence.LISTING.value
