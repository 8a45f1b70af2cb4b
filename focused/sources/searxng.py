"""A SearXNG instance's JSON API."""

from typing import Any

from focused.sources.service import Hit, Results, Service


class Searxng(Service):
    """Searches through a SearXNG instance."""

    name = "SearXNG"

    def _parameters(self, query: str, page: int) -> dict[str, Any]:
        return {"q": query, "format": "json", "pageno": page + 1, "language": self._language}

    def _check(self, status: int, reply: Any) -> None:
        if status == 403:
            raise self._error("refused the request: add json to search.formats in its settings.yml.")

    def _when_busy(self) -> str:
        return (
            "Its limiter lets through only a few JSON requests an hour: set server.limiter to false in its"
            " settings.yml, or add your address to pass_ip in its limiter.toml."
        )

    def _results(self, reply: dict[str, Any]) -> Results:
        hits = [
            Hit(url=hit["url"], title=hit.get("title") or "", snippet=hit.get("content") or "")
            for hit in reply["results"]
            if hit.get("url")
        ]
        silent = ", ".join(str(engine[0]) for engine in reply.get("unresponsive_engines", ()))
        note = f"its engines did not answer: {silent}" if silent else ""
        return Results(hits=hits, has_more=bool(hits), note=note)
