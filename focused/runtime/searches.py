"""Searches, made beside the crawl so that they hold up no download."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack
from functools import partial

from focused.base.errors import FocusedError
from focused.crawler.search import Query, SearchPlan
from focused.extraction.urls import normalise
from focused.runtime.executor import Executor, in_daemon_thread
from focused.runtime.fetcher import Fetcher
from focused.runtime.run import FatalErrors
from focused.sources.service import Results, Service, UnreachableError
from focused.topic.senses import Meaning

MOST_FAILURES = 3  # to reach the service, which may be our own network's doing

logger = logging.getLogger(__name__)


class Searches:
    def __init__(
        self,
        search_plan: SearchPlan,
        service: Service | None,
        fetcher: Fetcher,
        executor: Executor,
        fatal_errors: FatalErrors,
        count: Callable[[str], None],
        notify: Callable[[str], None],
        consult: Callable[[str, Sequence[str]], Awaitable[int | None]],
        *,
        after_examples: bool,
    ) -> None:
        self._search_plan = search_plan
        self._service = service
        self._fetcher = fetcher
        self._executor = executor
        self._fatal_errors = fatal_errors
        self._count = count
        self._notify = notify
        self._consult = consult
        self._failures = 0
        self._cancel: Callable[[], object] | None = None  # the search under way
        self._first_is_due = not after_examples and not search_plan.has_begun  # examples choose the sense first

    @property
    def is_busy(self) -> bool:
        return self._cancel is not None

    def poll(self, *, idle: bool, then: Callable[[], None]) -> None:
        """Start a search if one is due, and call `then` when it has ended."""
        if self._service is None or self.is_busy:
            return
        query = self._search_plan.next_query(idle=idle or self._first_is_due)
        self._first_is_due = False
        if query:
            self._cancel = self._executor.start(self._search(self._service, query, then))

    def cancel(self) -> None:
        if self._service:
            self._service.close()
        self._service = None
        if self._cancel:
            self._cancel()

    async def _search(self, service: Service, query: Query, then: Callable[[], None]) -> None:
        logger.info("Searching for %r, page %d", query.text, query.page + 1)
        self._count("searches")
        executor = self._executor
        with ExitStack() as after, self._fatal_errors.guarded():
            after.callback(executor.post, self._end_search, lambda _: then())
            try:
                results = await self._ask(service, query)
                await executor.run(partial(self._fetcher.leases.rest, normalise(service.url) or service.url))
                await executor.run(partial(self._search_plan.take, query, results, await self._meaning(results)))
            except FocusedError as error:
                if not await executor.run(lambda: self._search_plan.has_begun):
                    raise
                self._failures += 1
                if not isinstance(error, UnreachableError) or self._failures == MOST_FAILURES:
                    self._notify(f"No more searches in this run. {error}")
                    self._service = None

    def _end_search(self) -> None:
        self._cancel = None

    async def _ask(self, service: Service, query: Query) -> Results:
        loop, shared_pause = asyncio.get_running_loop(), self._fetcher.retries.shared_pause
        url = normalise(service.url) or service.url

        def tell(line: str) -> None:
            loop.call_soon_threadsafe(self._notify, line)

        def share(seconds: float) -> None:
            loop.call_soon_threadsafe(self._executor.post, partial(shared_pause.extend, url, seconds))

        pause = await self._executor.run(partial(shared_pause.remaining, url))
        search = partial(service.search, query.text, query.page, tell, pause=pause, on_retry_after=share)
        return await in_daemon_thread(search)

    async def _meaning(self, results: Results) -> Meaning | None:
        """Ask the user which meaning is meant, if the hits leave it open and somebody is there."""
        if not (meanings := await self._executor.run(partial(self._search_plan.open_meanings, results))):
            return None
        answers = [f"{m.label}{f': {m.sense.gloss}' if m.sense else ''} ({m.hits} hits)" for m in meanings]
        index = await self._consult("The search hits are split between these meanings. Which is yours?", answers)
        return None if index is None else meanings[index]
