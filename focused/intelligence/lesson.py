"""What one fetch teaches. Everything that a crawl has learned can be rebuilt from its lessons, in order."""

from dataclasses import dataclass
from enum import IntEnum

from focused.base.arrays import Integers, Records
from focused.relevance.page import Impression

RELEVANT = 0.5  # the least relevance of a relevant page
HUB_SHARE = 0.8


class Occasion(IntEnum):
    """What was fetched. The values are stored."""

    PAGE = 0
    DUPLICATE = 1
    FAILURE = 2


@dataclass(frozen=True, kw_only=True, slots=True)
class Lesson:
    occasion: Occasion
    url: str
    evidence: Records  # on the link, when it was handed out
    relevance: float = 0.0  # the verdict of the moment
    topicality: float = 0.0  # how surely it is on topic, whatever its kind
    worth: float = 0.0  # what such a page is worth when it is on topic: 1 for content, less for a list, else 0
    is_telling: bool = False  # whether its topicality says anything of links like its own; that of spam does not
    impression: Impression | None = None
    sketch: Integers | None = None  # of the text, to tell duplicates

    @property
    def promise(self) -> float:
        """What it counts for as a parent. A list of good links is worth following, though less than an article."""
        return max(self.relevance, HUB_SHARE * self.topicality * self.is_telling)
