"""The Brave Search API."""

import html
import re
from typing import Any

from focused.base.spelling import option
from focused.sources.service import Hit, Results, Service

PAGE_SIZE = 20
MAX_QUERY_WORDS = 50

_LANGUAGE_NAMES = {"zh": "zh-hans", "pt": "pt-br", "ja": "jp", "no": "nb"}
_LANGUAGES = frozenset(  # it refuses a request with any other
    "ar bg bn ca cs da de el en es et eu fi fr gl gu he hi hr hu is it jp kn ko lt lv ml mr ms nb nl pa pl pt-br ro"
    " ru sk sl sr sv ta te th tr uk vi zh-hans".split()
)


class Brave(Service):
    """Searches through Brave's API, which needs a key and charges for each call."""

    name = "Brave Search"
    sends_key = True
    last_page = 9
    max_searches = 50  # each is paid for; at $5 a thousand, these cost 25 cents

    def _parameters(self, query: str, page: int) -> dict[str, Any]:
        language = _LANGUAGE_NAMES.get(self._language, self._language)
        return ({"search_lang": language} if language in _LANGUAGES else {}) | {
            "q": " ".join(query.split()[:MAX_QUERY_WORDS])[:400],
            "count": PAGE_SIZE,
            "offset": page,
            "spellcheck": "false",  # it would rewrite a rare topic
        }

    def _headers(self) -> dict[str, str]:
        return {"X-Subscription-Token": self._key}

    def _check_limits(self, status: int, reply: Any) -> None:
        error = reply.get("error") if isinstance(reply, dict) else None
        error = error if isinstance(error, dict) else {}
        used, quota = ((error.get("meta") or {}).get(f"quota_{name}") for name in ("current", "limit"))
        if (
            status == 402
            or re.search("QUOTA|USAGE_LIMIT", str(error.get("code")))
            or (used and quota and used >= quota)
        ):
            raise self._error(
                "says that this key's quota is spent. Raise it in Brave's dashboard, wait for the next month,"
                f" or use {option('search', 'wikipedia')}."
            )

    def _check(self, status: int, reply: Any) -> None:
        error = reply.get("error", {}) if isinstance(reply, dict) else {}
        if status in (401, 403) or "TOKEN" in str(error.get("code")):
            raise self._error("rejected the key: check FOCUSED_SEARCH_KEY.")
        if error:
            raise self._error(f"reported an error: {error.get('detail') or error.get('code')}")

    def _results(self, reply: dict[str, Any]) -> Results:
        hits = [
            Hit(
                url=hit["url"],
                title=hit.get("title") or "",
                snippet=html.unescape(re.sub("<[^<>]*>", "", hit.get("description") or "")),
            )
            for hit in reply.get("web", {}).get("results", ())
        ]
        return Results(hits=hits, has_more=bool(reply.get("query", {}).get("more_results_available")))
