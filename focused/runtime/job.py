"""Putting one run of a crawl together, and ending it."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro

from focused.base.errors import FocusedError
from focused.base.spools import Spool
from focused.base.terminal import printable, say
from focused.core.crawl import Conduct, Crawl
from focused.core.leasing import Pace
from focused.core.options import Options
from focused.core.reader import load_for
from focused.core.searching import Searching
from focused.core.stopping import Stop, nothing_downloaded
from focused.core.teaching import teach, unknown_marks_lines
from focused.frontier.contract import Ending
from focused.frontier.tiers import Precedence
from focused.inputs.configuration import Configuration
from focused.inputs.inputs import LISTS, Inputs
from focused.intelligence.models.files import save_model
from focused.results.folder import write_results
from focused.results.snapshot import Snapshot
from focused.runtime.desk import Desk, ThreadDesk
from focused.runtime.dispensing import Dispenser
from focused.runtime.faults import Faults
from focused.runtime.fetching import Fetcher
from focused.runtime.ordering import Ordering
from focused.runtime.pool import Pool, pool_and_scribe
from focused.runtime.reading import PageReading
from focused.runtime.rendering import Renderer
from focused.runtime.rows import RowSender, adopt_pipelines, pipelines_in
from focused.runtime.run import Run
from focused.runtime.seeding import Seeding
from focused.runtime.signals import downloads_unwanted, notice, question
from focused.runtime.team import Team
from focused.runtime.upkeep import Upkeep
from focused.store.contract import Store
from focused.store.folders import claim, open_folder
from focused.store.layout import CURRENT
from focused.store.names import Count, Memo
from focused.store.redis.store import SharedStore
from focused.store.sqlite.store import LocalStore

MODEL_NAME = "model.joblib"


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
        self.faults = Faults(self._stop_for_error)
        inputs = Inputs(options, configuration)
        url, capacity = configuration.shared_url, configuration.capacity
        prepare = partial(load_for, options, inputs.encoder.name)
        self._pool, scribe = (Pool(prepare), None) if url else pool_and_scribe(prepare)
        held.callback(self._pool.close)
        self.desk = desk = ThreadDesk() if url else Desk()
        held.callback(desk.close)

        shared = (
            SharedStore(url, options.topic, capacity=capacity, bodies=configuration.focused_bodies) if url else None
        )
        folder, lock = open_folder(crawler.settings["JOBDIR"], options.topic, job_id)
        held.callback(lock.release)
        if scribe:
            held.callback(scribe.close)
        store: Store = shared or LocalStore(folder, capacity=capacity)
        held.callback(store.close)
        fixed = claim(store.record, inputs.description, shared.connection.where if shared else folder)
        inputs.encoder.resume(fixed["encoder"])
        for line in inputs.encoder.notices(inputs.model):
            say(line)
        if store.layout != CURRENT:
            say("An earlier release stored this crawl. Reading its pages again, this once; nothing is downloaded.")
        self.crawl = crawl = Crawl(
            options.resuming(fixed), store, inputs.model, _conduct(configuration, inputs.encoder.name)
        )
        at_start = store.record.counts()
        pipelines = adopt_pipelines(crawl, pipelines_in(crawler.settings), may_download=_may_download(crawl, inputs))
        _begin(crawl, inputs, folder)
        self._team = Team(crawl, shared, configuration, held.enter_context(Spool())) if shared else None
        if shared and self._team:
            self._team.keep_up(now=True)
            shared.connection.notify = self._notify
            shared.connection.is_worth_waiting = lambda: crawler.crawling
        else:
            crawl.rescore()

        self.run = Run(
            options=options,
            folder=folder,
            page_budget=crawl.leasing.page_budget,
            at_start=at_start,
            is_worker=bool(shared),
        )
        self.snapshot = Snapshot.of(store)
        self.rows = RowSender(crawler, crawl, pipelines, self._team, desk, self.faults)
        crawler.signals.connect(self.rows.start, signals.spider_opened)
        self.fetcher = Fetcher(
            crawl, configuration, inputs.credentials, desk, self.faults, self._count, self._notify, shared
        )
        renderer = Renderer(crawler, self.fetcher, desk) if options.render else None
        self.reading = PageReading(crawl, self._pool, renderer, self._team)
        self.searching = Searching(crawl, apart=bool(inputs.service and inputs.service.wants_all_words))
        searches = options.search or not store.record.recall(Memo.HAS_SEEDS)
        self._seeding = Seeding(
            self.searching,
            inputs.service if searches else None,
            self.fetcher,
            desk,
            self.faults,
            self._count,
            self._notify,
            self._consult,
            after_examples=bool(inputs.lists["examples"]),
        )
        dispenser = Dispenser(crawl, self.run, self.fetcher, self._seeding, self._team, self.faults, self._abandon)
        self.dispenser = Ordering(dispenser, desk, self.run, self.faults) if shared else dispenser
        crawler.signals.connect(self.fetcher.note_download, signals.response_received)
        self._upkeep: Upkeep | None = None
        if scribe:
            self._upkeep = Upkeep(crawl, folder, self._formats, self.rows.buffer, scribe, self.faults, self._notify)
            crawler.signals.connect(self._upkeep.start, signals.spider_opened)

    async def send_last_rows(self) -> None:
        """Take the last marks, and make all rows final. Only the first call does anything."""
        if not self._is_finishing:
            self._is_finishing = True
            await self.desk.run(self._stop_upkeep)
            await self.rows.close(is_finished=self.run.stop != Stop.INTERRUPTED)

    def _stop_upkeep(self) -> None:
        self._seeding.cancel()
        with self.faults.guarded():
            self.crawl.store.checkpoint()
            if self._upkeep:
                self._upkeep.stop()
                teach(self.crawl, self.run.folder)

    def finish(self) -> None:
        """Write the results from the state, so that they hold the final verdicts of all runs."""
        crawl, run, store = self.crawl, self.run, self.crawl.store
        with self.faults.essential():
            counts = store.record.counts()
            if not counts[Count.PAGES] and run.stop != Stop.INTERRUPTED:
                failed = next((entry.address or entry.url for entry in store.frontier.entries(Ending.FAILED)), "")
                self.faults.fail(nothing_downloaded(counts, self.fetcher.last_trouble, failed))
            store.record.remember(Memo.ERROR, self.faults.error and str(self.faults.error))
            store.record.remember(Memo.STOP, Stop.ERROR if self.faults.error else run.stop)
            if self._team:  # a worker's own share; `scrapy gather` writes the whole
                run.totals, exported = self._team.totals(), self._team.write_share(run.folder)
            else:
                crawl.learner.save()
                store.record.remember(Memo.BEHIND, True)
                is_thorough = run.stop != Stop.INTERRUPTED or bool(crawl.refresh)
                run.totals, exported = write_results(
                    run.folder, run.folder, self._formats, self._pool.submit_unbounded, is_thorough=is_thorough
                )
                store.record.remember(Memo.BEHIND, None)
            self._count("exported", exported)
            save_model(crawl.learner.strategy.learned_model(), run.folder / MODEL_NAME)
            if crawl.refresh and not self.faults.error:
                run.changes = crawl.refresh.finish(is_done=run.stop != Stop.INTERRUPTED)
                (run.folder / "changes.json").write_text(json.dumps(run.changes, indent=1))

    def _count(self, name: str, count: int = 1) -> None:
        self.desk.tell(partial(self._crawler.stats.inc_value, f"focused/{name}", count))

    def _notify(self, line: str) -> None:
        self.desk.tell(partial(self._crawler.signals.send_catch_log, notice, line=line))

    async def _consult(self, text: str, answers: Sequence[str]) -> int | None:
        replies = await self._crawler.signals.send_catch_log_async(question, text=text, answers=answers)
        return next((reply for _, reply in replies if isinstance(reply, int)), None)

    def _abandon(self, request: Request) -> None:
        self.desk.tell(partial(self._crawler.signals.send_catch_log, downloads_unwanted, only=request))

    def _stop_for_error(self) -> None:
        if not self._is_finishing:
            close = partial(self._crawler.engine.close_spider_async, reason=Stop.ERROR.value)
            self.desk.tell(lambda: deferred_from_coro(close()))


def _conduct(configuration: Configuration, encoder: str) -> Conduct:
    delay = configuration.download_delay
    return Conduct(
        embeddings=encoder,
        allow_private=configuration.focused_allow_private,
        obey_link_nofollow=configuration.focused_obey_link_nofollow,
        pace=Pace(per_host=1 if delay else configuration.concurrent_requests_per_domain, delay=delay),
    )


def _may_download(crawl: Crawl, inputs: Inputs) -> bool:
    has_links = any(inputs.lists.values()) or crawl.store.frontier.waiting(crawl.floor) > 0
    return crawl.options.refresh or crawl.store.is_shared or (has_links and crawl.leasing.room() > 0)


def _begin(crawl: Crawl, inputs: Inputs, folder: Path) -> None:
    """Give the crawl what the user brought."""
    record, frontier = crawl.store.record, crawl.store.frontier
    counts = record.counts()
    if crawl.options.refresh and not counts[Count.PAGES]:
        raise FocusedError("-a refresh=true needs an earlier crawl: name its folder with -s JOBDIR=.")
    record.remember(Memo.FLOOR, crawl.floor)
    record.remember(Memo.STOP, None)
    record.remember(Memo.TROUBLE, None)
    record.remember(Memo.GATHERED, None)
    crawl.trust(inputs.own_urls)
    if crawl.options.feedback and counts[Count.PAGES]:
        for line in unknown_marks_lines(frontier, inputs.marks.keys() - {*inputs.own_urls}):
            say(printable(line))
    teach(crawl, folder, inputs.marks)
    if not counts[Count.PAGES] and not counts[Count.LEASED]:  # seeds that were dead get another try
        dead = [entry.url for entry in frontier.entries() if entry.ending]
        frontier.reopen(dead, [Precedence.FOUND.value] * len(dead), crawl.learner.score)
    if inputs.lists["seeds"]:
        record.remember(Memo.HAS_SEEDS, True)
    for name, precedence in LISTS.items():
        if inputs.lists[name]:
            crawl.seed(inputs.lists[name], precedence)
    if crawl.options.refresh:
        crawl.begin_refresh()
