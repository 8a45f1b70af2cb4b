"""Ctrl-C during the crawl command."""

import asyncio
import os
import shlex
import signal
from types import FrameType
from typing import NoReturn

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro

from focused.base.terminal import say
from focused.console.process import INTERRUPTED
from focused.runtime.signals import downloads_unwanted, notice

GRACE_SECONDS = 1.0  # for downloads under way; the rest are made again on resume

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]


class Interrupts:
    """The first stops the crawl and writes its results. A second, or one before the crawl has begun, ends it at once.

    That loses nothing, as the state is made to outlive a kill.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._loop: asyncio.AbstractEventLoop | None = None
        self._is_stopping = False
        crawler.signals.connect(self._begin, signals.engine_started)
        for number in _SIGNALS:
            signal.signal(number, self._take)

    def _begin(self) -> None:
        self._loop = asyncio.get_running_loop()

    def _take(self, number: int, frame: FrameType | None) -> None:
        if self._loop is None:
            _end(number, INTERRUPTED)
        if self._is_stopping:
            folder = self._crawler.spider.job.run.folder  # type: ignore[union-attr]
            again = f"run the command again with -s {shlex.quote(f'JOBDIR={folder}')}"
            _end(number, f"\nInterrupted before the results were written. No page is lost: to get them, {again}")
        self._is_stopping = True
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._wind_up)

    def _wind_up(self) -> None:
        send = self._crawler.signals.send_catch_log
        send(notice, line="Stopping, and writing the results. Ctrl-C again quits at once.")
        deferred_from_coro(self._crawler.stop_async())
        asyncio.get_running_loop().call_later(GRACE_SECONDS, send, downloads_unwanted)


def _end(number: int, line: str) -> NoReturn:
    try:
        os.write(2, b"\x1b[?25h" * os.isatty(2))  # the display hides the cursor
        say(line)
    finally:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)
