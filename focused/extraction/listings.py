"""Sitemaps in XML or text, and RSS and Atom feeds: lists of links that are not pages themselves."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import Any

from lxml import etree

from focused.base.limits import MAX_SITEMAP_BYTES, MAX_SITEMAP_LINKS
from focused.extraction.decompression import GZIP_MAGIC, DecompressionError, decompress
from focused.extraction.document import Cut, Document, Link, Reply, UnreadableError
from focused.extraction.links import ANCHOR_CHARACTERS, CONTEXT_CHARACTERS
from focused.extraction.urls import locate

# Each part of the prolog is atomic. Otherwise every further comment doubles the ways in which a match can fail.
_ROOT = re.compile(
    rb"(?>\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^[>]*+(?:\[.*?\]\s*)?>)*+<(?:\w+:)?(urlset|sitemapindex|rss|feed|RDF)\b",
    re.DOTALL,
)
_URL_LINE = re.compile(rb"https?://[^\s<>]+", re.IGNORECASE)
_PROLOG_BYTES = 16_384
_ENTRIES = ("{*}url", "{*}sitemap", "{*}item", "{*}entry")


def is_listing(body: bytes) -> bool:
    opening = body[:_PROLOG_BYTES].removeprefix(BOM_UTF8)
    return body.startswith(GZIP_MAGIC) or _ROOT.match(opening) is not None or _is_text_sitemap(opening)


def _is_text_sitemap(opening: bytes) -> bool:
    """Whether it is one URL a line, but for comments and a stray line."""
    if not opening.lstrip().lower().startswith((b"http", b"#")):
        return False
    lines = [line for line in map(bytes.strip, opening.splitlines()) if line and not line.startswith(b"#")]
    return bool(lines) and sum(_URL_LINE.fullmatch(line) is not None for line in lines) >= 0.6 * len(lines)


def read_listing(reply: Reply) -> Document:
    body, cuts = reply.body, []
    if body.startswith(GZIP_MAGIC):
        try:
            body, is_incomplete, is_too_large = decompress(body, "gzip", MAX_SITEMAP_BYTES)
        except DecompressionError:
            raise UnreadableError("cannot be decompressed") from None
        if is_incomplete or is_too_large:
            cuts.append(Cut.SITEMAP_SIZE if is_too_large else Cut.INCOMPLETE_BODY)
    body = body.removeprefix(BOM_UTF8).lstrip()
    is_text = _is_text_sitemap(body[:_PROLOG_BYTES])
    if cuts or reply.cuts:  # half a URL is another URL
        body = body[: body.rfind(b"\n" if is_text else b">") + 1]
    if is_text:
        found = _lines(body)
    elif body.startswith((b"<", BOM_UTF16_LE, BOM_UTF16_BE)):
        found = _links(body, reply.address or reply.url)
    else:
        raise UnreadableError("not a page")
    links: dict[str, Link] = {}
    for link in found:
        if link.url == reply.url or link.url in links:
            continue
        if len(links) == MAX_SITEMAP_LINKS:
            cuts.append(Cut.LINKS)
            break
        links[link.url] = link
    return Document(url=reply.url, links=list(links.values()), is_listing=True, cuts=tuple(cuts))


def _lines(body: bytes) -> Iterator[Link]:
    lines = (line for line in map(bytes.strip, body.splitlines()) if _URL_LINE.match(line))
    return (Link.to(target, region="listing") for line in lines if (target := locate(line.decode(errors="replace"))))


def _entries(body: bytes) -> Iterator[Any]:
    """Yield each, and then free it: the tree of a large sitemap takes many times its size."""
    options = {"recover": True, "resolve_entities": False, "no_network": True, "remove_comments": True}
    with suppress(etree.XMLSyntaxError):
        for _, entry in etree.iterparse(BytesIO(body), tag=_ENTRIES, huge_tree=True, **options):
            yield entry
            entry.clear()


def _links(body: bytes, base: str) -> Iterator[Link]:
    for entry in _entries(body):
        addresses = [
            node.get("href") or node.text
            for node in entry.iterchildren("{*}loc", "{*}link")
            if node.get("rel", "alternate") == "alternate"
        ]
        if (address := next(filter(None, addresses), None)) and (target := locate(address, base)):
            yield Link.to(
                target,
                anchor=_text(entry, "{*}title")[:ANCHOR_CHARACTERS],
                context=_text(entry, "{*}description", "{*}summary", "{*}content")[: 4 * CONTEXT_CHARACTERS],
                region="listing",
                is_listing=entry.tag.endswith("sitemap"),
            )


def _text(entry: Any, *tags: str) -> str:
    node = next(entry.iter(*tags), None)
    return "" if node is None else " ".join(re.sub("<[^<>]*>", " ", "".join(node.itertext())[:2000]).split())
