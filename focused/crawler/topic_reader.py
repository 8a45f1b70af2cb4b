"""The page reader of one crawl, bound to its topic and its scope."""

from collections.abc import Callable, Sequence
from functools import partial

from focused.base.arrays import Records
from focused.crawler.options import Options
from focused.crawler.page_reader import ExtractedPage, Failure, Features, PageReader, ParsedPage
from focused.crawler.scope import Scope
from focused.crawler.settings import CrawlSettings
from focused.crawler.topic_setup import TopicSetup
from focused.extraction.document import Document, RawResponse
from focused.extraction.urls import host_of, origin_of
from focused.relevance.features import EncoderUse
from focused.store.base import Store
from focused.store.formats import Count, MetadataKey
from focused.topic.senses import Meaning
from focused.topic.topic import Topic

BROAD_TOPIC_PAGES = 100  # kept ones, which a narrow topic does not reach


class TopicReader:
    """Holds the two steps of reading a page, `extract` and `compute_features`, as functions that can be pickled.

    A worker process keeps a function that it has been sent, so they are made anew only when they change.
    """

    def __init__(self, options: Options, store: Store, settings: CrawlSettings) -> None:
        self._store = store
        self._own_origins: set[str] = set()
        self._private_hosts: set[str] = set()
        self.encoder_use = EncoderUse.CRAWL
        self.scope = Scope(
            options.allowed_domains,
            allow_private=settings.allow_private,
            max_length=settings.max_url_length,
            allow=options.allow,
            deny=options.deny,
            sites=options.site,
        )
        self.scope.trust(store.record.get_metadata(MetadataKey.TRUSTED) or ())
        self.topic_setup = TopicSetup(options, store, settings.embeddings)
        self.page_reader = PageReader(
            scope=self.scope,
            embeddings=settings.embeddings,
            without=frozenset(options.without),
            obey_link_nofollow=settings.obey_link_nofollow,
        )
        self.extract, self.compute_features = self._steps()

    @property
    def topic(self) -> Topic:
        return self.topic_setup.topic

    def parse(self, document: Document) -> ParsedPage:
        """Return a document that was extracted elsewhere, with its features."""
        return self.page_reader.parse(document, self.topic, self.encoder_use)

    def link_features(self, listing: Document) -> Records:
        """Return a record for each link of something that is not a page."""
        return self.page_reader.links_of(listing, self.topic)

    def choose_senses(self, samples: Sequence[str], chosen: Meaning | None = None) -> bool:
        """Fix the topic's senses by the user's choice or these texts, if they are open. Return whether it changed."""
        has_changed = self.topic_setup.choose_senses(samples, chosen)
        if has_changed:
            self.extract, self.compute_features = self._steps()
        return has_changed

    def note_page(self) -> None:
        """Have the encoder read less from now on, if the crawl has kept so many pages that its topic is broad."""
        if self.encoder_use == EncoderUse.CRAWL and self._store.record.counts()[Count.KEPT] >= BROAD_TOPIC_PAGES:
            self.encoder_use = EncoderUse.BROAD_CRAWL
            self.extract, self.compute_features = self._steps()

    def trust(self, urls: Sequence[str]) -> None:
        """Let the hosts of the user's own URLs be private, along with those of earlier runs and other workers."""
        self._own_origins.update(f"{origin_of(url)}/" for url in urls)
        stored = set(self._store.record.get_metadata(MetadataKey.TRUSTED) or ())
        if not stored >= self._own_origins:
            self._store.record.set_metadata(MetadataKey.TRUSTED, sorted(stored | self._own_origins))
        if self.scope.trust(stored | self._own_origins):
            self.extract, self.compute_features = self._steps()

    def note_private(self, url: str) -> None:
        """Record that a page was at a private address or behind a login, so that nothing of its host is sent on."""
        host = host_of(url)
        if host not in self._private_hosts:
            self._private_hosts.add(host)
            self._store.record.set_metadata(MetadataKey.PRIVATE.of(host), True)

    def _steps(self) -> tuple[Callable[[RawResponse], ExtractedPage | Failure], Callable[[Document], Features]]:
        features = partial(self.page_reader.features, topic=self.topic, use=self.encoder_use)
        return partial(self.page_reader.extract), features
