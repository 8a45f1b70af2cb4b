"""From a body to text: its content type, its compression and its character encoding."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from io import BytesIO
from typing import NamedTuple

import brotli  # type: ignore[import-untyped]
from w3lib.encoding import html_to_unicode

from focused.base.files import zstd

_TYPE = re.compile(r"(?:^|[,\n])\s*[\"']?([\w.+-]+/[\w.+-]+)")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""")
_QUOTED = re.compile(r'=\s*"[^"]*"')
_UNKNOWN = ("unknown/unknown", "application/unknown")

GZIP_MAGIC, ZSTD_MAGIC = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
CHUNK_BYTES = 2**16


class ContentType(NamedTuple):
    """The two parts of a Content-Type header that matter here."""

    media: str  # empty if none is declared
    charset: str


@lru_cache(maxsize=1_000)
def content_type(header: str) -> ContentType:
    """Return the header's media type and charset. Of several, in one header or several lines, the last counts."""
    header = header[:1_000].lower()
    types = [name for name in _TYPE.findall(_QUOTED.sub("", header)) if name not in _UNKNOWN]
    return ContentType(["", *types][-1], ["", *_CHARSET.findall(header)][-1])


class DecompressionError(Exception):
    """The body is not in the encoding that it claims."""


class Decompressed(NamedTuple):
    """A decompressed body, and whether it is whole."""

    body: bytes
    is_incomplete: bool = False  # the stream breaks off, or is damaged part of the way
    is_too_large: bool = False  # `body` is its start


def decompress(data: bytes, encoding: str, limit: int) -> Decompressed:
    """Return the data decoded from one of ENCODINGS, up to `limit` bytes. A `limit` of 0 is none."""
    output = BytesIO()
    try:
        for chunk in ENCODINGS[encoding](data):
            output.write(chunk)
            if limit and output.tell() > limit:
                return Decompressed(output.getvalue()[:limit], is_too_large=True)
    except (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError, brotli.error) as error:
        if not output.tell() and not isinstance(error, EOFError):
            raise DecompressionError(encoding) from error
        return Decompressed(output.getvalue(), is_incomplete=True)
    return Decompressed(output.getvalue())


def _gzip(data: bytes) -> Iterator[bytes]:
    try:
        yield from iter(partial(gzip.GzipFile(fileobj=BytesIO(data)).read1, CHUNK_BYTES), b"")
    except gzip.BadGzipFile as error:
        if not data.startswith(GZIP_MAGIC) or "Not a gzipped file" not in str(error):  # else stray bytes after its end
            raise


def _deflate(data: bytes) -> Iterator[bytes]:
    window = -zlib.MAX_WBITS  # some servers leave out zlib's header
    with suppress(zlib.error):
        zlib.decompressobj().decompress(data[:2])
        window = zlib.MAX_WBITS
    stream = zlib.decompressobj(window)
    while not stream.eof and (chunk := stream.decompress(data, CHUNK_BYTES)):
        yield chunk
        data = stream.unconsumed_tail
    if not stream.eof:
        raise EOFError


def _brotli(data: bytes) -> Iterator[bytes]:
    stream = brotli.Decompressor()
    while not stream.is_finished() and (chunk := stream.process(data, output_buffer_limit=CHUNK_BYTES)):
        yield chunk
        data = b""
    if not stream.is_finished():
        raise EOFError


def _zstd(data: bytes) -> Iterator[bytes]:
    return iter(partial(zstd.ZstdFile(BytesIO(data)).read1, CHUNK_BYTES), b"")


ENCODINGS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}


def decode(body: bytes, charset: str = "") -> tuple[str, str]:
    """Return the text and its encoding, as a browser finds them; but a body that is all UTF-8 is read as that.

    Text in another encoding is almost never valid UTF-8 by chance, and sites keep old declarations.
    """
    is_utf8 = not body.isascii() and body.decode(errors="ignore").encode() == body
    encoding, text = html_to_unicode(f"charset={'utf-8' if is_utf8 else charset}", body)
    return text, encoding
