"""Running one crawl in a process that is all its own, with Ctrl-C and a true exit status."""

import asyncio
import gc
import logging
import os
import shlex
import signal
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from scrapy import signals
from scrapy.crawler import Crawler, CrawlerProcessBase
from scrapy.statscollectors import StatsCollector
from scrapy.utils.defer import deferred_from_coro

from focused.base.errors import FocusedError
from focused.base.spelling import option
from focused.base.terminal import printable, say
from focused.console.process import INTERRUPTED, stop_collecting_loaded, use_one_thread
from focused.signals import downloads_unwanted, notice

GRACE_SECONDS = 1.0  # for downloads under way; the rest are made again on resume

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]

SPIDER = "focused"

logger = logging.getLogger(__name__)


class Interrupts:
    """The first stops the crawl and writes its results. A second, or one before the crawl has begun, ends it at once.

    That loses nothing, as the state is made to outlive a kill.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._loop: asyncio.AbstractEventLoop | None = None
        self._folder = Path()
        self._is_stopping = False
        crawler.signals.connect(self._begin, signals.engine_started)
        for number in _SIGNALS:
            signal.signal(number, self._on_signal)

    def _begin(self) -> None:
        from focused.runtime.job import job_of

        self._folder = job_of(self._crawler).run.folder
        self._loop = asyncio.get_running_loop()

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if self._loop is None:
            _end(number, INTERRUPTED)
        if self._is_stopping:
            folder = self._folder
            again = f"run the command again with {option('folder', shlex.quote(str(folder)))}"
            _end(number, f"\nInterrupted before the results were written. No page is lost: to get them, {again}")
        self._is_stopping = True
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._wind_up)

    def _wind_up(self) -> None:
        line = "Stopping, and writing the results. Ctrl-C again quits at once."
        self._crawler.signals.send_catch_log(notice, line=line)
        deferred_from_coro(self._crawler.stop_async())
        asyncio.get_running_loop().call_later(GRACE_SECONDS, self._drop_downloads)

    def _drop_downloads(self) -> None:
        self._crawler.signals.send_catch_log(downloads_unwanted)
        deferred_from_coro(self._crawler.stop_async(mode="fast"))  # for those of other handlers than ours


def _end(number: int, line: str) -> NoReturn:
    try:
        os.write(2, b"\x1b[?25h" * os.isatty(2))  # the display hides the cursor
        say(line)
    finally:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)


def run_crawl(
    process: CrawlerProcessBase, arguments: Mapping[str, Any], connect: Callable[[Crawler], object] = id
) -> FocusedError | None:
    """Return why it failed, if it did. `connect` is given the crawler before that starts."""
    use_one_thread()
    logging.getLogger("scrapy.crawler").addFilter(_is_unexpected)
    logging.raiseExceptions = False  # a full disk is reported once, by us
    crawler = process.create_crawler(SPIDER)
    crawler.signals.connect(stop_collecting_loaded, signals.spider_opened)
    connect(crawler)
    task: Any = process.crawl(crawler, **arguments)
    Interrupts(crawler)
    process.start(install_signal_handlers=False)
    gc.unfreeze()  # or a file that one of the user's components has left open would never be flushed
    error = task.exception() if task.done() and not task.cancelled() else None
    if error is None and crawler.spider is not None:
        from focused.crawler.stops import failure_of
        from focused.runtime.job import job_of

        job, reason = job_of(crawler), crawler.stats.get_value("finish_reason")
        error = job.fatal_errors.error or feed_failure(crawler.stats) or failure_of(reason, job.run.refusal)
    if isinstance(error, FocusedError) and crawler.settings["LOG_FILE"]:  # all that scrapyd shows of a job
        logger.error("%s", printable(str(error)))
    if error is None or isinstance(error, FocusedError):
        return error
    raise error


def feed_failure(stats: StatsCollector) -> FocusedError | None:
    if any("feedexport/failed" in name for name in stats.get_stats()):
        return FocusedError("A feed could not be stored; the log says why. Run again with this folder to send it.")
    return None


def _is_unexpected(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], FocusedError))
