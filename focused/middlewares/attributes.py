"""Spider middleware: the four attributes of a page's links, as one array."""

import logging
from collections.abc import AsyncIterator
from functools import partial
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.http import Request, Response

from focused.core.reader import Failure, Reading
from focused.core.searching import Searching
from focused.frontier.contract import Entry
from focused.runtime.desk import Desk
from focused.runtime.errands import errand_of
from focused.runtime.faults import Faults
from focused.runtime.fetching import Fetcher
from focused.runtime.reading import Fetched
from focused.runtime.rows import RowSender
from focused.runtime.signals import page_judged
from focused.runtime.wiring import COMPONENTS

logger = logging.getLogger(__name__)


class AttributesMiddleware:
    """Awaits each `Fetched` with its links' attributes, hands those to the crawl in one batch, and sends due rows."""

    def __init__(
        self,
        fetcher: Fetcher,
        searching: Searching,
        rows: RowSender,
        desk: Desk,
        faults: Faults,
        crawler: Crawler,
    ) -> None:
        self._desk = desk
        self._fetcher = fetcher
        self._searching = searching
        self._rows = rows
        self._faults = faults
        self._signals = crawler.signals
        self._has_own_cookies = _has_own_cookies(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        job = crawler.spider.job  # type: ignore[union-attr]
        return cls(job.fetcher, job.searching, job.rows, job.desk, job.faults, crawler)

    async def process_spider_output(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        errand = errand_of(response.request)
        lease = errand.lease if errand else None
        try:
            async for output in result:
                if not isinstance(output, Fetched):
                    yield output
                    continue
                lease = output.lease
                with self._faults.guarded():
                    await self._desk.run(partial(self._take, lease, await output.reading(), response.request))
                    await self._rows.send_due()
        except Exception:
            if lease is None:  # the user's own callback
                raise
            logger.exception("Could not process %s", response.url)
            with self._faults.guarded():  # or the lease would never end
                await self._desk.run(partial(self._fetcher.take, lease, Failure("could not be processed")))

    def _take(self, lease: Entry, reading: Reading | Failure, request: Request | None) -> None:
        page = None if self._faults.error else self._fetcher.take(lease, reading)
        if page is None:
            return
        if request and not _has_login(request, self._has_own_cookies):
            self._searching.note(page)
        self._desk.tell(partial(self._signals.send_catch_log, page_judged, page=page))
        self._rows.buffer.add(page)


def _has_own_cookies(crawler: Crawler) -> bool:
    """Whether cookies may come from the user, and not only from the sites."""
    headers = map(str.lower, crawler.settings.getdict("DEFAULT_REQUEST_HEADERS"))
    table = "DOWNLOADER_MIDDLEWARES"
    return "cookie" in headers or bool(crawler.settings.getdict(table).keys() - COMPONENTS[table].keys())


def _has_login(request: Request, has_own_cookies: bool) -> bool:
    has_cookies = bool(request.cookies) or (has_own_cookies and "Cookie" in request.headers)
    return has_cookies or "Authorization" in request.headers
