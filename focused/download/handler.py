"""The download handler: Scrapy's own, with a browser's tolerance of malformed headers and our check of certificates."""

import re
import time

from scrapy import Request
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadTimeoutError
from scrapy.http import Response

from focused.base.limits import MAX_HEADER_BYTES
from focused.download import scrapy_internals
from focused.download.cancellation import Cancellation
from focused.download.certificates import VerifyingPolicy
from focused.download.requests import INCOMPLETE

_HEADER_NAME = re.compile(rb"[\w!#$%&'*+.^`|~-]+")
_LENGTHS = re.compile(rb"\d+(?:\s*,\s*\d+)*")


class HeadersTooLargeError(Exception):
    """A response's headers are longer than MAX_HEADER_BYTES."""


class NoStatusLineError(Exception):
    """A response does not begin with a line."""


class _TolerantParser:
    """A mixin for Twisted's parser of responses. It passes over the faults in a header that browsers pass over."""

    MAX_LENGTH = MAX_HEADER_BYTES
    _head_bytes = 0
    _head_lines = 0

    def lineReceived(self, line: bytes) -> None:
        self._head_bytes += len(line) + 1
        if self._head_bytes > MAX_HEADER_BYTES:
            raise HeadersTooLargeError
        if self._head_lines == 0:  # the status line
            line = b" ".join(line.split(None, 2))
            if not line:
                return
        elif self._head_lines == 1:  # the first header cannot continue an earlier one
            line = line.lstrip()
        if line.strip(b"\r"):
            self._head_lines += 1
        else:  # the end of the headers; after a status of 1xx, another status line follows
            self._head_lines = 0
        super().lineReceived(line)  # type: ignore[misc]

    def lineLengthExceeded(self, line: bytes) -> None:
        raise HeadersTooLargeError if self._head_lines else NoStatusLineError

    def headerReceived(self, name: bytes, value: bytes) -> None:
        name = name.strip().lower()
        if not _HEADER_NAME.fullmatch(name):
            return
        if name == b"content-length" and not _LENGTHS.fullmatch(value):
            return
        if name == b"transfer-encoding":
            if b"chunked" not in value.lower():
                return
            value = b"chunked"
        super().headerReceived(name, value)  # type: ignore[misc]


class DownloadHandler(HTTP11DownloadHandler):
    """Downloads http and https URLs. The signal `downloads_unwanted` ends a download with UnwantedError."""

    lazy = True
    always_verifies = False

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._cancellation = Cancellation(crawler.signals)
        scrapy_internals.extend_parser(self, _TolerantParser)
        if self.always_verifies or crawler.settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"):
            scrapy_internals.set_tls_policy(self, VerifyingPolicy(scrapy_internals.tls_options(self)))

    async def download_request(self, request: Request) -> Response:
        began = time.monotonic()
        response = await self._cancellation.wait(request, super().download_request(request))
        timeout = request.meta.get("download_timeout")
        may_be_cut = INCOMPLETE in response.flags or "partial" in response.flags
        if timeout and may_be_cut and time.monotonic() - began >= timeout:
            # Scrapy hands over what has come so far, as if the server had ended the body there.
            raise DownloadTimeoutError(f"Getting {request.url} took longer than {timeout} seconds.")
        return response


class VerifyingHandler(DownloadHandler):
    """Verifies certificates whatever the settings say. Its connections are its own, so none is unverified."""

    always_verifies = True
