"""Choose the reader for a reply by what it holds."""

import re
from dataclasses import replace

from focused.base.terminal import printable
from focused.extraction.decoding import decode
from focused.extraction.directives import directives_of, opt_outs_of
from focused.extraction.document import Document, Kind, Reply, UnreadableError
from focused.extraction.html import TITLE_CHARACTERS, read_html
from focused.extraction.kinds import LEAST_TEXT
from focused.extraction.languages import language_of
from focused.extraction.listings import is_listing, read_listing
from focused.extraction.metadata import license_in
from focused.extraction.mime import content_type
from focused.extraction.passages import Passages
from focused.extraction.pdf import NO_READER, can_read_pdf, read_pdf
from focused.extraction.urls import extension_of

PDF = "application/pdf"
SAMPLE_CHARACTERS = 5_000

_HTML_TYPES = {"", "text/html", "application/xhtml+xml"}
_XML_TYPE = re.compile(r"(?:application|text)/(?:.*\+)?xml")
_MEDIA_TYPE = re.compile(r"(?:image|audio|video|font|model)/|application/(?:zip|java-archive|wasm|ogg|msword)$")
_PDF_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,1000}%PDF-")


def media_type(reply: Reply) -> str:
    """Return the declared type, unless it is generic and the file name says that it is text."""
    declared = content_type(reply.headers.get("content-type", "")).media
    return "text/plain" if declared.endswith("/octet-stream") and extension_of(reply.url) == "txt" else declared


def is_declared_readable(reply: Reply) -> bool:
    """Whether the body that follows these headers is worth downloading, whatever it begins with."""
    kind = media_type(reply)
    return kind in _HTML_TYPES or kind == "text/plain" or (kind == PDF and can_read_pdf())


def may_be_readable(reply: Reply) -> bool:
    """Whether the start of the body is worth a look. Servers send PDFs, sitemaps and feeds under all sorts of types."""
    kind = media_type(reply)
    return can_read_pdf() if kind == PDF else not _MEDIA_TYPE.match(kind)


def opens_readably(head: Reply, opening: bytes) -> bool:
    """Whether a body that begins so is worth downloading, although its type does not say so."""
    if _PDF_HEADER.match(opening):
        return can_read_pdf()
    return is_listing(opening) or _is_xhtml(head, opening)


def may_be_listing(reply: Reply) -> bool:
    """Whether the body that follows these headers may be a sitemap or feed. Some are served as HTML."""
    kind = media_type(reply)
    return (kind not in _HTML_TYPES and kind != PDF) or "sitemap" in reply.url.lower() or ".xml" in reply.url


def is_pdf(reply: Reply) -> bool:
    return _PDF_HEADER.match(reply.body) is not None


def _is_xhtml(head: Reply, opening: bytes) -> bool:
    is_xml = _XML_TYPE.fullmatch(media_type(head)) or extension_of(head.url) == "xml"
    return bool(is_xml) and b"<html" in opening[:1024].lower()


def is_html(reply: Reply) -> bool:
    if is_pdf(reply):
        return False
    return media_type(reply) in _HTML_TYPES or b"<html" in reply.body[:1024].lower()


def read(reply: Reply, *, to_follow: bool = True) -> Document:
    """Return what `reply` says, or raise UnreadableError. A page that is only judged is not read `to_follow`."""
    document = _read(reply, to_follow=to_follow)
    return replace(document, cuts=tuple(dict.fromkeys(reply.cuts + document.cuts))) if reply.cuts else document


def _read(reply: Reply, *, to_follow: bool) -> Document:
    kind, opening = media_type(reply), reply.body[:1024]
    if not may_be_readable(reply):
        raise UnreadableError(NO_READER if kind == PDF else "not a page")
    if is_pdf(reply):
        return _completed(read_pdf(reply), reply)
    if is_listing(reply.body):
        return read_listing(reply)
    is_wide = opening.startswith((b"\xff\xfe", b"\xfe\xff", b"<\0", b"\0<"))
    is_text = b"\0" not in opening or is_wide or b"<html" in opening.lower()
    if is_text and (is_declared_readable(reply) or _is_xhtml(reply, opening)):
        if is_html(reply):
            return read_html(reply, to_follow=to_follow)
        if kind == "text/plain":
            text = decode(reply.body, content_type(reply.headers["content-type"]).charset)[0].strip()
            opt_outs = opt_outs_of(reply, {}, directives_of(reply, {}))
            return _completed(Document(url=reply.url, text=text, opt_outs=opt_outs), reply)
    raise UnreadableError("not a page")


def _completed(document: Document, reply: Reply) -> Document:
    """Add what a document without markup cannot say itself."""
    directives = directives_of(reply, {})
    title = printable(document.title or document.text.partition("\n")[0]).strip()[:TITLE_CHARACTERS]
    passages = Passages.of(" ".join(document.text[:SAMPLE_CHARACTERS].split()))  # its lines are not its paragraphs
    return replace(
        document,
        address=reply.address,
        title=title,
        own_text=document.text,
        kind=Kind.THIN if passages.own_size < LEAST_TEXT else Kind.CONTENT,
        language=language_of(passages.prose, passages.text, reply.headers.get("content-language")),
        license=license_in(reply.headers, reply.url),
        noindex="noindex" in directives,
        nofollow="nofollow" in directives,
    )
