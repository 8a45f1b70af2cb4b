"""Keeping a worker in step with the others: their senses, examples and labels, and the list of seeds.

A worker learns from all its own pages and from the crawl's first ones. After that it learns from only a share of the
others' pages, so that more workers do not slow it down. It still sketches every page, to recognise duplicates.
"""

import json
import logging
import time
from math import inf

from focused.base.terminal import say
from focused.crawler.crawl import Crawl
from focused.crawler.options import Configuration
from focused.crawler.settings import ExampleSampler
from focused.distributed.store import SharedStore
from focused.sources.seeds import as_address
from focused.store.formats import MetadataKey

SEED_SECONDS = 1.0  # between looks at the list of seeds
SEEDS_AT_ONCE = 500
# What a worker learns of the others' training examples:
JOINING_EXAMPLES = 2_000  # the latest, when it starts
PER_OWN_EXAMPLE = 1.5
PER_SECOND = 2.0
MOST_CREDIT = 20.0

logger = logging.getLogger(__name__)


class WorkerSampler(ExampleSampler):
    """Chooses a bounded share of the others' training examples, so that more workers do not slow each one down."""

    def __init__(self) -> None:
        self._credit = 0.0
        self._credited_at = time.monotonic()

    def first_id(self, last_id: int) -> int:
        return max(1, last_id + 1 - JOINING_EXAMPLES)

    def note_own(self) -> None:
        self._credit += PER_OWN_EXAMPLE

    def takes(self, example_id: int) -> bool:
        now = time.monotonic()
        self._credit = min(self._credit + PER_SECOND * (now - self._credited_at), MOST_CREDIT)
        self._credited_at = now
        if self._credit < 1:
            return False
        self._credit -= 1
        return True


class Worker:
    """Takes in what other workers have done, and the seeds on scrapy-redis's list."""

    def __init__(self, crawl: Crawl, store: SharedStore, configuration: Configuration) -> None:
        self._crawl = crawl
        self._store = store
        self._seeds_keys, self.items_key = _list_keys(store, configuration, crawl.options.topic)
        self._looked_at = -inf

    def keep_up(self) -> None:
        """Learn the others' verdicts, and now and then take new seeds."""
        crawl = self._crawl
        if not crawl.reader.topic_setup.has_final_senses and self._has_senses():
            crawl.choose_senses([])
        crawl.learner.catch_up()
        if crawl.options.llm:
            for source, labels in crawl.labels.unread_llm_labels().items():
                if crawl.learner.learn_llm_labels(labels, source):
                    crawl.scheduler.rescore()
        if time.monotonic() - self._looked_at > SEED_SECONDS:
            self._looked_at = time.monotonic()
            for key in self._seeds_keys:
                self._take_seeds(key)

    def _has_senses(self) -> bool:
        return self._store.record.get_metadata(MetadataKey.SENSES) is not None

    def _take_seeds(self, key: str) -> None:
        """Queue the seeds on a list before removing them from it, so that a kill in between loses none."""
        redis = self._store.connection
        entries = redis.ask_any("lrange", key, 0, SEEDS_AT_ONCE - 1)
        urls = list(filter(None, map(_url_in, entries)))
        self._crawl.reader.trust(urls)
        if urls:
            self._store.record.set_metadata(MetadataKey.HAS_SEEDS, True)
            self._crawl.seed(urls)
        for entry in entries:
            redis.ask_any("lrem", key, 1, entry)


def _list_keys(store: SharedStore, configuration: Configuration, topic: str) -> tuple[list[str], str]:
    """Return the keys of the lists of seeds and of items. No two topics share one, unless the user names it."""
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
