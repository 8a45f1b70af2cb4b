"""Searches, made beside the crawl so that they hold up no download."""

import asyncio
import logging
from collections.abc import Callable

from focused.base.errors import FocusedError
from focused.core.searching import Query, Searching
from focused.extraction.urls import normalise
from focused.runtime.faults import Faults
from focused.runtime.fetching import Fetcher
from focused.search.service import Service

logger = logging.getLogger(__name__)


class Seeding:
    def __init__(
        self,
        searching: Searching,
        service: Service | None,
        fetcher: Fetcher,
        faults: Faults,
        count: Callable[[str], None],
        *,
        after_examples: bool,
    ) -> None:
        self._searching = searching
        self._service = service
        self._fetcher = fetcher
        self._faults = faults
        self._count = count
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
        self._service = None
        if self._task is not None:
            self._task.cancel()

    async def _search(self, service: Service, query: Query) -> None:
        logger.info("Searching for %r, page %d", query.text, query.page + 1)
        self._count("searches")
        with self._faults.guarded():
            try:
                results = await asyncio.to_thread(service.search, query.text, query.page)
                self._fetcher.rest(normalise(service.url) or service.url)
                self._searching.take(query, results)
            except FocusedError as error:
                if not self._searching.has_begun:
                    raise
                logger.warning("No more searches in this run. %s", error)
                self._service = None
            finally:
                self._task = None
