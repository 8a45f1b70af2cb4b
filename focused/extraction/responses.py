"""From a response to a document, by the type of what it holds."""

import re
from dataclasses import replace

from focused.base.terminal import printable
from focused.extraction.decoding import content_type, decode
from focused.extraction.directives import directives_of, opt_outs_of
from focused.extraction.document import Document, Kind, RawResponse, TextFormat, UnreadableError
from focused.extraction.html import TITLE_CHARACTERS, read_html
from focused.extraction.language import language_of
from focused.extraction.markup import Rendered, format_by_name, looks_like_markdown, render
from focused.extraction.metadata import license_in
from focused.extraction.page_kind import LEAST_TEXT
from focused.extraction.passages import Passages
from focused.extraction.pdf import NO_READER, can_read_pdf, read_pdf
from focused.extraction.sitemaps import is_listing, is_llms_txt, read_listing, read_llms_txt
from focused.extraction.urls import extension_of

PDF = "application/pdf"
SAMPLE_CHARACTERS = 5_000
LONGEST_TITLE = 200  # characters of a first line that serves as one

_HTML_TYPES = {"", "text/html", "application/xhtml+xml"}
_MARKUP_TYPES = {
    "text/markdown": TextFormat.MARKDOWN,
    "text/x-markdown": TextFormat.MARKDOWN,
    "text/x-web-markdown": TextFormat.MARKDOWN,
    "text/x-rst": TextFormat.RST,
    "text/prs.fallenstein.rst": TextFormat.RST,
}
_TEXT_TYPES = {"text/plain", *_MARKUP_TYPES}
_XML_TYPE = re.compile(r"(?:application|text)/(?:.*\+)?xml")
_MEDIA_TYPE = re.compile(r"(?:image|audio|video|font|model)/|application/(?:zip|java-archive|wasm|ogg|msword)$")
_PDF_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,1000}%PDF-")


def media_type(response: RawResponse) -> str:
    """Return the declared type, unless it is generic and the file name says that it is text."""
    declared = content_type(response.headers.get("content-type", "")).media
    if declared.endswith("/octet-stream") and (extension_of(response.url) == "txt" or _format_by_url(response.url)):
        return "text/plain"
    return declared


def _format_by_url(url: str) -> TextFormat | None:
    return format_by_name(url.partition("?")[0].rpartition("/")[2])


def is_declared_readable(response: RawResponse) -> bool:
    """Whether the body that follows these headers is worth downloading, whatever it begins with."""
    kind = media_type(response)
    return kind in _HTML_TYPES or kind in _TEXT_TYPES or (kind == PDF and can_read_pdf())


def may_be_readable(response: RawResponse) -> bool:
    """Whether the start of the body is worth a look. Servers send PDFs, sitemaps and feeds under all sorts of types."""
    kind = media_type(response)
    return can_read_pdf() if kind == PDF else not _MEDIA_TYPE.match(kind)


def opens_readably(head: RawResponse, opening: bytes) -> bool:
    """Whether a body that begins so is worth downloading, although its type does not say so."""
    if _PDF_HEADER.match(opening):
        return can_read_pdf()
    return is_listing(opening) or _is_xhtml(head, opening)


def may_be_listing(response: RawResponse) -> bool:
    """Whether the body that follows these headers may be a sitemap or feed. Some are served as HTML."""
    kind = media_type(response)
    return (kind not in _HTML_TYPES and kind != PDF) or "sitemap" in response.url.lower() or ".xml" in response.url


def is_pdf(response: RawResponse) -> bool:
    return _PDF_HEADER.match(response.body) is not None


def _is_xhtml(head: RawResponse, opening: bytes) -> bool:
    is_xml = _XML_TYPE.fullmatch(media_type(head)) or extension_of(head.url) == "xml"
    return bool(is_xml) and b"<html" in opening[:1024].lower()


def is_html(response: RawResponse) -> bool:
    kind = media_type(response)
    if is_pdf(response) or kind in _MARKUP_TYPES or (kind == "text/plain" and _format_by_url(response.url)):
        return False
    return kind in _HTML_TYPES or b"<html" in response.body[:1024].lower()


def rendered(response: RawResponse) -> Rendered | None:
    """Return a response as HTML if it is Markdown or reStructuredText, by its type, its name or its look."""
    if media_type(response) not in _TEXT_TYPES or is_pdf(response) or is_html(response):
        return None
    text = _text_of(response)
    text_format = _MARKUP_TYPES.get(media_type(response)) or _format_by_url(response.url)
    if text_format is None and looks_like_markdown(text):
        text_format = TextFormat.MARKDOWN
    return render(text, text_format) if text_format else None


def as_html(response: RawResponse, source: Rendered) -> RawResponse:
    headers = {**response.headers, "content-type": "text/html; charset=utf-8"}
    return replace(response, headers=headers, body=source.html.encode(errors="replace"))


def read_rendered(response: RawResponse, source: Rendered, *, to_follow: bool) -> Document:
    """Return a document whose text is its source, and which is judged by what that shows."""
    page = read_html(as_html(response, source), to_follow=to_follow, is_whole=True)
    first_line = page.text.strip().partition("\n")[0]
    return replace(
        page,
        title=page.title or (printable(first_line) if len(first_line) < LONGEST_TITLE else ""),
        text=source.body,
        text_format=source.text_format,
        edges="",
        refresh_to=None,
        is_script_shell=False,
    )


def _text_of(response: RawResponse) -> str:
    return decode(response.body, content_type(response.headers["content-type"]).charset)[0].strip()


def extract(response: RawResponse, *, to_follow: bool = True) -> Document:
    """Return what `response` says, or raise UnreadableError. A page that is only judged is not read `to_follow`."""
    document = _read(response, to_follow=to_follow)
    return replace(document, cuts=tuple(dict.fromkeys(response.cuts + document.cuts))) if response.cuts else document


def _read(response: RawResponse, *, to_follow: bool) -> Document:
    kind, opening = media_type(response), response.body[:1024]
    if not may_be_readable(response):
        raise UnreadableError(NO_READER if kind == PDF else "not a page")
    if is_pdf(response):
        return _completed(read_pdf(response), response)
    if is_listing(response.body):
        return read_listing(response)
    is_wide = opening.startswith((b"\xff\xfe", b"\xfe\xff", b"<\0", b"\0<"))
    is_text = b"\0" not in opening or is_wide or b"<html" in opening.lower()
    if is_text and (is_declared_readable(response) or _is_xhtml(response, opening)):
        if is_html(response):
            return read_html(response, to_follow=to_follow)
        if kind in _TEXT_TYPES:
            return _read_text(response, to_follow=to_follow)
    raise UnreadableError("not a page")


def _read_text(response: RawResponse, *, to_follow: bool) -> Document:
    if is_llms_txt(response.url):
        return read_llms_txt(response, _text_of(response))
    if source := rendered(response):
        return read_rendered(response, source, to_follow=to_follow)
    opt_outs = opt_outs_of(response, {}, directives_of(response, {}))
    return _completed(Document(url=response.url, text=_text_of(response), opt_outs=opt_outs), response)


def _completed(document: Document, response: RawResponse) -> Document:
    """Add what a document without markup cannot say itself."""
    directives = directives_of(response, {})
    title = printable(document.title or document.text.partition("\n")[0]).strip()[:TITLE_CHARACTERS]
    passages = Passages.of(" ".join(document.text[:SAMPLE_CHARACTERS].split()))  # its lines are not its paragraphs
    return replace(
        document,
        address=response.address,
        title=title,
        own_text=document.text,
        kind=Kind.THIN if passages.own_size < LEAST_TEXT else Kind.CONTENT,
        language=language_of(passages.prose, passages.text, response.headers.get("content-language")),
        license=license_in(response.headers, response.url),
        noindex="noindex" in directives,
        nofollow="nofollow" in directives,
    )
