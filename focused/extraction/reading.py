"""Choose the reader for a reply by what it holds."""

from focused.extraction import metadata
from focused.extraction.decoding import decode
from focused.extraction.document import Document, Reply, UnreadableError
from focused.extraction.html import TITLE_CHARACTERS, read_html
from focused.terminal import printable

_HTML_TYPES = {"", "text/html", "application/xhtml+xml"}


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def may_be_readable(content_type: str) -> bool:
    """Whether a reply of this type is worth downloading."""
    return media_type(content_type) in _HTML_TYPES | {"text/plain"}


def read(reply: Reply) -> Document:
    """Return what `reply` says, or raise UnreadableError."""
    kind = media_type(reply.headers.get("content-type", ""))
    opening = reply.body[:1024]
    is_binary = b"\0" in opening and not opening.startswith((b"\xff\xfe", b"\xfe\xff", b"<\0", b"\0<"))
    if not may_be_readable(kind) or (is_binary and b"<html" not in opening.lower()):
        raise UnreadableError("not a page")
    if kind in _HTML_TYPES or b"<html" in opening.lower():
        return read_html(reply)
    return _plain_document(reply, decode(reply.body, reply.headers.get("content-type", "")).strip())


def _plain_document(reply: Reply, text: str) -> Document:
    directives = metadata.header_directives(reply.headers.get("x-robots-tag", ""))
    return Document(
        url=reply.url,
        title=printable(text.partition("\n")[0]).strip()[:TITLE_CHARACTERS],
        text=text,
        language=metadata.language_of(text, reply.headers.get("content-language")),
        noindex=bool(directives & {"noindex", "none"}),
    )
