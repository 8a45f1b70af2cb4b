"""The item pipelines. After any of the user's, one stores the row, and two write it to the JSON and CSV files."""

import asyncio
import time
from functools import partial
from typing import Any, ClassVar, Self

from scrapy.crawler import Crawler
from scrapy.pipelines import ItemPipelineManager

from focused.output.row_files import CSV, JSON, JSON_LINES, FileFormat
from focused.runtime.job import Job, job_of
from focused.signals import marks_taken

WRITE_SECONDS = 3.0  # at least, between two writings of a file
WRITE_SHARE = 0.05  # at most, of the crawl's time


class RowPipeline:
    """Stores each row, as the user's pipelines have left it, in the table from which every result is made."""

    def __init__(self, job: Job) -> None:
        self._rows = job.rows

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(job_of(crawler))

    async def process_item(self, item: Any) -> Any:
        await self._rows.store(item)
        return item


class _FilePipeline:
    """Writes the stored rows to files, some at a time.

    It reads the rows from the table, since they arrive out of order and the files list them in the order fetched.
    """

    formats: ClassVar[tuple[FileFormat, ...]]

    def __init__(self, job: Job) -> None:
        self._job = job
        self._timer: asyncio.TimerHandle | None = None
        self._pause = WRITE_SECONDS

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        pipeline = cls(job_of(crawler))
        crawler.signals.connect(pipeline._write_soon, marks_taken)  # they change rows that have passed already
        return pipeline

    def process_item(self, item: Any) -> Any:
        self._write_soon()
        return item

    async def close_spider(self) -> None:
        if self._timer:
            self._timer.cancel()
        with self._job.fatal_errors.essential():
            await self._job.executor.run(partial(self._job.write_rows, self.formats, is_last=True))

    def _write_soon(self) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(self._pause, self._write)

    def _write(self) -> None:
        self._timer, began = None, time.monotonic()
        with self._job.fatal_errors.essential():
            self._job.write_rows(self.formats, is_last=False)
        self._pause = max(WRITE_SECONDS, (time.monotonic() - began) / WRITE_SHARE)


class JsonPipeline(_FilePipeline):
    """Writes pages.json and pages.jsonl."""

    formats = (JSON, JSON_LINES)


class CsvPipeline(_FilePipeline):
    """Writes pages.csv."""

    formats = (CSV,)


class ItemProcessor(ItemPipelineManager):
    """Runs the pipelines, notes the rows that they drop, and sends the last rows while all of them are still open."""

    @property
    def _job(self) -> Job:
        assert self.crawler is not None
        return job_of(self.crawler)

    async def open_spider_async(self) -> None:
        await super().open_spider_async()
        self._job.rows.open(self)

    async def process_item_async(self, item: Any) -> Any:
        async with self._job.rows.under_way(item) as given:
            return await super().process_item_async(given)

    async def close_spider_async(self) -> None:
        job = self._job
        await job.stop()
        await job.rows.send_last(self, is_finished=job.is_finished)
        await job.executor.run(job.record_stop)
        try:
            await super().close_spider_async()
        finally:
            await job.executor.run(job.finish)
