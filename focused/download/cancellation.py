"""Giving up downloads. Left alone, Scrapy's engine waits for each one before it stops, a hanging one too."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.signalmanager import SignalManager

from focused.signals import downloads_unwanted

Result = TypeVar("Result")


class UnwantedError(IgnoreRequest):
    """The crawl no longer waits for this download."""


class Cancellation:
    """Cancels the steps of downloads when the signal `downloads_unwanted` is sent."""

    def __init__(self, signals: SignalManager) -> None:
        self._steps: dict[Request, asyncio.Task[Any]] = {}
        signals.connect(self._cancel, downloads_unwanted)

    async def wait(self, request: Request, step: Coroutine[Any, Any, Result]) -> Result:
        """Return the result of one step of a request's download, or raise UnwantedError."""
        task = asyncio.ensure_future(step)
        self._steps[request] = task
        try:
            return await task
        except asyncio.CancelledError:
            if request in self._steps:  # someone else has cancelled it
                raise
            raise UnwantedError from None
        finally:
            self._steps.pop(request, None)

    def _cancel(self, only: Request | None = None) -> None:
        for request in list(self._steps):
            if only is None or request is only:
                self._steps.pop(request).cancel()
