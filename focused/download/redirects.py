"""What one request of a redirect chain leaves to the next. It lives in memory, and ends with the chain."""

from dataclasses import dataclass, field

from cachetools import FIFOCache
from scrapy import Request
from scrapy.http import Response
from scrapy.http.cookies import CookieJar

from focused.download.requests import REDIRECTS
from focused.extraction.urls import normalise, without_route

REMEMBERED_CHAINS = 10_000
MOST_VISITS = 3  # to one URL, however its cookies or session parameters change
STUB_BYTES = 20_000  # a longer page is no stub that sets a cookie and sends the browser on


@dataclass(slots=True)
class _Chain:
    address: str = ""  # to ask for next
    jar: CookieJar = field(default_factory=CookieJar)
    asked: list[tuple[str, bytes | None]] = field(default_factory=list)  # each address, with the cookies sent

    def cookies_for(self, address: str) -> bytes | None:
        request = Request(address, meta={"verbatim_url": True})
        self.jar.add_cookie_header(request)
        return request.headers.get("Cookie")


class RedirectChains:
    """Each is kept under the normalised URL that it has reached."""

    def __init__(self) -> None:
        self._chains: FIFOCache[str, _Chain] = FIFOCache(REMEMBERED_CHAINS)

    def address(self, url: str) -> str | None:
        """Return the spelling in which a server has asked for `url`."""
        return self._chains[url].address if url in self._chains else None

    def cookies(self, url: str, address: str) -> bytes | None:
        return self._chains[url].cookies_for(address) if url in self._chains else None

    def note(self, url: str, response: Response) -> None:
        sets_cookie = "Set-Cookie" in response.headers and len(response.body) < STUB_BYTES
        if response.request and (url in self._chains or response.status in REDIRECTS or sets_cookie):
            chain = self._chains.setdefault(url, _Chain())
            chain.asked.append((response.request.url, chain.cookies_for(response.request.url)))
            chain.jar.extract_cookies(response, response.request)

    def pass_on(self, url: str, address: str) -> bool:
        """Follow a redirect. Return whether its target, if it has been asked before, may now answer otherwise."""
        chain, target = self._chains.pop(url, None), normalise(address)
        if chain is None or target is None:
            return False
        address = without_route(address)
        chain.address, cookies = address, chain.cookies_for(address)
        self._chains[target] = chain
        visits = sum(normalise(asked) == without_route(target) for asked, _ in chain.asked)
        return (address, cookies) not in chain.asked and (visits < MOST_VISITS if visits else cookies is not None)

    def end(self, url: str) -> None:
        self._chains.pop(url, None)
