"""Downloader middleware: send a password only to a host whose certificate has been verified."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from focused.runtime.defaults import VERIFYING_HANDLER


class PasswordMiddleware:
    """Gives https requests that have a password to the verifying handler, when the user has switched checks off."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if crawler.settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"):
            raise NotConfigured
        return cls()

    def process_request(self, request: Request) -> None:
        if "Authorization" in request.headers and request.url.startswith("https:"):
            request.meta["download_handler"] = VERIFYING_HANDLER
