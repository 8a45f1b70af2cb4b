"""Finding the link that a person means by a URL, which they may have copied from another browser or device."""

import re
from collections.abc import Container

from focused.extraction.urls import spellings, without_route
from focused.frontier.base import Ending, Entry, Links

# What a URL may have or lack and still be taken for the same: its scheme, a `www` or mobile host, and a last slash.
# The report's script is given the pattern, so it must be JavaScript too.
OPTIONAL_PARTS = re.compile(r"^https?://(?:www\.|m\.|mobile\.)?|\.m(?=\.[^/.]+\.[^/.]+/)|/(?=\?|$)")
MOST_REDIRECTS = 20


def as_crawled(url: str, *, renders: bool) -> str:
    """Return a URL of the user's without its route, unless the crawl renders pages."""
    return url if renders else without_route(url)


def find_link(links: Links, url: str) -> Entry | None:
    """Return the crawl's link to a normalised URL in any spelling, or else one that differs in optional parts."""
    for forms in ([url], _other_forms(url)):
        if entries := [entry for form in forms for entry in map(links.find, spellings(form)) if entry]:
            return min(entries, key=lambda entry: (*by_progress(entry), entry.url != url))
    return None


def find_page(links: Links, pages: Container[str], url: str) -> str | None:
    """Return the one among the URLs of `pages` that a normalised URL names or redirects to, if there is one."""
    for _ in range(MOST_REDIRECTS):
        if url in pages:
            return url
        if (entry := find_link(links, url)) is None:
            break
        if entry.url in pages:
            return entry.url
        if entry.ending != Ending.REDIRECTED:
            break
        url = entry.detail
    return None


def by_progress(entry: Entry) -> tuple[bool, bool]:
    """Return a sort key that puts pages first, and then the links that were asked for."""
    return entry.ending != Ending.FETCHED, entry.ending in (None, Ending.SKIPPED)


def _other_forms(url: str) -> list[str]:
    place, mark, query = OPTIONAL_PARTS.sub("", url).partition("?")
    host, slash, path = place.partition("/")
    hosts = (host, f"www.{host}", f"m.{host}", f"mobile.{host}", host.replace(".", ".m.", 1))
    paths = (f"/{path}", f"/{path}/") if slash else ("/",)
    return [f"{scheme}://{name}{end}{mark}{query}" for scheme in ("https", "http") for name in hosts for end in paths]
