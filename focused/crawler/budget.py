"""Which link the budget is spent on next, and why a crawl stops."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from math import inf, log

import numpy as np

from focused.base.arrays import Records
from focused.base.errors import FocusedError
from focused.base.limits import FIRST_LISTINGS, MAX_WAIT_SECONDS
from focused.base.terminal import program
from focused.crawler.options import Options
from focused.crawler.scope import OUTSIDE_SITE
from focused.extraction.document import Link
from focused.extraction.urls import host_of
from focused.frontier.base import LEAST_ORDINARY, LEAST_SEED, Entry, Precedence, Rule, Tier, Wait
from focused.links.examples import RELEVANT, TrainingExample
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
LIKELY = log(0.5)


@dataclass(frozen=True, kw_only=True, slots=True)
class RateLimit:
    """The settings that bear on when a host may be asked."""

    per_host: int = 1
    delay: float = 0.0

    @property
    def patience(self) -> float:
        """A host with better links is waited for this long."""
        return self.delay + 2.0


class Budget:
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
        """Dropped links, at or below the `floor`, are tried only when nothing else is left or under way."""
        frontier, options, room = self._store.frontier, self._options, self.room()
        raised_floor, has_searched = strategy.raised_floor(), self._has_searched()
        is_running_dry = options.prune and raised_floor > strategy.floor and (has_searched or options.site)
        if is_running_dry:
            floor = max(floor, raised_floor)
        rule = Rule(
            floor=Tier.FORCED / 2 if options.prune and strategy.has_run_dry() else floor,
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
        if 0 < room <= self._seeds:
            self._seeds = frontier.waiting(LEAST_SEED)
        if 0 < room <= self._seeds:
            seed = frontier.lease(replace(rule, floor=LEAST_SEED))
            if isinstance(seed, Entry) or seed.seconds <= SEED_SECONDS or not self._is_quiet():
                return seed
        elsewhere = self._lease_elsewhere(rule) if has_searched and strategy.margin < inf else None
        lease = elsewhere or frontier.lease(rule)
        if isinstance(lease, Entry):
            self._note(lease, strategy, room)
        if isinstance(lease, Entry) or lease.seconds <= MAX_WAIT_SECONDS:
            return lease
        last_resort = max(strategy.last_resort(), LEAST_ORDINARY) if options.prune and not is_running_dry else inf
        if last_resort < rule.floor < 0 and self._is_quiet():
            tunnel = frontier.lease(replace(rule, floor=last_resort))
            return tunnel if isinstance(tunnel, Entry) or tunnel.seconds < lease.seconds else lease
        return lease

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


class Stop(StrEnum):
    """The values are Scrapy's `finish_reason`."""

    BUDGET = "max_pages"
    ENOUGH = "max_relevant"
    DRY = "topic_ran_dry"
    NO_LINKS = "no_links_left"
    HOSTS = "hosts_unavailable"
    NETWORK = "network_down"
    FAILURES = "too_many_failures"
    INTERRUPTED = "shutdown"
    ERROR = "error"
    KILLED = "killed"  # found so afterwards


_WORDS: Mapping[str, str] = {
    Stop.BUDGET: "the budget of pages is spent; a larger -a max_pages extends the crawl",
    Stop.ENOUGH: "it reached max_relevant",
    Stop.DRY: "the topic has run dry: the links left look off topic or are not allowed (-a prune=false tries more)",
    Stop.NO_LINKS: "the topic has run dry: no links are left",
    Stop.HOSTS: "the hosts with links left do not answer, or ask for a long wait; resume it later",
    Stop.NETWORK: "nothing has answered for ten minutes; check the network and any proxy, and resume it",
    Stop.FAILURES: "too many requests failed; check the network and any proxy, and resume it",
    Stop.INTERRUPTED: "it was interrupted",
    Stop.KILLED: "it was killed; resume it to go on",
    Stop.ERROR: "there was an error",
    "memusage_exceeded": "it reached MEMUSAGE_LIMIT_MB; resume it with more",
    "closespider_errorcount": "it reached CLOSESPIDER_ERRORCOUNT; the log has the errors",
}
FINISHED = (Stop.BUDGET, Stop.ENOUGH, Stop.DRY, Stop.NO_LINKS)
UNANSWERED = (Stop.HOSTS, Stop.NETWORK, Stop.FAILURES)
_FAILURES = (*UNANSWERED, Stop.ERROR, "memusage_exceeded", "closespider_errorcount")


def in_words(reason: str) -> str:
    return _WORDS.get(reason, reason)


def failure_of(reason: str, refusal: FocusedError | None = None) -> FocusedError | None:
    """Return the error, if a crawl that ended for this reason has left work undone against the user's will."""
    if reason not in _FAILURES:
        return None
    if refusal and reason == Stop.HOSTS:
        return FocusedError(f"The crawl is not finished ({reason}). The pages so far are saved. {refusal}")
    return FocusedError(f"The crawl is not finished ({reason}): {in_words(reason)}. The pages so far are saved.")


def nothing_downloaded(counts: Mapping[str, int], last_trouble: str, first_failed: str) -> FocusedError:
    causes = [name.partition("/")[2] for name in counts if name.startswith((Count.FAILED.by(""), Count.SKIPPED.by("")))]
    cause = ", ".join(causes[:4] or [last_trouble or "they lead to no page"])
    where = f" The first to fail was {first_failed}" if first_failed else ""
    if moved := next((cause for cause in causes if cause.endswith(OUTSIDE_SITE)), None):
        return FocusedError(f"The site's address leads elsewhere ({moved}). To crawl there, give that address.")
    if any(cause.endswith("private address") for cause in causes):
        where = " To let links and redirects lead to private addresses, add -s FOCUSED_ALLOW_PRIVATE=true." + where
    return FocusedError(
        f"No seed could be downloaded ({cause}). Check the URLs, the network and any proxy, give others with"
        f" -a seeds=URL,URL, or try `{program()} demo`, which needs no internet." + where
    )


class Listings:
    """A sitemap or feed costs no budget and has no words to go by, so a host's first few do not have to compete."""

    def __init__(self) -> None:
        self._by_host: defaultdict[str, set[str]] = defaultdict(set)

    def promote(self, parent: TrainingExample, links: Sequence[Link], link_features: Records) -> None:
        if parent.value_as_parent >= RELEVANT or parent.link_features["forced"][0]:
            for place in np.flatnonzero(link_features["is_listing"]).tolist():
                promoted = self._by_host[host_of(links[place].url)]
                if len(promoted) < FIRST_LISTINGS:
                    promoted.add(links[place].url)
                    link_features["forced"][place] = Precedence.LISTING.value
