"""The search services of a crawl, used as one: which to ask, how their hits merge, and when one is given up."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, zip_longest

from focused.base.errors import FocusedError
from focused.base.spelling import option, setting
from focused.extraction.urls import normalise
from focused.sources.brave import Brave
from focused.sources.mwmbl import Mwmbl
from focused.sources.names import owner_of_url
from focused.sources.searxng import Searxng
from focused.sources.service import Hit, Query, Results, Service, UnreachableError
from focused.sources.wikipedia import Wikipedia

MOST_FAILURES = 3  # to reach a service while no other answers, which may be our own network's doing

_SERVICES: dict[str, tuple[type[Service], str]] = {
    "wikipedia": (Wikipedia, "https://{}.wikipedia.org/w/api.php"),
    "mwmbl": (Mwmbl, "https://api.mwmbl.org/api/v2/search/"),
    "searxng": (Searxng, ""),
    "brave": (Brave, "https://api.search.brave.com/res/v1/web/search"),
}


def choose_service(name: str, *, url: str, key: str, language: str, user_agent: str, verify: bool) -> Service:
    kind, usual_url = _SERVICES[name]
    url = url.strip() or usual_url.format(language)
    key = key.strip() if kind.sends_key else ""
    if not re.match(r"https?://[^/\s\[]|https?://\[[\da-f:]+\]", url, re.IGNORECASE):
        raise FocusedError(
            f"{option('search', name)} needs its address,"
            f" as in {setting('FOCUSED_SEARCH_URL', 'http://localhost:8888/search')}"
        )
    if kind.sends_key and not key:
        raise FocusedError(f"{option('search', name)} needs a key: set FOCUSED_SEARCH_KEY in the environment.")
    return kind(url, key=key, language=language, user_agent=user_agent, verify=verify)


class MergedSearch:
    """The search services of a crawl. The caller asks those that `due` names, and gives their answers to `merge`."""

    def __init__(
        self, names: Sequence[str], *, url: str, key: str, language: str, user_agent: str, verify: bool
    ) -> None:
        owner = owner_of_url(names)
        if url.strip() and not owner:
            raise FocusedError(
                f"FOCUSED_SEARCH_URL could be the address of {' or of '.join(names)}. Search with one of them, or give"
                f" {setting('FOCUSED_SEARCH_URL', '')} with no value to use their own addresses."
            )
        urls = {name: url if name == owner else "" for name in names}
        self.services = [  # those that have not been given up
            choose_service(name, url=own, key=key, language=language, user_agent=user_agent, verify=verify)
            for name, own in urls.items()
        ]
        self.wants_all_words = any(service.wants_all_words for service in self.services)
        # A wiki's hits are on the host that the user has named.
        self.own_wiki = normalise(url.strip()) if owner == "wikipedia" and url.strip() else None
        self._failures: Counter[Service] = Counter()
        self._exhausted: set[tuple[Service, str]] = set()  # each with a query for which it has no further page

    def due(self, query: Query) -> list[Service]:
        """Return the services that may have this page of results."""
        return [
            service
            for service in self.services
            if query.page <= service.last_page and (service, query.text) not in self._exhausted
        ]

    def merge(
        self,
        query: Query,
        answers: Mapping[Service, Results | FocusedError],
        tell: Callable[[str], None],
        *,
        has_begun: bool,
    ) -> Results | None:
        """Return the services' hits in turns, each URL once, and `tell` of each service that is given up.

        If all have failed, return None, or raise FocusedError for a crawl that has not begun.
        """
        found = {service: answer for service, answer in answers.items() if isinstance(answer, Results)}
        errors = {service: answer for service, answer in answers.items() if isinstance(answer, FocusedError)}
        if errors and not found and not has_begun:
            raise FocusedError(" ".join(map(str, errors.values())))
        for service, error in errors.items():
            self._note_failure(service, error, tell, has_other_answer=bool(found))
        if errors and not found:
            return None
        self._exhausted.update((service, query.text) for service, results in found.items() if not results.has_more)
        return _in_turns(list(found.values()))

    def _note_failure(
        self, service: Service, error: FocusedError, tell: Callable[[str], None], *, has_other_answer: bool
    ) -> None:
        """Give the service up, unless our own network may be at fault and it has tries left."""
        self._failures[service] += 1
        if has_other_answer or not isinstance(error, UnreachableError) or self._failures[service] == MOST_FAILURES:
            self.services.remove(service)
            opening = "Going on with the other searches." if self.services else "No more searches in this run."
            tell(f"{opening} {error}")

    def close(self) -> None:
        """End any wait."""
        for service in self.services:
            service.close()


def _in_turns(lists: Sequence[Results]) -> Results:
    hits: dict[str, Hit] = {}
    for hit in chain.from_iterable(zip_longest(*(results.hits for results in lists))):
        if hit:
            hits.setdefault(normalise(hit.url) or hit.url, hit)
    return Results(
        hits=list(hits.values()),
        has_more=any(results.has_more for results in lists),
        note="; ".join(results.note for results in lists if results.note),
    )
