"""URLs that stand for one page: canonical links, other spellings, session ids and archived copies."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from urllib.parse import unquote

from focused.crawler.dedup import is_copy
from focused.crawler.link_scheduler import LinkScheduler
from focused.crawler.scope import Scope
from focused.extraction.document import Document, Kind
from focused.extraction.urls import (
    Target,
    folder_of,
    host_of,
    is_token,
    locate,
    normalise,
    original_of,
    route_of,
    site_of,
    spellings,
)
from focused.frontier.base import Ending, Entry, Precedence
from focused.store.base import Store
from focused.store.formats import MetadataKey

ENOUGH_CHECKS = 3  # of a host's canonical links, to tell whether they can be relied on
MOST_HELD = 200  # pages in memory; another is downloaded again

_TITLE_END = re.compile(r" [-|\u2013\u2014\u00b7] ")
_FRONT_PAGE = re.compile(r"(?:index|default|home)\.\w+$|(?<=/)home$", re.IGNORECASE)
_LATER_PART = re.compile(r"(?:[?&](?:page|p|pg|paged|start|offset)=|/page/)\d+", re.IGNORECASE)
_SAME_PAGE_BELOW = re.compile(r"/?(?:amp|print|\?.*)?/?")

VARIANT = "the same page as another URL"
LEAST_PAGES = 2  # must each have had a duplicate under another value, before a parameter is taken not to matter
REMEMBERED_URLS = 100_000
STORED_URLS = 50  # of those that have shown one parameter not to matter


# Small numbers and words are never ignored: `page=2` and `lang=de` matter on some of a host's pages and not on others.
_ID = re.compile(r"(?=.*\d).{5}|.{12}")
_PARAMETER = re.compile(r"(?<=[?&;])([^=&;?/]+)=([^&;?]*)")

Parameter = tuple[str, str]  # a host and a name

HELD = "an archive's copy, and the original is not known to be dead"
_DEAD = ("HTTP 404", "HTTP 410", "HTTP 5", "soft 404", "unknown host", "connection ", "the proxy", "timed out")


class CanonicalLinks:
    """Checks canonical links before their pages are recorded, since they are often wrong and a row's URL never changes.

    The page counts as redirected while its canonical URL is fetched. If that is another page, it is asked for again.
    """

    def __init__(self, store: Store, scope: Scope, scheduler: LinkScheduler) -> None:
        self._store = store
        self._scheduler = scheduler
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
        if self._store.record.set_metadata(MetadataKey.CLAIMANT.of(claim), document.url, replace=False) != document.url:
            return False  # another worker's page came first
        self._held[claim] = document
        if len(self._held) > MOST_HELD:
            del self._held[next(iter(self._held))]
        return True

    def check(self, url: str, found: Document | None) -> bool:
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
        self._scheduler.reopen([entry.url], max(entry.precedence, Precedence.LISTING.value))
        return False

    def _claimant(self, url: str) -> str | None:
        claimant: str | None = self._store.record.get_metadata(MetadataKey.CLAIMANT.of(url))
        return claimant


def _may_be_alias(url: str, claim: str) -> bool:
    """Return False if a page names a home page, its own section or its own first part as canonical."""
    if claim == url or site_of(host_of(claim)) != site_of(host_of(url)):
        return False
    own, claimed = (_FRONT_PAGE.sub("", address.split("/", 3)[3]) for address in (url, claim))
    if own.startswith(claimed.rstrip("/")) and (not claimed or own[len(claimed.rstrip("/")) :].startswith("/")):
        rest = own[len(claimed.rstrip("/")) :]
        if not _SAME_PAGE_BELOW.fullmatch(rest) or (rest and not claimed):
            return False
    return not _LATER_PART.search(url) or _LATER_PART.search(claim) is not None


class UrlVariants:
    """Finds the other spellings of a URL, and learns which of a host's parameters are session ids. Those are stored."""

    def __init__(self, store: Store, scheduler: LinkScheduler) -> None:
        self._store = store
        self._scheduler = scheduler
        self._under_way: dict[str, list[str]] = {}  # each with the URLs that were skipped for it
        self._first: dict[str, str] = {}  # by a URL in its plainest spelling, or without one parameter's value
        self._repeated: defaultdict[Parameter, set[str]] = defaultdict(set)  # the URLs without its value
        self._differing: Counter[Parameter] = Counter()
        self._recorded: set[str] = set()  # the URLs without a value that have given a page
        self._loaded: set[str] = set()  # the hosts whose stored parameters have been read

    def stand_in_for(self, lease: Entry) -> str | None:
        """Return another URL of the page that has been fetched or is under way. If there is none, this one now is."""
        url, others = lease.url, spellings(lease.url)
        forms = list(_without_values(url))
        if lease.payload or (len(others) == 1 and not forms):
            return None
        keys = [others[0], *(form for parameter, form, value in forms if self._is_ignored(parameter, form, value))]
        plain = normalise(self.without_session(url))
        for other in dict.fromkeys(filter(None, [*map(self._first.get, keys), *others, plain])):
            if other != url and other in self._under_way:
                self._under_way[other].append(url)
                return other
            if other != url and (entry := self._store.frontier.find(other)) and entry.ending == Ending.FETCHED:
                return other
        if len(self._first) > REMEMBERED_URLS:
            self._first.clear()
            self._recorded.clear()
        self._first |= dict.fromkeys([others[0], *(form for _, form, _ in forms)], url)
        self._under_way.setdefault(url, [])
        return None

    def without_session(self, address: str) -> str:
        """Remove the parameters that are known not to matter, and leave the rest as it is."""
        for parameter, form, value in _without_values(normalise(address) or address):
            if self._is_ignored(parameter, form, value):
                address = _without(address, parameter[1])
        return address

    def plain_target(self, document: Document) -> Target | None:
        """Return the URL under which to record a page whose own has a session id."""
        if route_of(document.url):
            return None
        target = locate(self.without_session(document.address or document.url))
        return target if target and target.url != document.url else None

    def end(self, url: str, ending: Ending) -> None:
        """If a URL brought no page, those that were skipped for it get their turn."""
        skipped, frontier = self._under_way.pop(url, []), self._store.frontier
        if ending not in (Ending.FETCHED, Ending.LISTED):
            self._scheduler.reopen_entries(list(filter(None, map(frontier.find, skipped))))

    def note_duplicate(self, document: Document, original: str) -> None:
        if document.kind in (Kind.CONTENT, Kind.LIST):  # walls and empty pages are alike under any id
            known = {form for _, form, _ in _without_values(original)}
            for parameter, form, _ in _without_values(document.url):
                if form in known or _without(document.url, parameter[1]) == original:
                    self._load(parameter[0])
                    self._repeated[parameter].add(form)
                    self._save(parameter)

    def note_page(self, url: str) -> None:
        """Take a page that is no duplicate."""
        for parameter, form, _ in _without_values(url):
            if form in self._recorded:
                self._load(parameter[0])
                self._differing[parameter] += 1
                self._save(parameter)
            self._recorded.add(form)

    def _is_ignored(self, parameter: Parameter, form: str, value: str) -> bool:
        """Return whether it is a session id. One that is not random may be an article's id on an untried path."""
        self._load(parameter[0])
        return self._is_learned(parameter) and (is_token(value) or form in self._repeated[parameter])

    def _is_learned(self, parameter: Parameter) -> bool:
        return len(self._repeated.get(parameter, ())) >= LEAST_PAGES + self._differing[parameter] * 2

    def _stored(self, host: str) -> dict[str, list[str]]:
        return dict(self._store.record.get_metadata(MetadataKey.SESSION_PARAMETERS.of(host)) or {})

    def _load(self, host: str) -> None:
        if host not in self._loaded:
            self._loaded.add(host)
            for name, forms in self._stored(host).items():
                self._repeated[host, name].update(forms)

    def _save(self, parameter: Parameter) -> None:
        """Store a parameter that is learned, and remove one that has turned out to matter."""
        if parameter in self._repeated:
            host, name = parameter
            stored = self._stored(host)
            learned = {other: forms for other, forms in stored.items() if other != name}
            if self._is_learned(parameter):
                learned[name] = sorted(self._repeated[parameter])[:STORED_URLS]
            if learned != stored:
                self._store.record.set_metadata(MetadataKey.SESSION_PARAMETERS.of(host), learned)


def _without_values(url: str) -> Iterator[tuple[Parameter, str, str]]:
    """Yield each parameter that may be a session id, the URL without its value, and the value."""
    if route_of(url):  # it would be taken for part of a value
        return
    for found in _PARAMETER.finditer(url):
        if _ID.match(found[2]):
            yield (host_of(url), found[1]), f"{url[: found.start(2)]} {url[found.end(2) :]}", found[2]


def _without(url: str, name: str) -> str:
    path, mark, query = url.partition("?")
    path = re.sub(rf"[&;]{re.escape(name)}=[^&;/]*", "", path)
    query = re.sub(rf"(?<![^&;]){re.escape(name)}=[^&;?]*[&;]?", "", query)
    return (path + mark + query).rstrip("?&;")


class ArchivedCopies:
    """Holds an archive's copy of a page back until the original proves dead.

    A page that refuses us, by robots.txt, a 403 or a wall, is not dead, and its copy is no way round that.
    """

    def __init__(self, store: Store, scope: Scope, scheduler: LinkScheduler) -> None:
        self._store = store
        self._scheduler = scheduler
        self._scope = scope
        self._dead_hosts: set[str] = set()

    def hold(self, lease: Entry) -> bool:
        """Return whether a link is a copy that must not be fetched for now, as its original may be alive.

        An original that no page links is never asked for, since its address may have been taken over. Its copy is
        fetched, unless another copy led to it: an archive rewrites every link, and the crawl would never leave.
        """
        original = original_of(lease.url)
        is_asked_for = lease.link_features["forced"][0] or lease.link_features["hops"][0] or lease.payload
        if not original or is_asked_for or self._scope.objection(original) or host_of(original) in self._dead_hosts:
            return False
        entry = self._store.frontier.find(original)
        if entry is None:
            return original_of(lease.parent_url or "") is not None
        if entry.ending == Ending.FAILED and entry.detail.startswith(_DEAD):
            return False
        if not entry.ending:
            key = MetadataKey.COPIES.of(host_of(original))
            held = list((self._store.record.get_metadata(key) or {}).items())[-MOST_HELD:]
            self._store.record.set_metadata(key, dict(held) | {original: lease.url})
        return True

    def note_failure(self, url: str, cause: str) -> None:
        if cause.startswith(_DEAD) and (
            copy := (self._store.record.get_metadata(MetadataKey.COPIES.of(host_of(url))) or {}).get(url)
        ):
            self._release([copy])

    def note_dead_host(self, host: str) -> None:
        self._dead_hosts.add(host)
        self._release(list((self._store.record.get_metadata(MetadataKey.COPIES.of(host)) or {}).values()))

    def _release(self, urls: list[str]) -> None:
        held = [url for url in urls if (entry := self._store.frontier.find(url)) and entry.detail == HELD]
        self._scheduler.reopen(held, 0.0)
