"""Searches, made beside the crawl so that they hold up no download."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from focused.base.errors import FocusedError
from focused.base.executor import Executor, in_daemon_thread
from focused.base.fatal_errors import FatalErrors
from focused.crawler.search import SearchPlan
from focused.download.fetcher import Fetcher
from focused.extraction.urls import normalise
from focused.runtime.events import Events
from focused.sources.merged import MergedSearch
from focused.sources.service import Query, Results, Service
from focused.sources.wikimedia import RefusedError
from focused.topic.senses import Meaning

logger = logging.getLogger(__name__)


class Searches:
    """Makes the searches that the plan calls for, one at a time."""

    def __init__(
        self,
        search_plan: SearchPlan,
        merged: MergedSearch | None,
        fetcher: Fetcher,
        executor: Executor,
        fatal_errors: FatalErrors,
        events: Events,
        *,
        after_examples: bool,
    ) -> None:
        self._search_plan = search_plan
        self._merged = merged
        self._fetcher = fetcher
        self._executor = executor
        self._fatal_errors = fatal_errors
        self._events = events
        self._cancel: Callable[[], object] | None = None  # the search under way
        self._first_is_due = not after_examples and not search_plan.has_begun  # examples choose the sense first

    @property
    def is_busy(self) -> bool:
        return self._cancel is not None

    def poll(self, *, idle: bool, then: Callable[[], None]) -> None:
        """Start a search if one is due, and call `then` when it has ended."""
        if self._merged is None or not self._merged.services or self.is_busy:
            return
        query = self._search_plan.next_query(idle=idle or self._first_is_due)
        self._first_is_due = False
        if query:
            self._cancel = self._executor.start(self._search(self._merged, query, then))

    def cancel(self) -> None:
        if self._merged:
            self._merged.close()
        self._merged = None
        if self._cancel:
            self._cancel()

    async def _search(self, merged: MergedSearch, query: Query, then: Callable[[], None]) -> None:
        logger.info("Searching for %r, page %d", query.text, query.page + 1)
        self._events.count("searches")
        executor, plan = self._executor, self._search_plan
        with ExitStack() as after, self._fatal_errors.guarded():
            after.callback(executor.post, self._end_search, lambda _: then())
            services = merged.due(query)
            replies = await asyncio.gather(*(self._answer(service, query) for service in services))
            answers = dict(zip(services, replies, strict=True))
            results = await executor.run(
                lambda: merged.merge(query, answers, self._events.notify, has_begun=plan.has_begun)
            )
            if results:
                await executor.run(partial(plan.take, query, results, await self._meaning(results)))

    def _end_search(self) -> None:
        self._cancel = None

    async def _answer(self, service: Service, query: Query) -> Results | FocusedError:
        try:
            await self._executor.run(partial(self._search_plan.charge, service))
            return await self._ask(service, query)
        except FocusedError as error:
            if isinstance(error, RefusedError):
                self._fetcher.refusal.error = error
            return error

    async def _ask(self, service: Service, query: Query) -> Results:
        loop, shared_pause = asyncio.get_running_loop(), self._fetcher.retries.shared_pause
        url = normalise(service.url) or service.url
        self._fetcher.refusal.check(url)

        def tell(line: str) -> None:
            loop.call_soon_threadsafe(self._events.notify, line)

        def share(seconds: float) -> None:
            loop.call_soon_threadsafe(self._executor.post, partial(shared_pause.extend, url, seconds))

        pause = await self._executor.run(partial(shared_pause.remaining, url))
        search = partial(service.search, query.text, query.page, tell, pause=pause, on_retry_after=share)
        results = await in_daemon_thread(search)
        await self._executor.run(partial(self._fetcher.leases.rest, url))
        return results

    async def _meaning(self, results: Results) -> Meaning | None:
        """Ask the user which meaning is meant, if the hits leave it open and somebody is there."""
        if not (meanings := await self._executor.run(partial(self._search_plan.open_meanings, results))):
            return None
        answers = [f"{m.label}{f': {m.sense.gloss}' if m.sense else ''} ({m.hits} hits)" for m in meanings]
        index = await self._events.consult("The search hits are split between these meanings. Which is yours?", answers)
        return None if index is None else meanings[index]
