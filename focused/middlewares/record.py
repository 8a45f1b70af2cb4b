"""Spider middleware: it records each page, with its verdict and its links."""

import logging
from collections.abc import AsyncIterator
from functools import partial
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.http import Request, Response

from focused.crawler.page_reader import Failure, ParsedPage
from focused.download.logins import has_login
from focused.download.requests import info_of
from focused.frontier.base import Entry
from focused.runtime.job import Job, job_of
from focused.runtime.page_pool import UNPROCESSED, PageLinks

logger = logging.getLogger(__name__)


class RecordMiddleware:
    """Ends a page's way through the spider middlewares.

    A lease is a link that the scheduler has handed out. Completing it calls `Crawl.record`, which decides what the
    response is, scores the page, gives its links to the `LinkScheduler`, and commits both in one transaction. The
    page's row then waits in the export buffer until later pages can no longer change its verdict.
    """

    def __init__(self, job: Job) -> None:
        self._job = job

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(job_of(crawler))

    async def process_spider_output(self, response: Response | None, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        request = response.request if response else None
        info = info_of(request)
        lease = info.lease if info else None
        try:
            async for output in result:
                if isinstance(output, PageLinks) and isinstance(output.page, ParsedPage | Failure):
                    lease = output.lease
                    await self._record(lease, output.page, request)
                else:
                    yield output
        except Exception:
            if lease is None:  # the user's own callback
                raise
            logger.exception("Could not process %s", lease.url)
            await self._record(lease, Failure(UNPROCESSED), request)  # or the lease would never end

    async def _record(self, lease: Entry, parsed: ParsedPage | Failure, request: Request | None) -> None:
        job = self._job
        with job.fatal_errors.guarded():
            await job.executor.run(partial(self._commit, lease, parsed, request))
        job.rows.wake()

    def _commit(self, lease: Entry, parsed: ParsedPage | Failure, request: Request | None) -> None:
        job = self._job
        if job.fatal_errors.error:
            return
        is_private = request is None or has_login(request) or not job.crawl.scope.is_public(lease.url)
        if is_private:
            job.crawl.reader.note_private(lease.url)
        page = job.fetcher.leases.complete(lease, parsed)
        if page is None:
            return
        if not is_private:
            job.search_plan.note(page)
        job.events.page_judged(page)
        job.rows.buffer.add(page)
