"""Sitemaps, and RSS and Atom feeds: lists of links that are not pages themselves."""

import re
import zlib
from collections.abc import Iterator
from typing import Any

from lxml import etree

from focused.base.limits import MAX_BODY_BYTES, MAX_SITEMAP_LINKS
from focused.extraction.document import Document, Link, Reply, UnreadableError
from focused.extraction.links import ANCHOR_CHARACTERS, CONTEXT_CHARACTERS
from focused.extraction.urls import normalise

# Each part of the prolog is atomic. Otherwise every further comment doubles the ways in which a match can fail.
_ROOT = re.compile(
    rb"(?>\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^[>]*+(?:\[.*?\]\s*)?>)*+<(?:\w+:)?(urlset|sitemapindex|rss|feed|RDF)\b",
    re.DOTALL,
)
_PROLOG_BYTES = 16_384
_GZIP = b"\x1f\x8b"


def is_listing(body: bytes) -> bool:
    return body.startswith(_GZIP) or _ROOT.match(body[:_PROLOG_BYTES].removeprefix(b"\xef\xbb\xbf")) is not None


def read_listing(reply: Reply) -> Document:
    body = reply.body
    try:
        if body.startswith(_GZIP):
            body = zlib.decompressobj(wbits=31).decompress(body, MAX_BODY_BYTES)
        parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True, remove_comments=True)
        root = etree.fromstring(body.lstrip(), parser)
    except (zlib.error, etree.XMLSyntaxError):
        root = None
    if root is None:
        raise UnreadableError("not a page")
    links: dict[str, Link] = {}
    for link in _links(root, reply.url):
        if len(links) == MAX_SITEMAP_LINKS:
            return Document(url=reply.url, links=list(links.values()), is_listing=True, cuts=("links",))
        links.setdefault(link.url, link)
    return Document(url=reply.url, links=list(links.values()), is_listing=True)


def _links(root: Any, base: str) -> Iterator[Link]:
    for entry in root.iter("{*}url", "{*}sitemap", "{*}item", "{*}entry"):
        addresses = [
            node.get("href") or node.text
            for node in entry.iterchildren("{*}loc", "{*}link")
            if node.get("rel", "alternate") == "alternate"
        ]
        if (address := next(filter(None, addresses), None)) and (url := normalise(address, base)) and url != base:
            yield Link(
                url=url,
                anchor=_text(entry, "{*}title")[:ANCHOR_CHARACTERS],
                context=_text(entry, "{*}description", "{*}summary", "{*}content")[: 4 * CONTEXT_CHARACTERS],
                region="listing",
                is_listing=entry.tag.endswith("sitemap"),
            )


def _text(entry: Any, *tags: str) -> str:
    node = next(entry.iter(*tags), None)
    return "" if node is None else " ".join(re.sub("<[^<>]*>", " ", "".join(node.itertext())[:2000]).split())
