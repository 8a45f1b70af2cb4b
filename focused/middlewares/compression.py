"""Downloader middleware: bound and decompress the bodies that we ask for, and stop those that nothing can read.

Scrapy's own takes half a stream for a whole.
"""

import re
from contextlib import suppress
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, StopDownload
from scrapy.http import Headers, Response, TextResponse
from scrapy.responsetypes import responsetypes

from focused.base.limits import MAX_BODY_BYTES, MAX_SITEMAP_BYTES
from focused.download.requests import INCOMPLETE, OWN_REQUEST, READ_BYTES, TRUNCATED, head_of, info_of
from focused.extraction.decoding import ENCODINGS, GZIP_MAGIC, ZSTD_MAGIC, Decompressed, DecompressionError, decompress
from focused.extraction.responses import is_declared_readable, may_be_listing, may_be_readable, opens_readably
from focused.extraction.sitemaps import PROLOG_BYTES, is_listing
from focused.sources.wikimedia import MAX_REPLY_BYTES, is_wikimedia

MAX_ENCODINGS = 5  # one over the other, as in curl
MAX_OPENING_BYTES = 2**18  # zstd gives nothing until a block of up to half of this is whole

_RECEIVED = "focused_received_bytes"  # in a request's meta
_OPENING = "focused_opening"  # in its meta: the headers and the body so far, until they show what it is
_MAGIC = {GZIP_MAGIC: "gzip", ZSTD_MAGIC: "zstd"}
_PLAIN = re.compile(rb"(?:\xef\xbb\xbf)?[\t\n\r -~]{16}|\s*<[!?a-zA-Z][\w -]{2}|\Z")
_ZLIB = re.compile(rb"\x78[\x01\x5e\x9c\xda]")


class CompressionMiddleware:
    """Decompresses responses, flags them as INCOMPLETE or TRUNCATED, and cancels those that are too large."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._max_sitemap_bytes = MAX_SITEMAP_BYTES if max_bytes == MAX_BODY_BYTES else max_bytes  # or the user's own

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = cls(crawler.settings.getint("DOWNLOAD_MAXSIZE"))
        crawler.signals.connect(middleware._set_limit, signals.headers_received)
        crawler.signals.connect(middleware._stop_when_read, signals.bytes_received)
        crawler.signals.connect(middleware._check_type, signals.headers_received)
        crawler.signals.connect(middleware._check_opening, signals.bytes_received)
        return middleware

    def process_response(self, request: Request, response: Response) -> Response:
        if info_of(request) is None and OWN_REQUEST not in request.meta:
            return response
        request.meta.pop(_OPENING, None)
        encodings = _encodings_of(response.headers, response.body)
        response.headers.pop("Content-Encoding", None)
        if response.status == 403 and is_wikimedia(response.url):  # its refusal is quoted
            with suppress(DecompressionError):
                return response.replace(body=_decompressed(response.body, encodings, MAX_REPLY_BYTES).body)
        if response.status >= 300 and info_of(request):  # nobody reads its body
            return response
        if "download_stopped" in response.flags and READ_BYTES not in request.meta:  # it is not a page
            return response
        result = self._bounded(request, response.body, encodings)
        flags = _flags_of(request, response, result, is_encoded=bool(encodings))
        if not encodings and flags == response.flags:
            return response
        kind = responsetypes.from_args(headers=response.headers, url=response.url, body=result.body)
        unset = {"encoding": None} if issubclass(kind, TextResponse) else {}
        return response.replace(cls=kind, body=result.body, flags=flags, **unset)

    def _bounded(self, request: Request, body: bytes, encodings: list[str]) -> Decompressed:
        """Return the decompressed body, or the start that was asked for. Refuse a whole one that is too large."""
        if READ_BYTES in request.meta:
            return _decompressed(body, encodings, request.meta[READ_BYTES])
        result = _decompressed(body, encodings, self._max_bytes)
        if result.is_too_large and is_listing(result.body):
            result = _decompressed(body, encodings, self._max_sitemap_bytes)
        if result.is_too_large:
            raise DownloadCancelledError(f"The body of {request.url} is too large.")
        return result

    def _set_limit(self, headers: Headers, request: Request) -> None:
        if READ_BYTES in request.meta:
            request.meta.update({"download_maxsize": 0, "download_warnsize": 0, _RECEIVED: 0})
        elif info := info_of(request):
            is_named_as_listing = info.lease.link_features["is_listing"][0]
            if is_named_as_listing or may_be_listing(head_of(request, headers)):
                request.meta.update(download_maxsize=self._max_sitemap_bytes, download_warnsize=0)

    def _check_type(self, headers: Headers, request: Request) -> None:
        if (info := info_of(request)) and info.is_page:
            head = head_of(request, headers)
            if not may_be_readable(head):
                raise StopDownload(fail=False)
            if not is_declared_readable(head):
                request.meta[_OPENING] = (headers, bytearray())

    def _check_opening(self, data: bytes, request: Request) -> None:
        if _OPENING not in request.meta:
            return
        headers, received = request.meta[_OPENING]
        received += data
        if len(received) < PROLOG_BYTES:
            return
        try:
            opening = _decompressed(bytes(received), _encodings_of(headers, bytes(received)), MAX_OPENING_BYTES).body
        except DecompressionError:
            raise StopDownload(fail=False) from None
        if opening or len(received) > MAX_OPENING_BYTES:
            del request.meta[_OPENING]
            if not opens_readably(head_of(request, headers), opening):
                raise StopDownload(fail=False)

    def _stop_when_read(self, data: bytes, request: Request) -> None:
        if READ_BYTES in request.meta:
            request.meta[_RECEIVED] += len(data)
            if request.meta[_RECEIVED] > 2 * request.meta[READ_BYTES]:  # an encoding can make it longer
                raise StopDownload(fail=False)


def _flags_of(request: Request, response: Response, result: Decompressed, *, is_encoded: bool) -> list[str]:
    flags = [flag for flag in response.flags if flag != INCOMPLETE]
    if result.is_too_large or (READ_BYTES in request.meta and "download_stopped" in flags):
        flags.append(TRUNCATED)
    elif result.is_incomplete or (INCOMPLETE in response.flags and not is_encoded):  # a stream knows its own end
        flags.append(INCOMPLETE)
    return flags


def _encodings_of(headers: Headers, body: bytes) -> list[str]:
    """Return a body's encodings from the outermost inwards. The body's first bytes outrank the header."""
    header = b",".join(headers.getlist("Content-Encoding")).decode("latin-1").lower()
    claimed = [name for name in map(str.strip, reversed(header.split(","))) if name in ENCODINGS][:MAX_ENCODINGS]
    outermost = claimed[0].removeprefix("x-") if claimed else None
    actual = next((name for magic, name in _MAGIC.items() if body.startswith(magic)), None)
    if actual and actual != outermost:
        is_html = b"html" in (headers.get("Content-Type") or b"").lower()
        return [actual] if header or is_html else []  # otherwise it is a compressed file, such as a sitemap
    if not actual and _PLAIN.match(body):
        return []
    if not actual and outermost == "gzip":
        return ["deflate"] if _ZLIB.match(body) else []
    return claimed


def _decompressed(body: bytes, encodings: list[str], limit: int) -> Decompressed:
    if not encodings:
        return Decompressed(body[:limit], is_too_large=True) if 0 < limit < len(body) else Decompressed(body)
    result = decompress(body, encodings[0], limit)
    for encoding in encodings[1:]:
        try:
            result = decompress(result.body, encoding, limit)
        except DecompressionError:  # a server and its proxy have both named the one encoding
            break
    return result
