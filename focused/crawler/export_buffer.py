"""When a page's verdict and text become final, and which rows are then to be sent."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from math import inf
from typing import Any, NamedTuple

from focused.crawler.crawl import Crawl
from focused.crawler.site_boilerplate import SiteBoilerplate, without_boilerplate
from focused.extraction.urls import normalise
from focused.links.examples import RELEVANT
from focused.relevance.labels import Source
from focused.store.base import ReadableRecord
from focused.store.edits import Pipelines
from focused.store.formats import Count, MetadataKey
from focused.store.pages import Page, Row, Status


class Wait(NamedTuple):
    """A page waits for so many later ones, or so long, whichever comes first."""

    pages: float
    seconds: float


CLOSE_CALL = (0.03, 0.9)  # later pages rarely turn the verdict on a relevance outside these
CLEAR_WAIT = Wait(20, 5.0)  # for the pages that show what its site's boilerplate is
CLOSE_CALL_WAIT = Wait(200, 30.0)
UNHURRIED_SECONDS = 300.0  # in its place, when nothing but the folder's files gets the rows
PAGES_AT_ONCE = 10  # the waiting pages are looked at after so many new ones, and whenever `release` is called
BATCH = 500
BOILERPLATE_PAGES = 1_000  # the latest, from which a resumed crawl learns boilerplate again
TAKEOVER_SECONDS = 30.0  # between a worker's looks for pages that a dead worker has left


class Progress(NamedTuple):
    """How far a crawl's rows have got."""

    last_id: int = 0  # all rows up to it are final, and have been sent
    terms: Any = None  # what decided which pages have one
    revision: int = 0  # rises when one of those rows changes after all

    @classmethod
    def of(cls, record: ReadableRecord) -> "Progress":
        return cls(*record.get_metadata(MetadataKey.ROWS) or ())


@dataclass(frozen=True, kw_only=True, slots=True)
class Receivers:
    """What gets a run's rows, besides the folder's files."""

    pipelines: tuple[str, ...] = ()
    exist: Callable[[], bool] = lambda: False  # pipelines, a feed, or a handler of `item_scraped`


class ExportBuffer:
    """Holds each page until its row is final. Only a mark, a refresh or another judge changes the row after that.

    A resumed crawl sends its earlier rows again, so that each run's feed is whole; a worker does not. Without the
    crawl's pipelines, a row that has not passed them waits for a run that has them.
    """

    def __init__(self, crawl: Crawl, receivers: Receivers = Receivers()) -> None:
        self._crawl = crawl
        self._record = crawl.store.record
        self._is_shared = crawl.store.is_shared
        self._receivers = receivers
        self._has_pipelines = bool(Pipelines.of(self._record).names)
        self._boilerplate = SiteBoilerplate()
        self._open: dict[int, tuple[float, float]] = {}  # each page's relevance, and since when it waits
        self._due: deque[int] = deque()
        self._unsent: set[int] = set()  # due, or under way
        self._queued: set[int] = set()  # ever, in this run
        self._progress = Progress() if self._is_shared else Progress.of(self._record)
        self._terms = self._progress.terms
        self._has_begun = False
        self.patience: Callable[[int, Wait], Wait | None] = lambda page_id, usual: None  # for a language model
        self.changes = 0  # how often rows have been stored
        self._resends_to = 0  # the last of the earlier runs' pages, while their rows are still to be sent
        self._latest = self._released_at = self._surveyed = self._record.last_id()
        self._surveyed_at, self._next_survey = time.monotonic(), self._latest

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
        if self._is_shared and time.monotonic() > self._surveyed_at + TAKEOVER_SECONDS:
            self._survey_others(self._next_survey)
        self._finalise(self._has_waited())
        self._follow_terms()

    def close(self, *, takes_over: bool = True) -> None:
        """Make all rows final. A worker that `takes_over` does so for the other workers' pages too."""
        self._begin()
        self._crawl.learner.catch_up()
        if self._is_shared and takes_over:
            self._survey_others(self._record.last_id())
        self._finalise(list(self._open))
        self._follow_terms(is_last=True)
        self.save()

    def open_ids(self) -> set[int]:
        self._begin()
        return set(self._open)

    def final_text(self, page: Page) -> str:
        """Return a whole page's text, without what is known so far to be its site's boilerplate."""
        return without_boilerplate(replace(page, boilerplate=self._boilerplate.keys_of(page))).text

    def undecided(self) -> int:
        """Count the pages that are on topic for now, and whose verdicts may yet turn."""
        verdicts = self._record.verdicts(min(self._open) - 1) if self._open else ()
        return sum(n in self._open and status == Status.PAGE and score >= RELEVANT for n, _, status, score in verdicts)

    def take_due(self, most: int) -> list[int]:
        """Return the next pages whose rows are to be sent. Call `done` for each."""
        return [self._due.popleft() for _ in range(min(most, len(self._due)))]

    def done(self, page_id: int, changed: Page | None = None) -> None:
        """Note that a row has been sent, and store its page if that has `changed` it."""
        if changed:
            self._store([changed])
        self._unsent.discard(page_id)

    def save(self) -> None:
        """Record how far the rows have got, for the exports and the next run."""
        if self._is_shared or not self._has_begun:
            return
        unsent = self._unsent if self._receivers.pipelines else ()  # the others are stored before they are sent
        first = min([*self._open, *(n for n in unsent if n > self._progress.last_id)], default=self._latest + 1)
        progress = self._progress._replace(last_id=first - 1, terms=self._terms)
        if progress != self._progress:
            self._progress = Progress(*self._record.set_metadata(MetadataKey.ROWS, progress))

    def _begin(self) -> None:
        """Take up what earlier runs left. Feeds are not connected yet when this object is made."""
        if self._has_begun:
            return
        self._has_begun, last_id = True, self._latest
        if self._receivers.exist() and not self._is_shared:
            self._resends_to = last_id
        first = min(self._progress.last_id, max(0, last_id - BOILERPLATE_PAGES))
        for page in self._pages(first, last_id):
            if page.row == Row.OPEN:
                self._hold(page)
            elif page.id > last_id - BOILERPLATE_PAGES:
                self._boilerplate.add(page)
        if self._terms == self._current_terms():
            self._admit(self._pages(self._progress.last_id, last_id))

    def _hold(self, page: Page) -> None:
        if page.id not in self._open:
            self._boilerplate.add(page)
            self._open[page.id] = page.relevance, time.monotonic()

    def _has_waited(self) -> list[int]:
        """A verdict that was clear may have become a close call meanwhile, so it is judged again first."""
        patient = CLOSE_CALL_WAIT if self._receivers.exist() else CLOSE_CALL_WAIT._replace(seconds=UNHURRIED_SECONDS)
        now = time.monotonic()

        def has_waited(page_id: int) -> bool:
            relevance, since = self._open[page_id]
            wait = self.patience(page_id, patient) or (
                patient if CLOSE_CALL[0] < relevance < CLOSE_CALL[1] else CLEAR_WAIT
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
            still_open = (page for page in self._record.some(batch, whole=False) if page.row == Row.OPEN)
            self._store(list(map(self._as_final, still_open)))
            self._admit(self._record.some(batch, whole=False))  # another worker may have made them final first
            for page_id in batch:
                del self._open[page_id]

    def _as_final(self, page: Page) -> Page:
        return self._with_source(replace(page, row=Row.FINAL, boilerplate=self._boilerplate.keys_of(page)))

    def _follow_terms(self, *, is_last: bool = False) -> None:
        """Go over all pages if marks or arguments have changed which of them have a row, or if all are to be sent."""
        if self._crawl.refresh and not is_last:  # it may yet replace any earlier row
            return
        if self._terms != (terms := self._current_terms()) or self._resends_to:
            self._admit(self._pages(0, inf))
            self._terms, self._resends_to = terms, 0

    def _current_terms(self) -> list[Any]:
        options = self._crawl.options
        wanted = [options.keep, options.max_relevant, options.opted_out == "drop"]
        return [self._crawl.learner.final_scores.finalised.basis, *wanted, *self._receivers.pipelines]

    def _survey_others(self, last_id: int) -> None:
        """Take on what other workers have left undone among the pages up to this one."""
        pages = list(self._pages(self._surveyed, last_id))
        for page in pages:
            if page.row == Row.OPEN:
                self._hold(page)
        self._admit(pages)
        self._surveyed, self._surveyed_at, self._next_survey = last_id, time.monotonic(), self._record.last_id()

    def _pages(self, after: int, last_id: float) -> Iterable[Page]:
        return takewhile(lambda page: page.id <= last_id, self._record.pages(after, whole=False))

    def _admit(self, pages: Iterable[Page]) -> None:
        """Give a row to each of these final pages that is to be exported, and queue it."""
        keep = self._crawl.options.keep
        exported = (page for page in pages if page.row != Row.OPEN and page.is_exported(keep))
        surplus: set[int] | None = None
        while batch := list(islice(exported, BATCH)):
            surplus = self._surplus() if surplus is None else surplus
            changed = []
            for page in batch:
                admitted = replace(page, row=self._row_of(page), is_surplus=False)
                admitted = replace(page, is_surplus=True) if page.id in surplus else admitted
                admitted = self._with_source(admitted)
                if not self._has_pipelines:
                    admitted = replace(admitted, edits_key="", edited=())
                if admitted != page:
                    changed.append(admitted)
                if not admitted.is_surplus and page.id not in self._queued and self._is_to_send(page, admitted):
                    self._queue(page.id)
            self._store(changed)

    def _with_source(self, page: Page) -> Page:
        """A language model's verdict counts only if it came in time to be the page's."""
        if page.url in self._crawl.marks:
            return replace(page, judged_by=Source.USER, reason=None)
        if (label := self._crawl.llm_labels.get(page.url)) and label.verdict == page.relevance:
            return replace(page, judged_by=Source.LLM, reason=label.reason)
        return replace(page, judged_by=Source.SCORER, reason=None)

    def _row_of(self, page: Page) -> Row:
        if not self._has_pipelines:
            return Row.SENT
        return Row.WAITING if page.row == Row.FINAL else page.row

    def _is_to_send(self, stored: Page, admitted: Page) -> bool:
        is_new = stored.row in (Row.FINAL, Row.WAITING)
        if self._is_shared:
            return is_new
        if self._has_pipelines and not self._receivers.pipelines:
            return admitted.row == Row.SENT and self._receivers.exist()
        return is_new or self._receivers.exist()

    def _queue(self, page_id: int) -> None:
        self._queued.add(page_id)
        self._unsent.add(page_id)
        self._due.append(page_id)

    def _surplus(self) -> set[int]:
        """Return the pages that late verdicts have put past `max_relevant`. A marked page is never one of them."""
        wanted = self._crawl.options.max_relevant or inf
        if self._record.counts()[Count.KEPT] <= wanted:
            return set()
        kept = [page for page in self._pages(0, inf) if page.is_kept and page.row != Row.OPEN]
        unmarked = [page for page in kept if page.url not in self._crawl.marks]
        placed = [p.id for p in unmarked if p.id in self._queued or (p.row != Row.FINAL and not p.is_surplus)]
        others = sorted({page.id for page in unmarked}.difference(placed))
        room = max(0, int(wanted) - len(kept) + len(others))
        return {*placed[int(wanted) :], *others[room:]}

    def _store(self, pages: Sequence[Page]) -> None:
        if not pages:
            return
        self.changes += 1
        metadata: dict[str, Any] = {}
        if min(page.id for page in pages) <= self._progress.last_id:
            self._progress = self._progress._replace(revision=self._progress.revision + 1)
            metadata[MetadataKey.ROWS] = self._progress
        self._record.update_rows(pages, metadata)
