"""Web archives' copies of pages."""

import re
from functools import lru_cache
from urllib.parse import unquote

from focused.extraction.urls import normalise

# The Memento convention, which the Wayback Machine, archive.today and national archives share: a time, then the URL.
_COPY = re.compile(r"https?://[^/]+/(?:[\w-]+/){0,3}\d{4}[\d.-]{0,16}(?:[a-z]{2}_)?/(https?(?::|%3A).+)")
_WITHOUT_SCHEME = re.compile(r"https?://[^/]+/(?:[\w-]+/){1,3}\d{14}(?:[a-z]{2}_)?/([\w-]+(?:\.[\w-]+)+/.*)")


@lru_cache(maxsize=30_000)
def original_of(url: str) -> str | None:
    """Return the URL of the page that `url` is an archived copy of, if it is one."""
    if copy := _COPY.match(url):
        address = unquote(copy[1]) if "%3A" in copy[1][:8] else copy[1]
        return normalise(re.sub(":/*", "://", address, count=1))
    copy = _WITHOUT_SCHEME.match(url)
    return normalise(f"http://{copy[1]}") if copy else None
