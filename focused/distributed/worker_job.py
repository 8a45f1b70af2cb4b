"""The run of one worker of a shared crawl."""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Self

from scrapy.crawler import Crawler

from focused.base.executor import ThreadExecutor, in_daemon_thread
from focused.base.files import Spool
from focused.base.pool import Pool
from focused.crawler.export_buffer import Receivers
from focused.crawler.inputs import Inputs
from focused.crawler.page_reader import ExtractedPage, Failure, load_for
from focused.crawler.topic_reader import TopicReader
from focused.distributed.bodies import SharedBodies
from focused.distributed.prefetching import PrefetchingSource
from focused.distributed.store import SharedStore
from focused.distributed.worker import Worker, WorkerSampler
from focused.distributed.worker_buffer import WorkerBuffer
from focused.download.rendering import Renderer
from focused.extraction.document import RawResponse
from focused.llm.client import ChatClient
from focused.output.row_files import FileFormat, write_rows
from focused.output.summary import Totals
from focused.runtime.job import Job, Opened
from focused.runtime.page_pool import PagePool
from focused.runtime.request_source import Requests
from focused.store.folders import open_folder
from focused.store.formats import Count
from focused.store.pages import Page
from focused.store.rows import RowTable

RESCORING_SHARE = 0.1  # of a worker's time, since through Redis it is slow
SUMMED_PAGES = 10_000  # a worker goes through no more for its last lines


class WorkerJob(Job):
    """A run whose state is in Redis. Its folder gets only the rows that it has sent, and `gather` writes the whole."""

    _buffer: WorkerBuffer
    _worker: Worker

    def __init__(
        self, crawler: Crawler, opened: Opened, client: ChatClient | None, store: SharedStore, sent: Spool
    ) -> None:
        self._store = store
        self._sent = sent
        super().__init__(crawler, opened, client, store)
        self.run.is_worker = True
        store.connection.notify = self.events.notify
        store.connection.is_worth_waiting = lambda: crawler.crawling

    @classmethod
    def open(cls, crawler: Crawler, inputs: Inputs, client: ChatClient | None, held: ExitStack) -> Self:
        """Join the crawl in Redis. What must be closed after the run is put on `held`."""
        options, configuration = inputs.options, inputs.configuration
        pool = Pool(partial(load_for, options, inputs.encoder.name))
        held.callback(pool.close)
        executor = ThreadExecutor()
        held.callback(executor.close)
        store = SharedStore(
            configuration.shared_url,
            options.topic,
            capacity=configuration.capacity,
            bodies=configuration.focused_bodies,
        )
        folder, lock = open_folder(configuration.jobdir, options.topic)
        held.callback(lock.release)
        held.callback(store.close)
        inputs.settings = replace(inputs.settings, new_sampler=WorkerSampler, rescoring_share=RESCORING_SHARE)
        crawl = inputs.open_crawl(store, store.connection.where)
        opened = Opened(crawl=crawl, folder=folder, inputs=inputs, executor=executor, pool=pool)
        return cls(crawler, opened, client, store, held.enter_context(Spool()))

    def write_rows(self, formats: Sequence[FileFormat], *, is_last: bool) -> None:
        if is_last:
            write_rows(self.run.folder, formats, RowTable(self._store.record).fields, self._buffer.sent_rows())

    def _may_download(self) -> bool:
        return True

    def _begin(self) -> None:
        self._worker = Worker(self.crawl, self._store, self._opened.inputs.configuration)
        self._worker.keep_up()

    def _new_buffer(self, receivers: Receivers) -> WorkerBuffer:
        self._buffer = WorkerBuffer(self.crawl, receivers, self._store, self._worker.items_key, self._sent)
        return self._buffer

    def _new_page_pool(self, renderer: Renderer | None) -> PagePool:
        return _StoringPagePool(self.crawl.reader, self._opened.pool, renderer, self._store.bodies)

    def _new_requests(self) -> Requests:
        return PrefetchingSource(self._new_request_source(), self._worker, self.executor, self.run, self.fatal_errors)

    def _write_results(self) -> int:
        record = self._store.record
        last_id, counts = record.last_id(), record.counts()
        if last_id > SUMMED_PAGES:
            self.run.totals = Totals(last_id=last_id, pages=counts[Count.PAGES], kept=counts[Count.KEPT])
        return self._buffer.sent_count


class _StoringPagePool(PagePool):
    """Writes each page's files to the blob store at once. In the executor, they would hold up all other pages."""

    def __init__(self, reader: TopicReader, pool: Pool, renderer: Renderer | None, bodies: SharedBodies) -> None:
        super().__init__(reader, pool, renderer)
        self._bodies = bodies

    async def extract_links(self, raw: RawResponse) -> ExtractedPage | Failure:
        extracted = await super().extract_links(raw)
        if self._bodies.has_blob_store and isinstance(extracted, ExtractedPage) and extracted.download.key:
            download = extracted.download
            page = Page(url="", text=extracted.document.text, headers=download.headers, request=download.request)
            await asyncio.gather(
                in_daemon_thread(partial(self._bodies.put, download.key, download.packed)),
                in_daemon_thread(partial(self._bodies.contents_of, page)),
            )
        return extracted
