"""Scrapy's downloader, with downloads that can be given up."""

import time
from math import inf
from typing import Any

from scrapy import Request
from scrapy.core import downloader
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from twisted.internet.defer import Deferred

from focused.runtime.signals import downloads_unwanted


class UnwantedError(IgnoreRequest):
    """The crawl no longer waits for this download."""


class Downloader(downloader.Downloader):
    """Left alone, the engine waits for every download before it stops, a hanging one too."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._awaited: dict[Request, tuple[float, Deferred[Any]]] = {}
        self.active = _Forgiving()
        crawler.signals.connect(self._give_up, downloads_unwanted)

    def fetch(self, request: Request) -> Deferred[Any]:  # type: ignore[override]
        answer: Deferred[Any] = Deferred()
        self._awaited[request] = time.monotonic(), answer
        super().fetch(request).addBoth(self._answer, request)
        return answer

    def _answer(self, result: Any, request: Request) -> None:
        if awaited := self._awaited.pop(request, None):
            awaited[1].callback(result)

    def _give_up(self, older_than: float = -inf) -> None:
        now = time.monotonic()
        for request, (began, answer) in list(self._awaited.items()):
            if now - began > older_than and request in self._awaited:
                del self._awaited[request]
                self.active.discard(request)
                answer.errback(UnwantedError())


class _Forgiving(set[Request]):
    """A download that was given up is removed again when it does end."""

    remove = set.discard
