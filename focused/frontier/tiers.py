"""The links that go before or after all others, whatever a strategy says. These numbers are stored."""

from enum import Enum


class Tier(float, Enum):
    """Added to a link's score. A strategy's own scores are far smaller than the gaps between tiers."""

    FORCED = 1e9  # a seed or revisit
    ORDINARY = 0.0
    AVOIDED = -1e9  # a link into a trap, from spam, or to a language that is not wanted
    SHELVED = -1e15  # left over from the crawl that a refresh revisits

    @classmethod
    def of(cls, score: float) -> "Tier":
        return min(cls, key=lambda tier: abs(tier - score))


LEAST_ORDINARY = Tier.AVOIDED / 2


class Precedence(float, Enum):
    """The order among forced links. Those of one kind add up to 1 to it, to set their own order."""

    EXAMPLE = 4.0
    SEED = 3.0
    COUNTEREXAMPLE = 2.0
    FOUND = 1.0  # a search hit, a seed that came later, or a revisit
    LISTING = 0.5


LEAST_SEED = Tier.FORCED + (Precedence.FOUND + Precedence.LISTING) / 2
