"""What a running crawl does for those who watch it: it takes their marks, says what is next, and writes its results."""

import logging
import time
from collections.abc import Collection
from concurrent.futures import Future, wait
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

from scrapy.utils.asyncio import create_looping_call

from focused.base.fatal_errors import FatalErrors
from focused.base.pool import Pool
from focused.crawler.crawl import Crawl
from focused.crawler.export_buffer import ExportBuffer
from focused.crawler.marks import take_marks
from focused.output.exports import write_so_far
from focused.output.status import RunTimes
from focused.output.summary import NEXT_LINKS
from focused.runtime.events import Events
from focused.store.formats import Count, MetadataKey

LOOK_SECONDS = 1.0
WRITE_SECONDS = 15.0  # from the end of one writing of the results to the next
SHARE = 0.01  # of the crawl's time, for the next links

logger = logging.getLogger(__name__)


class PeriodicTasks:
    """Does those things each second, and writes the report, the Markdown files and the archive now and then."""

    def __init__(
        self,
        crawl: Crawl,
        folder: Path,
        formats: Collection[str],
        rows: ExportBuffer,
        export_pool: Pool,
        fatal_errors: FatalErrors,
        events: Events,
    ) -> None:
        self._crawl = crawl
        self._folder = folder
        self._formats = formats
        self._rows = rows
        self._export_pool = export_pool
        self._fatal_errors = fatal_errors
        self._events = events
        self._clock: Any = None
        self._writing: Future[None] | None = None
        self._write_at = self._tell_at = 0.0
        self._written = self._progress()
        counts = crawl.store.record.counts()
        self._run = RunTimes(time.time(), time.time(), counts[Count.PAGES], counts[Count.KEPT])
        self._note_alive()

    def start(self) -> None:
        self._clock = create_looping_call(self._look)
        self._clock.start(LOOK_SECONDS)

    def stop(self) -> None:
        """Stop the tasks, and wait for any writing to end."""
        if self._clock is not None and self._clock.running:
            self._clock.stop()
        if self._writing and not self._writing.cancel():
            wait([self._writing])
        self._crawl.store.record.set_metadata(MetadataKey.NEXT, None)
        self._note_alive()

    def _note_alive(self) -> None:
        self._crawl.store.record.set_metadata(MetadataKey.RUN, self._run._replace(alive_at=time.time()))

    def _look(self) -> None:
        crawl, frontier = self._crawl, self._crawl.store.frontier
        with self._fatal_errors.guarded():
            self._note_alive()
            if take_marks(crawl, self._folder):
                crawl.scheduler.rescore_all()
                self._rows.release()
                self._events.marks_taken()
                self._events.notify("Judged all pages again with the new marks.")
                self._tell_at = 0.0
            if (began := time.monotonic()) >= self._tell_at:
                best = [
                    entry.url
                    for entry in frontier.best(inf, NEXT_LINKS)
                    if entry.score > crawl.scheduler.drop_threshold
                ]
                waiting = frontier.waiting(crawl.scheduler.drop_threshold)
                told = {"urls": best, "waiting": waiting, "dropped": frontier.waiting() - waiting}
                crawl.store.record.set_metadata(MetadataKey.NEXT, told)
                self._tell_at = began + (time.monotonic() - began) / SHARE
        if self._writing and self._writing.done():
            if error := self._writing.exception():  # the crawl's own writes report a full disk
                logger.warning("Could not write the results so far: %r", error)
            self._writing, self._write_at = None, time.monotonic() + WRITE_SECONDS
        if not self._writing and time.monotonic() >= self._write_at:
            write = partial(write_so_far, only_report=bool(crawl.refresh) or self._written == self._progress())
            self._written = self._progress()
            self._writing = self._export_pool.submit_unbounded(
                write, self._folder.absolute(), self._formats, WRITE_SECONDS
            )

    def _progress(self) -> tuple[object, ...]:
        learner = self._crawl.learner
        return learner.count, learner.final_scores.finalised.round, self._rows.changes
