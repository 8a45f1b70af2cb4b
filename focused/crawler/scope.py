"""Which URLs a crawl may ask for, and which private hosts a folder from elsewhere may not let it reach."""

import socket
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import regex

from focused.base.errors import FocusedError
from focused.base.limits import MAX_MATCH_SECONDS
from focused.base.spelling import setting
from focused.extraction.sitemaps import LLMS_TXT
from focused.extraction.urls import (
    extension_of,
    host_of,
    hostname_of,
    is_media,
    normalise,
    origin_of,
    repeats_itself,
    without_route,
)
from focused.frontier.base import Precedence

_NAT64 = IPv6Network("64:ff9b::/96")
# Reserved for benchmarks. A VPN with a "fake IP" name service answers every name from it, and connects by the name.
_FAKE_IPS = IPv4Network("198.18.0.0/15")
# Reserved for local networks, or listed by RFC 6762 and ICANN as in wide use there. None is delegated.
_LOCAL_SUFFIXES = tuple(
    f".{suffix}" for suffix in "local localdomain internal intranet intra private lan corp home home.arpa".split()
)

_PAGE_EXTENSIONS = frozenset("html htm xhtml shtml php asp aspx jsp cgi md txt xml".split())

LOOKUPS_AT_ONCE = 32
OUTSIDE_SITE = "outside the site"


@lru_cache(maxsize=10_000)
def is_private(name: str) -> bool:
    """Whether a literal address or `localhost` is off the public internet. Other names need a lookup."""
    try:
        address = ip_address(name)
    except ValueError:
        return f".{name.rstrip('.')}".endswith(".localhost")
    if isinstance(address, IPv6Address):
        if address in _NAT64 or int(address) >> 32 == 0:  # both carry an IPv4 address in their last 32 bits
            return not ip_address(int(address) & 0xFFFFFFFF).is_global
        address = address.ipv4_mapped or address.sixtofour or address
    return not address.is_global or address.is_multicast


def is_private_answer(name: str, address: str) -> bool:
    """Whether a name that has resolved to `address` is off the public internet. A public name may have a fake IP."""
    if ip_address(address) in _FAKE_IPS:
        return is_local_name(name) or _is_numeric(name)
    return is_private(address)


def _is_numeric(name: str) -> bool:
    """Whether it is an IPv4 address in any spelling that a resolver takes, such as `198.18.1`."""
    try:
        socket.inet_aton(name.rstrip("."))
    except (OSError, ValueError):
        return False
    return True


def is_local_name(name: str) -> bool:
    """Whether no public name server could know `name`."""
    name = name.rstrip(".")
    return name.endswith(_LOCAL_SUFFIXES) or ("." not in name and ":" not in name)


class Scope:
    """Says which URLs a crawl may follow."""

    def __init__(
        self,
        domains: Sequence[str] = (),
        *,
        allow_private: bool = False,
        max_length: int = 0,
        allow: Sequence[str] = (),
        deny: Sequence[str] = (),
        sites: Sequence[str] = (),
    ) -> None:
        self._sites = [root_of(site) for site in sites]
        self._allow, self._deny = (list(map(regex.compile, patterns)) for patterns in (allow, deny))
        self._max_length = max_length
        self._suffixes = tuple(f".{domain}" for domain in domains)
        self._allow_private = allow_private
        self._trusted: set[str] = set()
        self._private_names: set[str] = set()

    def trust(self, urls: Iterable[str]) -> bool:
        """Let the hosts of the user's own URLs be private, each with its own port only. Return whether any is new."""
        hosts = set(map(host_of, urls)) - self._trusted
        self._trusted = self._trusted | hosts  # not in place: another thread may be pickling it
        return bool(hosts)

    def is_trusted(self, url: str) -> bool:
        return host_of(url) in self._trusted

    def may_be_private(self, url: str) -> bool:
        return self._allow_private or self.is_trusted(url)

    def may_reach(self, url: str) -> bool:
        """Whether its host is public or may be private, as far as can be told without a lookup."""
        return not is_private(hostname_of(url)) or self.may_be_private(url)

    def note_private(self, url: str) -> None:
        """Record that the name in `url` has resolved to a private address."""
        if (name := hostname_of(url)) not in self._private_names:
            self._private_names = self._private_names | {name}  # not in place, as in `trust`

    def is_public(self, url: str) -> bool:
        """Whether anyone could reach the host of `url`, as far as its name and this run's lookups tell."""
        name = hostname_of(url)
        return not (is_private(name) or is_local_name(name) or name in self._private_names)

    def objection(self, url: str, *, needs_allow: bool = True) -> str | None:
        """Return why a link or redirect to `url` is not followed, if it is not.

        What only leads to pages, as a sitemap or a seed's redirect does, need not match `allow`, and may be
        anywhere on the host of a `site`.
        """
        name = hostname_of(url)
        if self._suffixes and not any(f".{host}".endswith(self._suffixes) for host in (name, host_of(url))):
            return "outside allowed_domains"
        if self._sites and not self._is_in_site(url, anywhere_on_host=not needs_allow):
            return OUTSIDE_SITE
        if not self.may_reach(url):
            return "private address"
        if 0 < self._max_length < len(url):
            return "longer than URLLENGTH_LIMIT"
        return _objection_to_path(url) or self._objection_by_pattern(url, needs_allow=needs_allow)

    def leaves_site(self, url: str, target: str) -> bool:
        """Whether `url` is under a `site` and `target` is not."""
        return self._is_in_site(url, anywhere_on_host=False) and not self._is_in_site(target, anywhere_on_host=False)

    def _is_in_site(self, url: str, *, anywhere_on_host: bool) -> bool:
        place = _without_scheme(url) + "/"
        if anywhere_on_host:
            return any(place.partition("/")[0] == site.partition("/")[0] for site in self._sites)
        return place.startswith(tuple(self._sites))

    def _objection_by_pattern(self, url: str, *, needs_allow: bool) -> str | None:
        def matches(pattern: regex.Pattern[str]) -> bool:
            # With the GIL held, since the time of other threads would count towards the limit.
            return any(
                pattern.search(form, concurrent=False, timeout=MAX_MATCH_SECONDS) for form in {url, unquote(url)}
            )

        try:
            if denied := next(filter(matches, self._deny), None):
                return f"matches deny={denied.pattern}"
            if self._allow and needs_allow and not any(map(matches, self._allow)):
                return f"does not match allow={'|'.join(pattern.pattern for pattern in self._allow)}"
        except TimeoutError:
            return "allow or deny takes too long to match"
        return None

    def objection_to_link(self, url: str, link: np.void) -> str | None:
        """Do the same for a link with this record."""
        is_users = link["is_seed"] and (link["forced"] >= Precedence.COUNTEREXAMPLE.value or self.is_trusted(url))
        return self.objection(url, needs_allow=not (is_users or link["is_listing"]))


def root_of(site: str) -> str:
    """Return the host and folder that the URLs under an address begin with. A page stands for its folder."""
    place = _without_scheme(normalise(site) or site)
    if extension_of(site) in _PAGE_EXTENSIONS:
        place = place.rpartition("/")[0]
    return place.rstrip("/") + "/"


def usual_listings(site: str) -> list[str]:
    """Return where a site's sitemap and llms.txt would be: in its folder, and at the top of its host."""
    url = normalise(site) or site
    top, folder = f"{origin_of(url)}/", root_of(url).partition("/")[2]
    return list(dict.fromkeys(place + name for place in (top + folder, top) for name in (LLMS_TXT, "sitemap.xml")))


def _without_scheme(url: str) -> str:
    """Return a URL's host and path, the same for its twins with http, https and www."""
    return without_route(url).partition("?")[0].partition("://")[2].removeprefix("www.")


@lru_cache(maxsize=30_000)
def _objection_to_path(url: str) -> str | None:
    if is_media(url):
        return "not a page"
    return "repeating path" if repeats_itself(url) else None


def refuse_private_hosts(folder: Path, trusted: Iterable[str], own_urls: Iterable[str]) -> None:
    """`trusted` are the origins that the folder lets be private. Those of `own_urls` are the user's choice."""
    others = set(trusted) - {f"{origin_of(url)}/" for url in own_urls}
    if origin := first_private(sorted(others)):
        raise FocusedError(
            f"{from_elsewhere(folder)} It may ask the private address {origin}: to agree, give its seeds again,"
            f" or {setting('FOCUSED_ALLOW_PRIVATE', 'true')}."
        )


def from_elsewhere(folder: Path) -> str:
    return f"The crawl in {folder} was copied, or made by another user or an earlier release."


def first_private(urls: Sequence[str]) -> str | None:
    threads = ThreadPoolExecutor(LOOKUPS_AT_ONCE)
    try:
        return next((url for url, found in zip(urls, threads.map(_is_private, urls), strict=True) if found), None)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _is_private(url: str) -> bool:
    if not (normal := normalise(url)):
        return True  # we never stored it, and a client might read it as anything
    name = hostname_of(normal)
    if is_private(name) or is_local_name(name):
        return True
    try:
        return any(is_private_answer(name, str(found[4][0])) for found in socket.getaddrinfo(name, None))
    except (OSError, UnicodeError):
        return False
