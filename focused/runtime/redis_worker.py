"""What a worker does besides crawling: scrapy-redis's lists of seeds and of items, and its share of the results."""

import asyncio
import json
import logging
import time
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from focused.base.files import Spool
from focused.base.terminal import say
from focused.crawler.crawl import Crawl
from focused.crawler.options import Configuration
from focused.crawler.page_reader import ExtractedPage
from focused.output.items import as_json_line
from focused.output.json_and_csv import open_tables
from focused.output.snapshot import Rows
from focused.output.summary import Totals
from focused.runtime.executor import in_daemon_thread
from focused.sources.seeds import as_address
from focused.store.formats import Count, MetadataKey
from focused.store.pages import Page, Row
from focused.store.redis.store import Claims, SharedStore

POLL_SECONDS = 0.1  # for a worker that waits on what the others do
SEED_SECONDS = 1.0
SEEDS_AT_ONCE = 500
SUMMED_PAGES = 10_000

logger = logging.getLogger(__name__)


class RedisWorker:
    def __init__(self, crawl: Crawl, store: SharedStore, configuration: Configuration, published: Spool) -> None:
        self._crawl = crawl
        self._store = store
        self._seeds_keys, self._items_key = _list_keys(store, configuration, crawl.options.topic)
        self._looked_at = -SEED_SECONDS
        self._published = published
        self._rows = Rows(store.record, store.bodies)

    def keep_up(self, *, now: bool = False) -> None:
        """Learn the others' verdicts, and now and then take new seeds."""
        self._crawl.catch_up()
        if now or time.monotonic() - self._looked_at > SEED_SECONDS:
            self._looked_at = time.monotonic()
            for key in self._seeds_keys:
                self._take_seeds(key)

    def claim(self, ids: Sequence[int]) -> Claims:
        return self._store.claim(ids)

    def publish(self, page: Page) -> None:
        """Record a whole page's row as the pipelines left it. Unless they dropped it, it goes on the list of items."""
        item = as_json_line(self._rows.item(page)) if page.row == Row.SENT else b""
        if self._store.publish(page, self._items_key, item) and item:
            self._published.add({"item": item})

    async def store_body(self, parsed: ExtractedPage) -> None:
        """Write a page's files here, since at the executor they would hold up all others. It then finds them stored."""
        bodies, download = self._store.bodies, parsed.download
        if bodies.has_blob_store and download.key:
            page = Page(url="", text=parsed.document.text, headers=download.headers, request=download.request)
            body = in_daemon_thread(partial(bodies.put, download.key, download.packed))
            await asyncio.gather(body, in_daemon_thread(partial(bodies.contents_of, page)))

    def write_share(self, folder: Path) -> int:
        """Write the rows that this worker has sent. Return their number."""
        count = 0
        with open_tables(folder, Rows(self._store.record, self._store.bodies).fields) as tables:
            for row in chain.from_iterable(self._published.batches()):
                tables.write(json.loads(row["item"]))
                count += 1
        return count

    def totals(self) -> Totals | None:
        """Return the counts of a crawl that is too large for every worker to go through."""
        record = self._store.record
        last_id, counts = record.last_id(), record.counts()
        is_large = last_id > SUMMED_PAGES
        return Totals(last_id=last_id, pages=counts[Count.PAGES], kept=counts[Count.KEPT]) if is_large else None

    def _take_seeds(self, key: str) -> None:
        """Queue them before removing them from the list, so that a kill in between loses none."""
        redis = self._store.connection
        entries = redis.ask_any("lrange", key, 0, SEEDS_AT_ONCE - 1)
        urls = list(filter(None, map(_url_in, entries)))
        self._crawl.trust(urls)
        if urls:
            self._store.record.set_metadata(MetadataKey.HAS_SEEDS, True)
            self._crawl.seed(urls)
        for entry in entries:
            redis.ask_any("lrem", key, 1, entry)


def _list_keys(store: SharedStore, configuration: Configuration, topic: str) -> tuple[list[str], str]:
    """Return those of the seeds and that of the items. No two topics share one, unless the user names it."""
    own = {"redis_start_urls_key": "start_urls", "redis_items_key": "items"}
    keys, is_first = {}, store.owns_plain_lists()
    for setting, name in own.items():
        key = getattr(configuration, setting)
        if is_first or setting in configuration.model_fields_set:
            keys[name] = key.replace("%(name)s", "focused").replace("%(spider)s", "focused").replace("%(topic)s", topic)
        else:
            keys[name] = store.connection.prefix + name
    if not is_first and not configuration.model_fields_set >= own.keys():
        say(f"This database holds another topic, so this one's lists are {keys['start_urls']} and {keys['items']}.")
    return list(dict.fromkeys([keys["start_urls"], f"{store.connection.prefix}start_urls"])), keys["items"]


def _url_in(entry: bytes) -> str | None:
    text = entry.decode(errors="replace").strip()
    try:
        url = as_address(str(json.loads(text)["url"]) if text.startswith("{") else text)
    except (ValueError, KeyError, RecursionError):
        url = None
    if url is None:
        logger.warning("An entry on the list of seeds is not an http or https URL, and is passed over.")
    return url
