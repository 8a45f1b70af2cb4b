"""Stored bodies. Zstandard takes a third of zlib's time."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def pack(body: bytes) -> bytes:
    return zstd.compress(body, 1) if body else b""


def unpack(packed: bytes) -> bytes:
    return zstd.decompress(packed) if packed else b""
