"""The names of the search services, and which of them FOCUSED_SEARCH_URL belongs to."""

from collections.abc import Sequence
from typing import Literal

ServiceName = Literal["wikipedia", "mwmbl", "searxng", "brave"]

DEFAULT_SERVICES: tuple[ServiceName, ...] = ("wikipedia",)


def owner_of_url(names: Sequence[str]) -> str | None:
    """Return the service that FOCUSED_SEARCH_URL is the address of, or None if that would be a guess.

    Among several it is SearXNG, the only one that has no address of its own.
    """
    if "searxng" in names:
        return "searxng"
    return names[0] if len(names) == 1 else None
