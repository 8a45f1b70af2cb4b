"""Whose a host is."""

from functools import cache, lru_cache
from typing import Any

WIKIMEDIA = "wikimedia"
_WIKIMEDIA_SITES = frozenset(
    f"{name}.org"
    for name in "wikipedia wikimedia wikidata wikibooks wikinews wikiquote wikisource wikiversity wikivoyage wiktionary"
    " wikifunctions mediawiki wikimediafoundation".split()
) | {"w.wiki"}


@cache
def _suffix_list() -> Any:
    from tldextract import TLDExtract  # Scrapy's own choice; with these arguments it uses only its bundled list

    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


@lru_cache(maxsize=50_000)
def site_of(host: str) -> str:
    """Return a host's registrable domain. An unknown ending is a suffix; an address or a bare name is its own site."""
    name = host.partition(":")[0].rstrip(".")
    if host.startswith("[") or "." not in name or name.rpartition(".")[2].isdigit():
        return host
    suffix = _suffix_list()(name).suffix
    return ".".join(name.split(".")[-suffix.count(".") - 2 :])


def operator_of(host: str) -> str:
    """Return who bears the load of a request to a host: its site, or for Wikimedia's many sites WIKIMEDIA."""
    site = site_of(host)
    return WIKIMEDIA if site in _WIKIMEDIA_SITES else site
