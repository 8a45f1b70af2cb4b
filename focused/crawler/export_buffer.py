"""When a page's verdict and text become final, and which rows are then to be sent."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from math import inf
from typing import Any, NamedTuple

from focused.crawler.crawl import Crawl
from focused.extraction.site_boilerplate import SiteBoilerplate
from focused.extraction.urls import normalise
from focused.links.examples import RELEVANT
from focused.relevance.labels import Source
from focused.store.base import ReadableRecord
from focused.store.formats import Count, MetadataKey
from focused.store.pages import Page, RowState, Status, without_boilerplate
from focused.store.rows import Pipelines, as_stored


class Delay(NamedTuple):
    """How long a page's row stays open: for so many later pages, or so many seconds, whichever comes first."""

    pages: float
    seconds: float


CLOSE_CALL = (0.03, 0.9)  # later pages rarely turn the verdict on a relevance outside these
CLEAR_DELAY = Delay(20, 5.0)  # for the pages that show what its site's boilerplate is
CLOSE_CALL_DELAY = Delay(200, 30.0)
UNHURRIED_SECONDS = 300.0  # in its place, when nothing but the folder's files gets the rows
PAGES_AT_ONCE = 10  # the waiting pages are looked at after so many new ones, and whenever `release` is called
BATCH = 500
BOILERPLATE_PAGES = 1_000  # the latest, from which a resumed crawl learns boilerplate again


class RowProgress(NamedTuple):
    """How far a crawl's rows have got."""

    last_id: int = 0  # all rows up to it are final, and have been sent
    terms: Any = None  # what decided which pages have one
    revision: int = 0  # rises when one of those rows changes after all

    @classmethod
    def of(cls, record: ReadableRecord) -> "RowProgress":
        return cls(*record.get_metadata(MetadataKey.ROWS) or ())


@dataclass(frozen=True, kw_only=True, slots=True)
class Receivers:
    """What gets a run's rows, besides the folder's files."""

    pipelines: tuple[str, ...] = ()
    exist: Callable[[], bool] = lambda: False  # pipelines, a feed, or a handler of `item_scraped`


class ExportBuffer:
    """Holds each page until its row is final. Only a mark, a refresh or another judge changes the row after that.

    A resumed crawl sends its earlier rows again, so that each run's feed is whole. Without the crawl's
    pipelines, a row that has not passed them waits for a run that has them.
    """

    def __init__(self, crawl: Crawl, receivers: Receivers = Receivers()) -> None:
        self._crawl = crawl
        self._record = crawl.store.record
        self._receivers = receivers
        self._pipelines = Pipelines.of(self._record)
        self._boilerplate = SiteBoilerplate()
        self._open: dict[int, tuple[float, float]] = {}  # each page's relevance, and since when it waits
        self._due: deque[int] = deque()
        self._unsent: set[int] = set()  # due, or under way
        self._queued: set[int] = set()  # ever, in this run
        self._progress = RowProgress.of(self._record)
        self._terms = self._progress.terms
        self._has_begun = False
        self.patience: Callable[[int, Delay], Delay | None] = lambda page_id, usual: None  # for a language model
        self.changes = 0  # how often rows have been stored
        self._is_resending = False  # the earlier runs' rows are still to be queued
        self._latest = self._released_at = self._record.last_id()

    def add(self, page: Page) -> None:
        """Take a page that has just been recorded."""
        self._begin()
        self._hold(page)
        self._latest = max(self._latest, page.id)
        if self._latest >= self._released_at + PAGES_AT_ONCE:
            self.release()

    def release(self) -> None:
        """Make the rows final that have waited long enough."""
        self._begin()
        self._released_at = self._latest
        self._finalise(self._has_waited())
        self._follow_terms()

    def close(self, *, is_finished: bool = True) -> None:
        """Make all rows final. The crawl `is_finished` unless it was interrupted."""
        self._begin()
        self._crawl.learner.catch_up()
        self._finalise(list(self._open))
        self._follow_terms(is_last=True)
        self.save()

    def open_ids(self) -> set[int]:
        """Return the pages whose rows are not final."""
        self._begin()
        return set(self._open)

    def final_text(self, page: Page) -> str:
        """Return a whole page's text, without what is known so far to be its site's boilerplate."""
        return without_boilerplate(replace(page, boilerplate=self._boilerplate.keys_of(page.url, page.edges))).text

    def undecided(self) -> int:
        """Count the pages that are on topic for now, and whose verdicts may yet turn."""
        verdicts = self._record.verdicts(min(self._open) - 1) if self._open else ()
        return sum(n in self._open and status == Status.PAGE and score >= RELEVANT for n, _, status, score in verdicts)

    def take_due(self, most: int) -> list[Page]:
        """Return the next whole pages whose rows are due. Call `store_row`, `note_resent` or `reject` for each."""
        ids = self._take_ids(most)
        return list(self._record.some(ids)) if ids else []

    @property
    def awaits_others(self) -> bool:
        """Whether more rows may become due after `close`, since other processes have not sent theirs."""
        return False

    def store_row(self, page: Page, row: Mapping[str, Any], edited: Sequence[str] = ()) -> None:
        """Put a page's row in the table, as the pipelines have left it."""
        self._settle(page, RowState.SENT, row, edited)

    def note_resent(self, page: Page) -> None:
        """Note that a page's stored row has been sent again as it is."""
        self._unsent.discard(page.id)

    def reject(self, page: Page, state: RowState) -> None:
        """Record that a pipeline has dropped a page's row, or failed on it."""
        self._settle(page, state, None, ())

    def save(self) -> None:
        """Record how far the rows have got, for the results and the next run."""
        if not self._has_begun:
            return
        saved = self._progress
        first = min([*self._open, *(n for n in self._unsent if n > saved.last_id)], default=self._latest + 1)
        is_behind = any(n <= saved.last_id for n in self._unsent)  # then the next run must go over all pages again
        progress = saved._replace(last_id=first - 1, terms=saved.terms if is_behind else self._terms)
        if progress != saved:
            self._progress = RowProgress(*self._record.set_metadata(MetadataKey.ROWS, progress))

    def _take_ids(self, most: int) -> list[int]:
        return [self._due.popleft() for _ in range(min(most, len(self._due)))]

    def _settle(self, page: Page, state: RowState, row: Mapping[str, Any] | None, edited: Sequence[str]) -> None:
        left = replace(page, row=state, edited=tuple(edited))
        if self._pipelines.having_left(left) != self._pipelines:
            self._pipelines = Pipelines.of(self._record).having_left(left)  # other workers add to it too
            self._pipelines.save(self._record)
        self._write_row(left, row)
        self._unsent.discard(page.id)

    def _write_row(self, page: Page, row: Mapping[str, Any] | None) -> None:
        stored = self._record.page(page.id, whole=False)  # a mark may have changed it while it was under way
        left = replace(stored, row=page.row, edited=page.edited)
        data = b"" if row is None else as_stored(left, row)
        if left != stored or data != self._record.stored_row(page.id):
            self._record.store_row(left, data, self._note_change([left]))

    def _resends(self) -> bool:
        """Return whether the rows of earlier runs are sent again."""
        return self._receivers.exist()

    def _begin(self) -> None:
        """Take up what earlier runs left. Feeds are not connected yet when this object is made."""
        if self._has_begun:
            return
        self._has_begun, last_id = True, self._latest
        self._is_resending = last_id > 0 and self._resends()
        first = min(self._progress.last_id, max(0, last_id - BOILERPLATE_PAGES))
        for page in self._pages(first, last_id):
            if page.row == RowState.OPEN:
                self._hold(page)
            elif page.id > last_id - BOILERPLATE_PAGES:
                self._learn_boilerplate(page)
        if self._terms == self._current_terms():
            self._admit(self._pages(self._progress.last_id, last_id))

    def _hold(self, page: Page) -> None:
        if page.id not in self._open:
            self._learn_boilerplate(page)
            self._open[page.id] = page.relevance, time.monotonic()

    def _has_waited(self) -> list[int]:
        """Return the open pages that have waited long enough. Each is judged again first, as it may be close now."""
        patient = CLOSE_CALL_DELAY if self._receivers.exist() else CLOSE_CALL_DELAY._replace(seconds=UNHURRIED_SECONDS)
        now = time.monotonic()

        def has_waited(page_id: int) -> bool:
            relevance, since = self._open[page_id]
            wait = self.patience(page_id, patient) or (
                patient if CLOSE_CALL[0] < relevance < CLOSE_CALL[1] else CLEAR_DELAY
            )
            return page_id + wait.pages <= self._latest or since + wait.seconds <= now

        ids = list(filter(has_waited, self._open))
        for page_id, relevance in self._crawl.learner.final_scores.judge(ids).items():
            self._open[page_id] = relevance, self._open[page_id][1]
        ids = list(filter(has_waited, ids))
        return self._not_before_parents(set(ids)) if ids and self._receivers.pipelines else ids

    def _not_before_parents(self, ids: set[int]) -> list[int]:
        """Leave out the pages whose parents stay open. What the pipelines do to a parent bears on the anchor text."""
        ready, staying = [], set()
        for page in self._record.some(sorted(self._open), whole=False):
            if page.id in ids and normalise(page.parent_url or "") not in staying:
                ready.append(page.id)
            else:
                staying.add(page.url)
        return ready

    def _finalise(self, ids: Sequence[int]) -> None:
        for start in range(0, len(ids), BATCH):
            batch = sorted(ids[start : start + BATCH])
            self._record.revise(self._crawl.learner.final_scores.judge(batch))
            still_open = (page for page in self._record.some(batch, whole=False) if page.row == RowState.OPEN)
            self._store(list(map(self._as_final, still_open)))
            self._admit(self._record.some(batch, whole=False))  # another worker may have made them final first
            for page_id in batch:
                del self._open[page_id]

    def _as_final(self, page: Page) -> Page:
        return self._with_source(
            replace(page, row=RowState.FINAL, boilerplate=self._boilerplate.keys_of(page.url, page.edges))
        )

    def _follow_terms(self, *, is_last: bool = False) -> None:
        """Go over all pages if marks or arguments have changed which of them have a row, or if all are to be sent."""
        if self._crawl.refresh and not is_last:  # it may yet replace any earlier row
            return
        if self._terms != (terms := self._current_terms()) or self._is_resending:
            self._admit(self._pages(0, inf))
            self._terms, self._is_resending = terms, False

    def _current_terms(self) -> list[Any]:
        options = self._crawl.options
        wanted = [options.keep, options.max_relevant, options.opted_out == "drop"]
        return [self._crawl.learner.final_scores.finalised.basis, *wanted, *self._receivers.pipelines]

    def _learn_boilerplate(self, page: Page) -> None:
        if page.status == Status.PAGE:
            self._boilerplate.add(page.url, page.edges)

    def _pages(self, after: int, last_id: float) -> Iterable[Page]:
        return takewhile(lambda page: page.id <= last_id, self._record.pages(after, whole=False))

    def _admit(self, pages: Iterable[Page]) -> None:
        """Give a row to each of these final pages that is to be exported, and queue it."""
        keep = self._crawl.options.keep
        exported = (page for page in pages if page.row != RowState.OPEN and page.is_exported(keep))
        surplus: set[int] | None = None
        while batch := list(islice(exported, BATCH)):
            surplus = self._surplus() if surplus is None else surplus
            admitted = [self._admitted(page, is_surplus=page.id in surplus) for page in batch]
            self._store([new for page, new in zip(batch, admitted, strict=True) if new != page])
            for page in admitted:
                if not page.is_surplus and page.id not in self._queued and self._is_to_send(page):
                    self._queued.add(page.id)
                    self._unsent.add(page.id)
                    self._due.append(page.id)

    def _admitted(self, page: Page, *, is_surplus: bool) -> Page:
        """Return a page that is to be exported, waiting for the pipelines if it has no row that holds."""
        has_lost_pipelines = not self._pipelines.names and (page.edited or page.row != RowState.SENT)
        if not is_surplus and (page.row == RowState.FINAL or has_lost_pipelines):
            page = replace(page, row=RowState.WAITING)
        return self._with_source(replace(page, is_surplus=is_surplus))

    def _with_source(self, page: Page) -> Page:
        """Return the page with who judged it. A language model did only if its verdict came in time."""
        if page.url in self._crawl.labels.marks:
            return replace(page, judged_by=Source.USER, reason=None)
        if (label := self._crawl.labels.llm_labels.get(page.url)) and label.verdict == page.relevance:
            return replace(page, judged_by=Source.LLM, reason=label.reason)
        return replace(page, judged_by=Source.SCORER, reason=None)

    def _is_to_send(self, page: Page) -> bool:
        if self._pipelines.names and not self._receivers.pipelines:  # only rows that have passed them may go out
            return page.row == RowState.SENT and self._resends()
        return page.row == RowState.WAITING or self._resends()

    def _surplus(self) -> set[int]:
        """Return the pages that late verdicts have put past `max_relevant`. A marked page is never one of them."""
        wanted = self._crawl.options.max_relevant or inf
        if self._record.counts()[Count.KEPT] <= wanted:
            return set()
        kept = [page for page in self._pages(0, inf) if page.is_kept and page.row != RowState.OPEN]
        unmarked = [page for page in kept if page.url not in self._crawl.labels.marks]
        placed = [p.id for p in unmarked if p.id in self._queued or (p.row != RowState.FINAL and not p.is_surplus)]
        others = sorted({page.id for page in unmarked}.difference(placed))
        room = max(0, int(wanted) - len(kept) + len(others))
        return {*placed[int(wanted) :], *others[room:]}

    def _store(self, pages: Sequence[Page]) -> None:
        if pages:
            self._record.update_rows(pages, self._note_change(pages))

    def _note_change(self, pages: Sequence[Page]) -> dict[str, Any]:
        """Return the metadata to store with a change to these pages' rows."""
        self.changes += 1
        if min(page.id for page in pages) > self._progress.last_id:
            return {}
        self._progress = self._progress._replace(revision=self._progress.revision + 1)
        return {MetadataKey.ROWS: self._progress}
