"""The extension that keeps the user and Scrapy's stats informed, and asks the user's choice."""

import logging
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.statscollectors import StatsCollector
from scrapy.utils.asyncio import create_looping_call

from focused.base.errors import FocusedError
from focused.base.executor import Executor, in_daemon_thread
from focused.base.fatal_errors import FatalErrors
from focused.base.terminal import printable, say
from focused.console.messages import closing_lines, topic_lines
from focused.console.questions import can_ask, choose
from focused.console.running import feed_failure
from focused.crawler.export_buffer import ExportBuffer
from focused.crawler.stops import failure_of
from focused.output.snapshot import Snapshot
from focused.output.summary import what_to_try
from focused.runtime.job import job_of
from focused.runtime.run import Run
from focused.signals import notice, page_judged, question
from focused.store.base import bare_pages
from focused.store.formats import Count
from focused.store.pages import Page

if TYPE_CHECKING:
    from focused.console.progress_bar import Display

RECENT_PAGES = 50
LATEST_FINDS = 5
UNDECIDED = "undecided"
FRUITLESS_PAGES = 20  # a crawl that has kept none of so many says so
REDRAW_SECONDS = 0.5
LINE_SECONDS = 10.0  # when there is no terminal

logger = logging.getLogger(__name__)


class Progress:
    """Shows how a crawl goes, keeps its stats, and prints its last lines."""

    def __init__(
        self,
        snapshot: Snapshot,
        rows: ExportBuffer,
        run: Run,
        executor: Executor,
        fatal_errors: FatalErrors,
        stats: StatsCollector,
        *,
        on_terminal: bool,
        logs: bool,
    ) -> None:
        self._executor = executor
        self._is_counting = False
        self._snapshot = snapshot
        self._rows = rows
        self._run = run
        self._fatal_errors = fatal_errors
        self._stats = stats
        self._on_terminal = on_terminal
        self._logs = logs
        self._display: Display | None = None
        self._recent: deque[bool] = deque(maxlen=RECENT_PAGES)
        self._finds: deque[Page] = deque(maxlen=LATEST_FINDS)
        self._unkept: list[Page] = []
        self._said_at = time.monotonic()
        self._clock: Any = None
        self._measure = Count.KEPT if run.options.max_relevant else Count.PAGES

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        job, has_file = job_of(crawler), bool(crawler.settings["LOG_FILE"])
        logs_here = crawler.settings.getbool("LOG_ENABLED") and not has_file
        on_terminal = bool(sys.stderr and sys.stderr.isatty()) and not logs_here
        progress = cls(
            Snapshot.of(job.crawl.store),
            job.rows.buffer,
            job.run,
            job.executor,
            job.fatal_errors,
            crawler.stats,
            on_terminal=on_terminal,
            logs=has_file,
        )
        crawler.signals.connect(progress._open, signals.spider_opened)
        crawler.signals.connect(progress._on_page, page_judged)
        crawler.signals.connect(progress._say, notice)
        crawler.signals.connect(progress._ask, question)
        crawler.signals.connect(progress._close, signals.spider_closed)
        crawler.signals.connect(progress._check_feeds, signals.feed_exporter_closed)
        return progress

    def _open(self) -> None:
        run = self._run
        if self._on_terminal:
            from focused.console.progress_bar import Display

            total = run.options.max_relevant or run.page_budget
            self._display = Display(self._measure, run.at_start[self._measure], total)
        self._clock = create_looping_call(self._tick)
        self._clock.start(REDRAW_SECONDS if self._display else 2 * REDRAW_SECONDS, now=False)

    def _say(self, line: str) -> None:
        line = printable(line)
        if self._logs:
            logger.info("%s", line)
        if self._display:
            with suppress(OSError):  # the terminal has gone
                self._display.say(line)
        else:
            say(line)

    async def _ask(self, text: str, answers: Sequence[str]) -> int | None:
        display = self._display
        if not display or not can_ask():
            return None
        with display.paused():
            return await in_daemon_thread(lambda: choose(text, answers))

    def _on_page(self, page: Page) -> None:
        if not self._recent:
            self._executor.post(partial(self._lines, topic_lines), self._say_all)
        self._recent.append(page.is_kept)
        if page.is_kept:
            self._finds.appendleft(page)
        elif not self._finds and not self._run.at_start[Count.KEPT] and len(self._unkept) < FRUITLESS_PAGES:
            self._unkept.append(page)
            if len(self._unkept) == FRUITLESS_PAGES:
                self._say(f"None of the first {FRUITLESS_PAGES} pages has been kept. {what_to_try(self._unkept)}")

    def _lines(self, of: Callable[[Snapshot], Iterable[str]]) -> list[str]:
        with self._fatal_errors.guarded():
            return list(of(self._snapshot))
        return []

    def _say_all(self, lines: list[str]) -> None:
        for line in lines:
            self._say(line)

    def _tick(self) -> None:
        if not self._is_counting:
            self._is_counting = True
            self._executor.post(self._counts, self._show)

    def _show(self, counts: Counter[str]) -> None:
        self._is_counting = False
        undecided = counts[UNDECIDED]
        self._put_in_stats(counts)
        counts[Count.KEPT] -= undecided  # so that the count only grows
        more = f" and {undecided:,} more likely" if undecided else ""
        line = (
            f"{counts[Count.KEPT]:,} kept{more} ({self._recent_harvest():.0%} of the latest),"
            f" {counts['waiting']:,} links waiting, {counts['dropped']:,} dropped"
        )
        if self._display:
            with suppress(OSError):
                self._display.show(counts[self._measure], line, self._finds)
        elif time.monotonic() - self._said_at > LINE_SECONDS:
            self._said_at = time.monotonic()
            self._say(f"{counts[Count.PAGES]:,} pages, {line}")

    def _recent_harvest(self) -> float:
        return sum(self._recent) / max(len(self._recent), 1)

    def _counts(self) -> Counter[str]:
        with self._fatal_errors.guarded():
            counts = self._snapshot.counts()
            counts[UNDECIDED] = self._rows.undecided()
            return counts
        return Counter()

    def _put_in_stats(self, counts: Counter[str]) -> None:
        if counts:
            for name in {Count.PAGES, Count.KEPT, Count.FAILED, *counts}:
                self._stats.set_value(f"focused/{name.replace(' ', '_')}", counts[name])
            self._stats.set_value("focused/recent_harvest", self._recent_harvest())
            for name in (Count.PAGES, Count.FAILED, Count.UNCHANGED):
                self._stats.set_value(f"focused/run/{name}", counts[name] - self._run.at_start[name])

    def _run_counts(self) -> dict[str, int]:
        """Return how many pages this run has kept, and how many it has found new, changed and gone."""
        with self._fatal_errors.guarded():
            pages = list(bare_pages(self._snapshot.record, self._run.last_id_at_start))
            changes = self._run.changes or {"new": [page.url for page in pages], "changed": [], "gone": []}
            return {Count.KEPT: sum(page.is_kept for page in pages)} | {k: len(urls) for k, urls in changes.items()}
        return {}

    def _note_failure(self, error: FocusedError | None) -> None:
        self._stats.max_value("focused/has_failed", int(error is not None))
        if error:
            self._stats.set_value("focused/error", str(error))

    def _check_feeds(self) -> None:
        self._note_failure(feed_failure(self._stats))

    async def _close(self, reason: str) -> None:
        if self._clock is not None and self._clock.running:
            self._clock.stop()
        if self._display:
            with suppress(OSError):
                self._display.close()
            self._display = None
        self._put_in_stats(await self._executor.run(self._counts))
        for name, count in (await self._executor.run(self._run_counts)).items():
            self._stats.set_value(f"focused/run/{name}", count)
        self._note_failure(self._fatal_errors.error or failure_of(reason, self._run.refusal))
        if self._fatal_errors.error:
            logger.error("%s", self._fatal_errors.error)
            return
        self._say_all(
            await self._executor.run(partial(self._lines, partial(closing_lines, run=self._run, reason=reason)))
        )
