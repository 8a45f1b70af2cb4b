"""Completing links' features with what only the crawl knows, such as their parent's verdict."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from focused.base.arrays import Records
from focused.base.limits import FIRST_LISTINGS
from focused.crawler.language_twins import LanguageTwins
from focused.crawler.learner import Learner
from focused.crawler.link_scheduler import LinkBatch
from focused.crawler.page_reader import ParsedPage
from focused.crawler.topic_reader import TopicReader
from focused.extraction.document import Document, Link
from focused.extraction.urls import host_of, shown, site_of
from focused.frontier.base import Entry, Precedence
from focused.links.examples import RELEVANT, FetchOutcome, TrainingExample, inherit_path, inherit_relevance
from focused.links.records import PARENT_PAGE, pick
from focused.store.base import Store
from focused.store.pages import Page


class LinkBatches:
    """Makes the batches of links that the scheduler queues."""

    def __init__(self, store: Store, reader: TopicReader, learner: Learner, twins: LanguageTwins) -> None:
        self._store = store
        self._reader = reader
        self._learner = learner
        self._twins = twins
        self._promoted: defaultdict[str, set[str]] = defaultdict(set)  # the sitemaps and feeds of each host

    def of_page(self, parent: TrainingExample, parsed: ParsedPage) -> LinkBatch:
        """Return a judged page's links, with the features that they take from its verdict."""
        document, learner = parsed.document, self._learner
        features = pick(parsed.features.links, slice(None))
        inherit_relevance(features, parent.value_as_parent, learner.count)
        inherit_path(features, parent)
        self._twins.clear_languages(document, features)
        if parent.value_as_parent >= RELEVANT or parent.link_features["forced"][0]:
            self._promote_listings(document.links, features)
        learner.traps.mark(parent, features)
        learner.strategy.annotate(parent, document, features)
        return self._batch(document.links, shown(document.url, document.address), features)

    def of_duplicate(self, duplicate: TrainingExample, parsed: ParsedPage, original: Page) -> LinkBatch:
        """Return a duplicate's links as its original's. On another site, that holds for those amid the text."""
        _, its_example = next(iter(self._store.record.training_examples(original.id - 1)))
        parent = duplicate.as_copy_of(its_example, original.relevance)
        if site_of(host_of(original.url)) == site_of(host_of(duplicate.url)):
            return self.of_page(parent, parsed)
        batch = self.of_page(duplicate, parsed)
        in_text = np.array([link.in_text for link in batch.links], bool)
        inherited = pick(batch.features, in_text)
        inherit_relevance(inherited, parent.value_as_parent, self._learner.count)
        inherit_path(inherited, parent)
        batch.features[in_text] = inherited
        return batch

    def of_unjudged(self, lease: Entry, parsed: ParsedPage, relevance: float) -> LinkBatch:
        """Return the links of something that is not judged, as those of a page this relevant."""
        parent = TrainingExample(
            fetch_outcome=FetchOutcome.PAGE, url=lease.url, link_features=lease.link_features, relevance=relevance
        )
        return self.of_page(parent, parsed)

    def of_listing(self, lease: Entry, listing: ParsedPage) -> LinkBatch:
        """Return the links of a sitemap or feed, as if they stood on the best page that named it."""
        link, features = lease.link_features[0], pick(listing.features.links, slice(None))
        features["attributes"][:, PARENT_PAGE] = link["attributes"][PARENT_PAGE]
        listing = replace(listing, features=replace(listing.features, links=features))
        return self.of_unjudged(lease, listing, float(link["best_parent"]))

    def of_seeds(self, seeds: Document, relevance: float, precedence: object) -> LinkBatch:
        """Return links that stand on no page, such as search hits. `precedence` is a number, or one for each."""
        seeds = replace(seeds, links=self._twins.preferred(seeds.links))
        features = self._reader.link_features(seeds)
        inherit_relevance(features, relevance, self._learner.count)
        features["forced"] = precedence
        features["is_seed"] = 1
        features["parents"] = features["forced"] == 0
        return self._batch(seeds.links, None, features)

    def _batch(self, links: Sequence[Link], parent_url: str | None, features: Records) -> LinkBatch:
        if user_classifier := self._learner.model.own:
            user_classifier.read_texts(links, parent_url, features)
        return LinkBatch(links, parent_url, features)

    def _promote_listings(self, links: Sequence[Link], features: Records) -> None:
        """Let a host's first few sitemaps and feeds go first. They cost no budget, and have no words to go by."""
        for place in np.flatnonzero(features["is_listing"]).tolist():
            promoted = self._promoted[host_of(links[place].url)]
            if len(promoted) < FIRST_LISTINGS:
                promoted.add(links[place].url)
                features["forced"][place] = Precedence.LISTING.value
