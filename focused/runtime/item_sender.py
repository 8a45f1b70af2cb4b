"""Sending final rows through the item pipelines to the feeds, and recording what the pipelines leave."""

import asyncio
import json
import time
from collections import deque
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.asyncio import create_looping_call
from scrapy.utils.python import global_object_name
from scrapy.utils.serialize import ScrapyJSONEncoder

from focused.base.errors import FocusedError
from focused.crawler.crawl import Crawl
from focused.crawler.export_buffer import ExportBuffer, Receivers
from focused.extraction.urls import normalise
from focused.output.items import item_of
from focused.output.quotations import Quotations
from focused.output.snapshot import Rows
from focused.runtime.defaults import COMPONENTS, DEFAULTS, has_audience
from focused.runtime.executor import Executor
from focused.runtime.redis_worker import RedisWorker
from focused.runtime.run import FatalErrors
from focused.store.edits import CONTENT_FIELDS, Edits, Pipelines
from focused.store.pages import Page, Row
from focused.store.redis.store import CLAIM_SECONDS

LOOK_SECONDS = 1.0
ROWS_AT_ONCE = 20  # that are read from the store
TAKEOVER_POLL_SECONDS = 0.25


@dataclass(slots=True)
class _Outcome:
    page: Page
    parent_done: asyncio.Event | None  # if its parent's row was under way when it began
    row: Row = Row.FAILED
    item: Any = None


# That of the row under way, since a pipeline may return another object.
_outcome: ContextVar[_Outcome | None] = ContextVar("outcome")


def pipelines_in(settings: BaseSettings) -> dict[str, bool]:
    """Return the user's item pipelines in order, and whether each is switched on."""
    given = sorted(settings.getdict("ITEM_PIPELINES").items(), key=lambda pair: pair[1] or 0)
    named = {_name_of(pipeline): place is not None for pipeline, place in given}
    named[_name_of(settings["ITEM_PROCESSOR"])] = True
    ours = {*COMPONENTS["ITEM_PIPELINES"], DEFAULTS["ITEM_PROCESSOR"]}
    return {name: is_on for name, is_on in named.items() if name not in ours}


def _name_of(component: Any) -> str:
    return component if isinstance(component, str) else global_object_name(component)


def adopt_pipelines(crawl: Crawl, given: dict[str, bool], *, may_download: bool) -> tuple[str, ...]:
    """Record a run's pipelines as the crawl's, and return them. Refuse to go on without one that it had."""
    record = crawl.store.record
    stored, names = Pipelines.of(record), tuple(name for name, is_on in given.items() if is_on)
    missing = [name for name in stored.names if name not in given]
    if missing and (names or may_download):
        raise FocusedError(
            f"This crawl's rows pass the item pipeline {', '.join(missing)}: give it again, or go on without it"
            f" by -s 'ITEM_PIPELINES={json.dumps(dict.fromkeys(missing))}', which undoes its edits."
        )
    if not missing and names != stored.names:
        (replace(stored, names=names) if names else Pipelines()).save(record)
    return names


class ItemSender:
    """Several responses may each be waiting for `send_due`, so slow pipelines run side by side, as in Scrapy."""

    def __init__(
        self,
        crawler: Crawler,
        crawl: Crawl,
        pipelines: tuple[str, ...],
        redis_worker: RedisWorker | None,
        executor: Executor,
        fatal_errors: FatalErrors,
    ) -> None:
        self._crawler = crawler
        self._store = crawl.store
        self._has_pipelines = bool(pipelines)
        self._redis_worker = redis_worker
        self._executor = executor
        self._fatal_errors = fatal_errors
        self._rows = Rows(crawl.store.record, crawl.store.bodies)
        self._known = self._rows.pipelines
        self._quotations = Quotations(crawl.store.record, crawl.store.bodies)
        self._under_way: dict[str, asyncio.Event] = {}  # by URL; each is set when its row is recorded
        self._ready: deque[Page] = deque()
        self._contested: list[int] = []  # that another worker was sending
        self._clock: Any = None
        self._timed: set[asyncio.Future[None]] = set()
        self.buffer = ExportBuffer(crawl, Receivers(pipelines=pipelines, exist=self._has_receivers))
        if pipelines:
            crawler.signals.connect(self._note_scraped, signals.item_scraped)
            crawler.signals.connect(self._note_dropped, signals.item_dropped)

    def start(self) -> None:
        """Send rows as their time comes, even while no page arrives."""
        self._clock = create_looping_call(self._look)
        self._clock.start(LOOK_SECONDS, now=False)

    async def send_due(self) -> None:
        with self._fatal_errors.guarded():
            while due := await self._executor.run(self._next):
                page, item = due
                _outcome.set(outcome := _Outcome(page, self._under_way.get(normalise(page.parent_url or "") or "")))
                self._under_way[page.url] = done = asyncio.Event()
                try:
                    await self._crawler.engine.scraper.start_itemproc_async(item, response=None)
                    await self._executor.run(partial(self._record, page, outcome))
                finally:
                    _outcome.set(None)
                    self._under_way.pop(page.url, None)
                    done.set()

    async def remove_quotations(self, item: Any) -> None:
        """Take the row that the last pipeline has left, and see that no field brings back what they took out."""
        if self._has_pipelines and (outcome := _outcome.get(None)) and is_item(item):
            if outcome.parent_done:
                await outcome.parent_done.wait()
            replacements = partial(self._quotations.replacements, outcome.page, _as_json(item))
            ItemAdapter(item).update(await self._executor.run(replacements))

    async def close(self, *, is_finished: bool) -> None:
        """Send the last rows. When a shared crawl is finished, those of dead workers are among them."""
        if self._clock is not None and self._clock.running:
            self._clock.stop()
        await asyncio.gather(*self._timed)
        with self._fatal_errors.guarded():
            await self._executor.run(partial(self.buffer.close, takes_over=is_finished))
            await self.send_due()
            deadline = time.monotonic() + (CLAIM_SECONDS + 1 if self._redis_worker and is_finished else 0)
            while self._contested and time.monotonic() < deadline:
                await asyncio.sleep(TAKEOVER_POLL_SECONDS)
                await self._executor.run(self._claim_contested)
                await self.send_due()
            await self._executor.run(self.buffer.save)

    def _has_receivers(self) -> bool:
        return bool(self._redis_worker) or self._has_pipelines or has_audience(self._crawler)

    def _look(self) -> None:
        if not self._timed and not self._fatal_errors.error:
            self._timed.add(task := asyncio.ensure_future(self._send_in_time()))
            task.add_done_callback(self._timed.discard)

    async def _send_in_time(self) -> None:
        with self._fatal_errors.guarded():
            await self._executor.run(self.buffer.release)
            await self._executor.run(self._claim_contested)
            await self.send_due()
            await self._executor.run(self.buffer.save)

    def _next(self) -> tuple[Page, dict[str, Any]] | None:
        while not self._ready and (ids := self.buffer.take_due(ROWS_AT_ONCE)):
            self._load(ids)
        if not self._ready:
            return None
        page = self._ready.popleft()
        return page, item_of(page) if self._has_pipelines else self._rows.item(page)

    def _load(self, ids: list[int]) -> None:
        if self._redis_worker:
            claims = self._redis_worker.claim(ids)
            self._contested += claims.contested
            for page_id in claims.sent:
                self.buffer.done(page_id)
            ids = claims.won
        self._ready.extend(self._store.record.some(ids))

    def _claim_contested(self) -> None:
        ids, self._contested = self._contested, []
        if ids:
            self._load(ids)

    def _note_scraped(self, item: Any) -> None:
        if (outcome := _outcome.get(None)) and is_item(item):
            outcome.row, outcome.item = Row.SENT, _as_json(item)

    def _note_dropped(self) -> None:
        if outcome := _outcome.get(None):
            outcome.row, outcome.item = Row.DROPPED, None

    def _record(self, page: Page, outcome: _Outcome) -> None:
        left = self._as_left(page, outcome) if self._has_pipelines else page
        if self._redis_worker:
            self._redis_worker.publish(left if self._has_pipelines else replace(page, row=Row.SENT))
        self.buffer.done(page.id, left if left != page and not self._redis_worker else None)

    def _as_left(self, page: Page, outcome: _Outcome) -> Page:
        """Store the pipelines' edits, and return the page with what it must know of them."""
        item = item_of(page)
        edits = Edits.between(item, outcome.item) if outcome.row == Row.SENT else Edits()
        edited = tuple(filter(edits.touches, item))
        added = [name for name in edits.changed if name not in item]
        filtered = {"text"} if outcome.row == Row.DROPPED else CONTENT_FIELDS.intersection(edited)
        if self._known.having(added, filtered) != self._known:
            self._known = Pipelines.of(self._store.record).having(added, filtered)  # other workers add to it too
            self._known.save(self._store.record)
        return replace(page, row=outcome.row, is_surplus=False, edited=edited, edits_key=edits.save(self._store.bodies))


class _Encoder(ScrapyJSONEncoder):
    def default(self, o: Any) -> Any:
        try:
            return super().default(o)
        except TypeError:
            return o.tolist() if hasattr(o, "tolist") else str(o)


def _as_json(item: Any) -> dict[str, Any]:
    """Return an item with the values that a JSON feed would have for it."""
    return dict(json.loads(json.dumps(ItemAdapter(item).asdict(), cls=_Encoder)))
