"""The body of a WARC record, and whether that is the whole page. warcio takes half a stream for a whole."""

from typing import Any

from warcio.bufferedreaders import ChunkedDataReader

from focused.base.limits import MAX_BODY_BYTES
from focused.extraction.decompression import ENCODINGS, GZIP_MAGIC, DecompressionError, decompress
from focused.extraction.document import Cut

BODY_SIZE = "body size"  # a crawl refuses such a page, so only a stored one is cut there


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
    return body, (Cut.INCOMPLETE_BODY,) if is_incomplete else ()


def within_limit(body: bytes) -> tuple[bytes, tuple[str, ...]]:
    return (body[:MAX_BODY_BYTES], (BODY_SIZE,)) if len(body) > MAX_BODY_BYTES else (body, ())
