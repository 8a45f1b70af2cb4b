"""One run of a crawl: what the spider, its middlewares, the scheduler and the pipeline share."""

import gc
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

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
from focused.extraction.urls import normalise, origin_of
from focused.feedback import read_feedback
from focused.folders import claim, open_folder
from focused.frontier.contract import Page
from focused.frontier.local import LocalStore
from focused.intelligence.models.files import load_model
from focused.representation.embeddings import load_embedder
from focused.representation.skos import read_skos
from focused.search.choice import choose_service
from focused.search.service import Service
from focused.search.wikipedia import Wikipedia
from focused.seeding import Seeding
from focused.seedlists import read_urls
from focused.stopping import Stop

PATIENCE = 2.0  # seconds beyond its delay that a host with far better links is waited for
EXAMPLES, SEEDS, COUNTEREXAMPLES = 4.0, 3.0, 2.0  # their order; search hits come last


class Job:
    """Checks all input first, so that a mistake leaves nothing on disk."""

    def __init__(self, crawler: Crawler, options: Options, configuration: Configuration) -> None:
        self.crawler = crawler
        self.options = options
        self.configuration = configuration
        self.error: FocusedError | None = None
        self.stop = Stop.INTERRUPTED  # until the scheduler knows better
        self.credentials: dict[str, str] = {}
        lists = {name: self._urls(name) for name in ("examples", "seeds", "counterexamples")}
        marks = read_feedback(options.feedback) if options.feedback else {}
        service = self._service()
        model = load_model(options.model)
        if options.ontology:
            if options.strategy != "ontology":
                raise FocusedError("-a ontology is for -a strategy=ontology: give that too.")
            read_skos(options.ontology)
        embedder = load_embedder(configuration.focused_embeddings)
        threadpool_limits(1)  # the arrays are small, and idle BLAS threads spin

        self.folder, self._lock = open_folder(crawler.settings["JOBDIR"], options.topic)
        self.store = LocalStore(self.folder, capacity=configuration.focused_max_links)
        described = options.model_dump(mode="json", exclude=set(lists))  # URLs may hold passwords
        settings = {
            "embeddings": configuration.focused_embeddings,
            "allow_private": configuration.focused_allow_private,
        }
        claim(self.store, described | settings, self.folder)
        scope = Scope(options.allowed_domains, allow_private=configuration.focused_allow_private)
        scope.trust(self._trusted([url for urls in lists.values() for url in urls]))
        if isinstance(service, Wikipedia) and (wiki := normalise(configuration.focused_search_url.strip() or "data:")):
            scope.trust([wiki])  # a wiki's hits are on the host that the setting names
        conduct = Conduct(
            per_host=configuration.concurrent_requests_per_domain if not configuration.download_delay else 1,
            patience=PATIENCE + configuration.download_delay,
            obey_link_nofollow=configuration.focused_obey_link_nofollow,
        )
        self.crawl = Crawl(options, self.store, model, embedder, scope, conduct)
        self.at_start = self.store.counters()
        self._begin(lists, marks)
        self.refresh = Refresh(self.crawl) if options.refresh else None
        if not self.store.shared:
            self.crawl.learner.settle(self.store.waiting(), always=True)
        self.outbox = Outbox(self.crawl)
        self.seeding = Seeding(self, service, after_examples=bool(lists["examples"]))
        gc.freeze()  # or every full collection walks all of WordNet

    def _urls(self, argument: str) -> list[str]:
        value = getattr(self.options, argument)
        if value is None:
            return []
        urls, credentials = read_urls(value, argument)
        self.credentials |= credentials
        return urls

    def _service(self) -> Service | None:
        options, configuration = self.options, self.configuration
        if options.seeds is not None and options.search is None:
            return None
        return choose_service(
            options.search or "wikipedia",
            url=configuration.focused_search_url,
            key=configuration.focused_search_key,
            language=options.language,
            user_agent=self.crawler.settings["USER_AGENT"],
            verify=configuration.download_verify_certificates,
        )

    def _trusted(self, urls: list[str]) -> Any:
        origins = {*(self.store.recall("trusted") or ()), *(f"{origin_of(url)}/" for url in urls)}
        return self.store.remember("trusted", sorted(origins))

    def _begin(self, lists: Mapping[str, list[str]], marks: dict[str, bool]) -> None:
        if self.options.refresh and not self.at_start["pages"]:
            raise FocusedError("-a refresh=true needs an earlier crawl: name its folder with -s JOBDIR=.")
        self.store.remember("floor", self.crawl.floor)
        self.store.remember("stop", None)
        self.crawl.mark(dict.fromkeys(lists["examples"], True) | dict.fromkeys(lists["counterexamples"], False) | marks)
        if not self.at_start["pages"] and not self.store.shared:  # seeds that were dead last time get another try
            dead = [entry.url for entry in self.store.entries() if entry.ending]
            self.store.reopen(dead, [1.0] * len(dead), self.crawl.learner.score)
        for name, priority in (("examples", EXAMPLES), ("seeds", SEEDS), ("counterexamples", COUNTEREXAMPLES)):
            if lists[name]:
                self.crawl.seed(lists[name], priority=priority)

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
