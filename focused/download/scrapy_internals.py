"""Every use of an undocumented part of Scrapy or Twisted, each with the reason why no documented one will do.

`check` runs before a crawl's first request, and names any part that the installed release lacks.
"""

from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any

from OpenSSL import SSL
from scrapy import Request
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.utils.misc import build_from_crawler

from focused.base.errors import FocusedError

TESTED_RELEASES = '"scrapy==2.20.*" "twisted==26.*"'


def _part(owner: Any, path: str) -> Any:
    """Return the attribute at a dotted path, or raise FocusedError with its name."""
    found = owner
    for name in path.split("."):
        if not hasattr(found, name):
            owner_name = getattr(owner, "__name__", type(owner).__name__)
            raise FocusedError(
                f"Scrapy {version('scrapy')} with Twisted {version('twisted')} lacks {owner_name}.{path}, which"
                f" focused needs. Upgrade focused, or run: pip install {TESTED_RELEASES}"
            )
        found = getattr(found, name)
    return found


@cache
def _with_mixin(mixin: Any, base: Any) -> type:
    return type(base.__name__, (mixin, base), {})


def extend_parser(handler: HTTP11DownloadHandler, mixin: type) -> None:
    """Put a mixin before the class that parses the handler's responses.

    Neither library lets a caller choose that class, and Scrapy replaces it in this same way.
    """

    class Protocol:
        def request(self, request: Any) -> Any:
            answer = super().request(request)  # type: ignore[misc]
            parser = _part(self, "_parser")
            parser.__class__ = _with_mixin(mixin, parser.__class__)
            return answer

    class Factory:
        def buildProtocol(self, address: Any) -> Any:
            protocol = super().buildProtocol(address)  # type: ignore[misc]
            protocol.__class__ = _with_mixin(Protocol, protocol.__class__)
            return protocol

    pool = _part(handler, "_pool")
    pool._factory = _with_mixin(Factory, _part(pool, "_factory"))


def tls_options(handler: HTTP11DownloadHandler) -> dict[str, Any]:
    """Return the ciphers and versions that Scrapy's settings ask for, as arguments of `CertificateOptions`."""
    return dict(_part(handler, "_contextFactory._get_cert_options_kwargs")())


def set_tls_policy(handler: HTTP11DownloadHandler, policy: object) -> None:
    """Replace the handler's `IPolicyForHTTPS`. The setting for that is deprecated, and holds for all handlers."""
    handler._contextFactory = policy  # type: ignore[assignment]


def verifying_creator(connect: Callable[[object], SSL.Connection], hostname: str) -> object:
    """Return an `IOpenSSLClientConnectionCreator` that checks the host's name on the connections that `connect` makes.

    Twisted's documented function would read all the authorities again for each connection.
    """
    return _part(import_module("twisted.internet._sslverify"), "ClientTLSOptions")(connect, hostname)


def keep_dns_cache_on(size: int) -> None:
    """Have the resolver remember its answers. A spider's settings come too late for that, as it is the process's.

    Without the cache, a connection could go to another address than the one that was checked.
    """
    cache = _part(import_module("scrapy.resolver"), "dnscache")
    cache.limit = _part(cache, "limit") or size


def requests_in_engine(crawler: Crawler) -> Iterator[Request]:
    """Yield the requests that are being downloaded or scraped. No signal tells of one that a middleware drops."""
    engine = crawler.engine
    yield from _part(engine, "downloader.active")
    yield from _part(engine, "scraper.slot.active")
    for _, request, _ in _part(engine, "scraper.slot.queue"):
        yield request


def check(crawler: Crawler) -> None:
    """Raise FocusedError if a part is missing that the focused spider needs."""
    handler = build_from_crawler(HTTP11DownloadHandler, crawler)
    extend_parser(handler, object)
    tls_options(handler)
    _part(import_module("scrapy.resolver"), "dnscache.limit")
    _part(import_module("twisted.internet._sslverify"), "ClientTLSOptions")
