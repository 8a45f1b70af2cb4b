"""The rule by which the next link is chosen: what the budget is spent on."""

from dataclasses import dataclass, replace
from math import inf

from focused.base.limits import MAX_WAIT_SECONDS
from focused.core.options import Options
from focused.frontier.contract import Entry, Rule, Wait
from focused.frontier.tiers import LEAST_ORDINARY, LEAST_SEED, Tier
from focused.intelligence.strategies.base import Strategy
from focused.store.contract import Store
from focused.store.names import Count

SEED_SECONDS = 45.0  # the end of the budget is kept for a seed whose host will be ready within this time
# A link is middling if enough better ones wait to fill this share of the budget left, as those will lead to more.
SHARE_IN_SIGHT = 0.2
MOST_IN_SIGHT = 100
LEASES_PER_LOOK = 5


@dataclass(frozen=True, kw_only=True, slots=True)
class Pace:
    """The settings that bear on when a host may be asked."""

    per_host: int = 1
    delay: float = 0.0

    @property
    def patience(self) -> float:
        """A host with better links is waited for this long."""
        return self.delay + 2.0


class Leasing:
    def __init__(self, options: Options, store: Store, pace: Pace) -> None:
        self.page_budget = options.page_budget
        self._options = options
        self._store = store
        self._pace = pace
        self._seeds = inf  # no more than these are waiting
        self._bar = -inf
        self._leases_to_look = 0

    def floor(self, strategy: Strategy) -> float:
        """Links that score no more than this are dropped."""
        return max(strategy.floor, LEAST_ORDINARY) if self._options.prune else Tier.SHELVED.value

    def room(self) -> float:
        """Return how many more links may be leased."""
        counts = self._store.record.counts()
        wanted = self._options.max_relevant or inf
        return min(self.page_budget - counts[Count.PAGES], wanted - counts[Count.KEPT]) - counts[Count.LEASED]

    def expect_seeds(self) -> None:
        self._seeds = inf

    def lease(self, strategy: Strategy, *, overdraft: int = 0) -> Entry | Wait:
        """Dropped links are tried only when nothing else is left or under way."""
        frontier, options, room = self._store.frontier, self._options, self.room()
        rule = Rule(
            floor=Tier.FORCED / 2 if options.prune and strategy.has_run_dry() else self.floor(strategy),
            margin=strategy.margin,
            bar=self._bar,
            margin_below_bar=strategy.margin_if_middling,
            patience=self._pace.patience,
            per_host=self._pace.per_host,
            site_delay=self._pace.delay,
            max_pages=self.page_budget + overdraft,
            max_kept=(options.max_relevant or inf) + overdraft,
            max_per_host=options.max_per_host or inf,
            max_per_site=options.max_per_site or inf,
        )
        if 0 < room <= self._seeds:
            self._seeds = frontier.waiting(LEAST_SEED)
        if 0 < room <= self._seeds:
            seed = frontier.lease(replace(rule, floor=LEAST_SEED))
            if isinstance(seed, Entry) or seed.seconds <= SEED_SECONDS or not self._is_quiet():
                return seed
        lease = frontier.lease(rule)
        if isinstance(lease, Entry):
            self._note(lease, strategy, room)
        if isinstance(lease, Entry) or lease.seconds <= MAX_WAIT_SECONDS:
            return lease
        last_resort = max(strategy.last_resort(), LEAST_ORDINARY) if options.prune else inf
        if last_resort < rule.floor < 0 and self._is_quiet():
            tunnel = frontier.lease(replace(rule, floor=last_resort))
            return tunnel if isinstance(tunnel, Entry) or tunnel.seconds < lease.seconds else lease
        return lease

    def _note(self, lease: Entry, strategy: Strategy, room: float) -> None:
        if lease.score > LEAST_SEED:  # it may come back, after its robots.txt or as a redirect
            self.expect_seeds()
        self._leases_to_look -= 1
        if self._leases_to_look <= 0 and strategy.margin < inf:
            frontier = self._store.frontier
            self._bar = frontier.score_at(round(min(1 + SHARE_IN_SIGHT * room, MOST_IN_SIGHT)))
            self._leases_to_look = LEASES_PER_LOOK + frontier.waiting() // 1_000  # a look takes time in proportion

    def _is_quiet(self) -> bool:
        return not self._store.record.counts()[Count.LEASED]
