"""The scheduler of links, which a live crawl, a replay and the add-on share. Nothing else gives a link a priority."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from focused.base.arrays import Floats, Records
from focused.base.limits import HOT_LINKS
from focused.crawler.budget import Budget
from focused.crawler.learner import Learner
from focused.crawler.options import Options
from focused.crawler.settings import CrawlSettings
from focused.extraction.document import Link
from focused.frontier.base import LEAST_ORDINARY, Entry, Precedence, Tier, Wait
from focused.relevance.features import language_key
from focused.store.base import Store
from focused.store.formats import READING_VERSION, MetadataKey

RESCORED_LINKS = 4_000  # at a time
PAGES_PER_GAP = 40  # the gap between rescorings grows by a page for every so many training examples, up to
LONGEST_GAP = 25


class LinkBatch(NamedTuple):
    """The links of one page, with a record of features for each."""

    links: Sequence[Link]
    parent_url: str | None
    features: Records


class LinkScheduler:
    """Gives links their priorities by the link model, drops the unlikely ones, and leases the best.

    The link model is the learner's strategy: the classifier that joblib loaded, with what the crawl has learned since.
    """

    def __init__(self, options: Options, store: Store, learner: Learner, settings: CrawlSettings) -> None:
        self._options = options
        self._store = store
        self._learner = learner
        self._settings = settings
        self._languages = [language_key(code) for code in options.wanted_languages]
        self._refresh_from: int | None = None  # a refresh leaves out the links found before so many fetches
        self._next_rescoring = 0.0
        self.budget = Budget(options, store, settings.rate_limit)

    def priorities(self, links: Records) -> Floats:
        """Return each link's score by the link model, moved into its tier."""
        is_avoided = (links["trap"] | links["from_spam"]) > 0
        if self._languages:
            is_avoided |= (links["language"][:, None] != [0, *self._languages]).all(axis=1)
        scores = self._learner.strategy.score(links) + np.where(is_avoided, Tier.AVOIDED.value, 0.0)
        if self._refresh_from:
            scores[links["order"] < self._refresh_from] = Tier.LEFT_OUT.value
        scores = np.where(links["forced"] > 0, Tier.FORCED.value + links["forced"], scores)
        if self._settings.max_depth:
            is_revisit = links["forced"] >= Precedence.FOUND.value
            scores[(links["depth"] > self._settings.max_depth) & ~is_revisit] = Tier.LEFT_OUT.value
        return np.asarray(scores)

    @property
    def drop_threshold(self) -> float:
        """The priority at or below which a link is dropped. It comes back if its priority rises."""
        if not self._options.prune:
            return Tier.LEFT_OUT.value
        return max(self._learner.strategy.floor, LEAST_ORDINARY)

    def enqueue(self, batch: LinkBatch) -> None:
        """Queue links by their priorities. The features of a link that waits already are merged with the new first."""
        self._store.frontier.offer(batch.links, batch.parent_url, batch.features, self.priorities)

    def reopen(self, urls: Sequence[str], precedence: float | Sequence[float] = Precedence.FOUND) -> None:
        """Queue links again that have ended. At a precedence of 0 they compete with the others."""
        each = np.broadcast_to(np.asarray(precedence, float), len(urls))
        self._store.frontier.reopen(urls, each.tolist(), self.priorities)

    def reopen_entries(self, entries: Sequence[Entry]) -> None:
        """Queue links again that have ended, each with the precedence that it had."""
        if entries:
            self.reopen([entry.url for entry in entries], [entry.precedence for entry in entries])

    def lease(self, *, overdraft: int = 0) -> Entry | Wait:
        """Return the best link that is not dropped and whose host is ready, or how long to wait for one.

        An `overdraft` on the budget is for a link that takes the place of a lease about to be released.
        """
        self.rescore_if_due()
        return self.budget.lease(self._learner.strategy, self.drop_threshold, overdraft=overdraft)

    def begin_refresh(self, fetches: int) -> None:
        """Leave out the links that were found before so many fetches, and let the strategy forget its latest misses."""
        self._refresh_from = fetches
        self._learner.begin_refresh()

    def rescore(self) -> None:
        """Refit the link model, and score some of the waiting links again: the best ones, and the rest in turn."""
        if self._learner.strategy.learns:
            self._learner.refit()
            self._store.frontier.rescore(self.priorities, RESCORED_LINKS)

    def rescore_if_due(self) -> None:
        """Rescore if the link model has learned enough since the last time."""
        gap = min(self._learner.count // PAGES_PER_GAP, LONGEST_GAP)
        began = time.monotonic()
        if self._learner.since_refit > gap and began >= self._next_rescoring:
            self.rescore()
            self._next_rescoring = began + (time.monotonic() - began) / self._settings.rescoring_share

    def rescore_all(self) -> None:
        """Score all waiting links again. Those on disk are spared if they were last scored under the same options."""
        options, record, frontier = self._options, self._store.record, self._store.frontier
        scoring = [options.strategy, options.model, sorted(options.wanted_languages), READING_VERSION]
        scoring.append(self._settings.max_depth)
        count = frontier.waiting()
        if self._refresh_from is not None:
            scoring.append("refresh")
        elif record.get_metadata(MetadataKey.SCORING) == scoring:
            count = min(count, HOT_LINKS)
        self._learner.refit()
        frontier.rescore(self.priorities, count)
        record.set_metadata(MetadataKey.SCORING, scoring)
