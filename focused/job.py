"""One run of a crawl: what the spider, its middlewares, the scheduler and the pipeline share."""

import gc
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from threadpoolctl import threadpool_limits

from focused.configuration import Configuration
from focused.core.crawl import Conduct, Crawl
from focused.core.options import Options
from focused.core.outbox import Outbox
from focused.core.refresh import Refresh
from focused.core.scope import Scope
from focused.errors import FocusedError
from focused.folders import claim, open_folder
from focused.frontier.contract import Page, Store
from focused.frontier.local import LocalStore
from focused.frontier.shared import SharedStore
from focused.inputs import LISTS, Inputs
from focused.seeding import Seeding
from focused.stopping import Stop
from focused.team import Team

PATIENCE = 2.0  # seconds beyond its delay that a host with far better links is waited for


class Job:
    def __init__(self, crawler: Crawler, options: Options, configuration: Configuration, job_id: str = "") -> None:
        self.crawler = crawler
        self.options = options
        self.configuration = configuration
        self.error: FocusedError | None = None
        self.stop = Stop.INTERRUPTED  # until the scheduler knows better
        inputs = Inputs(options, configuration, crawler.settings["USER_AGENT"])
        self.credentials = inputs.credentials
        threadpool_limits(1)  # the arrays are small, and idle BLAS threads spin

        url, capacity = configuration.shared_url, configuration.focused_max_links
        shared = SharedStore(url, options.topic, capacity=capacity) if url else None
        self.folder, self._lock = open_folder(crawler.settings["JOBDIR"], options.topic, job_id)
        self.store: Store = shared or LocalStore(self.folder, capacity=capacity)
        claim(self.store, inputs.description, shared.connection.where if shared else self.folder)
        self.at_start = self.store.counters()
        conduct = Conduct(
            per_host=configuration.concurrent_requests_per_domain if not configuration.download_delay else 1,
            patience=PATIENCE + configuration.download_delay,
            obey_link_nofollow=configuration.focused_obey_link_nofollow,
        )
        scope = Scope(options.allowed_domains, allow_private=configuration.focused_allow_private)
        self.crawl = Crawl(options, self.store, inputs.model, inputs.embedder, scope, conduct)
        self._begin(inputs)
        self.refresh = Refresh(self.crawl) if options.refresh else None
        self.team = Team(self.crawl, shared, configuration) if shared else None
        if self.team:
            self.team.keep_up(now=True)
        else:
            self.crawl.learner.settle(self.store.waiting(), always=True)
        self.outbox = Outbox(self.crawl, self.team.publish if self.team else lambda page: True)
        searches = options.search or not self.store.recall("has seeds")
        self.seeding = Seeding(
            self, inputs.service if searches else None, after_examples=bool(inputs.lists["examples"])
        )
        gc.freeze()  # or every full collection walks all of WordNet
        gc.set_threshold(20_000)  # a page makes thousands of objects that die with it

    def _begin(self, inputs: Inputs) -> None:
        store, crawl = self.store, self.crawl
        if self.options.refresh and not self.at_start["pages"]:
            raise FocusedError("-a refresh=true needs an earlier crawl: name its folder with -s JOBDIR=.")
        store.remember("floor", crawl.floor)
        store.remember("stop", None)
        store.remember("gathered", None)
        crawl.trust(inputs.own_urls)
        crawl.mark(inputs.marks)
        if not self.at_start["pages"] and not self.at_start["leased"]:  # seeds that were dead get another try
            dead = [entry.url for entry in store.entries() if entry.ending]
            store.reopen(dead, [1.0] * len(dead), crawl.learner.score)
        if inputs.lists["seeds"]:
            store.remember("has seeds", True)
        for name, priority in LISTS.items():
            if inputs.lists[name]:
                crawl.seed(inputs.lists[name], priority=priority)

    def earlier(self, url: str) -> Page | None:
        """Return the page that a download of `url` would replace, in a refresh."""
        return self.refresh.earlier(url) if self.refresh else None

    def fail(self, error: FocusedError) -> None:
        """End the crawl with an error."""
        if self.error is None:
            self.error = error
            deferred_from_coro(self.crawler.engine.close_spider_async(reason="error"))

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turn a failure of the store into the end of the crawl."""
        try:
            with storage_errors():
                yield
        except FocusedError as error:
            self.fail(error)

    def close(self) -> None:
        self.store.close()
        self._lock.release()


@contextmanager
def storage_errors() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        advice = "Free some disk space, and run the command again with this crawl's JOBDIR to carry on."
        raise FocusedError(f"Cannot save the crawl ({cause}). {advice}") from None


def job_of(crawler: Crawler) -> Job:
    job: Job = crawler.spider.focused_job  # type: ignore[union-attr]
    return job
