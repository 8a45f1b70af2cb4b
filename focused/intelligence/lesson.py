"""What one fetch teaches. Everything that a crawl has learned can be rebuilt from its lessons, in order."""

from dataclasses import dataclass
from enum import IntEnum

from focused.base.arrays import Integers, Records
from focused.representation.impression import Impression

RELEVANT = 0.5  # the least relevance of a relevant page


class Occasion(IntEnum):
    """What was fetched. The values are stored."""

    PAGE = 0
    DUPLICATE = 1
    FAILURE = 2


@dataclass(frozen=True, kw_only=True, slots=True)
class Lesson:
    occasion: Occasion
    url: str  # the canonical one
    evidence: Records  # on the link, when it was handed out
    relevance: float = 0.0  # the verdict of the moment
    impression: Impression | None = None
    sketch: Integers | None = None  # of the text, to tell duplicates
