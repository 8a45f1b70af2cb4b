"""The interface of a crawl's store, and the values that cross it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from math import inf
from typing import Any, Protocol

from focused.arrays import Floats, Records
from focused.extraction.document import Link

FORMAT_VERSION = 1
RELEVANT = 0.5  # the least relevance of a relevant page
GIVEN_UP = 1800.5  # the pause of a host that does not answer; unlike one that a host asks for, a resume forgets it

Scorer = Callable[[Records], Floats]


class Status(StrEnum):
    """What a downloaded page is. Only a PAGE is exported."""

    PAGE = "page"
    DUPLICATE = "duplicate"
    NOINDEX = "noindex"
    REPLACED = "replaced"  # by a later version
    GONE = "gone"


class Ending(StrEnum):
    """How a link stopped waiting."""

    FETCHED = "fetched"
    REDIRECTED = "redirected"
    LISTED = "listed"  # a sitemap or feed, read for its links
    SKIPPED = "skipped"  # no request was made
    FAILED = "failed"


@dataclass(frozen=True, kw_only=True, slots=True)
class Page:
    """One download. `id` is that of its lesson, and is given by the store."""

    id: int = 0
    url: str
    status: Status = Status.PAGE
    title: str = ""
    text: str = ""
    language: str | None = None
    published: str | None = None
    relevance: float = 0.0
    predicted: float = 0.0
    attributes: Sequence[float] = ()
    anchor_text: str = ""
    parent_url: str | None = None
    depth: int = 0
    is_seed: bool = False
    fetched_at: str = ""
    duplicate_of: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""  # compressed

    @property
    def is_kept(self) -> bool:
        return self.status == Status.PAGE and self.relevance >= RELEVANT

    def is_exported(self, keep: str) -> bool:
        return self.is_kept or (keep == "all" and self.status == Status.PAGE)


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    """A link in the store. While it is leased, nobody else is given it."""

    url: str
    anchor: str
    parent_url: str | None
    payload: str | None
    evidence: Records  # of length 1
    score: float
    attempts: int = 0
    token: str = ""  # tells this lease from a later one on the same link
    ending: Ending | None = None
    detail: str = ""  # the cause of a failure or skip, or where it redirected


@dataclass(frozen=True, kw_only=True, slots=True)
class Outcome:
    ending: Ending
    detail: str = ""
    page: Page | None = None
    lesson: bytes | None = None  # there is one with every page
    pause: float = 0.0  # seconds until the host may be asked again
    marks: Sequence[str] = ()  # names of counters to raise
    supersedes: tuple[int, Status] | None = None  # an earlier download of the URL, and what it is now


@dataclass(frozen=True, kw_only=True, slots=True)
class Rule:
    """Hand out the best link above `floor` whose host is ready, unless one better by `margin` will be ready soon.

    Soon is within `patience` seconds; a host with a download under way counts for the download's first `patience`
    seconds. Scores above 0 count as 0 when the margin is measured.
    """

    floor: float = -inf
    margin: float = inf
    patience: float = 2.0
    per_host: int = 1
    max_pages: float = inf
    max_kept: float = inf
    max_per_host: float = inf


@dataclass(frozen=True, slots=True)
class Wait:
    """Nothing to hand out for at most this long, unless a lease ends first. Infinite if nothing is left."""

    seconds: float


class Store(Protocol):
    """The frontier and the record of one crawl. Each call does bounded work, unless it returns an iterator."""

    shared: bool  # whether other processes change it too

    def offer(self, links: Sequence[Link], parent_url: str | None, evidence: Records, scorer: Scorer) -> int:
        """Queue new links, merge evidence into waiting ones, and return how many were new. URLs are distinct."""

    def has_ended(self, urls: Sequence[str]) -> list[bool]:
        """Return True for URLs that are known to need no more evidence. It may miss some."""

    def lease(self, rule: Rule) -> Entry | Wait:
        """Hand out a link. Leases count against the rule's budgets, so that those are never passed."""

    def complete(self, lease: Entry, outcome: Outcome) -> int | None:
        """End a lease and record its outcome, all or nothing.

        Return the lesson's id, 0 if there is no lesson, or None if the lease had lapsed and nothing was recorded.
        """

    def release(self, lease: Entry, pause: float = 0.0, *, attempted: bool = False) -> None:
        """Put a leased link back, and leave its host alone for `pause` seconds."""

    def pause(self, host: str, seconds: float) -> None: ...

    def reopen(self, urls: Sequence[str], forced: Sequence[float], scorer: Scorer) -> None:
        """Make links that have ended wait again, with this `forced` evidence."""

    def rescore(self, scorer: Scorer, count: int) -> None:
        """Score again about `count` waiting links: the best ones, and the rest in turn."""

    def waiting(self, floor: float = -inf) -> int:
        """Count the waiting links above `floor`."""

    def counters(self) -> dict[str, int]:
        """Return `pages`, `kept`, `failed`, `leased`, `shed` and any outcome's marks."""

    def lessons(self, after: int = 0) -> Iterator[tuple[int, bytes]]:
        """Yield lessons and their ids, which rise, in the order of completion."""

    def pages(self, *, whole: bool = True) -> Iterator[Page]:
        """Yield pages in order. Unless `whole`, they may lack text, headers and body."""

    def page(self, page_id: int) -> Page: ...

    def entries(self) -> Iterator[Entry]:
        """Yield every link, waiting or ended."""

    def revise(self, relevance: Mapping[int, float]) -> None:
        """Replace the relevance of the pages with these ids."""

    def recall(self, name: str) -> Any:
        """Return a remembered JSON value, or None."""

    def remember(self, name: str, value: Any, *, replace: bool = True) -> Any:
        """Store a JSON value durably, along with all offers so far. Return the value that now stands."""

    def checkpoint(self) -> None:
        """Save what is otherwise worked out again, for those who only read. Offers not yet stored are lost."""

    def close(self) -> None: ...
