"""The answers of `explain` that report.html holds, since it has no server to ask about a pasted URL."""

import re
import time
from collections.abc import Iterable, Iterator
from html import unescape
from itertools import chain, islice, takewhile
from typing import Any

from focused.crawler.lookup import OPTIONAL_PARTS, by_progress
from focused.extraction.urls import PATH_SESSION, TRACKING, normalise, resolver
from focused.frontier.base import Entry
from focused.output.explain import Explainer, link_state
from focused.output.snapshot import StoredSnapshot
from focused.output.summary import Summary

REFUSED_LINKS = 20_000  # as many as of the waiting ones
SEARCH_SECONDS = 2.0  # for them, since a pattern of the user's may be slow
LEAST_BYTES = 2_000  # that a page counts for, since loading it takes time too

# A match that is no link does no harm: the answer on its URL is true all the same. Parsing would take far longer.
_HREF = re.compile(rb"""href\s*=\s*(?:"([^"<>]*)"|'([^'<>]*)'|([^\s<>]+))""", re.IGNORECASE)
_NOT_REACHED = "Never reached: no downloaded page has a link to it that the crawl may follow."
_NOT_LISTED = "Not among the pages and the best links that this file lists. The live page looks among all."


def answers_of(
    snapshot: StoredSnapshot,
    summary: Summary,
    ended: list[Entry],
    waiting: list[Entry],
    *,
    has_all: bool,
    searched_bytes: int,
) -> dict[str, Any]:
    """Return the answers on these links, on links that the user's options refuse, and on any other URL.

    `has_all` says that the crawl has no other links. It stores no refused ones, so these are looked for in the first
    `searched_bytes` of its downloads.
    """
    explainer = Explainer(summary)
    linked: Iterable[str] = _linked_urls(snapshot, searched_bytes) if explainer.limits else ()
    deadline = time.thread_time() + SEARCH_SECONDS
    linked = takewhile(lambda _: time.thread_time() < deadline, linked)
    refused = ([url, *lines] for url in linked if (lines := explainer.refusal(url)))
    return {
        "links": _explained(explainer, snapshot.floor, ended, waiting),
        "refused": list(islice(refused, REFUSED_LINKS)),
        "unknown": [_NOT_REACHED if has_all else _NOT_LISTED, *explainer.limits],
        "ignored": {"parameter": TRACKING.pattern, "session": PATH_SESSION.pattern, "optional": OPTIONAL_PARTS.pattern},
        "has_all_links": has_all,
    }


def _explained(explainer: Explainer, floor: float, ended: list[Entry], waiting: list[Entry]) -> list[list[Any]]:
    """Return for each link its URL, its parent's, its step of a path, its anchor, its state and `explain`'s lines.

    Of the links that one URL may mean, the first is the one that `explain` chooses.
    """
    ahead: dict[float, int] = {}
    for rank, entry in enumerate(waiting):
        ahead.setdefault(entry.score, rank)
    parents = {url: normalise(url) for url in {entry.parent_url for entry in chain(ended, waiting)} if url}
    return [
        [
            *(e.url, parents.get(e.parent_url or ""), explainer.step(e), e.anchor, link_state(e, floor)),
            *explainer.facts(e, ahead.get(e.score, 0)),
        ]
        for e in sorted(chain(ended, waiting), key=by_progress)
    ]


def _linked_urls(snapshot: StoredSnapshot, searched_bytes: int) -> Iterator[str]:
    """Yield once each URL that the first pages link to, leaving out pages that an item pipeline has changed."""
    seen: set[str] = set()
    for page in snapshot.downloads.pages():
        body = snapshot.response(page).body
        searched_bytes -= max(len(body), LEAST_BYTES)
        resolve = resolver(page.url)
        for forms in _HREF.findall(body) if snapshot.rows.is_original(page) else ():
            target = resolve(unescape(b"".join(forms).decode(errors="replace")))
            if target and target.url not in seen:
                seen.add(target.url)
                yield target.url
        if searched_bytes <= 0:
            return
