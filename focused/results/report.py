"""report.html: the crawl's page as one file, with nothing to fetch."""

import gzip
import re
from base64 import b64encode
from hashlib import sha256
from itertools import chain, islice
from math import inf
from pathlib import Path
from typing import Any

from focused.base.files import replacing
from focused.extraction.urls import normalise
from focused.frontier.contract import Ending, Entry
from focused.results.explanation import Explainer
from focused.results.outline import Outline
from focused.results.overview import ROWS
from focused.results.review import Highlighter
from focused.results.snapshot import StoredSnapshot
from focused.results.totals import Totals
from focused.results.view import as_json, page_of, state_of
from focused.store.folders import is_locked
from focused.store.inbox import mark_times, unread_marks
from focused.store.pages import Status

NAME = "report.html"
TEXT_CHARACTERS = 3_000_000  # of all pages together
LEAST_TEXT = 200  # of each
WAITING_LINKS = 20_000  # the best, which can be looked up
WAITING_PER_PAGE = 2  # that may be listed
LISTED_PAGES = 50_000  # the latest
LISTED_IN_HASTE = 2_000  # while the crawl runs, and when it is interrupted


def write_report(
    folder: Path,
    snapshot: StoredSnapshot,
    totals: Totals | None = None,
    *,
    listed: int = LISTED_PAGES,
    again_in: float | None = None,
) -> Path:
    """`totals` are those known so far. `again_in` is the seconds until a running crawl will write it again."""
    outline, links = Outline(snapshot, totals, listed=listed), snapshot.links
    pageless = list(links.pageless(latest=listed))
    ended = [*(e for e in links.find_all(page.url for page in outline.pages) if e.ending == Ending.FETCHED), *pageless]
    most_waiting = min(WAITING_LINKS, WAITING_PER_PAGE * listed)
    waiting = links.best(inf, most_waiting)
    dropped = list(islice((entry for entry in waiting if entry.score <= snapshot.floor), ROWS))
    if len(dropped) < ROWS and len(waiting) == most_waiting:
        dropped = links.best(snapshot.floor, ROWS)
    has_all = len(outline.pages) == outline.totals.pages and len(pageless) < listed and len(waiting) < most_waiting
    times = mark_times(folder)  # first, so that no time is that of a mark which is not shown
    unread = unread_marks(folder, snapshot.record)[0]
    state = state_of(outline, ended, dropped, is_locked=is_locked(folder), unread=unread)
    marks = {**outline.marks, **unread}
    state["file"] = _identity(snapshot) | {
        "marks": {url: (marks.get(url), times.get(url, 0)) for url in sorted({*marks, *times})},
        "again_in": again_in,
    }
    details = {"links": _explained(outline, ended, waiting), "has_all_links": has_all}
    packed = gzip.compress(as_json(details | _contents(snapshot, outline, state["review"])), 1, mtime=0)
    with replacing(folder / NAME, is_contested=True) as file:
        file.write(page_of(outline.options.topic, state, b64encode(packed).decode()))
    return folder / NAME


def _identity(snapshot: StoredSnapshot) -> dict[str, Any]:
    """Return a name for the crawl that is fit for a file and the same wherever its folder is, and when it began."""
    topic, first = snapshot.options.topic, next(snapshot.downloads.pages(whole=False), None)
    began, address = (first.fetched_at, first.fetched_as or first.address or first.url) if first else ("", "")
    digest = sha256(as_json([topic, began, address])).hexdigest()[:8]
    return {"crawl": "-".join([*re.findall("[a-z0-9]+", topic[:30].lower()), digest]), "began": began}


def _explained(outline: Outline, ended: list[Entry], waiting: list[Entry]) -> list[list[Any]]:
    """Return for each link its URL, its parent's, its step of a path, and the lines that `explain` has on it."""
    explainer = Explainer(outline)
    ahead: dict[float, int] = {}
    for rank, entry in enumerate(waiting):
        ahead.setdefault(entry.score, rank)
    parents = {url: normalise(url) for url in {entry.parent_url for entry in chain(ended, waiting)} if url}
    return [
        [e.url, parents.get(e.parent_url or ""), explainer.step(e), *explainer.facts(e, ahead.get(e.score, 0))]
        for e in chain(ended, waiting)
    ]


def _contents(snapshot: StoredSnapshot, outline: Outline, offered: list[int]) -> dict[str, Any]:
    record, highlighter = snapshot.record, Highlighter(snapshot)
    room = max(LEAST_TEXT, TEXT_CHARACTERS // max(len(outline.pages), 1))
    shown = (page.id for page in outline.pages if page.status != Status.OPTED_OUT)
    texts = {str(page_id): [text[:room], len(text) > room] for page_id, text in record.openings(shown, room + 1)}
    return {"texts": texts, "passages": {str(n): highlighter.passages(record.page(n).text) for n in offered}}
