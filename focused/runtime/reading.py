"""Reading a live crawl's pages off the reactor."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass

from focused.base.limits import MAX_PDF_SECONDS, MAX_READING_SECONDS, MAX_SITEMAP_SECONDS
from focused.core.crawl import Crawl
from focused.core.reader import Failure, Reading
from focused.extraction.document import Reply
from focused.extraction.listings import is_listing
from focused.extraction.reading import is_pdf
from focused.frontier.contract import Entry
from focused.runtime.pool import AbandonedError, Pool
from focused.runtime.rendering import Renderer
from focused.runtime.team import Team


@dataclass(frozen=True, slots=True)
class Fetched:
    """What the spider yields for a page: its text and its links with their context, on their way from a worker."""

    lease: Entry
    reading: Callable[[], Awaitable[Reading | Failure]]


class PageReading:
    def __init__(self, crawl: Crawl, pool: Pool, renderer: Renderer | None, team: Team | None) -> None:
        self._team = team
        self._crawl = crawl
        self._pool = pool
        self._renderer = renderer

    def begin(self, lease: Entry, reply: Reply) -> Fetched:
        future = self._submit(reply)
        return Fetched(lease, lambda: self._finish(reply, future))

    def _submit(self, reply: Reply) -> Future[Reading | Failure]:
        more = MAX_PDF_SECONDS if is_pdf(reply) else MAX_SITEMAP_SECONDS if is_listing(reply.body) else 0
        seconds = MAX_READING_SECONDS + more
        return self._pool.submit(self._crawl.read, reply, seconds=seconds)

    async def _finish(self, reply: Reply, future: Future[Reading | Failure]) -> Reading | Failure:
        try:
            result = await asyncio.wrap_future(future)
            if self._renderer and isinstance(result, Reading) and result.document.is_script_shell:
                result = await asyncio.wrap_future(self._submit(await self._renderer.render(reply)))
        except AbandonedError as error:
            return Failure(str(error))
        if self._team and isinstance(result, Reading):
            await self._team.shelve(result)
        return result
