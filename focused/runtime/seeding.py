"""Searches, made beside the crawl so that they hold up no download."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from focused.base.errors import FocusedError
from focused.core.searching import Query, Searching
from focused.extraction.urls import normalise
from focused.representation.ambiguity import Meaning
from focused.runtime.faults import Faults
from focused.runtime.fetching import Fetcher
from focused.runtime.threads import in_daemon_thread
from focused.search.service import Results, Service, UnreachableError

MOST_FAILURES = 3  # to reach the service, which may be our own network's doing

logger = logging.getLogger(__name__)


class Seeding:
    def __init__(
        self,
        searching: Searching,
        service: Service | None,
        fetcher: Fetcher,
        faults: Faults,
        count: Callable[[str], None],
        notify: Callable[[str], None],
        consult: Callable[[str, Sequence[str]], Awaitable[int | None]],
        *,
        after_examples: bool,
    ) -> None:
        self._searching = searching
        self._service = service
        self._fetcher = fetcher
        self._faults = faults
        self._count = count
        self._notify = notify
        self._consult = consult
        self._failures = 0
        self._task: asyncio.Task[None] | None = None
        self._first_is_due = not after_examples and not searching.has_begun  # examples choose the sense first

    @property
    def is_busy(self) -> bool:
        return self._task is not None

    def poll(self, *, idle: bool, then: Callable[[], None]) -> None:
        """Start a search if one is due, and call `then` when it has ended."""
        if self._service is None or self._task is not None:
            return
        query = self._searching.next_query(idle=idle or self._first_is_due)
        self._first_is_due = False
        if query:
            self._task = asyncio.ensure_future(self._search(self._service, query))
            self._task.add_done_callback(lambda _: then())

    def cancel(self) -> None:
        if self._service:
            self._service.close()
        self._service = None
        if self._task is not None:
            self._task.cancel()

    async def _search(self, service: Service, query: Query) -> None:
        logger.info("Searching for %r, page %d", query.text, query.page + 1)
        self._count("searches")
        with self._faults.guarded():
            try:
                results = await self._ask(service, query)
                self._fetcher.rest(normalise(service.url) or service.url)
                self._searching.take(query, results, await self._meaning(results))
            except FocusedError as error:
                if not self._searching.has_begun:
                    raise
                self._failures += 1
                if not isinstance(error, UnreachableError) or self._failures == MOST_FAILURES:
                    self._notify(f"No more searches in this run. {error}")
                    self._service = None
            finally:
                self._task = None

    async def _ask(self, service: Service, query: Query) -> Results:
        loop = asyncio.get_running_loop()

        def tell(line: str) -> None:
            loop.call_soon_threadsafe(self._notify, line)

        return await in_daemon_thread(partial(service.search, query.text, query.page, tell))

    async def _meaning(self, results: Results) -> Meaning | None:
        """Ask the user which meaning is meant, if the hits leave it open and somebody is there."""
        if not (meanings := self._searching.open_meanings(results)):
            return None
        answers = [f"{m.label}{f': {m.sense.gloss}' if m.sense else ''} ({m.hits} hits)" for m in meanings]
        index = await self._consult("The search hits are split between these meanings. Which is yours?", answers)
        return None if index is None else meanings[index]
