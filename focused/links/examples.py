"""The training example that each fetch gives, and what its links inherit from it.

All that a crawl has learned can be rebuilt from its examples, in order.
"""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from focused.base.arrays import Integers, Records
from focused.relevance.features import PageFeatures

RELEVANT = 0.5  # the least relevance of a relevant page
HUB_SHARE = 0.8


class FetchOutcome(IntEnum):
    """What was fetched. The values are stored."""

    PAGE = 0
    DUPLICATE = 1
    FAILURE = 2


@dataclass(frozen=True, kw_only=True, slots=True)
class TrainingExample:
    """What one fetch gives the link model to learn from: the link's features and the page's verdict."""

    fetch_outcome: FetchOutcome
    url: str
    link_features: Records  # on the link, when it was handed out
    relevance: float = 0.0  # the verdict of the moment
    topicality: float = 0.0  # how surely it is on topic, whatever its kind
    worth: float = 0.0  # what such a page is worth when it is on topic: 1 for content, less for a list, else 0
    is_informative: bool = False  # whether its topicality says anything of links like its own; that of spam does not
    page_features: PageFeatures | None = None
    sketch: Integers | None = None  # of the text, to tell duplicates

    @property
    def value_as_parent(self) -> float:
        """The relevance that its links inherit. A list of good links is worth following, if less than an article."""
        as_hub = HUB_SHARE * self.topicality if self.is_informative else 0.0
        return max(self.relevance, as_hub)

    def as_copy_of(self, original: "TrainingExample", relevance: float) -> "TrainingExample":
        """Return a duplicate with the verdict of its original, whose `relevance` may have been revised since."""
        topicality = min(relevance / original.worth, 1.0) if original.worth else original.topicality
        return replace(self, relevance=relevance, topicality=topicality, is_informative=original.is_informative)


def inherit_relevance(link_features: Records, relevance: float, moment: int) -> None:
    in_content = link_features["in_menu"] == 0
    link_features["order"] = moment + np.arange(len(link_features)) / (len(link_features) + 1)
    link_features["parents"] = 1
    link_features["parent_relevance"] = link_features["best_parent"] = link_features["carried"] = relevance
    link_features["share"] = in_content * relevance / (in_content.sum() + 5)


def inherit_path(link_features: Records, parent: TrainingExample) -> None:
    link = parent.link_features[0]
    link_features["depth"] = min(int(link["depth"]) + 1, 2**16 - 1)
    link_features["distance"] = 0 if parent.value_as_parent >= RELEVANT else min(int(link["distance"]) + 1, 255)
