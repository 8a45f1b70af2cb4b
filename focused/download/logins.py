"""Whether a request carries a login of the user's."""

from urllib.parse import urlsplit

from scrapy import Request

SITE_COOKIES = "focused_site_cookies"  # in a request's meta: the Cookie header that the site itself has asked for

# Any other header may hold a key, whatever its name. Proxy-Authorization never reaches the site.
_HARMLESS_HEADERS = frozenset(
    b"accept accept-charset accept-encoding accept-language cache-control connection content-length content-type dnt"
    b" from host if-modified-since if-none-match if-range keep-alive origin pragma priority proxy-authorization range"
    b" referer sec-gpc te upgrade-insecure-requests user-agent x-requested-with".split()
)
_HARMLESS_PREFIXES = (b"sec-ch-", b"sec-fetch-")
_LOGIN_META = frozenset({"http_user", "http_pass"})


def has_login(request: Request) -> bool:
    """Whether it has a password, a cookie of the user's, or any header that is not known to be harmless."""
    if request.cookies or not _LOGIN_META.isdisjoint(request.meta) or "@" in urlsplit(request.url).netloc:
        return True
    names = {name.lower() for name, values in request.headers.items() if values}
    if request.headers.getlist("Cookie") == [request.meta.get(SITE_COOKIES)]:
        names.discard(b"cookie")
    return any(not name.startswith(_HARMLESS_PREFIXES) for name in names - _HARMLESS_HEADERS)
