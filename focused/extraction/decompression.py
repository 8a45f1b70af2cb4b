"""A compressed body as bytes, within a size limit, and whether that was all of it."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import NamedTuple

import brotli  # type: ignore[import-untyped]

from focused.base.compression import zstd

GZIP_MAGIC, ZSTD_MAGIC = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
CHUNK_BYTES = 2**16


class DecompressionError(Exception):
    """The body is not in the encoding that it claims."""


class Decompressed(NamedTuple):
    body: bytes
    is_incomplete: bool = False  # the stream breaks off, or is damaged part of the way
    is_too_large: bool = False  # `body` is its start


def decompress(data: bytes, encoding: str, limit: int) -> Decompressed:
    """Take one of ENCODINGS. A `limit` of 0 is none."""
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
