"""Mwmbl's search API. It needs no key, and gives one page of results in any language."""

from typing import Any

from focused.sources.service import Hit, Results, Service, seeds_advice


class Mwmbl(Service):
    """Searches through Mwmbl's API."""

    name = "Mwmbl"
    wants_all_words = True
    last_page = 0
    max_searches = 10  # its terms bar excessive automated queries, and name no number

    def _parameters(self, query: str, page: int) -> dict[str, Any]:
        return {"q": query}

    def _check(self, status: int, reply: Any) -> None:
        if status in (401, 403):
            raise self._error(
                f"refused a search without a key (HTTP {status}). {seeds_advice()}, or choose another service."
            )

    def _results(self, reply: dict[str, Any]) -> Results:
        hits = [
            Hit(url=hit["url"], title=hit.get("title") or "", snippet=hit.get("content") or "")
            for hit in reply["results"]
        ]
        return Results(hits=hits, has_more=False)
