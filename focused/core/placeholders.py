"""What a site shows with status 200 in place of its pages: a maintenance notice, a wall, a parked domain."""

import re
from collections import defaultdict, deque
from functools import partial

from focused.base.arrays import Integers
from focused.core.comparison import share_kept
from focused.core.duplicates import SHAPE, TEXT, TITLE, similarity
from focused.core.reader import Reading
from focused.extraction.document import Document, Kind
from focused.extraction.urls import host_of
from focused.store.pages import Page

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

    def add(self, reading: Reading) -> None:
        """Take a download that is unlike its page's last version."""
        self._by_host[host_of(reading.document.url)].append((reading.document.url, reading.sketch))

    def is_repeated(self, reading: Reading) -> bool:
        url, sketch = reading.document.url, reading.sketch
        return any(other != url and _is_same(sketch, seen) for other, seen in self._by_host.get(host_of(url), ()))


def _is_same(one: Integers, other: Integers) -> bool:
    if one[TITLE] != other[TITLE]:
        return bool((one[TEXT] == other[TEXT]).all())
    return max(similarity(one[TEXT], other[TEXT]), similarity(one[SHAPE], other[SHAPE])) >= SAME_PLACEHOLDER
