"""Pages that answer under one URL and name another as canonical, as Wikipedia's redirects do."""

import re
from collections import Counter
from urllib.parse import unquote

from focused.core.comparison import is_copy
from focused.core.scope import Scope
from focused.extraction.document import Document
from focused.extraction.sites import site_of
from focused.extraction.urls import folder_of, host_of
from focused.frontier.contract import Scorer
from focused.frontier.tiers import Precedence
from focused.store.contract import Store
from focused.store.names import Memo

ENOUGH_CHECKS = 3  # of a host's canonical links, to tell whether they can be relied on
MOST_HELD = 200  # pages in memory; another is downloaded again

_TITLE_END = re.compile(r" [-|\u2013\u2014\u00b7] ")
_FRONT_PAGE = re.compile(r"(?:index|default|home)\.\w+$|(?<=/)home$", re.IGNORECASE)
_LATER_PART = re.compile(r"(?:[?&](?:page|p|pg|paged|start|offset)=|/page/)\d+", re.IGNORECASE)
_SAME_PAGE_BELOW = re.compile(r"/?(?:amp|print|\?.*)?/?")


class Aliases:
    """A canonical link is often wrong, and a row's URL is never corrected. So it is checked before a page is recorded.

    The page counts as redirected while its canonical URL is fetched. If that is another page, it is asked for again.
    """

    def __init__(self, store: Store, scope: Scope) -> None:
        self._store = store
        self._scope = scope
        self._held: dict[str, Document] = {}  # by the URL that each names
        self._right: Counter[str] = Counter()  # by host
        self._wrong: Counter[str] = Counter()

    def claim_of(self, document: Document) -> str | None:
        """Return the page's canonical URL, if that may be another name for it."""
        claim = document.canonical
        return claim if claim and _may_be_alias(document.url, claim) and not self._scope.objection(claim) else None

    def is_reliable(self, document: Document, claim: str) -> bool:
        """Whether it needs no check: the host's links have all been right, and this one spells out the page's title."""
        host = host_of(claim)
        if self._right[host] < ENOUGH_CHECKS or self._wrong[host] or "?" in document.url + claim:
            return False
        name, title = unquote(claim.rpartition("/")[2]).replace("_", " "), _TITLE_END.split(document.title)[0]
        return folder_of(document.url) == folder_of(claim) and name == title and not self._claimant(claim)

    def hold(self, document: Document, claim: str) -> bool:
        """Return whether the page is to wait for the one at `claim`, which must then be fetched."""
        host, entry = host_of(claim), self._store.frontier.find(claim)
        if (entry and entry.ending) or self._wrong[host] >= max(ENOUGH_CHECKS, self._right[host] + 1):
            return False
        if claimant := self._claimant(claim):
            return claimant != document.url and claim in self._held and is_copy(document, self._held[claim])
        if self._store.record.remember(Memo.CLAIMANT.of(claim), document.url, replace=False) != document.url:
            return False  # another worker's page came first
        self._held[claim] = document
        if len(self._held) > MOST_HELD:
            del self._held[next(iter(self._held))]
        return True

    def check(self, url: str, found: Document | None, scorer: Scorer) -> bool:
        """Take what was found at a URL. Return whether a copy of it waits; any other page that does is queued again."""
        claimant = self._claimant(url)
        entry = self._store.frontier.find(claimant) if claimant else None
        if entry is None or entry.detail != url:
            return False
        if held := self._held.pop(url, None):
            if found and not found.noindex and is_copy(held, found):
                self._right[host_of(url)] += 1
                return True
            self._wrong[host_of(url)] += 1
        forced = max(float(entry.evidence["forced"][0]), Precedence.LISTING.value)
        self._store.frontier.reopen([entry.url], [forced], scorer)
        return False

    def _claimant(self, url: str) -> str | None:
        claimant: str | None = self._store.record.recall(Memo.CLAIMANT.of(url))
        return claimant


def _may_be_alias(url: str, claim: str) -> bool:
    """A page that names a home page, its own section or its own first part is not that page."""
    if claim == url or site_of(host_of(claim)) != site_of(host_of(url)):
        return False
    own, claimed = (_FRONT_PAGE.sub("", address.split("/", 3)[3]) for address in (url, claim))
    if own.startswith(claimed.rstrip("/")) and (not claimed or own[len(claimed.rstrip("/")) :].startswith("/")):
        rest = own[len(claimed.rstrip("/")) :]
        if not _SAME_PAGE_BELOW.fullmatch(rest) or (rest and not claimed):
            return False
    return not _LATER_PART.search(url) or _LATER_PART.search(claim) is not None
