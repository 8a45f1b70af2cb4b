"""MediaWiki's search API. It needs no key. Calling it is API use, not crawling, so robots.txt is not asked."""

import html
import re
import time
from collections import deque
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlsplit

from focused.base.spelling import option
from focused.extraction.directives import has_contact
from focused.sources.service import BusyError, Hit, Results, Service, seeds_advice
from focused.sources.wikimedia import is_wikimedia, refusal

PAGE_SIZE = 50
MAX_QUERY_CHARACTERS = 300
MAX_OFFSET = 10_000
ANONYMOUS_CALLS, ANONYMOUS_SECONDS = 9, 65.0  # Wikimedia allows 10 a minute
SLOW_CALL_SECONDS, REST_SECONDS = 1.0, 5.0  # by Wikimedia's robot policy

_DISAMBIGUATION = re.compile(
    r"\((?:disambiguation|Begriffsklärung|homonymie|desambiguación|disambigua|значения|消歧义|曖昧さ回避)\)"
    r"|\b(?:may (?:also )?refer to|commonly refers to|steht für|peut désigner|puede referirse a)"
)
_PASSING_ERRORS = re.compile("busy|ratelimited|maxlag|backend-error|readonly")


class Wikipedia(Service):
    """Searches a MediaWiki site, within Wikimedia's rate limits if it is one of theirs."""

    name = "Wikipedia's search"
    wants_all_words = True

    _has_advised = False
    _rest_until = 0.0

    @cached_property
    def _is_wikimedia(self) -> bool:
        return is_wikimedia(self.url)

    @cached_property
    def _calls(self) -> deque[float]:
        """The times of the latest calls, if they are limited."""
        return deque(maxlen=ANONYMOUS_CALLS if self._is_wikimedia and not has_contact(self._user_agent) else 0)

    def _take_turn(self) -> None:
        if (rest := self._rest_until - time.monotonic()) > 0:
            self._wait(rest)
        if len(self._calls) == ANONYMOUS_CALLS:
            self._wait(self._calls[0] + ANONYMOUS_SECONDS - time.monotonic())
        self._calls.append(time.monotonic())

    def _end_turn(self, seconds: float) -> None:
        is_slow = self._is_wikimedia and seconds > SLOW_CALL_SECONDS
        self._rest_until = time.monotonic() + REST_SECONDS if is_slow else 0.0

    def _advice(self) -> str:
        is_due = bool(self._calls) and not self._has_advised
        self._has_advised = True
        if not is_due:
            return ""
        return (
            f"Wikimedia asks for a real contact, and allows few searches without: add {option('contact', 'YOUR_EMAIL')}"
        )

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
        if status == 403 and self._is_wikimedia:
            raise refusal(str(reply or ""), self._user_agent)
        if status == 403:
            raise self._error(
                f"refused the request. Give your address with {option('contact', 'YOUR_EMAIL')} if it wants one."
                f" {seeds_advice()}."
            )
        if isinstance(reply, dict) and (error := reply.get("error")):
            if _PASSING_ERRORS.search(error["code"]):
                raise BusyError(error["code"])
            raise self._error(f"reported an error: {error.get('info', error['code'])[:200]} {seeds_advice()}.")

    def _when_busy(self) -> str:
        return (
            f"Wikimedia allows more to those who give {option('contact', 'YOUR_EMAIL')};"
            f" {option('seeds')} needs no search."
        )

    def _results(self, reply: dict[str, Any]) -> Results:
        api = urlsplit(self.url)
        path = reply["query"].get("general", {}).get("articlepath", "/wiki/$1")
        pattern = f"{api.scheme}://{api.netloc.rpartition('@')[2]}{path}"
        hits = [
            Hit(
                url=pattern.replace("$1", quote(hit["title"].replace(" ", "_"), safe=";@$!*(),/~:")),
                title=hit["title"],
                snippet=html.unescape(re.sub("<[^<>]*>", "", hit.get("snippet", ""))),
                is_hub=_DISAMBIGUATION.search(f"{hit['title']} {hit.get('snippet', '')}") is not None,
            )
            for hit in reply["query"]["search"]
        ]
        offset = reply.get("continue", {}).get("sroffset", MAX_OFFSET)
        return Results(hits=hits, has_more=offset < MAX_OFFSET)
