"""Sitemaps in XML or text, RSS and Atom feeds, and llms.txt: lists of links that are not pages themselves."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Sequence
from contextlib import suppress
from html.entities import html5
from typing import Any

from lxml import etree

from focused.base.limits import MAX_SITEMAP_BYTES, MAX_SITEMAP_LINKS
from focused.extraction.decoding import GZIP_MAGIC, DecompressionError, content_type, decode, decompress
from focused.extraction.document import Cut, Document, Link, RawResponse
from focused.extraction.links import ANCHOR_CHARACTERS, CONTEXT_CHARACTERS
from focused.extraction.urls import locate, resolve_url

CHUNK_CHARACTERS = 2**16
LLMS_TXT = "llms.txt"

_VERBATIM = re.compile(r"<!\[CDATA\[|<!--")
_ENDS = {"<![CDATA[": "]]>", "<!--": "-->"}
_BOUNDARY = re.compile("[<&]")
_AMPERSAND = re.compile(r"&(?:([A-Za-z]\w{0,31};)|(?!#\d{1,7};|#x[\dA-Fa-f]{1,6};))")
_LESS_THAN = re.compile(r"<(?![^\W\d]|[/!?])")
_UNCLOSED_HTML = re.compile(r"</?(?:br|hr|img|p|li)(?:\s[^<>]*)?/?>", re.IGNORECASE)
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

PROLOG_BYTES = 16_384  # in which a listing must show what it is

# Each part of the prolog is atomic. Otherwise every further comment doubles the ways in which a match can fail.
_ROOT = re.compile(
    rb"(?>\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^[>]*+(?:\[.*?\]\s*)?>)*+<(?:\w+:)?(urlset|sitemapindex|rss|feed|RDF)\b",
    re.DOTALL,
)
_URL_LINE = re.compile(rb"https?://[^\s<>]+", re.IGNORECASE)
# An entry of llms.txt, by llmstxt.org: `- [name](url): notes`
_MARKDOWN_ENTRY = re.compile(r"\[([^][\n]{0,500})\]\(<?((?:[^\s()<>]|\([^\s()]*\)){1,2000})[^)\n]{0,200}\):?([^[\n]*)")
_ENTRIES = ("{*}url", "{*}sitemap", "{*}item", "{*}entry")
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_RDF_ABOUT = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}about"


def elements_in(text: str, tags: Sequence[str]) -> Iterator[Any]:
    """Yield each element with one of these tags, and then free it: a tree takes many times the size of its text.

    HTML's entities are known. Those that the document declares are never expanded.
    """
    options = {"recover": True, "resolve_entities": False, "no_network": True, "remove_comments": True}
    parser = etree.XMLPullParser(tag=tags, encoding="utf-8", huge_tree=True, **options)
    with suppress(etree.XMLSyntaxError):
        for chunk in _repaired_chunks(text):
            parser.feed(_CONTROL.sub(" ", chunk).encode(errors="replace"))
            yield from _finished(parser)
        parser.close()
    yield from _finished(parser)


def _finished(parser: Any) -> Iterator[Any]:
    for _, element in parser.read_events():
        yield element
        element.clear()
        while (previous := element.getprevious()) is not None and previous.tag == element.tag:
            element.getparent().remove(previous)


def _repaired_chunks(text: str) -> Iterator[str]:
    """Yield the XML repaired, in chunks that split no tag or reference. CDATA and comments stay as they are."""
    start = 0
    while start < len(text):
        boundary = _BOUNDARY.search(text, start + CHUNK_CHARACTERS)
        end = boundary.start() if boundary else len(text)
        if section := _VERBATIM.search(text, start, end):
            closing = text.find(_ENDS[section[0]], section.end())
            end = len(text) if closing < 0 else closing + len(_ENDS[section[0]])
            yield _repaired(text[start : section.start()]) + text[section.start() : end]
        else:
            yield _repaired(text[start:end])
        start = end


def _repaired(markup: str) -> str:
    """Write every reference by number. After its first error, libxml2 drops those by name, even `&amp;`."""
    return _LESS_THAN.sub("&#60;", _AMPERSAND.sub(_by_number, _UNCLOSED_HTML.sub(" ", markup)))


def _by_number(reference: re.Match[str]) -> str:
    name = reference[1] or ""
    return "".join(f"&#{ord(character)};" for character in html5[name]) if name in html5 else f"&#38;{name}"


def is_listing(body: bytes) -> bool:
    """Whether the body, which may be gzipped, is a sitemap or a feed. Its first PROLOG_BYTES are enough to tell."""
    if body.startswith(GZIP_MAGIC):
        try:
            body = decompress(body, "gzip", PROLOG_BYTES).body
        except DecompressionError:
            return False
    opening = _without_bom(body[:PROLOG_BYTES])
    return _ROOT.match(opening) is not None or _is_text_sitemap(opening)


def _without_bom(body: bytes) -> bytes:
    """Return UTF-16 as UTF-8."""
    if body.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return decode(body)[0].encode()
    return body.removeprefix(BOM_UTF8)


def _is_text_sitemap(opening: bytes) -> bool:
    """Whether it is one URL a line, but for comments and a stray line."""
    if not opening.lstrip().lower().startswith((b"http", b"#")):
        return False
    lines = [line for line in map(bytes.strip, opening.splitlines()) if line and not line.startswith(b"#")]
    return bool(lines) and sum(_URL_LINE.fullmatch(line) is not None for line in lines) >= 0.6 * len(lines)


def read_listing(response: RawResponse) -> Document:
    """Return the links of a response whose body `is_listing`."""
    body = response.body
    cuts: list[str] = []
    if body.startswith(GZIP_MAGIC):
        body, is_incomplete, is_too_large = decompress(body, "gzip", MAX_SITEMAP_BYTES)
        if is_incomplete or is_too_large:
            cuts.append(Cut.SITEMAP_SIZE if is_too_large else Cut.INCOMPLETE_BODY)
    body = _without_bom(body).lstrip()
    is_text = not body.startswith(b"<")
    if cuts or response.cuts:  # half a URL is another URL
        body = body[: body.rfind(b"\n" if is_text else b">") + 1]
    if is_text:
        found = _lines(body)
    else:
        text = decode(body, content_type(response.headers.get("content-type", "")).charset)[0]
        found = _links(text, response.address or response.url)
    return _listing_of(response, found, cuts)


def is_llms_txt(url: str) -> bool:
    return url.endswith(f"/{LLMS_TXT}")


def read_llms_txt(response: RawResponse, text: str) -> Document:
    """Return the links of a site's table of contents in Markdown, each with its name and notes."""
    links = (
        Link.to(target, name[:ANCHOR_CHARACTERS], context=notes.strip()[: 4 * CONTEXT_CHARACTERS], region="listing")
        for name, address, notes in _MARKDOWN_ENTRY.findall(text)
        if (target := locate(address, response.address or response.url))
    )
    return _listing_of(response, (link._replace(is_listing=is_llms_txt(link.url)) for link in links), [])


def _listing_of(response: RawResponse, found: Iterator[Link], cuts: list[str]) -> Document:
    links: dict[str, Link] = {}
    for link in found:
        if link.url == response.url or link.url in links:
            continue
        if len(links) == MAX_SITEMAP_LINKS:
            cuts.append(Cut.LINKS)
            break
        links[link.url] = link
    return Document(url=response.url, links=list(links.values()), is_listing=True, cuts=tuple(cuts))


def _lines(body: bytes) -> Iterator[Link]:
    lines = (line for line in map(bytes.strip, body.splitlines()) if _URL_LINE.match(line))
    return (Link.to(target, region="listing") for line in lines if (target := locate(line.decode(errors="replace"))))


def _links(text: str, base: str) -> Iterator[Link]:
    for entry in elements_in(text, _ENTRIES):
        targets = (locate(address, _base_of(node, base)) for node, address in _addresses(entry) if address)
        if target := next(filter(None, targets), None):
            yield Link.to(
                target,
                anchor=_text(entry, "{*}title")[:ANCHOR_CHARACTERS],
                context=_text(entry, "{*}description", "{*}summary", "{*}content")[: 4 * CONTEXT_CHARACTERS],
                region="listing",
                is_listing=entry.tag.endswith("sitemap"),
            )


def _addresses(entry: Any) -> Iterator[tuple[Any, str]]:
    """Yield what may be an entry's address, the surest first, each with its element."""
    for node in (*entry.iterchildren("{*}loc"), *entry.iterchildren("{*}link")):
        if node.get("rel", "alternate") == "alternate":
            yield node, (node.get("href") or node.text or "").strip()
    for node in entry.iterchildren("{*}guid", "{*}id"):
        name = (node.text or "").strip()
        if node.get("isPermaLink", "").lower() != "false" and name.lower().startswith(("http://", "https://", "/")):
            yield node, name
    yield entry, entry.get(_RDF_ABOUT, "")


def _base_of(node: Any, base: str) -> str:
    for element in reversed([node, *node.iterancestors()]):
        if stated := element.get(_XML_BASE):
            base = resolve_url(stated, base) or base
    return base


def _text(entry: Any, *tags: str) -> str:
    node = next(entry.iter(*tags), None)
    return "" if node is None else " ".join(re.sub("<[^<>]*>", " ", "".join(node.itertext())[:2000]).split())
