"""The item pipeline that leaves the results in the crawl's folder."""

from typing import TYPE_CHECKING, Any, Self

from itemadapter import ItemAdapter, is_item
from scrapy.crawler import Crawler
from scrapy.pipelines import ItemPipelineManager

if TYPE_CHECKING:
    from focused.runtime.job import Job


class ResultsPipeline:
    """It has no `process_item`: a row is recorded when the last pipeline has had it, wherever this one stands."""

    def __init__(self, job: "Job") -> None:
        self._job = job

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler.spider.job)  # type: ignore[union-attr]

    async def remove_quotations(self, item: Any) -> None:
        await self._job.rows.remove_quotations(item)

    async def send_last_rows(self) -> None:
        await self._job.send_last_rows()

    async def close_spider(self) -> None:
        await self.send_last_rows()  # for a user whose own ITEM_PROCESSOR has replaced the one below
        await self._job.executor.run(self._job.finish)


class ItemProcessor(ItemPipelineManager):
    """Sends the last items while every pipeline is still open, however the crawl ends."""

    async def process_item_async(self, item: Any) -> Any:
        """The hash follows a text that the pipelines have changed, and the fields that may quote it are blanked."""
        from focused.output.items import content_hash

        before = ItemAdapter(item).get("content_hash") if is_item(item) else None
        item = await super().process_item_async(item)
        if before and is_item(item) and (fields := ItemAdapter(item)).get("content_hash") == before:
            fields["content_hash"] = content_hash(str(fields.get("text") or ""))
        await self._results.remove_quotations(item)
        return item

    async def close_spider_async(self) -> None:
        await self._results.send_last_rows()
        await super().close_spider_async()

    @property
    def _results(self) -> ResultsPipeline:
        return next(pipeline for pipeline in self.middlewares if isinstance(pipeline, ResultsPipeline))
