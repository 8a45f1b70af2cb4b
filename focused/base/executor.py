"""Where a crawl's own work is done, in order: on the reactor, or with Redis in one thread beside it."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")

logger = logging.getLogger(__name__)


class Executor:
    """Does work at once. All that touches the crawl or its store goes through an executor, and so is done in order."""

    def post(self, work: Callable[[], Result], then: Callable[[Result], object] | None = None) -> None:
        """Do `work`, and hand its result to `then` on the reactor."""
        result = work()
        if then:
            then(result)

    async def run(self, work: Callable[[], Result]) -> Result:
        return work()

    def on_reactor(self, function: Callable[[], object]) -> None:
        """Call something of Scrapy's, from the executor or not."""
        function()

    def start(self, coroutine: Coroutine[Any, Any, None]) -> Callable[[], object]:
        """Run a coroutine on the reactor. Return what cancels it."""
        return asyncio.ensure_future(coroutine).cancel

    def posting(self, callback: Callable[[Any], None]) -> Callable[[Any], None]:
        """Make a request's callback do its work here."""
        return lambda answer: self.post(partial(callback, answer))

    async def each(self, values: Iterator[Result]) -> AsyncIterator[Result]:
        """Yield what a generator that works on the crawl yields, none of it None."""
        while (value := await self.run(partial(next, values, None))) is not None:
            yield value

    def close(self) -> None:
        pass


class ThreadExecutor(Executor):
    """Make it on the reactor. While it waits for Redis, downloads, signals and other spiders go on."""

    def __init__(self) -> None:
        self._loop = asyncio.get_event_loop()
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    def post(self, work: Callable[[], Result], then: Callable[[Result], object] | None = None) -> None:
        def finish(future: Future[Result]) -> None:
            if error := future.exception():
                logger.error("The crawl's own work failed", exc_info=error)
            elif then:
                self.on_reactor(partial(then, future.result()))

        self._submit(work).add_done_callback(finish)

    async def run(self, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._submit(work))

    def on_reactor(self, function: Callable[[], object]) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(function)

    def start(self, coroutine: Coroutine[Any, Any, None]) -> Callable[[], object]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).cancel

    def close(self) -> None:
        self._jobs.put(None)

    def _submit(self, work: Callable[[], Result]) -> Future[Result]:
        self._jobs.put((work, future := Future[Result]()))
        return future

    def _serve(self) -> None:
        for work, future in iter(self._jobs.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception as error:
                    future.set_exception(error)


async def in_daemon_thread(work: Callable[[], Result]) -> Result:
    future = Future[Result]()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
