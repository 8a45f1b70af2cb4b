"""Why a crawl stops, and what the user is told of it."""

from collections.abc import Mapping
from enum import StrEnum

from focused.base.errors import FocusedError
from focused.base.spelling import option, setting
from focused.base.terminal import program
from focused.crawler.scope import OUTSIDE_SITE
from focused.store.formats import Count


class Stop(StrEnum):
    """Why a run has ended. The values are Scrapy's `finish_reason`."""

    BUDGET = "max_pages"
    ENOUGH = "max_relevant"
    EXHAUSTED = "topic_ran_dry"
    NO_LINKS = "no_links_left"
    HOSTS = "hosts_unavailable"
    NETWORK = "network_down"
    FAILURES = "too_many_failures"
    INTERRUPTED = "shutdown"
    ERROR = "error"
    KILLED = "killed"  # found so afterwards


_WORDS: Mapping[str, str] = {
    Stop.BUDGET: "the budget of pages is spent; a larger {max_pages} extends the crawl",
    Stop.ENOUGH: "it reached max_relevant",
    Stop.EXHAUSTED: "the links that are left look off topic or are not allowed ({no_pruning} tries more)",
    Stop.NO_LINKS: "no links are left",
    Stop.HOSTS: "the hosts with links left do not answer, or ask for a long wait; resume it later",
    Stop.NETWORK: "nothing has answered for ten minutes; check the network and any proxy, and resume it",
    Stop.FAILURES: "too many requests failed; check the network and any proxy, and resume it",
    Stop.INTERRUPTED: "it was interrupted",
    Stop.KILLED: "it was killed; resume it to go on",
    Stop.ERROR: "there was an error",
    "memusage_exceeded": "it reached MEMUSAGE_LIMIT_MB; resume it with more",
    "closespider_errorcount": "it reached CLOSESPIDER_ERRORCOUNT; the log has the errors",
}
FINISHED = (Stop.BUDGET, Stop.ENOUGH, Stop.EXHAUSTED, Stop.NO_LINKS)
UNANSWERED = (Stop.HOSTS, Stop.NETWORK, Stop.FAILURES)
_FAILURES = (*UNANSWERED, Stop.ERROR, "memusage_exceeded", "closespider_errorcount")


def in_words(reason: str) -> str:
    names = {"max_pages": option("max_pages"), "no_pruning": option("prune", False)}
    return _WORDS[reason].format(**names) if reason in _WORDS else reason


def failure_of(reason: str, refusal: FocusedError | None = None) -> FocusedError | None:
    """Return the error, if a crawl that ended for this reason has left work undone against the user's will."""
    if reason not in _FAILURES:
        return None
    if refusal and reason == Stop.HOSTS:
        return FocusedError(f"The crawl is not finished ({reason}). The pages so far are saved. {refusal}")
    return FocusedError(f"The crawl is not finished ({reason}): {in_words(reason)}. The pages so far are saved.")


def nothing_downloaded(counts: Mapping[str, int], last_trouble: str, first_failed: str) -> FocusedError:
    """Return the error of a crawl that has no page."""
    causes = [name.partition("/")[2] for name in counts if name.startswith((Count.FAILED.by(""), Count.SKIPPED.by("")))]
    cause = ", ".join(causes[:4] or [last_trouble or "they lead to no page"])
    where = f" The first to fail was {first_failed}" if first_failed else ""
    if moved := next((cause for cause in causes if cause.endswith(OUTSIDE_SITE)), None):
        return FocusedError(f"The site's address leads elsewhere ({moved}). To crawl there, give that address.")
    if any(cause.endswith("private address") for cause in causes):
        allow = setting("FOCUSED_ALLOW_PRIVATE", "true")
        where = f" To let links and redirects lead to private addresses, add {allow}.{where}"
    return FocusedError(
        f"No seed could be downloaded ({cause}). Check the URLs, the network and any proxy, give others with"
        f" {option('seeds', 'URL,URL')}, or try `{program()} demo`, which needs no internet." + where
    )
