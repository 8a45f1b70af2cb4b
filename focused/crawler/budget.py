"""Which link the budget is spent on next."""

from dataclasses import replace
from math import inf, log

from focused.base.limits import MAX_WAIT_SECONDS
from focused.crawler.options import Options
from focused.crawler.settings import RateLimit
from focused.frontier.base import LEAST_ORDINARY, LEAST_SEED, Entry, Rule, Tier, Wait
from focused.links.strategies.base import Strategy
from focused.store.base import Store
from focused.store.formats import Count, MetadataKey

SEED_SECONDS = 45.0  # the end of the budget is kept for a seed whose host will be ready within this time
# A link is middling if enough better ones wait to fill this share of the budget left, as those will lead to more.
SHARE_IN_SIGHT = 0.2
MOST_IN_SIGHT = 100
LEASES_PER_LOOK = 5
# In a crawl that began with a search, a site with this share of the pages gives way to likely links on other sites.
SITE_SHARE = 0.75
SITE_SHARE_AFTER_PAGES = 12
LIKELY = log(0.5)  # at 0.3, walls and parked domains cost a model of the open web several points of harvest


class Budget:
    """Counts the pages that a crawl may still download, and leases the links on which they are spent."""

    def __init__(self, options: Options, store: Store, rate_limit: RateLimit) -> None:
        self.page_budget = options.page_budget
        self._options = options
        self._store = store
        self._rate_limit = rate_limit
        self._seeds = inf  # no more than these are waiting
        self._bar = -inf
        self._leases_to_look = 0

    def room(self) -> float:
        """Return how many more links may be leased."""
        counts = self._store.record.counts()
        wanted = self._options.max_relevant or inf
        return min(self.page_budget - counts[Count.PAGES], wanted - counts[Count.KEPT]) - counts[Count.LEASED]

    def expect_seeds(self) -> None:
        self._seeds = inf

    def lease(self, strategy: Strategy, floor: float, *, overdraft: int = 0) -> Entry | Wait:
        """Return the next link, or how long to wait. Dropped links, at or below the `floor`, are the last resort."""
        options, room = self._options, self.room()
        raised_floor, has_searched = strategy.raised_floor(), self._has_searched()
        has_raised_floor = options.prune and raised_floor > strategy.floor and bool(has_searched or options.site)
        if has_raised_floor:
            floor = max(floor, raised_floor)
        rule = self._rule(strategy, floor, overdraft)
        if seed := self._lease_seed(rule, room):
            return seed
        elsewhere = self._lease_elsewhere(rule) if has_searched and strategy.margin < inf else None
        lease = elsewhere or self._store.frontier.lease(rule)
        if isinstance(lease, Entry):
            self._note(lease, strategy, room)
        elif lease.seconds > MAX_WAIT_SECONDS and options.prune and not has_raised_floor:
            return self._tunnel(rule, strategy, lease)
        return lease

    def _rule(self, strategy: Strategy, floor: float, overdraft: int) -> Rule:
        options = self._options
        if options.prune and strategy.is_topic_exhausted():
            floor = Tier.FORCED / 2
        return Rule(
            floor=floor,
            margin=strategy.margin,
            bar=self._bar,
            margin_below_bar=strategy.margin_if_middling,
            patience=self._rate_limit.patience,
            per_host=self._rate_limit.per_host,
            site_delay=self._rate_limit.delay,
            max_pages=self.page_budget + overdraft,
            max_kept=(options.max_relevant or inf) + overdraft,
            max_per_host=options.max_per_host or inf,
            max_per_site=options.max_per_site or inf,
        )

    def _lease_seed(self, rule: Rule, room: float) -> Entry | Wait | None:
        """Return a seed, or a short wait for one, if the seeds need all of the budget that is left."""
        frontier = self._store.frontier
        if 0 < room <= self._seeds:
            self._seeds = frontier.waiting(LEAST_SEED)
        if not 0 < room <= self._seeds:
            return None
        seed = frontier.lease(replace(rule, floor=LEAST_SEED))
        if isinstance(seed, Entry) or seed.seconds <= SEED_SECONDS or not self._is_quiet():
            return seed
        return None

    def _tunnel(self, rule: Rule, strategy: Strategy, wait: Wait) -> Entry | Wait:
        """Return the best dropped link if nothing is under way, or else the shorter wait."""
        last_resort = max(strategy.last_resort(), LEAST_ORDINARY)
        if not (last_resort < rule.floor < 0 and self._is_quiet()):
            return wait
        tunnel = self._store.frontier.lease(replace(rule, floor=last_resort))
        return tunnel if isinstance(tunnel, Entry) or tunnel.seconds < wait.seconds else wait

    def _lease_elsewhere(self, rule: Rule) -> Entry | None:
        """Return a likely link on a site that has not had its share of the pages, if one is ready."""
        counts = self._store.record.counts()
        taken = counts[Count.PAGES] + counts[Count.LEASED]
        if taken < SITE_SHARE_AFTER_PAGES:
            return None
        lease = self._store.frontier.lease(replace(rule, floor=max(rule.floor, LIKELY), site_share=SITE_SHARE * taken))
        return lease if isinstance(lease, Entry) else None

    def _note(self, lease: Entry, strategy: Strategy, room: float) -> None:
        if lease.score > LEAST_SEED:  # it may come back, after its robots.txt or as a redirect
            self.expect_seeds()
        self._leases_to_look -= 1
        if self._leases_to_look <= 0 and strategy.margin < inf:
            frontier = self._store.frontier
            self._bar = frontier.score_at(round(min(1 + SHARE_IN_SIGHT * room, MOST_IN_SIGHT)))
            self._leases_to_look = LEASES_PER_LOOK + frontier.waiting() // 1_000  # a look takes time in proportion

    def _has_searched(self) -> bool:
        return bool(self._store.record.get_metadata(MetadataKey.SEARCHES))

    def _is_quiet(self) -> bool:
        return not self._store.record.counts()[Count.LEASED]
