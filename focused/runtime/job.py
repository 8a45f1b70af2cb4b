"""Putting one run of a crawl together before Scrapy freezes its settings, and ending it."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.defer import deferred_from_coro

from focused.base.errors import FocusedError
from focused.base.files import Spool
from focused.base.pool import Pool, reading_and_export_pools
from focused.base.terminal import counted, say
from focused.crawler.budget import RateLimit, Stop, nothing_downloaded
from focused.crawler.crawl import Crawl, CrawlSettings
from focused.crawler.inputs import LISTS, Inputs
from focused.crawler.marks import give_marks, take_marks
from focused.crawler.opening import NewRun, open_crawl, user_strategy
from focused.crawler.options import Configuration, Options, user_strategies
from focused.crawler.page_reader import load_for
from focused.crawler.scope import first_private
from focused.crawler.search import SearchPlan
from focused.extraction.directives import user_agent_with
from focused.frontier.base import Ending, Precedence
from focused.links.model_files import save_model
from focused.links.strategies.base import Strategy
from focused.llm.client import CallError, ChatClient
from focused.llm.teacher import Teacher
from focused.output.exports import write_results
from focused.output.snapshot import Snapshot
from focused.runtime.defaults import LOG_TO_FOLDER, install_components
from focused.runtime.executor import Executor, ThreadExecutor
from focused.runtime.feeds import publish_csv, rewind_feeds
from focused.runtime.fetcher import Fetcher
from focused.runtime.item_sender import ItemSender, adopt_pipelines, pipelines_in
from focused.runtime.llm_calls import GOING_ON, LlmCalls, ask_about_topic
from focused.runtime.page_pool import PagePool
from focused.runtime.periodic_tasks import PeriodicTasks
from focused.runtime.redis_worker import RedisWorker
from focused.runtime.rendering import Renderer, configure_rendering
from focused.runtime.request_source import PrefetchingSource, RequestSource
from focused.runtime.run import FatalErrors, Run, storage_errors
from focused.runtime.searches import Searches
from focused.runtime.signals import downloads_unwanted, notice, question
from focused.store.base import Store
from focused.store.folders import open_folder
from focused.store.formats import Count, MetadataKey
from focused.store.redis.store import SharedStore
from focused.store.sqlite.store import LocalStore

MODEL_NAME = "model.joblib"
LOG_NAME = "crawl.log"


class Job:
    """Makes the parts of a run and hands each its collaborators. Scrapy's components take theirs from it once."""

    def __init__(
        self,
        crawler: Crawler,
        options: Options,
        configuration: Configuration,
        job_id: str,
        held: ExitStack,
    ) -> None:
        """What must be closed after the run is put on `held`."""
        self._crawler = crawler
        self._formats = configuration.focused_formats
        self._is_finishing = False
        self._job_id = job_id
        self.fatal_errors = FatalErrors(self._stop_for_error)
        endpoint = configuration.focused_llm_url, configuration.focused_llm_key, configuration.focused_llm_parameters
        client = ChatClient(options.llm, *endpoint) if options.llm else None
        inputs = Inputs(options, configuration)
        options = inputs.options
        crawl_settings = _crawl_settings(configuration, user_strategy(options, user_strategies(crawler.settings)))
        url, capacity = configuration.shared_url, configuration.capacity
        prepare = partial(load_for, options, inputs.encoder.name)
        self._pool, export_pool = (Pool(prepare), None) if url else reading_and_export_pools(prepare)
        held.callback(self._pool.close)
        self.executor = executor = ThreadExecutor() if url else Executor()
        held.callback(executor.close)

        shared = (
            SharedStore(url, options.topic, capacity=capacity, bodies=configuration.focused_bodies) if url else None
        )
        folder, lock = open_folder(crawler.settings["JOBDIR"], options.topic)
        held.callback(lock.release)
        if export_pool:
            held.callback(export_pool.close)
        store: Store = shared or LocalStore(folder, capacity=capacity)
        held.callback(store.close)
        new_run = NewRun(inputs.description, shared.connection.where if shared else folder, inputs.encoder)
        self.crawl = crawl = open_crawl(options, store, inputs.model, crawl_settings, new_run)
        at_start = store.record.counts()
        pipelines = adopt_pipelines(crawl, pipelines_in(crawler.settings), may_download=_may_download(crawl, inputs))
        client = client and _described_by(client, crawl)
        _begin(crawl, inputs, folder)
        self._redis_worker = RedisWorker(crawl, shared, configuration, held.enter_context(Spool())) if shared else None
        if shared and self._redis_worker:
            self._redis_worker.keep_up(now=True)
            shared.connection.notify = self._notify
            shared.connection.is_worth_waiting = lambda: crawler.crawling
        else:
            crawl.rescore()

        self.run = Run(
            options=options,
            folder=folder,
            page_budget=crawl.budget.page_budget,
            at_start=at_start,
            last_id_at_start=store.record.last_id(),
            is_worker=bool(shared),
        )
        self.snapshot = Snapshot.of(store)
        self.rows = ItemSender(crawler, crawl, pipelines, self._redis_worker, executor, self.fatal_errors)
        crawler.signals.connect(self.rows.start, signals.spider_opened)
        self.fetcher = Fetcher(
            crawl, configuration, inputs.credentials, executor, self.fatal_errors, self._count, self._notify, shared
        )
        renderer = Renderer(crawler, self.fetcher, executor) if options.render else None
        self.page_pool = PagePool(crawl, self._pool, renderer, self._redis_worker)
        self.search_plan = SearchPlan(crawl, apart=bool(inputs.service and inputs.service.wants_all_words))
        may_search = options.search or not store.record.get_metadata(MetadataKey.HAS_SEEDS)
        self._searches = Searches(
            self.search_plan,
            inputs.service if may_search else None,
            self.fetcher,
            executor,
            self.fatal_errors,
            self._count,
            self._notify,
            self._consult,
            after_examples=bool(inputs.lists["examples"]),
        )
        self._llm_calls: LlmCalls | None = None
        if client:
            teacher = Teacher(crawl, self.rows.buffer, is_model_private=first_private([client.url]) is not None)
            self._llm_calls = LlmCalls(client, teacher, crawl, executor, self.fatal_errors, self._notify)
        request_source = RequestSource(
            crawl,
            self.run,
            self.fetcher,
            self._searches,
            self._llm_calls,
            self._redis_worker,
            self.fatal_errors,
            self._abandon,
        )
        self.request_source = (
            PrefetchingSource(request_source, executor, self.run, self.fatal_errors) if shared else request_source
        )
        crawler.signals.connect(self.fetcher.note_download, signals.response_received)
        self._periodic_tasks: PeriodicTasks | None = None
        if export_pool:
            self._periodic_tasks = PeriodicTasks(
                crawl, folder, self._formats, self.rows.buffer, export_pool, self.fatal_errors, self._notify
            )
            crawler.signals.connect(self._periodic_tasks.start, signals.spider_opened)

    async def send_last_rows(self) -> None:
        """Take the last marks, and make all rows final. Only the first call does anything."""
        if not self._is_finishing:
            self._is_finishing = True
            await self.executor.run(self._stop_periodic_tasks)
            await self.rows.close(is_finished=self.run.stop != Stop.INTERRUPTED)

    def _stop_periodic_tasks(self) -> None:
        self._searches.cancel()
        if self._llm_calls:
            self._llm_calls.stop()
        with self.fatal_errors.guarded():
            self.crawl.store.checkpoint()
            if self._periodic_tasks:
                self._periodic_tasks.stop()
                take_marks(self.crawl, self.run.folder)

    def finish(self) -> None:
        """Write the results from the state, so that they hold the final verdicts of all runs."""
        crawl, run, store = self.crawl, self.run, self.crawl.store
        with self.fatal_errors.essential():
            counts, run.refusal = store.record.counts(), self.fetcher.refusal.error
            if not counts[Count.PAGES] and run.stop != Stop.INTERRUPTED:
                failed = next((entry.address or entry.url for entry in store.frontier.entries(Ending.FAILED)), "")
                last_trouble = self.fetcher.retries.last_trouble
                self.fatal_errors.fail(run.refusal or nothing_downloaded(counts, last_trouble, failed))
            store.record.set_metadata(MetadataKey.ERROR, self.fatal_errors.error and str(self.fatal_errors.error))
            store.record.set_metadata(MetadataKey.STOP, Stop.ERROR if self.fatal_errors.error else run.stop)
            if self._redis_worker:  # a worker's own share; `scrapy gather` writes the whole
                run.totals, exported = self._redis_worker.totals(), self._redis_worker.write_share(run.folder)
            else:
                crawl.learner.save()
                store.record.set_metadata(MetadataKey.BEHIND, True)
                is_thorough = run.stop != Stop.INTERRUPTED or bool(crawl.refresh)
                run.totals, exported = write_results(
                    run.folder, run.folder, self._formats, self._pool.submit_unbounded, is_thorough=is_thorough
                )
                store.record.set_metadata(MetadataKey.BEHIND, None)
            self._count("exported", exported)
            publish_csv(self._crawler.settings, self._job_id, run.folder)
            save_model(crawl.learner.strategy.learned_model(), run.folder / MODEL_NAME)
            if crawl.refresh and not self.fatal_errors.error:
                run.changes = crawl.refresh.finish(is_done=run.stop != Stop.INTERRUPTED)
                (run.folder / "changes.json").write_text(json.dumps(run.changes, indent=1))

    def _count(self, name: str, count: int = 1) -> None:
        self.executor.on_reactor(partial(self._crawler.stats.inc_value, f"focused/{name}", count))

    def _notify(self, line: str) -> None:
        self.executor.on_reactor(partial(self._crawler.signals.send_catch_log, notice, line=line))

    async def _consult(self, text: str, answers: Sequence[str]) -> int | None:
        replies = await self._crawler.signals.send_catch_log_async(question, text=text, answers=answers)
        return next((reply for _, reply in replies if isinstance(reply, int)), None)

    def _abandon(self, request: Request) -> None:
        self.executor.on_reactor(partial(self._crawler.signals.send_catch_log, downloads_unwanted, only=request))

    def _stop_for_error(self) -> None:
        if not self._is_finishing:
            close = partial(self._crawler.engine.close_spider_async, reason=Stop.ERROR.value)
            self.executor.on_reactor(lambda: deferred_from_coro(close()))


def _crawl_settings(configuration: Configuration, strategy: type[Strategy] | None) -> CrawlSettings:
    delay = configuration.download_delay
    return CrawlSettings(
        allow_private=configuration.focused_allow_private,
        obey_link_nofollow=configuration.focused_obey_link_nofollow,
        max_depth=configuration.depth_limit,
        max_redirects=configuration.redirect_max_times,
        max_url_length=configuration.urllength_limit,
        follows_meta_refresh=configuration.metarefresh_enabled,
        rate_limit=RateLimit(per_host=1 if delay else configuration.concurrent_requests_per_domain, delay=delay),
        user_strategy=strategy,
    )


def _described_by(client: ChatClient, crawl: Crawl) -> ChatClient | None:
    """Have the language model describe the topic, and show that. Return None if the crawl must do without it."""
    try:
        ask_about_topic(client, crawl)
    except CallError as error:
        say(f"{error} {GOING_ON}")
        return None
    if crawl.description.text:
        say(f"The language model reads the topic as: {crawl.description.text}")
    return client


def _may_download(crawl: Crawl, inputs: Inputs) -> bool:
    has_links = any(inputs.lists.values()) or crawl.store.frontier.waiting(crawl.floor) > 0
    return bool(crawl.options.refresh) or crawl.store.is_shared or (has_links and crawl.budget.room() > 0)


def _begin(crawl: Crawl, inputs: Inputs, folder: Path) -> None:
    """Give the crawl what the user brought."""
    record, frontier = crawl.store.record, crawl.store.frontier
    counts = record.counts()
    if crawl.options.refresh and not counts[Count.PAGES]:
        raise FocusedError("-a refresh=true needs an earlier crawl: name its folder with -s JOBDIR=.")
    last_stop = record.get_metadata(MetadataKey.STOP)
    record.set_metadata(MetadataKey.STOP, None)
    record.set_metadata(MetadataKey.TROUBLE, None)
    record.set_metadata(MetadataKey.GATHERED, None)
    crawl.trust(inputs.own_urls)
    crawl.take_documents(inputs.documents)
    for is_on, documents in inputs.documents.items():
        say(f"Read {counted(len(documents), 'example' if is_on else 'counterexample')} from your own files.")
    _, lines = give_marks(
        folder, record, frontier, inputs.marks, examples=inputs.example_verdicts, seeds=inputs.own_urls
    )
    for line in lines:
        say(line)
    take_marks(crawl, folder)
    if not counts[Count.PAGES] and not counts[Count.LEASED]:  # seeds that were dead get another try
        dead = [entry.url for entry in frontier.entries() if entry.ending]
        frontier.reopen(dead, [Precedence.FOUND.value] * len(dead), crawl.learner.link_model.priorities)
    if inputs.lists["seeds"]:
        record.set_metadata(MetadataKey.HAS_SEEDS, True)
    for name, precedence in LISTS.items():
        if inputs.lists[name]:
            crawl.seed(inputs.lists[name], precedence)
    crawl.look_for_listings()
    if crawl.options.refresh:
        crawl.begin_refresh(last_stop)


def launch(crawler: Crawler, options: Options, job_id: str) -> Job:
    """Return a job that is closed when the engine has stopped."""
    settings = crawler.settings
    _set_user_agent(settings, Configuration.read(settings).focused_contact)
    configuration = Configuration.read(settings)
    install_components(settings)
    if not settings.getpriority("DEFAULT_REQUEST_HEADERS") and options.language != "en":
        settings["DEFAULT_REQUEST_HEADERS"]["Accept-Language"] = f"{options.language}, *;q=0.5"
    if options.render:
        configure_rendering(settings)
    with storage_errors(), ExitStack() as held:
        job = Job(crawler, options, configuration, job_id, held)
        rewind_feeds(settings, job.crawl.store)
        crawler.signals.connect(held.pop_all().close, signals.engine_stopped, weak=False)
    settings.set("DOWNLOAD_DELAY", 0, settings.maxpriority())  # the frontier keeps it; Scrapy would apply it again
    if settings.getbool(LOG_TO_FOLDER):
        settings.set("LOG_FILE", str(job.run.folder / LOG_NAME), "spider")
    return job


def _set_user_agent(settings: BaseSettings, contact: str) -> None:
    """Make USER_AGENT the header that is sent. One among the default headers outranks it."""
    own = settings["USER_AGENT"] if settings.getpriority("USER_AGENT") else None
    headers = settings.getdict("DEFAULT_REQUEST_HEADERS")
    for name in [name for name in headers if name.lower() == "user-agent"]:
        own = headers.pop(name) or own
        settings.set("DEFAULT_REQUEST_HEADERS", headers, settings.getpriority("DEFAULT_REQUEST_HEADERS") or 0)
    settings.set("USER_AGENT", user_agent_with(contact, own), settings.maxpriority())
