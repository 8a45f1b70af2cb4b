"""Why a crawl stopped, in words."""

from collections.abc import Mapping
from enum import StrEnum

from focused.base.errors import FocusedError
from focused.store.names import Count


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
    Stop.DRY: "the topic has run dry: no link left is promising and allowed (-a prune=false tries them all)",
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
_FAILURES = (Stop.HOSTS, Stop.NETWORK, Stop.FAILURES, Stop.ERROR, "memusage_exceeded", "closespider_errorcount")


def in_words(reason: str) -> str:
    return _WORDS.get(reason, reason)


def failure_of(reason: str) -> FocusedError | None:
    """Return the error, if a crawl that ended for this reason has left work undone against the user's will."""
    if reason not in _FAILURES:
        return None
    return FocusedError(f"The crawl is not finished ({reason}): {in_words(reason)}. The pages so far are saved.")


def nothing_downloaded(counts: Mapping[str, int], last_trouble: str, first_failed: str) -> FocusedError:
    causes = [name.partition("/")[2] for name in counts if name.startswith((Count.FAILED.by(""), Count.SKIPPED.by("")))]
    cause = ", ".join(causes[:4] or [last_trouble or "they lead to no page"])
    where = f" The first to fail was {first_failed}" if first_failed else ""
    return FocusedError(
        f"No seed could be downloaded ({cause}). Check the URLs, the network and any proxy, give others with"
        " -a seeds=URL,URL, or try `scrapy demo`, which needs no internet." + where
    )
