"""Downloader middleware: keep a public name from leading to a private address."""

import asyncio
import socket
from contextlib import suppress
from functools import partial
from typing import Self

from cachetools import FIFOCache
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CannotResolveHostError
from scrapy.utils.defer import maybe_deferred_to_future
from scrapy.utils.httpobj import urlparse_cached
from twisted.internet.error import DNSLookupError

from focused.base.executor import in_daemon_thread
from focused.crawler.scope import Scope, is_local_name, is_private, is_private_answer
from focused.download.cancellation import Cancellation
from focused.download.requests import NoIPv4AddressError, PrivateAddressError
from focused.download.scrapy_internals import keep_dns_cache_on
from focused.runtime.job import job_of

REMEMBERED_NAMES = 10_000  # as in Scrapy's DNS cache
LOOKUP_SECONDS = 3.0  # a resolver that works seldom takes one
SECOND_LOOKUP_SECONDS = 0.5  # it only names the cause of a failure, so it may not hold the crawl up
HOSTS_FILE_SECONDS = 0.05  # enough for an answer that needs no network
MOST_SLOW_LOOKUPS = 3  # in a row; a slow name or two do not show that the resolver is out of reach
MOST_OPEN_LOOKUPS = 32  # each holds a thread and a socket


async def resolves_to_private(name: str) -> bool:
    """Look `name` up through Scrapy's cache, so that the connection goes to the very address that was checked."""
    from twisted.internet import reactor

    keep_dns_cache_on(REMEMBERED_NAMES)
    try:
        address = await maybe_deferred_to_future(reactor.resolve(name))  # type: ignore[call-arg,arg-type,unused-ignore]
    except (DNSLookupError, TimeoutError, UnicodeError):
        raise CannotResolveHostError(name) from None
    return is_private_answer(name, address)


def _ipv6_addresses(name: str) -> list[str]:
    with suppress(OSError, UnicodeError):
        return [str(found[4][0]) for found in socket.getaddrinfo(name, None, socket.AF_INET6)]
    return []


def _has_private_address(name: str) -> bool:
    """Return whether a name has a private address. IPv6 counts too, since a proxy may use it."""
    addresses = []
    with suppress(OSError, UnicodeError):
        addresses.append(socket.gethostbyname(name))
    return any(is_private_answer(name, address) for address in addresses + _ipv6_addresses(name))


class ProxiedNames:
    """Looks each name up once. Often only the proxy has a resolver, so lookups that hang are soon not waited for."""

    def __init__(self) -> None:
        self._lookups: FIFOCache[str, asyncio.Future[bool]] = FIFOCache(REMEMBERED_NAMES)
        self._open: dict[str, float] = {}  # a name -> until when its lookup is waited for
        self._slow = 0

    async def is_private(self, name: str) -> bool:
        """Return whether a name has a private address. One that does not resolve here has none."""
        now = asyncio.get_running_loop().time()
        if name not in self._lookups:
            is_hanging = self._slow >= MOST_SLOW_LOOKUPS
            if is_hanging and len(self._open) >= MOST_OPEN_LOOKUPS:
                return False
            self._open[name] = now + (HOSTS_FILE_SECONDS if is_hanging else LOOKUP_SECONDS)
            self._lookups[name] = asyncio.ensure_future(in_daemon_thread(partial(_has_private_address, name)))
            self._lookups[name].add_done_callback(partial(self._note_end, name, now))
        lookup = self._lookups[name]
        if (seconds := self._open.get(name, now) - now) > 0:
            await asyncio.wait([lookup], timeout=seconds)
            if not lookup.done():
                self._slow += 1
        return lookup.done() and lookup.result()

    def _note_end(self, name: str, began: float, lookup: asyncio.Future[bool]) -> None:
        self._open.pop(name, None)
        if lookup.get_loop().time() - began < LOOKUP_SECONDS:
            self._slow = 0


class PrivateAddressMiddleware:
    """Refuses requests to private addresses, and notes which of the user's own hosts have one."""

    def __init__(self, scope: Scope, cancellation: Cancellation) -> None:
        self._scope = scope
        self._cancellation = cancellation
        self._proxied = ProxiedNames()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(job_of(crawler).crawl.scope, Cancellation(crawler.signals))

    async def process_request(self, request: Request) -> None:
        name = urlparse_cached(request).hostname or ""
        if self._scope.may_be_private(request.url):
            with suppress(CannotResolveHostError):
                if await self._is_private(name, request):
                    self._scope.note_private(request.url)
        elif await self._is_private(name, request):
            raise PrivateAddressError(name)

    async def process_exception(self, request: Request, exception: Exception) -> None:
        """Raise NoIPv4AddressError if that is why a name did not resolve."""
        if isinstance(exception, CannotResolveHostError) and not request.meta.get("proxy"):
            name = urlparse_cached(request).hostname or ""
            with suppress(TimeoutError):
                if await asyncio.wait_for(in_daemon_thread(partial(_ipv6_addresses, name)), SECOND_LOOKUP_SECONDS):
                    raise NoIPv4AddressError(name)

    async def _is_private(self, name: str, request: Request) -> bool:
        if is_private(name) or ":" in name:
            return is_private(name)
        if request.meta.get("proxy"):
            return is_local_name(name) or await self._proxied.is_private(name)
        return await self._cancellation.wait(request, resolves_to_private(name))
