"""XML as sites write it, read one element at a time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from html.entities import html5
from typing import Any

from lxml import etree

CHUNK_CHARACTERS = 2**16

_VERBATIM = re.compile(r"<!\[CDATA\[|<!--")
_ENDS = {"<![CDATA[": "]]>", "<!--": "-->"}
_BOUNDARY = re.compile("[<&]")
_AMPERSAND = re.compile(r"&(?:([A-Za-z]\w{0,31};)|(?!#\d{1,7};|#x[\dA-Fa-f]{1,6};))")
_LESS_THAN = re.compile(r"<(?![^\W\d]|[/!?])")
_UNCLOSED_HTML = re.compile(r"</?(?:br|hr|img|p|li)(?:\s[^<>]*)?/?>", re.IGNORECASE)
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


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
    """Each ends before a tag or a reference, so that none is split. CDATA sections and comments stay as they are."""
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
