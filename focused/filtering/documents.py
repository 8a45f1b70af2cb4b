"""A stored record as a document."""

import io
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from warcio.archiveiterator import ArchiveIterator
from warcio.bufferedreaders import ChunkedDataReader

from focused.base.errors import FocusedError
from focused.base.limits import MAX_BODY_BYTES
from focused.extraction.decoding import ENCODINGS, GZIP_MAGIC, DecompressionError, decompress
from focused.extraction.document import Cut, Document, RawResponse, TextFormat, UnreadableError
from focused.extraction.responses import extract, is_pdf
from focused.extraction.strings import document_of, within_limit
from focused.extraction.urls import locate
from focused.filtering.readers import Content, CrawledPage, InputRecord
from focused.output.warc import OPT_OUTS
from focused.sources.documents import read_document
from focused.sources.seeds import url_in_row

TEXT_FIELDS = ("text", "content", "raw_content", "page_content", "html", "body", "markdown", "abstract")

_TARGET = re.compile(rb"\nwarc-target-uri:\s*<?([^\s<>]+)", re.IGNORECASE)


def payload_of(record: Any) -> tuple[bytes, tuple[str, ...]]:
    """Return the decoded body, and why it is not whole."""
    http = {name.lower(): value.lower() for name, value in record.http_headers.headers} if record.http_headers else {}
    is_incomplete = record.rec_headers.get_header("WARC-Truncated") is not None
    is_chunked = "chunked" in http.get("transfer-encoding", "")
    body = (ChunkedDataReader(record.raw_stream) if is_chunked else record.raw_stream).read()
    encodings = [name for name in map(str.strip, http.get("content-encoding", "").split(",")) if name in ENCODINGS]
    length = http.get("content-length", "").strip()
    if not is_chunked and not encodings and length.isdecimal() and len(body) < float(length):
        is_incomplete = True
    body, breaks_off = _decoded(body, encodings)
    return body, (Cut.INCOMPLETE_BODY,) if is_incomplete or breaks_off else ()


def _decoded(body: bytes, encodings: list[str]) -> tuple[bytes, bool]:
    """Return the body with its content encodings undone as far as they can be, and whether a stream breaks off."""
    is_incomplete = False
    for encoding in reversed(encodings):
        if "gzip" in encoding and not body.startswith(GZIP_MAGIC):
            break  # some archivers store the decoded body under the original headers
        try:
            decoded = decompress(body, encoding, MAX_BODY_BYTES + 1)
        except DecompressionError:
            break
        if decoded.is_incomplete and body.lstrip().startswith(b"<"):
            break  # deflate and Brotli have no signature, and can take markup for the start of a stream
        body, is_incomplete = decoded.body, is_incomplete or decoded.is_incomplete
    return body, is_incomplete


class NoPageError(Exception):
    """A sound record that holds no page, such as a picture or a redirect."""


def url_in(content: Content | Mapping[str, Any]) -> str:
    """Return the URL of a record, or nothing."""
    if isinstance(content, Path):
        return ""
    if isinstance(content, CrawledPage):
        return content.url
    if isinstance(content, bytes):
        found = _TARGET.search(content, 0, content.find(b"\r\n\r\n"))
        return found[1].decode(errors="replace") if found else ""
    return url_in_row(content)


def in_row(row: Mapping[str, Any], field: str | None) -> Document:
    """Return the document in a row's text field, or raise UnreadableError if it has none."""
    lower = {name.strip().lower(): value for name, value in row.items()}
    values = [row.get(field)] if field else [lower.get(name) for name in TEXT_FIELDS]
    texts = [value for value in values if isinstance(value, str | bytes)]
    if not texts:
        raise UnreadableError(
            f"no text in {field or ', '.join(TEXT_FIELDS[:3]) + ' or the like'}; it has {', '.join(row)[:200]}"
        )
    text = next(filter(None, texts), "")
    document = document_of(text, url_in(row), lower.get("title"))
    if document.text == lower.get("markdown"):
        document = replace(document, text_format=TextFormat.MARKDOWN)
    flagged = row.get("opt_outs")
    return replace(document, opt_outs=tuple(map(str, flagged))) if flagged and isinstance(flagged, list) else document


def in_file(path: Path) -> tuple[Document, dict[str, Any]]:
    """Return a loose document, and its path as a field."""
    try:
        return read_document(path), {"path": str(path)}
    except FocusedError as error:
        raise UnreadableError(
            str(error).removeprefix(f"Cannot read {path}:").removeprefix(str(path)).strip(" .")
        ) from None


def in_warc(data: bytes) -> tuple[Document | RawResponse, dict[str, Any]]:
    """Return the record's text or response, and its own fields."""
    record = next(iter(ArchiveIterator(io.BytesIO(data + b"\r\n\r\n"))))
    own, http = record.rec_headers, record.http_headers
    address = own.get_header("WARC-Target-URI", "").strip("<>")
    fields = {"url": address, "fetched_at": own.get_header("WARC-Date"), "record_id": own.get_header("WARC-Record-ID")}
    if refers_to := own.get_header("WARC-Refers-To"):
        fields["refers_to"] = refers_to
    opt_outs = tuple(own.get_header(OPT_OUTS, "").replace(",", " ").split())
    if record.rec_type == "conversion":
        body, cuts = payload_of(record)
        document = document_of(body.decode(errors="replace"), address)
        return replace(document, cuts=cuts + document.cuts, opt_outs=opt_outs or document.opt_outs), fields
    if (http and http.get_statuscode() not in ("200", "203")) or not (target := locate(address)) or "//" not in address:
        raise NoPageError
    headers: dict[str, str] = {}
    for name, value in http.headers if http else [("content-type", record.content_type or "")]:
        headers[name.lower()] = f"{headers[name.lower()]}\n{value}" if name.lower() in headers else value
    body, cuts = payload_of(record)
    body, more_cuts = within_limit(body)
    response = RawResponse(
        url=target.url, address=target.address, headers=headers, body=body, opt_outs=opt_outs, cuts=cuts + more_cuts
    )
    return response, fields


def stored_in(record: InputRecord, field: str | None) -> tuple[Document | RawResponse, dict[str, Any]]:
    """Return the record's page, or its response if it has one, and the fields that its own row does not give."""
    content = record.content
    if isinstance(content, Path):
        return in_file(content)
    if isinstance(content, CrawledPage):
        return content.stored, {"url": content.url, "fetched_at": content.fetched_at}
    return in_warc(content) if isinstance(content, bytes) else (in_row(content, field), {})


def read_record(record: InputRecord, field: str | None) -> Document:
    """Return the record's page. Raise NoPageError or UnreadableError if it has none."""
    return page_in(stored_in(record, field)[0])


def page_in(stored: Document | RawResponse) -> Document:
    """Return a response's page, or the document as it is."""
    return _extracted(stored) if isinstance(stored, RawResponse) else stored


def _extracted(response: RawResponse) -> Document:
    try:
        document = extract(response, to_follow=False)
    except UnreadableError:
        if is_pdf(response):  # a page that is lost, unlike a picture
            raise
        raise NoPageError from None
    if document.is_listing or document.refresh_to or document.is_not_found or response.url.endswith("/robots.txt"):
        raise NoPageError
    return document
