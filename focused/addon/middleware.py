"""The add-on's spider middleware: it takes the requests that follow a page's links out of the spider's output."""

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from focused.addon.payloads import payload_of
from focused.addon.scheduler import LINK, AddonScheduler
from focused.core.reader import Download, Reading
from focused.extraction.urls import normalise
from focused.representation.evidence import pick
from focused.runtime.replies import reply_of


class AddonMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_spider_output(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        scheduler, spider, url = self._crawler.engine.scheduler, self._crawler.spider, normalise(response.url)
        assert isinstance(scheduler, AddonScheduler)
        assert spider is not None
        is_page = isinstance(response, HtmlResponse) and response.status == 200
        reading = await scheduler.read(reply_of(response, url)) if url and is_page else None
        links = reading.document.links if reading else ()
        places = {link.url: place for place, link in enumerate(links)}
        payloads: dict[int, str] = {}
        link = response.meta.get(LINK)
        try:
            async for output in result:
                if isinstance(output, Request):
                    output.meta.pop(LINK, None)  # copied from the response's meta
                    place = places.get(normalise(output.url) or "")
                    if place is not None and (payload := payload_of(output, spider)):
                        payloads.setdefault(place, payload)
                        continue
                yield output
        finally:
            if reading:
                scheduler.take(link, _as_the_spider_takes_it(reading, payloads))


def _as_the_spider_takes_it(reading: Reading, payloads: dict[int, str]) -> Reading:
    """Keep the links that it asked for, each with its request, and none of the content: that is in its own items."""
    document = reading.document
    links = [document.links[place]._replace(payload=payload) for place, payload in payloads.items()]
    is_not_found = document.is_not_found and not links
    return replace(
        reading,
        document=replace(document, links=links, text="", canonical=None, refresh_to=None, is_not_found=is_not_found),
        observation=replace(reading.observation, evidence=pick(reading.observation.evidence, list(payloads))),
        download=Download(),
    )
