"""The add-on's spider middleware: it takes the requests that follow a page's links out of the spider's output."""

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from focused.addon.payloads import payload_of
from focused.addon.scheduler import LINK, AddonScheduler
from focused.core.understanding import Reading
from focused.extraction.html import read_html
from focused.extraction.urls import normalise
from focused.fetching import reply_of
from focused.frontier.evidence import pick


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
        if not isinstance(response, HtmlResponse) or response.status != 200 or url is None:
            async for output in result:
                yield output
            return
        reading = scheduler.crawl.observe(read_html(reply_of(response, url)))
        places = {link.url: place for place, link in enumerate(reading.document.links)}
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
            scheduler.absorb(link, _with_only(reading, payloads))


def _with_only(reading: Reading, payloads: dict[int, str]) -> Reading:
    """Keep the links that the spider asked for, each with its request."""
    links = [reading.document.links[place]._replace(payload=payload) for place, payload in payloads.items()]
    observation = replace(reading.observation, evidence=pick(reading.observation.evidence, list(payloads)))
    return replace(reading, document=replace(reading.document, links=links), observation=observation)
