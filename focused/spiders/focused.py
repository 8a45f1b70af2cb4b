"""The spider: it extracts each page's links with their context, and yields the final rows as items.

Heavy imports wait until a crawl starts.
"""

from collections.abc import AsyncIterator
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings

from focused.crawler.resume import name_folder, with_remembered
from focused.runtime.defaults import DEFAULTS, DOWNLOAD_DEFAULTS

if TYPE_CHECKING:
    from focused.runtime.job import Job
    from focused.runtime.page_pool import PageLinks

_SCRAPYD_ARGUMENTS = ("_job", "_version")


class FocusedSpider(Spider):
    """Crawls for a topic. It yields no requests: seeds and links reach the downloader through the scheduler."""

    name = "focused"
    job: "Job"

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        settings.setdict(DEFAULTS, "spider")
        settings.setdict(DOWNLOAD_DEFAULTS, "command")  # the lowest priority that outranks Scrapy's defaults
        super().update_settings(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        """Check the arguments and open the crawl's folder, or raise FocusedError."""
        from focused.crawler.options import Options, user_strategies

        given = {name: value for name, value in kwargs.items() if name not in _SCRAPYD_ARGUMENTS}
        settings, job_id = crawler.settings, kwargs.get("_job", "")
        name_folder(given, job_id, settings)
        options = Options.parse(with_remembered(given, settings), user_strategies=user_strategies(settings))
        from focused.console.contact import settle_contact
        from focused.launch import launch

        settle_contact(options, settings)
        spider = super().from_crawler(crawler)
        spider.job = launch(crawler, options, job_id)
        return spider

    async def start(self) -> AsyncIterator[dict[str, Any]]:
        """Yield each page's row as an item, once later pages can no longer change its verdict or its text."""
        async for item in self.job.rows.items():
            yield item

    async def parse(self, response: Response) -> AsyncIterator["PageLinks"]:
        """Extract a page's links, each with its anchor text and the text around it, and yield them as one batch."""
        from focused.runtime.page_pool import PageLinks

        job = self.job
        with job.fatal_errors.guarded():
            if found := await job.executor.run(partial(job.fetcher.page_of, response)):
                lease, raw = found
                yield PageLinks(lease, await job.page_pool.extract_links(raw))
