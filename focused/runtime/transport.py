"""Scrapy's HTTP client, made to forgive what browsers forgive, to verify certificates and to spare sockets."""

import os
import re
import sys
from contextlib import suppress
from functools import cached_property
from typing import Any

import certifi
from OpenSSL import SSL
from scrapy import Request
from scrapy.core.downloader.contextfactory import _ScrapyClientContextFactory
from scrapy.core.downloader.handlers import DownloadHandlerProtocol, DownloadHandlers, http11
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.internet._sslverify import ClientTLSOptions
from twisted.internet.ssl import CertificateOptions, platformTrust
from twisted.web._newclient import ParseError
from twisted.web.client import HTTPConnectionPool
from twisted.web.iweb import IPolicyForHTTPS
from zope.interface import implementer  # type: ignore[import-untyped]

from focused.base.limits import MAX_HEADER_BYTES

# For each of up to three pools. With the downloads under way, they stay below the 512 sockets of Windows' selector.
MAX_IDLE_CONNECTIONS = 128
FILES_PER_IDLE_CONNECTION = 8  # of those that the process may have open

_NAME = re.compile(rb"[\w!#$%&'*+.^`|~-]+")
_LENGTHS = re.compile(rb"\d+(?:\s*,\s*\d+)*")
_VERIFYING = "https with a password"


class HeadersTooLargeError(Exception):
    pass


class _Parser(http11._LenientHTTPClientParser):
    MAX_LENGTH = MAX_HEADER_BYTES
    _header_bytes = 0

    def lineReceived(self, line: bytes) -> None:
        self._header_bytes += len(line) + 1
        if self._header_bytes > MAX_HEADER_BYTES:
            raise HeadersTooLargeError
        if self.state == "STATUS":
            if line.strip():
                super().lineReceived(b" ".join(line.split(None, 2)))
        else:
            super().lineReceived(line if self._partialHeader or not line.strip() else line.lstrip())

    def lineLengthExceeded(self, line: bytes) -> None:
        raise HeadersTooLargeError if self.state != "STATUS" else ParseError("no status line", b"")  # type: ignore[no-untyped-call]

    def headerReceived(self, name: bytes, value: bytes) -> None:
        name = name.strip().lower()
        if name == b"transfer-encoding":
            value = b"chunked" * (b"chunked" in value.lower())
        is_void = (name == b"transfer-encoding" and not value) or (
            name == b"content-length" and not _LENGTHS.fullmatch(value)
        )
        if _NAME.fullmatch(name) and not is_void:
            super().headerReceived(name, value)  # type: ignore[no-untyped-call]


class _Protocol(http11._LenientHTTP11ClientProtocol):
    def request(self, request: Any) -> Any:
        answer = super().request(request)
        self._parser.__class__ = _Parser  # as Scrapy does: Twisted has no other way in
        return answer


class _Factory(http11._LenientHTTP11ClientFactory):
    def buildProtocol(self, addr: Any) -> _Protocol:
        return _Protocol(self._quiescentCallback)  # type: ignore[no-untyped-call]


class _Pool(HTTPConnectionPool):
    """Twisted bounds the idle connections to one host only. This closes those that have been idle longest."""

    _factory = _Factory

    def __init__(self, reactor: Any, per_host: int) -> None:
        super().__init__(reactor)  # type: ignore[no-untyped-call]
        self.maxPersistentPerHost = per_host
        self._max_idle = _max_idle_connections()

    def _putConnection(self, key: Any, connection: Any) -> None:
        super()._putConnection(key, connection)  # type: ignore[no-untyped-call]
        if len(self._timeouts) > self._max_idle:
            timeout = next(iter(self._timeouts.values()))
            oldest = timeout.args
            timeout.cancel()
            self._removeConnection(*oldest)

    def _removeConnection(self, key: Any, connection: Any) -> None:
        super()._removeConnection(key, connection)  # type: ignore[no-untyped-call]
        connection.transport.abortConnection()  # or TLS would keep the socket until the server has said goodbye
        if not self._connections[key]:
            del self._connections[key]


def _max_idle_connections() -> int:
    if sys.platform != "win32":
        import resource

        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        if files != resource.RLIM_INFINITY:
            return max(1, min(MAX_IDLE_CONNECTIONS, files // FILES_PER_IDLE_CONNECTION))
    return MAX_IDLE_CONNECTIONS


@implementer(IPolicyForHTTPS)
class _VerifyingPolicy:
    """Trusts the authorities that the search does, and reads them once: Scrapy would for every connection."""

    def __init__(self, scrapys_policy: Any) -> None:
        self._scrapys_policy = scrapys_policy

    @cached_property
    def _options(self) -> CertificateOptions:
        system = platformTrust()  # type: ignore[no-untyped-call]
        options = CertificateOptions(trustRoot=system, **self._scrapys_policy._get_cert_options_kwargs())
        bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE") or certifi.where()
        with suppress(SSL.Error):  # then the hosts that need it are reported as unverified
            options.getContext().load_verify_locations(*((None, bundle) if os.path.isdir(bundle) else (bundle, None)))
        return options

    def creatorForNetloc(self, hostname: bytes, port: int) -> ClientTLSOptions:
        return ClientTLSOptions(self._options._makeTLSConnection, hostname.decode("ascii"))


class Handlers(DownloadHandlers):
    """Works on whichever handlers the settings name, since rendering brings its own."""

    def __init__(self, crawler: Crawler) -> None:
        self._verifies_all = crawler.settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")
        super().__init__(crawler)
        self._schemes[_VERIFYING] = http11.HTTP11DownloadHandler  # a pool of its own, with no unverified connection

    def _load_handler(self, scheme: str, skip_lazy: bool = False) -> DownloadHandlerProtocol | None:
        handler = super()._load_handler(scheme, skip_lazy)
        if isinstance(handler, http11.HTTP11DownloadHandler):
            handler._pool = _Pool(handler._pool._reactor, handler._pool.maxPersistentPerHost)
            is_scrapys = type(handler._contextFactory) is _ScrapyClientContextFactory  # the user's own is left alone
            if is_scrapys and (self._verifies_all or scheme == _VERIFYING):
                handler._contextFactory = _VerifyingPolicy(handler._contextFactory)  # type: ignore[assignment]
            elif scheme == _VERIFYING:
                handler._contextFactory._verify_certificates = True
        return handler

    async def download_request_async(self, request: Request) -> Response:
        if self._verifies_all or "Authorization" not in request.headers or not request.url.startswith("https:"):
            return await super().download_request_async(request)
        handler = self._get_handler(_VERIFYING)
        assert handler is not None
        return await handler.download_request(request)
