"""What a crawl's own work tells Scrapy's stats and signals, from whichever thread it runs in."""

from collections.abc import Sequence
from functools import partial

from scrapy import Request
from scrapy.crawler import Crawler

from focused import signals
from focused.base.executor import Executor
from focused.store.pages import Page


class Events:
    """Sends this project's signals, and raises its stats, on the reactor."""

    def __init__(self, crawler: Crawler, executor: Executor) -> None:
        self._crawler = crawler
        self._executor = executor

    def count(self, name: str, count: int = 1) -> None:
        self._executor.on_reactor(partial(self._crawler.stats.inc_value, f"focused/{name}", count))

    def notify(self, line: str) -> None:
        self._send(signals.notice, line=line)

    def page_judged(self, page: Page) -> None:
        self._send(signals.page_judged, page=page)

    def marks_taken(self) -> None:
        self._send(signals.marks_taken)

    def abandon(self, request: Request) -> None:
        self._send(signals.downloads_unwanted, only=request)

    async def consult(self, text: str, answers: Sequence[str]) -> int | None:
        """Return the index of the answer that the user chose, or None if nobody was there to ask."""
        replies = await self._crawler.signals.send_catch_log_async(signals.question, text=text, answers=answers)
        return next((reply for _, reply in replies if isinstance(reply, int)), None)

    def _send(self, signal: object, **values: object) -> None:
        self._executor.on_reactor(partial(self._crawler.signals.send_catch_log, signal, **values))
