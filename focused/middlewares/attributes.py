"""Spider middleware: it computes the four attributes of each link, and hands a page's links to the scheduler."""

import logging
from collections.abc import AsyncIterator
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from scrapy.crawler import Crawler
from scrapy.http import Request, Response

from focused.crawler.page_reader import ExtractedPage, Failure, ParsedPage
from focused.frontier.base import Entry
from focused.runtime.logins import has_login
from focused.runtime.page_pool import UNPROCESSED, PageLinks
from focused.runtime.requests import info_of
from focused.runtime.signals import page_judged

if TYPE_CHECKING:
    from focused.runtime.job import Job

logger = logging.getLogger(__name__)


class AttributesMiddleware:
    """The attributes say how relevant a link's URL words, anchor text, parent page and surrounding text are.

    Links travel in batches, since a `Request` for each would cost ten times the download.
    """

    def __init__(self, crawler: Crawler, job: "Job") -> None:
        self._crawler = crawler
        self._job = job

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, crawler.spider.job)  # type: ignore[union-attr]

    async def process_spider_output(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        job, info = self._job, info_of(response.request)
        lease = info.lease if info else None
        try:
            async for output in result:
                if not isinstance(output, PageLinks):
                    yield output
                    continue
                lease, page = output.lease, output.page
                with job.fatal_errors.guarded():
                    parsed = await job.page_pool.compute_attributes(page) if isinstance(page, ExtractedPage) else page
                    await job.executor.run(partial(self._schedule, lease, parsed, response.request))
                    await job.rows.send_due()
        except Exception:
            if lease is None:  # the user's own callback
                raise
            logger.exception("Could not process %s", response.url)
            with job.fatal_errors.guarded():  # or the lease would never end
                await job.executor.run(partial(job.fetcher.leases.complete, lease, Failure(UNPROCESSED)))

    def _schedule(self, lease: Entry, parsed: ParsedPage | Failure, request: Request | None) -> None:
        """Have the page judged and recorded. Its links, which then know their parent's verdict, go to the scheduler."""
        job, scheduler = self._job, self._crawler.engine.scheduler
        if job.fatal_errors.error:
            return
        is_private = request is None or has_login(request) or not job.crawl.scope.is_public(lease.url)
        if is_private:
            job.crawl.note_private(lease.url)
        page = job.fetcher.leases.complete(lease, parsed, enqueue=scheduler.enqueue_links)  # type: ignore[union-attr]
        if page is None:
            return
        if not is_private:
            job.search_plan.note(page)
        job.executor.on_reactor(partial(self._crawler.signals.send_catch_log, page_judged, page=page))
        job.rows.buffer.add(page)
