"""The two steps of reading a live crawl's page, each in a worker process."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from focused.base.errors import FocusedError
from focused.base.limits import MAX_PDF_SECONDS, MAX_READING_SECONDS, MAX_SITEMAP_SECONDS
from focused.base.pool import AbandonedError, Pool
from focused.crawler.page_reader import ExtractedPage, Failure, ParsedPage
from focused.crawler.topic_reader import TopicReader
from focused.download.rendering import Renderer
from focused.extraction.document import RawResponse
from focused.extraction.responses import is_html, is_pdf
from focused.extraction.sitemaps import is_listing
from focused.extraction.urls import route_of
from focused.frontier.base import Entry

UNPROCESSED = "could not be processed"

Result = TypeVar("Result")

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class PageLinks:
    """What the spider yields for a page: its text, and all its links with their anchor text and surrounding text.

    After the attributes middleware, the page is a `ParsedPage`.
    """

    lease: Entry
    page: ExtractedPage | Failure


class PagePool:
    """Reads pages in worker processes. A page that cannot be read becomes a `Failure`."""

    def __init__(self, reader: TopicReader, pool: Pool, renderer: Renderer | None) -> None:
        self._reader = reader
        self._pool = pool
        self._renderer = renderer

    async def extract_links(self, raw: RawResponse) -> ExtractedPage | Failure:
        """Return a page's text and links. One that needs JavaScript is rendered first, if the user has asked."""
        return await _or_failure(raw.url, self._extract_or_render(raw))

    async def compute_attributes(self, page: ExtractedPage) -> ParsedPage | Failure:
        """Return the page with the four attributes and other features of each link, and with its own features."""
        more = MAX_SITEMAP_SECONDS if page.document.is_listing else 0
        features = await _or_failure(page.document.url, self._run(self._reader.compute_features, page.document, more))
        return features if isinstance(features, Failure) else ParsedPage.of(page, features)

    async def _extract_or_render(self, raw: RawResponse) -> ExtractedPage | Failure:
        if self._renderer is None:
            return await self._extract(raw)
        raw = replace(raw, follows_routes=True)
        page = await self._extract(raw)
        if isinstance(page, ExtractedPage) and _needs_browser(raw, page):
            return await self._extract(await self._renderer.render(raw))
        return page

    async def _extract(self, raw: RawResponse) -> ExtractedPage | Failure:
        if is_pdf(raw):
            return await self._run(self._reader.extract, raw, MAX_PDF_SECONDS)
        more = MAX_SITEMAP_SECONDS if is_listing(raw.body) else 0
        return await self._run(self._reader.extract, raw, more)

    async def _run(self, step: Callable[[Any], Result], given: object, more_seconds: float) -> Result | Failure:
        try:
            return await asyncio.wrap_future(self._pool.submit(step, given, seconds=MAX_READING_SECONDS + more_seconds))
        except AbandonedError as error:
            return Failure(str(error))


async def _or_failure(url: str, step: Awaitable[Result]) -> Result | Failure:
    """Return a step's result, or a `Failure` for an unexpected error, which would leave the page's lease open."""
    try:
        return await step
    except FocusedError:
        raise
    except Exception:
        logger.exception("Could not read %s", url)
        return Failure(UNPROCESSED)


def _needs_browser(raw: RawResponse, page: ExtractedPage) -> bool:
    """Whether only its scripts show the page. A server sends the same for every route, whatever text that has."""
    return page.document.is_script_shell or (bool(route_of(raw.url)) and is_html(raw))
