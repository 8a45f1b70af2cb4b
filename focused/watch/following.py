"""What the live page shows, kept up to date at little cost to the crawl."""

import time
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from focused.core.export_buffer import Progress
from focused.frontier.contract import Ending, Entry
from focused.results.explanation import Explainer
from focused.results.outline import Outline
from focused.results.overview import ROWS
from focused.results.review import Highlighter
from focused.results.snapshot import Snapshot, StoredSnapshot
from focused.results.view import state_of
from focused.store.folders import is_locked
from focused.store.inbox import unread_marks
from focused.store.names import Memo
from focused.store.pages import Page, Status
from focused.watch.applying import is_behind

SHARE = 0.015  # of the time, spent on following a running crawl
TROUBLED_LINKS = 5_000  # of each ending, from which the examples of failures are taken
LONGEST_TEXT = 200_000


class Follower:
    """Call it from one thread at a time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pages: dict[int, Page] = {}
        self._basis: object = None
        self._settled_id = 0  # the rows up to it stay as they are, while the basis does
        self._state: dict[str, Any] = {}
        self._urgent: object = None  # a change to this is shown at once
        self._progress: object = None
        self._due = 0.0
        self._links: tuple[list[Entry], list[Entry]] = ([], [])
        self._links_due = 0.0
        self.topic = ""

    def state(self) -> dict[str, Any]:
        """Its `version` rises with any change, and its `epoch` when earlier rows have changed too."""
        with StoredSnapshot.of_folder(self._folder) as snapshot:
            record, locked = snapshot.record, is_locked(self._folder)
            unread = unread_marks(self._folder, record)[0]
            stop = record.recall(Memo.STOP)
            behind = bool(unread) or (is_behind(self._folder, record) and bool(stop or not locked))
            marks = record.labels(), record.recall(Memo.CHANGED)
            urgent = (stop, bool(stop) or locked, unread, behind, *marks)
            progress = (record.counts(), record.recall(Memo.NEXT), record.recall(Memo.ROWS))
            if urgent != self._urgent or (progress != self._progress and time.monotonic() >= self._due):
                if urgent != self._urgent and stop:
                    self._links_due = 0.0
                troubled, dropped = self._some_links(snapshot)
                began = time.thread_time()
                state = state_of(self._outline(snapshot), troubled, dropped, is_locked=locked, unread=unread)
                rows, epoch = self._state.get("rows", []), self._state.get("epoch", 0)
                state["epoch"] = epoch + (state["rows"][: len(rows)] != rows)
                state["version"], state["has_unread"] = self._state.get("version", 0) + 1, behind
                self._due = time.monotonic() + (time.thread_time() - began) / SHARE * bool(self._state)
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
            return list(Explainer(self._outline(snapshot)).explain(url))

    def url_of(self, page_id: int) -> str:
        return self._pages[page_id].url

    def _outline(self, snapshot: StoredSnapshot) -> Outline:
        """Read again only the pages whose rows may have changed."""
        progress = Progress.of(snapshot.record)
        if (basis := (progress.revision, snapshot.rows.pipelines)) != self._basis:
            self._basis, self._settled_id = basis, 0
        for page_id, _, status, relevance in snapshot.record.verdicts():
            page = self._pages.get(page_id)
            if page is None or page_id > self._settled_id:
                self._pages[page_id] = snapshot.record.page(page_id, whole=False)
            elif (page.status, page.relevance) != (status, relevance):
                self._pages[page_id] = replace(page, status=Status(status), relevance=relevance)
        self._settled_id = progress.last_id
        return Outline(snapshot, pages=self._pages.values())

    def _some_links(self, snapshot: Snapshot) -> tuple[list[Entry], list[Entry]]:
        """Return troubled and dropped ones. Finding them takes a pass over all links."""
        if time.monotonic() >= self._links_due:
            began, links = time.thread_time(), snapshot.links
            troubled = chain(*(islice(links.entries(each), TROUBLED_LINKS) for each in (Ending.FAILED, Ending.SKIPPED)))
            self._links = list(troubled), links.best(snapshot.floor, ROWS)
            self._links_due = time.monotonic() + (time.thread_time() - began) / (SHARE / 3)
        return self._links
