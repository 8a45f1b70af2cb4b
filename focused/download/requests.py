"""What a request of ours carries in its meta, and Scrapy's responses as plain values."""

import time
from dataclasses import dataclass, field
from typing import Any

from scrapy import Request
from scrapy.exceptions import CannotResolveHostError, IgnoreRequest
from scrapy.http import Headers, Response

from focused.extraction.document import Cut, RawResponse
from focused.extraction.urls import resolve_url, route_of, without_route
from focused.frontier.base import Entry

REQUEST_INFO = "focused_errand"  # in a request's meta
OWN_REQUEST = "focused_own_request"  # in the meta of one that is ours and has no `RequestInfo`
READ_BYTES = "focused_read_bytes"  # in a request's meta: only the start of the body is wanted
PRIORITY_PER_SCORE = 1000

REDIRECTS = {301, 302, 303, 307, 308}
INCOMPLETE = "dataloss"  # Scrapy's flag on a response whose body broke off
TRUNCATED = "truncated"  # a flag on one that is longer than was wanted
_SAYABLE = (b"Accept", b"Accept-Language", b"Accept-Encoding", b"User-Agent", b"If-None-Match", b"If-Modified-Since")
_PRIVATE_HEADERS = {"set-cookie", "content-encoding", "transfer-encoding", "content-length"}


@dataclass(frozen=True, slots=True)
class RequestInfo:
    """The lease that a request is for, and whether it asks for the page itself."""

    lease: Entry
    is_robots: bool = False  # the link's robots.txt, which must be known first
    is_tdmrep: bool = False  # likewise
    began: float = field(default_factory=time.monotonic)

    @property
    def is_page(self) -> bool:
        return not (self.is_robots or self.is_tdmrep)


class PrivateAddressError(IgnoreRequest):
    """The request would reach a private address."""


class NoIPv4AddressError(CannotResolveHostError):
    """The host has only IPv6 addresses, which Scrapy's resolver does not look for."""


def info_of(request: Request | None) -> RequestInfo | None:
    """Return None for a request that other code made, even with a copy of the meta of ours."""
    return request.meta.get(REQUEST_INFO) if request and request.errback else None


def priority_of(score: float) -> int:
    return round(PRIORITY_PER_SCORE * max(-1000.0, min(score, 1000.0)))


def raw_response(response: Response, url: str, **of_site: Any) -> RawResponse:
    """Leave out its cookies, and the headers that no longer describe its body."""
    headers = {
        name.decode("latin-1").lower(): b"\n".join(values).decode("latin-1")
        for name, values in response.headers.items()
    }
    headers = {name: value for name, value in headers.items() if name not in _PRIVATE_HEADERS}
    asked = response.request.url if response.request else response.url
    address = None if asked == without_route(url) else resolve_url(asked)
    sent = response.request.headers if response.request else {}
    request = b"\n".join(b"%s: %s" % (name, sent[name]) for name in _SAYABLE if sent.get(name)).decode("latin-1")
    return RawResponse(
        url=url,
        address=address and address + route_of(url),
        status=response.status,
        headers=headers,
        body=response.body,
        request=request,
        cuts=(Cut.INCOMPLETE_BODY,) if is_incomplete(response) else (),
        **of_site,
    )


def head_of(request: Request, headers: Headers) -> RawResponse:
    """Return what tells the type of a body that is still to come."""
    return RawResponse(
        url=request.url, headers={"content-type": b"\n".join(headers.getlist("Content-Type")).decode("latin-1")}
    )


def is_incomplete(response: Response) -> bool:
    """A wrong Content-Length or a missing last chunk is harmless if the page has come to its end."""
    return INCOMPLETE in response.flags and b"</html" not in response.body[-200:].lower()


def location_of(response: Response) -> str | None:
    """Return the address that a redirect names."""
    location = next(filter(None, response.headers.getlist("Location")), b"")
    escaped = "".join(chr(byte) if byte < 128 else f"%{byte:X}" for byte in location)  # whatever its encoding
    return resolve_url(escaped, response.url) if location else None
