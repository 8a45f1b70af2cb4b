"""The spider: responses in, pages with their links out. Heavy imports wait until a crawl starts."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.http import Response

from focused.extraction.document import Document, Reply, UnreadableError
from focused.limits import MAX_BODY_BYTES, MAX_DOWNLOAD_SECONDS

if TYPE_CHECKING:
    from focused.job import Job
    from focused.rendering import Renderer

_SCRAPYD_ARGUMENTS = ("_job", "_version")


@dataclass(frozen=True, slots=True)
class Fetched:
    reply: Reply
    document: Document


class FocusedSpider(Spider):
    name = "focused"
    focused_job: "Job"

    custom_settings: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        "SCHEDULER": "focused.scheduler.FocusedScheduler",
        "ITEM_PIPELINES": {"focused.pipelines.ResultsPipeline": 1000},
        "EXTENSIONS": {"focused.progress.Progress": 0, "scrapy.extensions.spiderstate.SpiderState": None},
        "SPIDER_MIDDLEWARES": {
            "focused.middlewares.attributes.AttributesMiddleware": 1100,
            # These work on yielded requests, and links travel in batches.
            "scrapy.spidermiddlewares.referer.RefererMiddleware": None,
            "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware": None,
            "scrapy.spidermiddlewares.depth.DepthMiddleware": None,
        },
        "DOWNLOADER_MIDDLEWARES": {
            "focused.middlewares.guard.GuardMiddleware": 800,
            "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
            "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None,
        },
        "DOWNLOAD_HANDLERS": dict.fromkeys(("file", "ftp", "s3", "data")),
        "FEED_EXPORTERS": {"csv": "focused.feeds.SafeCsvExporter"},
        # The frontier does these three, within each host's delay.
        "REDIRECT_ENABLED": False,
        "METAREFRESH_ENABLED": False,
        "RETRY_ENABLED": False,
        "DOWNLOAD_MAXSIZE": MAX_BODY_BYTES,
        "DOWNLOAD_TIMEOUT": MAX_DOWNLOAD_SECONDS,
        "CONCURRENT_ITEMS": 1,  # Scrapy starts this many tasks for every response
    }

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        """Check the arguments and open the crawl's folder, or raise FocusedError."""
        from focused.core.options import Options

        options = Options.parse({name: value for name, value in kwargs.items() if name not in _SCRAPYD_ARGUMENTS})
        from focused.launch import launch

        spider = super().from_crawler(crawler)
        spider.focused_job = launch(crawler, options, kwargs.get("_job", ""))
        return spider

    async def start(self) -> AsyncIterator[Any]:
        """Yield nothing: seeds enter through the frontier, like all links."""
        return
        yield

    async def parse(self, response: Response) -> AsyncIterator[Fetched]:
        from focused.extraction.reading import read
        from focused.fetching import LEASE
        from focused.scheduler import fetcher_of

        fetcher = fetcher_of(self.crawler)
        with self.focused_job.guarded():
            try:
                if reply := fetcher.page_in(response):
                    document = read(reply)
                    if document.is_script_shell and self.focused_job.options.render:
                        document = read(reply := await self._renderer.render(reply))
                    yield Fetched(reply, document)
            except UnreadableError as error:
                fetcher.fail(response.meta[LEASE], str(error))

    @cached_property
    def _renderer(self) -> "Renderer":
        from focused.rendering import Renderer
        from focused.scheduler import fetcher_of

        return Renderer(self.focused_job, fetcher_of(self.crawler))
