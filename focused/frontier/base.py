"""The interface of a frontier, the values that cross it, and the tiers of links."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum
from math import inf
from typing import Protocol

from focused.base.arrays import Floats, Records
from focused.extraction.document import Link

Prioritiser = Callable[[Records], Floats]


class Tier(float, Enum):
    """Added to a link's score. A strategy's own scores are far smaller than the gaps between tiers."""

    FORCED = 1e9  # a seed or revisit
    ORDINARY = 0.0
    AVOIDED = -1e9  # a link into a trap, from spam, or to a language that is not wanted
    LEFT_OUT = -1e15  # too deep, or left over from the crawl that a refresh revisits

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


class Ending(StrEnum):
    """How a link stopped waiting."""

    FETCHED = "fetched"
    REDIRECTED = "redirected"
    LISTED = "listed"  # a sitemap or feed, read for its links
    SKIPPED = "skipped"  # no request was made
    FAILED = "failed"


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    """A link in the frontier. While it is leased, nobody else is given it."""

    url: str
    address: str | None = None  # to ask for, if that is not `url`
    anchor: str
    parent_url: str | None
    payload: str | None
    link_features: Records  # of length 1
    score: float
    attempts: int = 0
    token: str = ""  # tells this lease from a later one on the same link
    ending: Ending | None = None
    detail: str = ""  # the cause of a failure or skip, or where it redirected

    @property
    def precedence(self) -> float:
        """Its place among the links that go before all others, or 0 if it competes."""
        return float(self.link_features["forced"][0])


@dataclass(frozen=True, kw_only=True, slots=True)
class Rule:
    """Hand out the best link above `floor` whose host is ready, unless one better by `margin` will be ready soon.

    Soon is within `patience` seconds; a host with a download under way counts for the download's first `patience`
    seconds. Scores above 0 count as 0 when the margin is measured. A link below `bar` has a margin of its own.

    With a `site_delay`, and at Wikimedia always, a host is ready only if its site has a free slot.
    """

    floor: float = -inf
    margin: float = inf
    bar: float = -inf
    margin_below_bar: float = inf
    patience: float = 2.0
    per_host: int = 1
    site_delay: float = 0.0
    max_pages: float = inf
    max_kept: float = inf
    max_per_host: float = inf
    max_per_site: float = inf
    site_share: float = inf  # like `max_per_site`, but for this lease alone


@dataclass(frozen=True, slots=True)
class Wait:
    """Nothing to hand out for at most this long, unless a lease ends first. Infinite if nothing is left."""

    seconds: float


class Links(Protocol):
    """What can be read of a frontier."""

    def waiting(self, floor: float = -inf) -> int:
        """Count the waiting links above `floor`."""

    def best(self, ceiling: float, count: int) -> list[Entry]:
        """Return the best waiting links that score no more than `ceiling`."""

    def find(self, url: str) -> Entry | None: ...

    def entries(self, ending: Ending | None = None) -> Iterator[Entry]:
        """Yield every link, or those that ended so."""


class Frontier(Links, Protocol):
    """The links of one crawl. Each call does bounded work. A lease ends by `release`, or by the record's `complete`."""

    def offer(
        self, links: Sequence[Link], parent_url: str | None, link_features: Records, prioritise: Prioritiser
    ) -> None:
        """Queue new links, and merge link features into waiting ones. URLs are distinct."""

    def lease(self, rule: Rule) -> Entry | Wait:
        """Hand out a link. Leases count against the rule's budgets, so that those are never passed."""

    def claim(self, url: str) -> Entry | None:
        """Lease a waiting link whose page is at hand already, so that no request will be made."""

    def score_at(self, rank: int) -> float:
        """Return the score of the waiting link that has this rank, from 1, or minus infinity if there are fewer."""

    def vacate(self, lease: Entry) -> None:
        """Say that a lease's download is over, so that its host can be asked again while the page is read."""

    def release(self, lease: Entry, pause: float = 0.0, *, attempted: bool = False) -> None:
        """Put a leased link back, and leave its host alone for `pause` seconds."""

    def pause(self, host: str, seconds: float, *, lasting: bool = True) -> None:
        """Leave a host alone. A resumed crawl forgets a pause that is not `lasting`."""

    def reopen(self, urls: Sequence[str], forced: Sequence[float], prioritise: Prioritiser) -> None:
        """Make links that have ended wait again, with this `forced` link features."""

    def rescore(self, prioritise: Prioritiser, count: int) -> None:
        """Score again about `count` waiting links: the best ones, and the rest in turn."""
