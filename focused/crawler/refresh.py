"""Revisiting a finished crawl, without taking a maintenance notice or a wall for the new page."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from contextlib import closing
from enum import Enum, auto
from functools import partial
from itertools import chain
from pathlib import Path

from focused.base.arrays import Integers
from focused.crawler.dedup import SHAPE, TEXT, TITLE, share_kept, similarity
from focused.crawler.link_scheduler import LinkScheduler
from focused.crawler.page_reader import ParsedPage
from focused.crawler.stops import FINISHED, UNANSWERED, Stop
from focused.extraction.directives import TDMREP_UNKNOWN, directives_of, opt_outs_of
from focused.extraction.document import Document, Kind, RawResponse
from focused.extraction.urls import host_of, normalise
from focused.frontier.base import Ending, Entry, Precedence
from focused.links.examples import RELEVANT
from focused.store.base import Store
from focused.store.formats import Count, MetadataKey
from focused.store.pages import Page, Status
from focused.store.sqlite.database import Counts, connect, layout_of
from focused.store.sqlite.record import ReadableSqliteRecord

LEAST_KEPT = 0.5  # of a page's words are in a version that was only edited
SAME_PLACEHOLDER = 0.6  # of their runs; one may quote the URL, the time or a request's id
REMEMBERED = 8  # for each host
NOTICE_CHARACTERS = 600

_NOTICE = re.compile(
    r"\b(?:for|under|undergoing|scheduled|planned|in|en) maintenance|maintenance (?:mode|work)|^\W*maintenance\W*$"
    r"|(?:temporarily|currently) (?:unavailable|down|offline)|service unavailable|\bbe (?:right )?back\b"
    r"|(?:try again|check back) (?:later|soon|shortly|in a)|database (?:connection|error)|server error|bad gateway"
    r"|wartungs(?:arbeiten|modus)|en mantenimiento|in manutenzione|em manutenção"
    r"|технические работы|メンテナンス中|维护中",
    re.IGNORECASE | re.MULTILINE,
)

PLACEHOLDER = "a placeholder, such as a maintenance page"
MUCH_SHORTER = 2 / 3

# The recorded causes of failure that say nothing of the page: a server's trouble, or that of the way to it.
_TEMPORARY = re.compile(r"HTTP (?:5|408|429)|timed out|connection|unknown host|TLS handshake|the proxy|body cut short")


def is_unlike(before: Page, document: Document) -> bool:
    """Whether most of what the page said is gone."""
    return share_kept(before.text, document.text) < LEAST_KEPT


def is_notice(before: Page, document: Document) -> bool:
    """Whether a download is by its own look no new version of the page."""
    if document.is_script_shell or (document.kind != before.kind and document.kind in (Kind.THIN, Kind.WALL)):
        return True
    return reads_as_notice(document)


def reads_as_notice(document: Document) -> bool:
    text = document.judged_text
    return len(text) < NOTICE_CHARACTERS and _NOTICE.search(f"{document.title}\n{text}") is not None


class Placeholders:
    """Pages of one host that were different, and now say the same, show a placeholder, whatever its words."""

    def __init__(self) -> None:
        self._by_host: defaultdict[str, deque[tuple[str, Integers]]] = defaultdict(partial(deque, maxlen=REMEMBERED))

    def add(self, parsed: ParsedPage) -> None:
        """Take a download that is unlike its page's last version."""
        self._by_host[host_of(parsed.document.url)].append((parsed.document.url, parsed.sketch))

    def is_repeated(self, parsed: ParsedPage) -> bool:
        url, sketch = parsed.document.url, parsed.sketch
        return any(other != url and _is_same(sketch, seen) for other, seen in self._by_host.get(host_of(url), ()))


def _is_same(one: Integers, other: Integers) -> bool:
    if one[TITLE] != other[TITLE]:
        return bool((one[TEXT] == other[TEXT]).all())
    return max(similarity(one[TEXT], other[TEXT]), similarity(one[SHAPE], other[SHAPE])) >= SAME_PLACEHOLDER


def is_due(folder: Path) -> bool:
    """Whether `refresh=auto` refreshes the crawl in a folder, or carries a refresh on.

    A crawl that waits only for hosts that do not answer is due, as they may never do so.
    """
    with closing(connect(folder)) as db:
        record = ReadableSqliteRecord(db, layout_of(db), Counts(db))
        has_refreshed = record.get_metadata(MetadataKey.JOB).get("refresh") or record.get_metadata(MetadataKey.REFRESH)
        has_ended = has_refreshed or record.get_metadata(MetadataKey.STOP) in (*FINISHED, Stop.HOSTS)
        return bool(has_ended and record.counts()[Count.PAGES])


class Answer(Enum):
    """What a download with status 200 turns out to be."""

    PAGE = auto()
    PLACEHOLDER = auto()
    DOUBTFUL = auto()  # to be asked for again, when the host's other pages have answered


class Refresh:
    """Asks again for the pages that are or were relevant and the hubs that led to them, and follows only new links.

    Links that failed for a temporary cause are tried again. A page stays until it is known to be gone. Unchanged pages
    cost no budget. An interrupted refresh carries on; a finished one starts over.
    """

    def __init__(
        self, store: Store, scheduler: LinkScheduler, without_session: Callable[[str], str], last_stop: str | None
    ) -> None:
        """If the last run stopped for want of answers, the links that it could not fetch are followed too."""
        self._record = record = store.record
        self._frontier = store.frontier
        self._scheduler = scheduler
        versions = list(record.pages(whole=False))
        pages = {page.url: page for page in versions}
        self._ids = {url: page.id for url, page in pages.items()}  # of each one's last version
        self._duplicates: defaultdict[str, list[str]] = defaultdict(list)
        for page in pages.values():
            if page.status == Status.DUPLICATE and page.duplicate_of:
                self._duplicates[page.duplicate_of].append(page.url)
        self._placeholders = Placeholders()
        self._doubted: set[str] = set()
        self._needed_whole: set[str] = set()
        self._answered: set[str] = set()  # the URLs that have given a page, or said that they have none
        self._redirected: defaultdict[str, dict[str, bool]] = defaultdict(dict)  # by target: who, and whether for good
        self._retried: set[str] = set()
        start = record.get_metadata(MetadataKey.REFRESH)
        if start is None:
            self._reopen(versions, without_session)
            if last_stop not in UNANSWERED:
                record.set_metadata(MetadataKey.FOUND_AFTER, record.last_id())
            found_after = record.get_metadata(MetadataKey.FOUND_AFTER) or 0
            start = {"lessons": found_after, "last_page": max(self._ids.values(), default=0)}
            start = record.set_metadata(MetadataKey.REFRESH, start | {"pages": record.counts()[Count.PAGES]})
        self._last_page: int = start["last_page"]
        self.pages_before: int = start["pages"]
        scheduler.begin_refresh(start["lessons"])

    def _reopen(self, versions: list[Page], without_session: Callable[[str], str]) -> None:
        was_kept = {
            page.url: page
            for page in versions
            if page.is_kept or (page.status in (Status.REPLACED, Status.GONE) and page.relevance >= RELEVANT)
        }
        led_to = Counter(normalise(page.parent_url or "") for page in was_kept.values())
        for page in versions:  # one recorded with a session id is named without it by the pages recorded later
            if (plain := without_session(page.url)) != page.url and plain not in self._ids:
                led_to[page.url] += led_to[plain]
        worth = {
            page.url: 0.0 if page.status == Status.GONE else page.relevance + led_to[page.url]
            for page in versions
            if page.url in was_kept or page.is_seed or led_to[page.url]
        }
        worth |= {entry.url: led_to[entry.url] for entry in self._frontier.entries(Ending.LISTED)}
        for entry in chain(self._frontier.entries(Ending.FAILED), self._frontier.entries(Ending.REDIRECTED)):
            if led_to[entry.url] or self._was_down(entry):  # the first is a sitemap or feed that did not answer
                worth.setdefault(entry.url, led_to[entry.url])
        forced = [Precedence.FOUND + value / (1 + value) for value in worth.values()]
        self._scheduler.reopen(list(worth), forced)

    def _was_down(self, entry: Entry) -> bool:
        """Whether a link failed only because its site was out of order."""
        if entry.detail == PLACEHOLDER:
            return not entry.link_features["hops"][0]
        return entry.url not in self._ids and _TEMPORARY.match(entry.detail) is not None

    def has_had(self, url: str) -> bool:
        return url in self._ids

    def first_id(self, url: str) -> int:
        """Return that of the page's first version, or 0 if it has had none."""
        return (page.first_id or page.id) if (page := self._last_version(url)) else 0

    def earlier(self, url: str) -> Page | None:
        """Return the page that a download of `url` would replace."""
        page = self._last_version(url)
        return page if page and page.status not in (Status.REPLACED, Status.GONE) else None

    def validators(self, url: str) -> dict[str, str]:
        """Return the headers that make a request conditional. A duplicate is needed whole, to compare it again."""
        page = self.earlier(url)
        if page is None or page.status == Status.DUPLICATE or url in self._needed_whole:
            return {}
        names = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
        stated = {asked: page.headers.get(given, "").partition("\n")[0] for given, asked in names.items()}
        return {asked: value for asked, value in stated.items() if value}

    def needs_whole(self, response: RawResponse) -> bool:
        """Whether to ask again without validators, since a 304 or its site states a new opt-out or `noindex`."""
        page, directives = self.earlier(response.url), directives_of(response, {})
        if page is None or page.url in self._needed_whole:
            return False
        gained = set(opt_outs_of(response, {}, directives)) - {TDMREP_UNKNOWN, *page.opt_outs}
        if gained or ("noindex" in directives and page.status != Status.NOINDEX):
            self._needed_whole.add(page.url)
        return page.url in self._needed_whole

    def classify(self, lease: Entry, parsed: ParsedPage, relevance: Callable[[], float]) -> Answer:
        """Tell a new version from what a site shows while it is down, there or at the end of a redirect."""
        document, url = parsed.document, parsed.document.url
        before = self._last_version(url) or self._last_version(next(iter(self._redirected.get(url, ())), ""))
        if before is None:
            is_no_listing = lease.link_features["is_listing"][0] and reads_as_notice(document)
            return Answer.PLACEHOLDER if is_no_listing or self._placeholders.is_repeated(parsed) else Answer.PAGE
        if not is_unlike(before, document):
            return Answer.PAGE
        self._placeholders.add(parsed)
        if is_notice(before, document) or self._placeholders.is_repeated(parsed):
            return Answer.PLACEHOLDER
        is_much_shorter = len(document.text) < MUCH_SHORTER * len(before.text)
        if not is_much_shorter and relevance() >= RELEVANT:
            return Answer.PAGE
        if url not in self._ids:
            return Answer.PLACEHOLDER if is_much_shorter and relevance() < RELEVANT else Answer.PAGE
        if url in self._doubted:
            return Answer.PAGE
        self._doubted.add(url)
        return Answer.DOUBTFUL

    def note_redirect(self, url: str, end: str, *, is_permanent: bool) -> None:
        """A page has moved only if every step is permanent, and the `end` of them answers for itself."""
        sources = {source: was and is_permanent for source, was in self._redirected.pop(url, {}).items()}
        if url in self._ids:
            sources[url] = is_permanent
        sources.pop(end, None)
        if not sources:
            return
        self._redirected[end] |= sources
        if end in self._answered:
            self._retire_moved(end)
        elif end not in self._retried:  # what it answered in an earlier run says nothing of today
            self._retried.add(end)
            self._scheduler.reopen([end])

    def note_answer(self, url: str) -> None:
        """Take a URL that has a page. Call it before that is recorded, or it is a duplicate of the one that moved."""
        self._answered.add(url)
        self._retire_moved(url)

    def note_gone(self, url: str) -> None:
        self._answered.add(url)
        self._retire(url)
        self._retire_moved(url)

    def note_version(self, url: str, page_id: int) -> None:
        """Take a page that has just been recorded."""
        self._ids[url] = page_id
        self._revisit_duplicates_of(url)

    def _revisit_duplicates_of(self, url: str) -> None:
        """Queue a page's duplicates again, since they may be all that is left of what it said."""
        self._scheduler.reopen(self._duplicates.pop(url, []))

    def _retire_moved(self, target: str) -> None:
        for source, is_permanent in self._redirected.pop(target, {}).items():
            if is_permanent:
                self._retire(source)

    def _retire(self, url: str) -> None:
        if page := self.earlier(url):
            self._revisit_duplicates_of(url)
            self._record.restate({page.id: Status.GONE})

    def _last_version(self, url: str) -> Page | None:
        return self._record.page(self._ids[url]) if url in self._ids else None

    def finish(self, *, is_done: bool) -> dict[str, list[str]]:
        """Return the URLs that are new, changed and gone. One that has come back is new."""
        record = self._record
        pages = list(record.pages(whole=False))
        before = {page.url: page.status for page in pages if page.id <= self._last_page}
        latest = {page.url: page for page in pages}
        since = [url for url, page in latest.items() if page.id > self._last_page and page.status != Status.GONE]
        told = set(record.get_metadata(MetadataKey.GONE) or ())
        gone = [url for url, page in latest.items() if page.status == Status.GONE]
        if is_done:
            record.set_metadata(MetadataKey.REFRESH, None)
            record.set_metadata(MetadataKey.GONE, gone)
        return {
            "new": [url for url in since if before.get(url, Status.GONE) == Status.GONE],
            "changed": [url for url in since if before.get(url, Status.GONE) != Status.GONE],
            "gone": [url for url in gone if url not in told],
        }


def says_the_same(earlier: Page, document: Document) -> bool:
    if (earlier.title, earlier.text) != (document.title, "" if document.noindex else document.text):
        return False
    if (earlier.license, earlier.author, earlier.published) != (document.license, document.author, document.published):
        return False
    if TDMREP_UNKNOWN in document.opt_outs:  # what was known stands
        return True
    return set(earlier.opt_outs) == set(document.opt_outs) and set(earlier.cuts) <= set(document.cuts)
