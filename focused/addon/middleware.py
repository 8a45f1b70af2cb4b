"""The add-on's middlewares: one judges a page, and one takes the requests for its links out of the spider's output."""

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from focused.addon.requests import why_unordered
from focused.addon.scheduler import LINK, AddonScheduler
from focused.crawler.page_reader import Download, ParsedPage
from focused.download.requests import raw_response
from focused.extraction.urls import normalise, without_route
from focused.links.records import pick

RELEVANCE = "relevance"
_OURS = "focused_relevance"  # tells a value copied from an earlier response from the spider's own


class JudgingMiddleware:
    """A downloader middleware, since a callback has run by the time a spider middleware can await anything."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_response(self, request: Request, response: Response) -> Response:
        scheduler, url, meta = self._crawler.engine.scheduler, normalise(without_route(response.url)), request.meta
        assert isinstance(scheduler, AddonScheduler)
        is_page = isinstance(response, HtmlResponse) and response.status == 200
        relevance = await scheduler.judge(request, raw_response(response, url)) if url and is_page else None
        if RELEVANCE not in meta or (_OURS in meta and meta[_OURS] == meta[RELEVANCE]):
            meta[RELEVANCE] = meta[_OURS] = relevance
        return response


class AddonMiddleware:
    """A spider middleware that gives the requests for a page's links to the frontier."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_spider_output(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        scheduler = self._crawler.engine.scheduler
        assert isinstance(scheduler, AddonScheduler)
        parsed = scheduler.parsed_pages.pop(response.request, None) if response.request else None
        links = parsed.document.links if parsed else ()
        places = {link.url: place for place, link in enumerate(links)}
        payloads: dict[int, str] = {}
        link = response.meta.get(LINK)
        try:
            async for output in result:
                if isinstance(output, Request):
                    output.meta.pop(LINK, None)  # copied from the response's meta
                    url = normalise(without_route(output.url)) or ""
                    if not (reason := why_unordered(output, is_on_page=url in places)):
                        payloads.setdefault(places[url], scheduler.payload_for(url, output))
                        continue
                    scheduler.note_unordered(output, reason)
                yield output
        finally:
            if parsed:
                scheduler.take(link, _as_the_spider_takes_it(parsed, payloads))


def _as_the_spider_takes_it(parsed: ParsedPage, payloads: dict[int, str]) -> ParsedPage:
    """Keep the links that it asked for, each with its request, and none of the content: that is in its own items."""
    document = parsed.document
    links = [document.links[place]._replace(payload=payload) for place, payload in payloads.items()]
    is_not_found = document.is_not_found and not links
    return replace(
        parsed,
        document=replace(document, links=links, text="", refresh_to=None, is_not_found=is_not_found),
        features=replace(parsed.features, links=pick(parsed.features.links, list(payloads))),
        download=Download(),
    )
