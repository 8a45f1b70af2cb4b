"""Spider middleware: the four attributes of a page's links, as one array."""

import logging
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.http import Response

from focused.extraction.document import Document, Link, Reply
from focused.fetching import LEASE
from focused.frontier.contract import Entry, Page
from focused.job import Job, job_of
from focused.results.items import item_of
from focused.scheduler import fetcher_of
from focused.signals import page_judged
from focused.spiders.focused import Fetched

logger = logging.getLogger(__name__)


class AttributesMiddleware:
    """Takes each `Fetched` from the spider, hands its links to the frontier in one batch, and passes on items."""

    def __init__(self, job: Job) -> None:
        self._job = job

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(job_of(crawler))

    async def process_spider_output(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        try:
            async for output in result:
                if not isinstance(output, Fetched):
                    yield output
                elif self._job.error is None:
                    with self._job.guarded():
                        for page in self._absorb(response.meta[LEASE], output.reply, output.document):
                            yield item_of(page)
        except Exception:  # or the lease would never end
            logger.exception("Could not process %s", response.url)
            with self._job.guarded():
                fetcher_of(self._job.crawler).fail(response.meta[LEASE], "could not be processed")

    def _absorb(self, lease: Entry, reply: Reply, document: Document) -> Iterator[Page]:
        job, fetcher = self._job, fetcher_of(self._job.crawler)
        pause = fetcher.pause_after(lease.url)
        earlier = job.earlier(lease.url)
        linked = {lease.url, *(link.url for link in document.links)}
        if sitemaps := [url for url in dict.fromkeys(fetcher.robots.sitemaps(lease.url)) if url not in linked]:
            links = [Link(url, region="robots.txt", in_menu=True, is_listing=True) for url in sitemaps]
            document = replace(document, links=[*document.links, *links])
        if document.is_listing:
            job.crawl.absorb_listing(lease, document, pause=pause)
        elif document.refresh_to:
            job.crawl.redirect(lease, document.refresh_to, pause=pause, gone=earlier)
        elif document.is_not_found:
            fetcher.fail(lease, "soft 404", is_gone=True)
        elif job.refresh and earlier and job.refresh.is_unchanged(earlier, document):
            job.crawl.follow(lease, job.crawl.observe(document), relevance=earlier.relevance)
            job.refresh.unchanged(lease, pause)
        elif page := job.crawl.absorb(lease, reply, job.crawl.observe(document), pause=pause, replaces=earlier):
            job.seeding.searching.note(page)
            job.crawler.signals.send_catch_log(page_judged, page=page)
            yield from job.outbox.add(page)
