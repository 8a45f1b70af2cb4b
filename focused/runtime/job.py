"""One run of a crawl: its parts, which Scrapy's components share, and how it begins and ends."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro

from focused.base.errors import FocusedError
from focused.base.executor import Executor
from focused.base.fatal_errors import FatalErrors
from focused.base.pool import Pool
from focused.base.spelling import option
from focused.base.terminal import counted, say
from focused.crawler.crawl import Crawl
from focused.crawler.export_buffer import ExportBuffer, Receivers
from focused.crawler.inputs import LISTS, Inputs
from focused.crawler.marks import give_marks, take_marks
from focused.crawler.scope import first_private
from focused.crawler.search import SearchPlan
from focused.crawler.stops import Stop, nothing_downloaded
from focused.download.fetcher import Fetcher
from focused.download.rendering import Renderer
from focused.frontier.base import Ending
from focused.links.model_files import save_model
from focused.llm.client import ChatClient
from focused.llm.teacher import Teacher
from focused.output.row_files import FileFormat
from focused.politeness.opt_outs import SharedCache
from focused.runtime.defaults import has_audience
from focused.runtime.events import Events
from focused.runtime.feeds import publish_csv
from focused.runtime.llm_calls import LlmCalls, described_by
from focused.runtime.page_pool import PagePool
from focused.runtime.request_source import Requests, RequestSource
from focused.runtime.row_sender import RowSender
from focused.runtime.run import Run
from focused.runtime.searches import Searches
from focused.runtime.user_pipelines import adopt_pipelines, pipelines_in
from focused.store.formats import Count, MetadataKey

MODEL_NAME = "model.joblib"


@dataclass(frozen=True, kw_only=True, slots=True)
class Opened:
    """A crawl that has been opened for a run, with what that run was given."""

    crawl: Crawl
    folder: Path
    inputs: Inputs
    executor: Executor
    pool: Pool  # that reads pages


class Job(ABC):
    """The parts of a run. A subclass opens the crawl, and supplies what depends on where that is stored."""

    def __init__(
        self, crawler: Crawler, opened: Opened, client: ChatClient | None, shared_cache: SharedCache | None = None
    ) -> None:
        """Give the crawl what the user brought, and make the parts in the order in which they need each other."""
        self._crawler = crawler
        self._opened = opened
        self._is_stopping = False
        self.crawl = crawl = opened.crawl
        self.executor = opened.executor
        self.events = Events(crawler, self.executor)
        self.fatal_errors = FatalErrors(self._stop_for_error)

        record, at_start = crawl.store.record, crawl.store.record.counts()
        pipelines = adopt_pipelines(record, pipelines_in(crawler.settings), may_download=self._may_download())
        client = client and described_by(client, crawl)
        _take_inputs(crawl, opened.inputs, opened.folder)
        self._begin()
        self.run = Run(
            options=opened.inputs.options,
            folder=opened.folder,
            page_budget=crawl.budget.page_budget,
            at_start=at_start,
            last_id_at_start=record.last_id(),
        )

        receivers = Receivers(pipelines=pipelines, exist=lambda: bool(pipelines) or has_audience(crawler))
        buffer = self._new_buffer(receivers)
        self.rows = RowSender(crawler, record, buffer, self.executor, self.fatal_errors, has_pipelines=bool(pipelines))
        self.fetcher = self._new_fetcher(shared_cache)
        renderer = Renderer(crawler, self.fetcher, self.executor) if crawl.options.render else None
        self.page_pool = self._new_page_pool(renderer)
        service = opened.inputs.service
        self.search_plan = SearchPlan(crawl, apart=bool(service and service.wants_all_words))
        self._searches = self._new_searches()
        self._llm_calls = self._new_llm_calls(client) if client else None
        self.requests = self._new_requests()

    @property
    def is_finished(self) -> bool:
        """Whether the crawl has come to its end, and was not interrupted."""
        return self.run.stop != Stop.INTERRUPTED

    async def stop(self) -> None:
        """End the work that goes on beside the downloads."""
        self._is_stopping = True
        await self.executor.run(self._stop_work)

    def record_stop(self) -> None:
        """Store why the run has ended. One that could download nothing has failed."""
        run, store = self.run, self.crawl.store
        with self.fatal_errors.essential():
            counts, run.refusal = store.record.counts(), self.fetcher.refusal.error
            if not counts[Count.PAGES] and self.is_finished:
                failed = next((entry.address or entry.url for entry in store.frontier.entries(Ending.FAILED)), "")
                last_trouble = self.fetcher.retries.last_trouble
                self.fatal_errors.fail(run.refusal or nothing_downloaded(counts, last_trouble, failed))
            error = self.fatal_errors.error
            store.record.set_metadata(MetadataKey.ERROR, error and str(error))
            store.record.set_metadata(MetadataKey.STOP, Stop.ERROR if error else run.stop)

    def finish(self) -> None:
        """Write the results that no pipeline writes, and the model."""
        with self.fatal_errors.essential():
            self.events.count("exported", self._write_results())
            publish_csv(self._crawler.settings, self.run.folder)
            save_model(self.crawl.learner.strategy.learned_model(), self.run.folder / MODEL_NAME)

    @abstractmethod
    def write_rows(self, formats: Sequence[FileFormat], *, is_last: bool) -> None:
        """Bring the files of these formats up to date. Unless it `is_last`, that may be put off."""

    @abstractmethod
    def _may_download(self) -> bool:
        """Return whether this run may add a page."""

    @abstractmethod
    def _begin(self) -> None:
        """Make the frontier ready for the first lease."""

    @abstractmethod
    def _write_results(self) -> int:
        """Write the last results, and return the number of rows."""

    def _new_buffer(self, receivers: Receivers) -> ExportBuffer:
        return ExportBuffer(self.crawl, receivers)

    def _new_fetcher(self, shared_cache: SharedCache | None) -> Fetcher:
        opened, events = self._opened, self.events
        fetcher = Fetcher(
            self.crawl,
            opened.inputs.configuration,
            opened.inputs.credentials,
            self.executor,
            self.fatal_errors,
            events.count,
            events.notify,
            shared_cache,
        )
        self._crawler.signals.connect(fetcher.note_download, signals.response_received)
        return fetcher

    def _new_page_pool(self, renderer: Renderer | None) -> PagePool:
        return PagePool(self.crawl.reader, self._opened.pool, renderer)

    def _new_searches(self) -> Searches:
        inputs = self._opened.inputs
        may_search = inputs.options.search or not self.crawl.store.record.get_metadata(MetadataKey.HAS_SEEDS)
        return Searches(
            self.search_plan,
            inputs.service if may_search else None,
            self.fetcher,
            self.executor,
            self.fatal_errors,
            self.events,
            after_examples=bool(inputs.lists["examples"]),
        )

    def _new_llm_calls(self, client: ChatClient) -> LlmCalls:
        teacher = Teacher(self.crawl, self.rows.buffer, is_model_private=first_private([client.url]) is not None)
        return LlmCalls(client, teacher, self.crawl, self.executor, self.fatal_errors, self.events.notify)

    def _new_request_source(self) -> RequestSource:
        return RequestSource(
            self.crawl, self.run, self.fetcher, self._searches, self._llm_calls, self.fatal_errors, self.events
        )

    def _new_requests(self) -> Requests:
        return self._new_request_source()

    def _stop_work(self) -> None:
        self._searches.cancel()
        if self._llm_calls:
            self._llm_calls.stop()
        with self.fatal_errors.guarded():
            self.crawl.store.checkpoint()

    def _stop_for_error(self) -> None:
        if not self._is_stopping:
            close = partial(self._crawler.engine.close_spider_async, reason=Stop.ERROR.value)
            self.executor.on_reactor(lambda: deferred_from_coro(close()))


def job_of(crawler: Crawler) -> Job:
    """Return the job that the focused spider has launched."""
    return cast(Job, crawler.spider.job)  # type: ignore[union-attr]


def _take_inputs(crawl: Crawl, inputs: Inputs, folder: Path) -> None:
    """Give the crawl what the user brought."""
    record, frontier = crawl.store.record, crawl.store.frontier
    counts = record.counts()
    if crawl.options.refresh and not counts[Count.PAGES]:
        raise FocusedError(
            f"{option('refresh', 'true')} needs an earlier crawl: name its folder with {option('folder')}."
        )
    last_stop = record.get_metadata(MetadataKey.STOP)
    for key in (MetadataKey.STOP, MetadataKey.TROUBLE, MetadataKey.GATHERED):
        record.set_metadata(key, None)
    crawl.reader.trust(inputs.own_urls)
    _take_labels(crawl, inputs, folder)
    if not counts[Count.PAGES] and not counts[Count.LEASED]:  # seeds that were dead get another try
        crawl.scheduler.reopen([entry.url for entry in frontier.entries() if entry.ending])
    if inputs.lists["seeds"]:
        record.set_metadata(MetadataKey.HAS_SEEDS, True)
    for name, precedence in LISTS.items():
        if inputs.lists[name]:
            crawl.seed(inputs.lists[name], precedence)
    crawl.look_for_listings()
    if crawl.options.refresh:
        crawl.begin_refresh(last_stop)


def _take_labels(crawl: Crawl, inputs: Inputs, folder: Path) -> None:
    """Give the crawl the user's documents, examples and marks."""
    crawl.learner.replace_documents(inputs.documents)
    for is_example, documents in inputs.documents.items():
        say(f"Read {counted(len(documents), 'example' if is_example else 'counterexample')} from your own files.")
    store = crawl.store
    _, lines = give_marks(
        folder, store.record, store.frontier, inputs.marks, examples=inputs.example_verdicts, seeds=inputs.own_urls
    )
    for line in lines:
        say(line)
    take_marks(crawl, folder)
