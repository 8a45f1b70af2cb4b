"""MediaWiki's search API. It needs no key. Calling it is API use, not crawling, so robots.txt is not asked."""

import html
import re
from typing import Any
from urllib.parse import quote, urlsplit

from focused.search.service import WAY_OUT, BusyError, Hit, Results, Service

PAGE_SIZE = 50
MAX_QUERY_CHARACTERS = 300
MAX_OFFSET = 10_000

_PASSING_ERRORS = re.compile("busy|ratelimited|maxlag|backend-error|readonly")


class Wikipedia(Service):
    name = "Wikipedia's search"

    def _parameters(self, query: str, page: int) -> dict[str, Any]:
        return {
            "action": "query",
            "list": "search",
            "srsearch": query[:MAX_QUERY_CHARACTERS],
            "srwhat": "text",
            "srlimit": PAGE_SIZE,
            "sroffset": page * PAGE_SIZE,
            "srprop": "snippet",
            "meta": "siteinfo",  # says where a wiki keeps its articles
            "format": "json",
        }

    def _check(self, status: int, reply: Any) -> None:
        if status == 403:
            raise self._error(
                f"refused the request. Give your address with -s FOCUSED_CONTACT=you@example.org. {WAY_OUT}."
            )
        if isinstance(reply, dict) and (error := reply.get("error")):
            if _PASSING_ERRORS.search(error["code"]):
                raise BusyError(error["code"])
            raise self._error(f"reported an error: {error.get('info', error['code'])[:200]} {WAY_OUT}.")

    def _when_busy(self) -> str:
        return "Wikimedia allows more to those who give -s FOCUSED_CONTACT=you@example.org; -a seeds= needs no search."

    def _results(self, reply: dict[str, Any]) -> Results:
        api = urlsplit(self.url)
        path = reply["query"].get("general", {}).get("articlepath", "/wiki/$1")
        pattern = f"{api.scheme}://{api.netloc.rpartition('@')[2]}{path}"
        hits = [
            Hit(
                url=pattern.replace("$1", quote(hit["title"].replace(" ", "_"), safe=";@$!*(),/~:")),
                title=hit["title"],
                snippet=html.unescape(re.sub("<[^<>]*>", "", hit.get("snippet", ""))),
            )
            for hit in reply["query"]["search"]
        ]
        offset = reply.get("continue", {}).get("sroffset", MAX_OFFSET)
        return Results(hits=hits, has_more=offset < MAX_OFFSET)
