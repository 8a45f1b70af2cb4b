"""The extension that keeps the user and Scrapy's stats informed, and closes the job."""

import logging
import sys
import time
from collections import deque
from typing import TYPE_CHECKING, Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import create_looping_call

from focused.errors import FocusedError
from focused.frontier.contract import Page
from focused.job import Job, job_of, storage_errors
from focused.messages import closing_lines, topic_lines
from focused.scheduler import fetcher_of
from focused.signals import page_judged
from focused.stopping import Stop, nothing_downloaded
from focused.terminal import printable

if TYPE_CHECKING:
    from focused.display import Display

RECENT_PAGES = 50
LATEST_FINDS = 5
REDRAW_SECONDS = 0.5
LINE_SECONDS = 10.0  # when there is no terminal

logger = logging.getLogger(__name__)


class Progress:
    def __init__(self, job: Job, *, on_terminal: bool) -> None:
        self._job = job
        self._on_terminal = on_terminal
        self._display: Display | None = None
        self._recent: deque[bool] = deque(maxlen=RECENT_PAGES)
        self._finds: deque[Page] = deque(maxlen=LATEST_FINDS)
        self._said_at = time.monotonic()
        self._clock: Any = None
        self._measure = "kept" if job.options.max_relevant else "pages"

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        logs_here = crawler.settings.getbool("LOG_ENABLED") and not crawler.settings["LOG_FILE"]
        progress = cls(job_of(crawler), on_terminal=sys.stderr.isatty() and not logs_here)
        crawler.signals.connect(progress._open, signals.spider_opened)
        crawler.signals.connect(progress._take, page_judged)
        crawler.signals.connect(progress._close, signals.spider_closed)
        return progress

    def _open(self) -> None:
        job = self._job
        if self._on_terminal:
            from focused.display import Display

            self._display = Display(
                self._measure, job.at_start[self._measure], job.options.max_relevant or job.crawl.page_budget
            )
        self._clock = create_looping_call(self._tick)
        self._clock.start(REDRAW_SECONDS if self._display else 2 * REDRAW_SECONDS, now=False)

    def _say(self, line: str) -> None:
        line = printable(line)
        if self._job.crawler.settings["LOG_FILE"]:
            logger.info("%s", line)
        if self._display:
            self._display.say(line)
        else:
            print(line, file=sys.stderr, flush=True)

    def _take(self, page: Page) -> None:
        if not self._recent:
            for line in topic_lines(self._job.crawl.understanding.topic):
                self._say(line)
        self._recent.append(page.is_kept)
        if page.is_kept:
            self._finds.appendleft(page)

    def _tick(self) -> None:
        with self._job.guarded():
            counts = self._counts()
            line = (
                f"{counts['kept']:,} kept, recent harvest {counts['recent_harvest']:.0%},"
                f" {counts['waiting']:,} links waiting, {counts['dropped']:,} dropped"
            )
            if self._display:
                self._display.show(counts[self._measure], line, self._finds)
            elif time.monotonic() - self._said_at > LINE_SECONDS:
                self._said_at = time.monotonic()
                self._say(f"{counts['pages']:,} pages, {line}")

    def _counts(self) -> dict[str, Any]:
        """Return the counts, and put them in Scrapy's stats."""
        store = self._job.store
        counts: dict[str, Any] = store.counters()
        counts["waiting"] = store.waiting(self._job.crawl.floor)
        counts["dropped"] = store.waiting() - counts["waiting"]
        counts["recent_harvest"] = sum(self._recent) / max(len(self._recent), 1)
        for name in {"pages", "kept", "failed", *counts}:
            self._job.crawler.stats.set_value(f"focused/{name.replace(' ', '_')}", counts[name])
        return counts

    def _close(self, reason: str) -> None:
        job = self._job
        if self._clock is not None and self._clock.running:
            self._clock.stop()
        if self._display:
            self._display.close()
            self._display = None
        try:
            with storage_errors():
                counts = self._counts()
                if job.error is None and not counts["pages"] and reason != Stop.INTERRUPTED:
                    job.error = nothing_downloaded(counts, fetcher_of(job.crawler).last_trouble)
                for line in closing_lines(job, reason, counts) if job.error is None else ():
                    self._say(line)
        except FocusedError as error:
            job.error = job.error or error
        finally:
            job.close()
        if job.error:
            logger.error("%s", job.error)
