"""Sending final rows through the item pipelines to the feeds, and storing what the pipelines leave."""

import asyncio
import json
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.pipelines import ItemPipelineManager
from scrapy.utils.serialize import ScrapyJSONEncoder
from twisted.python.failure import Failure

from focused.base.executor import Executor
from focused.base.fatal_errors import FatalErrors
from focused.crawler.export_buffer import ExportBuffer
from focused.extraction.urls import normalise
from focused.output.quotations import Quotations
from focused.store.base import ReadableRecord
from focused.store.items import content_hash, item_of
from focused.store.pages import Page, RowState
from focused.store.rows import RowTable, edited_fields

LOOK_SECONDS = 1.0  # between looks for rows whose time has come, while no page arrives
ROWS_AT_ONCE = 20  # that are read from the store, or are in the pipelines
TAKEOVER_POLL_SECONDS = 0.25

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Delivery:
    """One row on its way through the pipelines."""

    page: Page
    item: dict[str, Any]
    parent: "_Delivery | None" = None  # if its parent's row was under way when it began
    is_stored: bool = False
    done: asyncio.Event = field(default_factory=asyncio.Event)


# The delivery of the item that a task is processing, since a pipeline may return another object.
_delivery: ContextVar[_Delivery | None] = ContextVar("delivery", default=None)


class RowSender:
    """Takes the final rows from the export buffer. `Spider.start` yields them, until the crawl stops.

    Scrapy no longer reads `start` then, so the rest are given to the item processor directly.
    """

    def __init__(
        self,
        crawler: Crawler,
        record: ReadableRecord,
        buffer: ExportBuffer,
        executor: Executor,
        fatal_errors: FatalErrors,
        *,
        has_pipelines: bool,
    ) -> None:
        self.buffer = buffer
        self._crawler = crawler
        self._executor = executor
        self._fatal_errors = fatal_errors
        self._has_pipelines = has_pipelines  # of the user's
        self._table = RowTable(record)
        self._quotations = Quotations(record)
        self._ready: deque[_Delivery] = deque()
        self._handed_out: dict[object, _Delivery] = {}  # that have not reached the pipelines, by `_key_of`
        self._under_way: dict[str, _Delivery] = {}  # by URL
        self._woken = asyncio.Event()
        self._is_yielding = False
        self._closing = asyncio.Event()
        self._clock: asyncio.Future[None] | None = None

    def open(self, processor: ItemPipelineManager) -> None:
        """Begin to make rows final as their time comes, even while no page arrives."""
        self._clock = asyncio.ensure_future(self._keep_time(processor))

    async def items(self) -> AsyncIterator[dict[str, Any]]:
        """Yield the rows as they become final, until `end_items` is called."""
        self._is_yielding = True
        try:
            while self._is_yielding and not self._fatal_errors.error:
                self._woken.clear()
                if len(self._under_way) < ROWS_AT_ONCE and (item := await self._next_item()):
                    yield item
                    await asyncio.sleep(0)  # it enters the pipelines
                else:
                    await self._woken.wait()
        finally:
            self._is_yielding = False

    def wake(self) -> None:
        """Have `items` look for rows that are due."""
        self._woken.set()

    def end_items(self) -> None:
        self._is_yielding = False
        self.wake()

    @asynccontextmanager
    async def under_way(self, item: Any) -> AsyncIterator[Any]:
        """Yield what the pipelines are to be given for an item. If it is a row that they do not store, record why."""
        delivery = self._handed_out.pop(_key_of(item), None)
        _delivery.set(delivery)
        if delivery is None:  # the user's own item
            yield item
            return
        page, state = delivery.page, RowState.FAILED
        delivery.parent = self._under_way.get(normalise(page.parent_url or "") or "")
        self._under_way[page.url] = delivery
        try:
            yield self._item_of(page) if self._has_pipelines else delivery.item
        except DropItem:
            state = RowState.DROPPED
            raise
        finally:
            if not delivery.is_stored:
                await self._run(partial(self.buffer.reject, page, state))
            self._under_way.pop(page.url, None)
            delivery.done.set()
            self.wake()

    async def store(self, item: Any) -> None:
        """Put the row that this task is processing in the table. Do nothing for any other item."""
        delivery = _delivery.get()
        if delivery is None or not is_item(item):
            return
        page = delivery.page
        if self._has_pipelines:
            if delivery.parent:
                await delivery.parent.done.wait()
            await self._run(partial(self._store_edited, page, item))
        elif page.row == RowState.SENT:
            await self._run(partial(self.buffer.note_resent, page))
        else:
            await self._run(partial(self.buffer.store_row, page, item))
        delivery.is_stored = True

    async def send_last(self, processor: ItemPipelineManager, *, is_finished: bool) -> None:
        """Make all rows final, and send those that are left. Call it when nothing else is in the pipelines."""
        self._closing.set()
        if self._clock:
            await self._clock
        self._ready.extendleft(reversed(self._handed_out.values()))
        await self._run(partial(self.buffer.close, is_finished=is_finished))
        while True:
            await asyncio.gather(*(self._send_due(processor) for _ in range(ROWS_AT_ONCE)))
            if not self.buffer.awaits_others or self._fatal_errors.error:
                break
            await asyncio.sleep(TAKEOVER_POLL_SECONDS)
        await self._run(self.buffer.save)

    async def _keep_time(self, processor: ItemPipelineManager) -> None:
        while not self._fatal_errors.error:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), LOOK_SECONDS)
                return
            await self._run(self.buffer.release)
            self.wake()
            if not self._is_yielding:  # the crawl has gone on after all, as with a request of the user's
                await self._send_due(processor)
            await self._run(self.buffer.save)

    async def _send_due(self, processor: ItemPipelineManager) -> None:
        """Send rows one after the other, with the signals and log lines that Scrapy's engine would give each."""
        crawler = self._crawler
        send = partial(crawler.signals.send_catch_log_async, response=None, spider=crawler.spider)
        while item := await self._next_item():
            try:
                output = await processor.process_item_async(item)
            except DropItem as reason:
                logger.warning("Dropped: %s\n%s", reason, item["url"])
                await send(signals.item_dropped, item=item, exception=reason)
            except Exception:
                logger.exception("Error processing %s", item["url"])
                await send(signals.item_error, item=item, failure=Failure())  # type: ignore[no-untyped-call]
            else:
                await send(signals.item_scraped, item=output)

    async def _next_item(self) -> dict[str, Any] | None:
        if not self._ready:
            await self._run(self._load_due)
        if not self._ready:
            return None
        delivery = self._ready.popleft()
        self._handed_out[_key_of(delivery.item)] = delivery
        return dict(delivery.item)

    def _load_due(self) -> None:
        if not self._ready:
            self._ready.extend(_Delivery(page, self._item_of(page)) for page in self.buffer.take_due(ROWS_AT_ONCE))

    def _item_of(self, page: Page) -> dict[str, Any]:
        """Return a page as it was downloaded, or its stored row if that is sent again past no pipeline."""
        is_resent = page.row == RowState.SENT and not self._has_pipelines
        return self._table.row(page) if is_resent else item_of(page)

    def _store_edited(self, page: Page, item: Any) -> None:
        """Store what the pipelines have left, having brought the fields in line that depend on what they changed."""
        given, fields = item_of(page), ItemAdapter(item)
        if fields.get("content_hash") == given["content_hash"]:
            fields["content_hash"] = content_hash(str(fields.get("text") or ""))
        fields.update(self._quotations.replacements(page, given, _as_json(item)))
        row = _as_json(item)
        self.buffer.store_row(page, row, edited_fields(given, row))

    async def _run(self, work: Callable[[], object]) -> None:
        with self._fatal_errors.guarded():
            await self._executor.run(work)


def _key_of(item: Any) -> object:
    """Return what tells a row from others, also in a copy that a spider middleware has made."""
    return (str(item.get("id")), str(item.get("fetched_at"))) if isinstance(item, dict) else None


class _Encoder(ScrapyJSONEncoder):
    def default(self, o: Any) -> Any:
        try:
            return super().default(o)
        except TypeError:
            return o.tolist() if hasattr(o, "tolist") else str(o)


def _as_json(item: Any) -> dict[str, Any]:
    """Return an item with the values that a JSON feed would have for it."""
    return dict(json.loads(json.dumps(ItemAdapter(item).asdict(), cls=_Encoder)))
