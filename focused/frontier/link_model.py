"""The link model as the frontier uses it: each link's priority, and the priority at which a link is dropped."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from focused.base.arrays import Floats, Records
from focused.frontier.base import LEAST_ORDINARY, Precedence, Tier
from focused.links.strategies.base import Strategy


@dataclass(frozen=True, kw_only=True, slots=True)
class LinkRules:
    """What the user has asked for, whatever the model predicts."""

    languages: Collection[int] = ()  # the keys of those wanted; none stands for any
    max_depth: int = 0  # 0 for no limit
    prune: bool = True


class LinkModel:
    """The strategy holds the classifier that joblib loaded, and what the crawl has taught it since."""

    def __init__(self, strategy: Strategy, rules: LinkRules) -> None:
        self.strategy = strategy
        self._rules = rules
        self.found_after = 0  # a refresh leaves out the links that were found before so many fetches

    @property
    def drop_threshold(self) -> float:
        """Links whose priority is no more than this are dropped. They come back if it rises."""
        return max(self.strategy.floor, LEAST_ORDINARY) if self._rules.prune else Tier.LEFT_OUT.value

    def priorities(self, links: Records) -> Floats:
        """Return each link's score by the strategy, moved into its tier."""
        rules = self._rules
        is_avoided = (links["trap"] | links["from_spam"]) > 0
        if rules.languages:
            is_avoided |= (links["language"][:, None] != [0, *rules.languages]).all(axis=1)
        scores = self.strategy.score(links) + np.where(is_avoided, Tier.AVOIDED.value, 0.0)
        scores[links["order"] < self.found_after] = Tier.LEFT_OUT.value
        scores = np.where(links["forced"] > 0, Tier.FORCED.value + links["forced"], scores)
        if rules.max_depth:
            is_revisit = links["forced"] >= Precedence.FOUND.value
            scores[(links["depth"] > rules.max_depth) & ~is_revisit] = Tier.LEFT_OUT.value
        return np.asarray(scores)
