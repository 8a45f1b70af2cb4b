"""Searches, made beside the crawl so that they hold up no download."""

import asyncio
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from focused.core.searching import Query, Searching
from focused.errors import FocusedError
from focused.extraction.urls import host_of, normalise
from focused.search.service import Service

if TYPE_CHECKING:
    from focused.job import Job

logger = logging.getLogger(__name__)


class Seeding:
    def __init__(self, job: "Job", service: Service | None, *, after_examples: bool) -> None:
        self.searching = Searching(job.crawl)
        self._job = job
        self._service = service
        self._task: asyncio.Task[None] | None = None
        self._first_is_due = not after_examples and not self.searching.has_begun  # examples choose the sense first

    @property
    def is_busy(self) -> bool:
        return self._task is not None

    def poll(self, *, idle: bool, then: Callable[[], None]) -> None:
        """Start a search if one is due, and call `then` when it has ended."""
        if self._service is None or self._task is not None:
            return
        query = self.searching.next_query(idle=idle or self._first_is_due)
        self._first_is_due = False
        if query:
            self._task = asyncio.ensure_future(self._search(self._service, query))
            self._task.add_done_callback(lambda _: then())

    def cancel(self) -> None:
        self._service = None
        if self._task is not None:
            self._task.cancel()

    async def _search(self, service: Service, query: Query) -> None:
        job = self._job
        logger.info("Searching for %r, page %d", query.text, query.page + 1)
        job.crawler.stats.inc_value("focused/searches")
        with job.guarded():
            try:
                results = await asyncio.to_thread(service.search, query.text, query.page)
                job.store.pause(host_of(normalise(service.url) or service.url), job.configuration.download_delay)
                self.searching.take(query, results)
            except FocusedError as error:
                if not self.searching.has_begun:
                    raise
                logger.warning("No more searches in this run. %s", error)
                self._service = None
            finally:
                self._task = None
