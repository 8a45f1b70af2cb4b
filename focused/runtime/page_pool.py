"""The two steps of reading a live crawl's page, each in a worker process."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from focused.base.errors import FocusedError
from focused.base.limits import MAX_PDF_SECONDS, MAX_READING_SECONDS, MAX_SITEMAP_SECONDS
from focused.base.pool import AbandonedError, Pool
from focused.crawler.page_reader import ExtractedPage, Failure, ParsedPage
from focused.crawler.topic_reader import TopicReader
from focused.download.rendering import Renderer
from focused.extraction.document import Document, RawResponse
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
        if self._renderer:
            raw = replace(raw, follows_routes=True)
        page = await self._extract(raw)
        if self._renderer and isinstance(page, ExtractedPage) and _needs_browser(raw, page):
            page = await self._extract(await self._renderer.render(raw))
        return page

    async def compute_attributes(self, page: ExtractedPage) -> ParsedPage | Failure:
        """Add the four attributes and other features of each link, and the page's own features."""
        more = MAX_SITEMAP_SECONDS if page.document.is_listing else 0
        features = await self._run(self._reader.compute_features, page.document, more)
        return features if isinstance(features, Failure) else ParsedPage.of(page, features)

    async def _extract(self, raw: RawResponse) -> ExtractedPage | Failure:
        if is_pdf(raw):
            return await self._run(self._reader.extract, raw, MAX_PDF_SECONDS)
        more = MAX_SITEMAP_SECONDS if is_listing(raw.body) else 0
        return await self._run(self._reader.extract, raw, more)

    async def _run(
        self, step: Callable[[Any], Result], given: RawResponse | Document, more_seconds: float
    ) -> Result | Failure:
        try:
            return await asyncio.wrap_future(self._pool.submit(step, given, seconds=MAX_READING_SECONDS + more_seconds))
        except AbandonedError as error:
            return Failure(str(error))
        except FocusedError:
            raise
        except Exception:  # raised from the spider, it would leave the lease of a user's own request open
            logger.exception("Could not read %s", given.url)
            return Failure(UNPROCESSED)


def _needs_browser(raw: RawResponse, page: ExtractedPage) -> bool:
    """Whether only its scripts show the page. A server sends the same for every route, whatever text that has."""
    return page.document.is_script_shell or (bool(route_of(raw.url)) and is_html(raw))
