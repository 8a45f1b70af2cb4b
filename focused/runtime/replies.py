"""Scrapy's responses as plain values."""

from typing import Any

from scrapy import Request
from scrapy.http import Headers, Response

from focused.extraction.document import Cut, Reply
from focused.extraction.urls import spell

REDIRECTS = {301, 302, 303, 307, 308}
INCOMPLETE = "dataloss"  # Scrapy's flag on a response whose body broke off
TRUNCATED = "truncated"  # a flag on one that is longer than was wanted
_SAYABLE = (b"Accept", b"Accept-Language", b"Accept-Encoding", b"User-Agent", b"If-None-Match", b"If-Modified-Since")
_PRIVATE_HEADERS = {"set-cookie", "content-encoding", "transfer-encoding", "content-length"}


def reply_of(response: Response, url: str, **of_site: Any) -> Reply:
    """Leave out its cookies, and the headers that no longer describe its body."""
    headers = {
        name.decode("latin-1").lower(): b"\n".join(values).decode("latin-1")
        for name, values in response.headers.items()
    }
    headers = {name: value for name, value in headers.items() if name not in _PRIVATE_HEADERS}
    asked = response.request.url if response.request else response.url
    address = None if asked == url else spell(asked)
    sent = response.request.headers if response.request else {}
    request = b"\n".join(b"%s: %s" % (name, sent[name]) for name in _SAYABLE if sent.get(name)).decode("latin-1")
    return Reply(
        url=url,
        address=address,
        status=response.status,
        headers=headers,
        body=response.body,
        request=request,
        cuts=(Cut.INCOMPLETE_BODY,) if is_incomplete(response) else (),
        **of_site,
    )


def head_of(request: Request, headers: Headers) -> Reply:
    """Return what tells the type of a body that is still to come."""
    return Reply(
        url=request.url, headers={"content-type": b"\n".join(headers.getlist("Content-Type")).decode("latin-1")}
    )


def is_incomplete(response: Response) -> bool:
    """A wrong Content-Length or a missing last chunk is harmless if the page has come to its end."""
    return INCOMPLETE in response.flags and b"</html" not in response.body[-200:].lower()


def location_of(response: Response) -> str | None:
    """Return the address that a redirect names."""
    location = next(filter(None, response.headers.getlist("Location")), b"")
    escaped = "".join(chr(byte) if byte < 128 else f"%{byte:X}" for byte in location)  # whatever its encoding
    return spell(escaped, response.url) if location else None
