"""All that relies on private parts of Scrapy and Twisted: a tolerant HTTP client, and downloads that can be given up.

Where a release of either lacks such a part, the crawl goes on without that one patch, and the log says so.
"""

import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import certifi
from OpenSSL import SSL
from scrapy import Request, signals
from scrapy.core import downloader
from scrapy.core.downloader.handlers import DownloadHandlerProtocol, DownloadHandlers, http11
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.utils.misc import build_from_crawler
from twisted.internet.defer import Deferred
from twisted.internet.ssl import CertificateOptions, platformTrust
from twisted.web.client import HTTPConnectionPool
from twisted.web.iweb import IPolicyForHTTPS
from zope.interface import implementer  # type: ignore[import-untyped]

from focused.base.limits import MAX_HEADER_BYTES
from focused.runtime.certificates import Connection
from focused.runtime.signals import downloads_unwanted

# For each of up to three pools. With the downloads under way, they stay below the 512 sockets of Windows' selector.
MAX_IDLE_CONNECTIONS = 128
FILES_PER_IDLE_CONNECTION = 8  # of those that the process may have open

_NAME = re.compile(rb"[\w!#$%&'*+.^`|~-]+")
_LENGTHS = re.compile(rb"\d+(?:\s*,\s*\d+)*")

logger = logging.getLogger(__name__)


class HeadersTooLargeError(Exception):
    pass


class _Missing:
    """Stands for a private class that is not there."""


def _private(path: str) -> Any:
    try:
        return resolve_name(path)
    except (ImportError, AttributeError):
        return _Missing


@contextmanager
def _optional(patch: str) -> Iterator[None]:
    try:
        yield
    except AttributeError as error:
        logger.warning("Going on without %s, which this Scrapy or Twisted does not allow (%s).", patch, error)


def _need(*classes: type) -> None:
    if any(issubclass(kind, _Missing) for kind in classes):
        raise AttributeError("a private class is missing")


_ScrapysParser = _private(f"{http11.__name__}:_LenientHTTPClientParser")
_ScrapysProtocol = _private(f"{http11.__name__}:_LenientHTTP11ClientProtocol")
_ScrapysFactory = _private(f"{http11.__name__}:_LenientHTTP11ClientFactory")
_ScrapysPolicy = _private("scrapy.core.downloader.contextfactory:_ScrapyClientContextFactory")
_ClientTLSOptions = _private("twisted.internet._sslverify:ClientTLSOptions")
_ParseError = _private("twisted.web._newclient:ParseError")


class _Parser(_ScrapysParser):  # type: ignore[misc, valid-type]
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
        raise HeadersTooLargeError if self.state != "STATUS" else _ParseError("no status line", b"")

    def headerReceived(self, name: bytes, value: bytes) -> None:
        name = name.strip().lower()
        if name == b"transfer-encoding":
            value = b"chunked" * (b"chunked" in value.lower())
        is_void = (name == b"transfer-encoding" and not value) or (
            name == b"content-length" and not _LENGTHS.fullmatch(value)
        )
        if _NAME.fullmatch(name) and not is_void:
            super().headerReceived(name, value)


class _Protocol(_ScrapysProtocol):  # type: ignore[misc, valid-type]
    def request(self, request: Any) -> Any:
        answer = super().request(request)
        self._parser.__class__ = _Parser  # as Scrapy does: Twisted has no other way in
        return answer


class _Factory(_ScrapysFactory):  # type: ignore[misc, valid-type]
    def buildProtocol(self, addr: Any) -> _Protocol:
        return _Protocol(self._quiescentCallback)


class _Pool(HTTPConnectionPool):
    """Twisted bounds the idle connections to one host only. This closes those that have been idle longest."""

    def __init__(self, scrapys: Any) -> None:
        super().__init__(scrapys._reactor)  # type: ignore[no-untyped-call]
        self.maxPersistentPerHost = scrapys.maxPersistentPerHost
        self._factory = scrapys._factory
        self._timeouts.clear()  # fails now, if it is gone, and not in a download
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
        _need(_ClientTLSOptions)
        self._given = scrapys_policy._get_cert_options_kwargs()

    @cached_property
    def _options(self) -> CertificateOptions:
        system = platformTrust()  # type: ignore[no-untyped-call]
        options = CertificateOptions(trustRoot=system, **self._given)
        bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE") or certifi.where()
        with suppress(SSL.Error):  # then the hosts that need it are reported as unverified
            options.getContext().load_verify_locations(*((None, bundle) if os.path.isdir(bundle) else (bundle, None)))
        return options

    def creatorForNetloc(self, hostname: bytes, port: int) -> Any:
        return _ClientTLSOptions(lambda protocol: Connection(self._options.getContext()), hostname.decode("ascii"))


class Handlers(DownloadHandlers):
    """Works on whichever handlers the settings name, since rendering brings its own."""

    def __init__(self, crawler: Crawler) -> None:
        self._verifies_all = crawler.settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")
        super().__init__(crawler)
        self._verifying: http11.HTTP11DownloadHandler | None = None
        if not self._verifies_all:  # hosts that get a password have a pool of their own, with no unverified connection
            with _optional("sending passwords over https"):
                handler = build_from_crawler(http11.HTTP11DownloadHandler, crawler)
                if not _patch(handler, verifies=True):
                    handler._contextFactory._verify_certificates |= True
                self._verifying = handler
                crawler.signals.connect(handler.close, signals.engine_stopped)

    def _load_handler(self, scheme: str, skip_lazy: bool = False) -> DownloadHandlerProtocol | None:
        handler = super()._load_handler(scheme, skip_lazy)
        if isinstance(handler, http11.HTTP11DownloadHandler):
            _patch(handler, verifies=self._verifies_all)
        return handler

    async def download_request_async(self, request: Request) -> Response:
        if self._verifies_all or "Authorization" not in request.headers or not request.url.startswith("https:"):
            return await super().download_request_async(request)
        if self._verifying is None:
            raise IgnoreRequest("the host's certificate cannot be verified, so it gets no password")
        return await self._verifying.download_request(request)


def _patch(handler: Any, *, verifies: bool) -> bool:
    """Return whether it has our policy on certificates. Without that, Scrapy verifies them by its own."""
    with _optional("a bound on idle connections"):
        handler._pool = _Pool(handler._pool)
    with _optional("tolerance of malformed headers"):
        _need(_Parser, _Protocol, _Factory, _ParseError)
        handler._pool._factory = _Factory
    with _optional("the authorities in REQUESTS_CA_BUNDLE"):
        _need(_ScrapysPolicy)
        if verifies and type(handler._contextFactory) is _ScrapysPolicy:  # the user's own is left alone
            handler._contextFactory = _VerifyingPolicy(handler._contextFactory)
            return True
    return False


class UnwantedError(IgnoreRequest):
    """The crawl no longer waits for this download."""


class Downloader(downloader.Downloader):
    """Left alone, the engine waits for every download before it stops, a hanging one too."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        with _optional("closing the unused download handlers"):
            crawler.signals.disconnect(self.handlers._close, signals.engine_stopped)
        self.handlers = Handlers(crawler)
        self._awaited: dict[Request, Deferred[Any]] = {}
        self.active = _Forgiving()
        crawler.signals.connect(self._give_up, downloads_unwanted)

    def fetch(self, request: Request) -> Deferred[Any]:  # type: ignore[override]
        answer: Deferred[Any] = Deferred()
        self._awaited[request] = answer
        super().fetch(request).addBoth(self._answer, request)
        return answer

    def _answer(self, result: Any, request: Request) -> None:
        if request in self._awaited:
            self._awaited.pop(request).callback(result)

    def _give_up(self, only: Request | None = None) -> None:
        for request in [only] if only else list(self._awaited):
            if request in self._awaited:
                self.active.discard(request)
                self._awaited.pop(request).errback(UnwantedError())


class _Forgiving(set[Request]):
    """A download that was given up is removed again when it does end."""

    remove = set.discard
