"""The private hosts that a folder from elsewhere would let a crawl reach."""

import socket
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from focused.base.errors import FocusedError
from focused.core.scope import is_local_name, is_private
from focused.extraction.urls import hostname_of, normalise, origin_of

LOOKUPS_AT_ONCE = 32


def refuse_private_hosts(folder: Path, trusted: Iterable[str], own_urls: Iterable[str]) -> None:
    """`trusted` are the origins that the folder lets be private. Those of `own_urls` are the user's choice."""
    others = set(trusted) - {f"{origin_of(url)}/" for url in own_urls}
    if origin := first_private(sorted(others)):
        raise FocusedError(
            f"{from_elsewhere(folder)} It may ask the private address {origin}: to agree, give its seeds again,"
            " or -s FOCUSED_ALLOW_PRIVATE=true."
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
        return any(is_private(str(found[4][0])) for found in socket.getaddrinfo(name, None))
    except (OSError, UnicodeError):
        return False
