"""The spider: responses in, pages with their links out. Heavy imports wait until a crawl starts."""

from collections.abc import AsyncIterator
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings

from focused.inputs.remembering import with_remembered
from focused.runtime.wiring import DEFAULTS, DOWNLOAD_DEFAULTS

if TYPE_CHECKING:
    from focused.runtime.job import Job

_SCRAPYD_ARGUMENTS = ("_job", "_version")


class FocusedSpider(Spider):
    name = "focused"
    job: "Job"

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        settings.setdict(DEFAULTS, "spider")
        settings.setdict(DOWNLOAD_DEFAULTS, "command")  # at "default", Scrapy would put its own back
        super().update_settings(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        """Check the arguments and open the crawl's folder, or raise FocusedError."""
        from focused.core.options import Options

        given = {name: value for name, value in kwargs.items() if name not in _SCRAPYD_ARGUMENTS}
        options = Options.parse(with_remembered(given, crawler.settings))
        from focused.runtime.launch import launch

        spider = super().from_crawler(crawler)
        spider.job = launch(crawler, options, kwargs.get("_job", ""))
        return spider

    async def start(self) -> AsyncIterator[Any]:
        """Yield nothing: seeds enter through the frontier, like all links."""
        return
        yield

    async def parse(self, response: Response) -> AsyncIterator[Any]:
        with self.job.faults.guarded():
            if page := await self.job.desk.run(partial(self.job.fetcher.page_in, response)):
                yield self.job.reading.begin(*page)
