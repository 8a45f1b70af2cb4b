"""Spider middleware: it computes the four attributes of each link that the spider has extracted."""

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.http import Response

from focused.base.fatal_errors import FatalErrors
from focused.crawler.page_reader import ExtractedPage
from focused.runtime.job import job_of
from focused.runtime.page_pool import PageLinks, PagePool


class AttributesMiddleware:
    """Adds to each link how relevant its URL words, anchor text, parent page and surrounding text are.

    A page's links travel as one batch, since making a `Request` for each takes ten times as long as downloading the
    page. The next middleware, in record.py, gives them to the `LinkScheduler`.
    """

    def __init__(self, page_pool: PagePool, fatal_errors: FatalErrors) -> None:
        self._page_pool = page_pool
        self._fatal_errors = fatal_errors

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        job = job_of(crawler)
        return cls(job.page_pool, job.fatal_errors)

    async def process_spider_output(self, response: Response | None, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for output in result:
            if isinstance(output, PageLinks) and isinstance(output.page, ExtractedPage):
                with self._fatal_errors.guarded():
                    yield PageLinks(output.lease, await self._page_pool.compute_attributes(output.page))
            else:
                yield output
