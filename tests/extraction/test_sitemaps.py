"""Feeds and sitemaps as sites write them."""

import gzip

import pytest

from focused.extraction.document import RawResponse, UnreadableError
from focused.extraction.responses import extract
from focused.extraction.sitemaps import CHUNK_CHARACTERS

SITE = "http://a.test"


def links(body, media="application/xml"):
    body = body.encode() if isinstance(body, str) else body
    return extract(RawResponse(url=f"{SITE}/feeds/all", headers={"content-type": media}, body=body)).links


def paths(body, media="application/xml"):
    return [(link.address or link.url).removeprefix(SITE) for link in links(body, media)]


@pytest.mark.parametrize(
    "fault",
    ["Q & A", "a&nbsp;b", "&bogus;", "AT&T", "1 < 2", "a<br>b<p>c", "\x0b\0", "&#0;", "&#xZ;", "<x:y>z</x:y>", "&#11;"],
)
def test_a_fault_in_one_entry_spoils_no_link(fault):
    addresses = ["/?id=7&amp;c=2", "/?id=8&c=2&copy=3", "<![CDATA[/?id=9&c=&amp;]]>", "/?id=10&#38;c=2&nbsp;"]
    expected = ["/?id=7&c=2", "/?id=8&c=2&copy=3", "/?id=9&c=&amp;", "/?id=10&c=2"]
    items = "".join(f"<item><title>{fault}</title><link>{address}</link></item>" for address in addresses)
    urls = "".join(f"<url><lastmod>{fault}</lastmod><loc>{address}</loc></url>" for address in addresses)
    entries = "".join(f"<entry><title>{fault}</title><link href='{href}'/></entry>" for href in addresses[:2])
    assert paths(f"<rss><channel>{items}</channel></rss>") == paths(f"<urlset>{urls}</urlset>") == expected
    assert paths(f"<feed>{entries}</feed>") == expected[:2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "iso-8859-1"])
def test_a_title_keeps_its_characters(encoding):
    item = "<item><title>Möwen &amp; H&auml;her & co</title><link>/1</link></item>"
    feed = f'<?xml version="1.0" encoding="{encoding}"?><rss><channel>{item}</channel></rss>'
    assert [link.anchor for link in links(feed.encode(encoding))] == ["Möwen & Häher & co"]


def test_nothing_is_split_where_a_chunk_ends():
    entries = "<url><loc>/?a=1&amp;b=2</loc></url><url><loc><![CDATA[/?c=3&d=4]]></loc></url>"
    for shift in range(len(entries) + 10):
        assert paths(f"<urlset>{' ' * (CHUNK_CHARACTERS - shift)}{entries}</urlset>") == ["/?a=1&b=2", "/?c=3&d=4"]


def test_a_declared_entity_is_never_expanded():
    prolog = "<!DOCTYPE feed [<!ENTITY a 'ha'><!ENTITY b '&a;&a;'>]>"
    (link,) = links(f"{prolog}<feed><entry><title>&b;</title><link href='/&b;'/></entry></feed>")
    assert (link.url, link.anchor) == (f"{SITE}/&b;", "&b;")


def test_xml_base_holds_at_every_level():
    entries = (
        "<entry><link href='1'/></entry><entry xml:base='2020/'><link href='2'/></entry>"
        "<entry xml:base='2021/'><link xml:base='may/' href='3'/></entry><entry><link href='4'/></entry>"
    )
    found = paths(f"<feed xmlns='http://www.w3.org/2005/Atom' xml:base='/blog/'>{entries}</feed>")
    assert found == ["/blog/1", "/blog/2020/2", "/blog/2021/may/3", "/blog/4"]


def test_a_guid_stands_for_a_missing_link_if_it_is_an_address():
    items = [
        f"<guid>{SITE}/1</guid>",
        f"<link/><guid isPermaLink='true'> {SITE}/2 </guid>",
        f"<guid>{SITE}/no</guid><link>/3</link>",
        f"<guid isPermaLink='false'>{SITE}/no</guid>",
        "<guid>1234</guid>",
        "<guid>tag:a.test,2020:5</guid>",
    ]
    assert paths(f"<rss><channel>{''.join(f'<item>{item}</item>' for item in items)}</channel></rss>") == [
        "/1",
        "/2",
        "/3",
    ]


@pytest.mark.parametrize(
    "body", [gzip.compress(b"<mediawiki><url/></mediawiki>", mtime=0), b"\x1f\x8bxx", b"<html>x", b"{}"]
)
def test_another_file_of_a_generic_type_is_not_a_page(body):
    with pytest.raises(UnreadableError, match="not a page"):
        links(body, "binary/octet-stream")
