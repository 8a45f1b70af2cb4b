"""What the live page shows of a crawl's folder, read again only as far as it has changed."""

import time
import unicodedata
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from focused.base.errors import FocusedError
from focused.crawler.export_buffer import RowProgress
from focused.frontier.base import Ending, Entry
from focused.output.explain import Explainer, link_state
from focused.output.html_page import ROWS, Cause, causes_of, identity_of, state_of
from focused.output.offline import is_behind
from focused.output.report import Highlighter
from focused.output.snapshot import StoredSnapshot
from focused.output.status import phase_of
from focused.output.summary import Summary
from focused.store.folders import is_locked
from focused.store.formats import MetadataKey
from focused.store.mark_log import unread_marks
from focused.store.pages import Page, Status

SHARE = 0.015  # of the time, spent on following a running crawl
TROUBLED_LINKS = 5_000  # of each ending, from which the examples of failures are taken
LONGEST_TEXT = 200_000
SEARCH_SECONDS = 3.0  # among the links, which is enough for about a million
FAILURES = "failures"

_LETTERS = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i"})
_LETTERS |= dict.fromkeys(range(0x300, 0x370), "")


class Follower:
    """Reads a crawl's folder for the live page. Call it from one thread at a time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._crawl = ""  # the folder may be deleted, and crawled anew
        self._pages: dict[int, Page] = {}
        self._basis: object = None
        self._settled_id = 0  # the rows up to it stay as they are, while the basis does
        self._state: dict[str, Any] = {}
        self._urgent: object = None  # a change to this is shown at once
        self._progress: object = None
        self._due = 0.0
        self._links: tuple[list[Cause], list[Entry]] = ([], [])
        self._links_due = 0.0
        self.topic = ""

    def state(self) -> dict[str, Any]:
        """Its `version` rises with any change, and its `epoch` when earlier rows have changed too."""
        with StoredSnapshot.of_folder(self._folder) as snapshot:
            record, locked = snapshot.record, is_locked(self._folder)
            if (crawl := identity_of(snapshot)["crawl"]) != self._crawl:
                self._crawl, self._pages, self._urgent, self._links_due = crawl, {}, None, 0.0
            unread = unread_marks(self._folder, record)[0]
            stop = record.get_metadata(MetadataKey.STOP)
            behind = bool(unread) or (is_behind(self._folder, record) and bool(stop or not locked))
            marks = record.labels(), record.get_metadata(MetadataKey.CHANGED)
            urgent = (stop, phase_of(record, is_locked=locked), unread, behind, *marks)
            progress = (record.counts(), record.get_metadata(MetadataKey.NEXT), record.get_metadata(MetadataKey.ROWS))
            if urgent != self._urgent or (progress != self._progress and time.monotonic() >= self._due):
                if urgent != self._urgent and (stop or not locked):
                    self._links_due = 0.0
                failed, dropped = self._some_links(snapshot)
                began = time.thread_time()
                state = state_of(self._summary(snapshot), failed, dropped, is_locked=locked, unread=unread)
                rows, epoch = self._state.get("rows", []), self._state.get("epoch", 0)
                state["epoch"] = epoch if state["rows"][: len(rows)] == rows else epoch + 1
                state["version"], state["has_unread"] = self._state.get("version", 0) + 1, behind
                state["crawl"] = crawl
                if self._state:  # the first reading takes longer than any later one
                    self._due = time.monotonic() + (time.thread_time() - began) / SHARE
                self._state, self._urgent, self._progress = state, urgent, progress
                self.topic = snapshot.options.topic
        return self._state

    def page(self, page_id: int) -> dict[str, Any]:
        with StoredSnapshot.of_folder(self._folder) as snapshot:
            page = snapshot.record.page(self._pages[page_id].id)
            text = "" if page.status == Status.OPTED_OUT else page.text
            passages = Highlighter(snapshot).passages(text)
        return {"text": text[:LONGEST_TEXT], "isCut": len(text) > LONGEST_TEXT, "passages": passages}

    def explain(self, url: str) -> list[str]:
        with StoredSnapshot.of_folder(self._folder) as snapshot:
            return list(Explainer(self._summary(snapshot)).explain(url))

    def links(self, query: str, state: str, count: int) -> dict[str, Any]:
        """Return so many links with no page that have all the words, and that state if one is given."""
        words, deadline = _folded(query).split(), time.monotonic() + SEARCH_SECONDS
        found: list[tuple[str, str, str]] = []
        with StoredSnapshot.of_folder(self._folder) as snapshot:
            kinds = [state == FAILURES] if state else [True, False]
            for url, text in chain(*(snapshot.links.names(are_ended=kind) for kind in kinds)):
                if len(found) > count or time.monotonic() > deadline:
                    return {"links": found[:count], "hasMore": len(found) > count, "isPartial": len(found) <= count}
                name = _folded(f"{url} {text}")
                if all(word in name for word in words) and (entry := snapshot.links.find(url)):
                    own = link_state(entry, snapshot.floor)
                    found += [(entry.url, entry.anchor, own)] if state in ("", FAILURES, own) else []
        return {"links": found[:count], "hasMore": len(found) > count, "isPartial": False}

    def url_of(self, page_id: int, crawl: str | None) -> str:
        """Raise FocusedError if the id is of another crawl than the one in the folder."""
        with StoredSnapshot.of_folder(self._folder) as snapshot:
            if crawl not in (None, identity_of(snapshot)["crawl"]):
                raise FocusedError("The folder now holds another crawl.")
        return self._pages[page_id].url

    def _summary(self, snapshot: StoredSnapshot) -> Summary:
        """Read again only the pages whose rows may have changed."""
        progress = RowProgress.of(snapshot.record)
        if (basis := (progress.revision, snapshot.rows.pipelines)) != self._basis:
            self._basis, self._settled_id = basis, 0
        for page_id, _, status, relevance in snapshot.record.verdicts():
            page = self._pages.get(page_id)
            if page is None or page_id > self._settled_id:
                self._pages[page_id] = snapshot.record.page(page_id, whole=False)
            elif (page.status, page.relevance) != (status, relevance):
                self._pages[page_id] = replace(page, status=Status(status), relevance=relevance)
        self._settled_id = progress.last_id
        return Summary(snapshot, pages=self._pages.values())

    def _some_links(self, snapshot: StoredSnapshot) -> tuple[list[Cause], list[Entry]]:
        """Return why links failed, and the best dropped ones. Finding them takes a pass over all links."""
        if time.monotonic() >= self._links_due:
            began, links = time.thread_time(), snapshot.links
            troubled = chain(*(islice(links.entries(each), TROUBLED_LINKS) for each in (Ending.FAILED, Ending.SKIPPED)))
            self._links = causes_of(links, list(troubled)), links.best(snapshot.floor, ROWS)
            self._links_due = time.monotonic() + (time.thread_time() - began) / (SHARE / 3)
        return self._links


def _folded(text: str) -> str:
    """Return it without case, accents or a URL's escapes, as the page's own search does."""
    text = unquote(text).casefold()
    return text if text.isascii() else unicodedata.normalize("NFKD", text).translate(_LETTERS)
