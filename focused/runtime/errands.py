"""What a request of ours is for."""

import time
from dataclasses import dataclass, field

from scrapy import Request
from scrapy.exceptions import IgnoreRequest

from focused.frontier.contract import Entry

ERRAND = "focused_errand"  # in a request's meta
OWN_REQUEST = "focused_own_request"  # in the meta of one that is ours and has no errand
READ_BYTES = "focused_read_bytes"  # in a request's meta: only the start of the body is wanted
PRIORITY_PER_SCORE = 1000


@dataclass(frozen=True, slots=True)
class Errand:
    lease: Entry
    is_robots: bool = False  # the link's robots.txt, which must be known first
    is_tdmrep: bool = False  # likewise
    began: float = field(default_factory=time.monotonic)

    @property
    def is_page(self) -> bool:
        return not (self.is_robots or self.is_tdmrep)


class PrivateAddressError(IgnoreRequest):
    """The request would reach a private address."""


def errand_of(request: Request | None) -> Errand | None:
    """Return None for a request that other code made, even with a copy of the meta of ours."""
    return request.meta.get(ERRAND) if request and request.errback else None


def priority_of(score: float) -> int:
    return round(PRIORITY_PER_SCORE * max(-1000.0, min(score, 1000.0)))
