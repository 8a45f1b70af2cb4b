"""The settings that bear on a crawl's loop, as plain values."""

from collections.abc import Callable
from dataclasses import dataclass, field

from focused.base.limits import MAX_REDIRECTS
from focused.links.strategies.base import Strategy
from focused.text.encoders import STATIC


@dataclass(frozen=True, kw_only=True, slots=True)
class RateLimit:
    """The settings that bear on when a host may be asked."""

    per_host: int = 1
    delay: float = 0.0

    @property
    def patience(self) -> float:
        """The seconds for which a host with better links is waited for."""
        return self.delay + 2.0


class ExampleSampler:
    """Chooses the stored training examples that a crawl learns. This one chooses all."""

    def first_id(self, last_id: int) -> int:
        """Return the id of the first example that a starting crawl learns."""
        return 1

    def note_own(self) -> None:
        """Count an example that this process has stored."""

    def takes(self, example_id: int) -> bool:
        """Return whether to learn an example that this process has not stored."""
        return True


@dataclass(frozen=True, kw_only=True, slots=True)
class CrawlSettings:
    """What a crawl takes from Scrapy's settings, and from the way in which it is stored."""

    embeddings: str = STATIC
    allow_private: bool = False
    obey_link_nofollow: bool = False
    max_depth: int = 0  # 0 for no limit
    max_redirects: int = MAX_REDIRECTS
    max_url_length: int = 0  # likewise
    follows_meta_refresh: bool = True
    rate_limit: RateLimit = field(default_factory=RateLimit)
    user_strategy: type[Strategy] | None = None  # if the strategy is not one of ours
    new_sampler: Callable[[], ExampleSampler] = ExampleSampler
    rescoring_share: float = 1.0  # the most of its time that a crawl spends on scoring waiting links again
