"""The run of a crawl that has its folder to itself."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler

from focused.base.executor import Executor
from focused.base.pool import Pool, reading_and_export_pools
from focused.crawler.inputs import Inputs
from focused.crawler.marks import take_marks
from focused.crawler.page_reader import load_for
from focused.llm.client import ChatClient
from focused.output.exports import write_results
from focused.output.row_files import FileFormat, RowFiles
from focused.runtime.job import Job, Opened
from focused.runtime.periodic_tasks import PeriodicTasks
from focused.store.folders import open_folder
from focused.store.formats import MetadataKey
from focused.store.sqlite.store import LocalStore


class FolderJob(Job):
    """A run whose state is in SQLite. It takes marks and writes all results as it goes."""

    def __init__(self, crawler: Crawler, opened: Opened, client: ChatClient | None, export_pool: Pool) -> None:
        super().__init__(crawler, opened, client)
        self._formats = opened.inputs.configuration.focused_formats
        self._files = RowFiles(opened.folder, self.crawl.store.record, self.crawl.options.keep)
        self._periodic_tasks = PeriodicTasks(
            self.crawl, opened.folder, self._formats, self.rows.buffer, export_pool, self.fatal_errors, self.events
        )
        crawler.signals.connect(self._periodic_tasks.start, signals.spider_opened)

    @classmethod
    def open(cls, crawler: Crawler, inputs: Inputs, client: ChatClient | None, held: ExitStack) -> Self:
        """Open the crawl in its folder. What must be closed after the run is put on `held`."""
        options, configuration = inputs.options, inputs.configuration
        pool, export_pool = reading_and_export_pools(partial(load_for, options, inputs.encoder.name))
        held.callback(pool.close)
        folder, lock = open_folder(configuration.jobdir, options.topic)
        held.callback(lock.release)
        held.callback(export_pool.close)
        store = LocalStore(folder, capacity=configuration.capacity)
        held.callback(store.close)
        crawl = inputs.open_crawl(store, folder)
        opened = Opened(crawl=crawl, folder=folder, inputs=inputs, executor=Executor(), pool=pool)
        return cls(crawler, opened, client, export_pool)

    def write_rows(self, formats: Sequence[FileFormat], *, is_last: bool) -> None:
        if is_last or not self.crawl.refresh:  # which may yet replace any row
            self._files.write(formats)

    def record_stop(self) -> None:
        super().record_stop()
        with self.fatal_errors.essential():
            self.crawl.learner.save()
            self.crawl.store.record.set_metadata(MetadataKey.BEHIND, True)

    def finish(self) -> None:
        super().finish()
        if self.crawl.refresh and not self.fatal_errors.error:
            with self.fatal_errors.essential():
                self.run.changes = self.crawl.refresh.finish(is_done=self.is_finished)
                (self.run.folder / "changes.json").write_text(json.dumps(self.run.changes, indent=1))

    def _may_download(self) -> bool:
        crawl = self.crawl
        has_links = any(self._opened.inputs.lists.values()) or crawl.store.frontier.waiting(
            crawl.scheduler.drop_threshold
        )
        return bool(crawl.options.refresh or (has_links and crawl.budget.room() > 0))

    def _begin(self) -> None:
        self.crawl.scheduler.rescore_all()

    def _stop_work(self) -> None:
        super()._stop_work()
        with self.fatal_errors.guarded():
            self._periodic_tasks.stop()
            take_marks(self.crawl, self.run.folder)

    def _write_results(self) -> int:
        folder, is_thorough = self.run.folder, self.is_finished or bool(self.crawl.refresh)
        beside = self._opened.pool.submit_unbounded
        self.run.totals, count = write_results(folder, folder, self._formats, beside, is_thorough=is_thorough)
        if not self.fatal_errors.error:  # or a pipeline may have failed to write its file
            self.crawl.store.record.set_metadata(MetadataKey.BEHIND, None)
        return count
