"""A file's bytes, whatever it is compressed with, read on past damage where the format allows.

The readers of gzip, warcio and FastWARC end at a damaged gzip member, and so lose all the records after it.
"""

import bz2
import lzma
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from focused.base.files import zstd

CHUNK = 2**16
HELD_BYTES = 2**25  # of a gzip member, until its checksum has been seen
DAMAGE = b"\0damaged\0\r\n"  # takes the place of what is lost, so that the record it was in fails to parse
CUT_SHORT = "is cut short"
PARTLY_LOST = "is damaged, and part of it cannot be read"

_GZIP = b"\x1f\x8b\x08"
_ZSTANDARD = b"\x28\xb5\x2f\xfd"
_DICTIONARY = b"\x5d\x2a\x4d\x18"  # the skippable frame in which a .warc.zst has its dictionary
MAX_DICTIONARY_BYTES = 2**24
_PADDING = b"\0\r\n \x1a"
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"BZh": bz2.BZ2Decompressor,
    b"\xfd7zXZ": lzma.LZMADecompressor,
    _ZSTANDARD: zstd.ZstdDecompressor,
    b"\x50\x2a\x4d\x18": zstd.ZstdDecompressor,  # a skippable frame, which pzstd writes first
}


class _GzipMember:
    """One member of a gzip file. Its content is held back until its checksum has been seen, unless it is too large."""

    def __init__(self) -> None:
        self.held = b""
        self.fault = ""
        self.rest = b""  # of what has been read from the file, the part in which the next member may begin
        self._size = 0

    def read(self, data: bytes, file: IO[bytes]) -> Iterator[bytes]:
        """Read the member that begins with `data` and goes on in `file`. Yield only what cannot be held."""
        inflater, compressed, chunks = zlib.decompressobj(31), bytearray(), []
        while True:
            if not inflater.unconsumed_tail:
                compressed += data
            try:
                chunk = inflater.decompress(data, 16 * CHUNK)
            except zlib.error:
                self.fault = PARTLY_LOST
                break
            chunks.append(chunk)
            self._size += len(chunk)
            if self._size > HELD_BYTES:
                yield from chunks
                chunks.clear()
                compressed.clear()
            if inflater.eof:
                break
            if not data and not chunk:
                self.fault = CUT_SHORT
                break
            data = inflater.unconsumed_tail or file.read(CHUNK)
        self.held = b"".join(chunks)
        self.rest = bytes(compressed[1:] or data[1:]) if self.fault else inflater.unused_data

    def is_one_warc_record(self) -> bool:
        return self._size <= HELD_BYTES and b"WARC/".startswith(self.held[:5]) and b"\nWARC/1." not in self.held


class Stream:
    """The decompressed content of a file, in chunks.

    Once they have ended, `fault` says why an unknown number of records is missing from them.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.fault = ""

    def chunks(self) -> Iterator[bytes]:
        data = self._file.read(CHUNK)
        if data.startswith(_GZIP):
            yield from self._gunzipped(data)
        elif data.startswith(_DICTIONARY):
            yield from self._with_dictionary(data)
        elif new := next((new for magic, new in _DECOMPRESSORS.items() if data.startswith(magic)), None):
            yield from self._decompressed(data, new)
        else:
            while data:
                yield data
                data = self._file.read(CHUNK)

    def _with_dictionary(self, data: bytes) -> Iterator[bytes]:
        """Yield the content of Zstandard frames that follow their dictionary, which may itself be compressed."""
        end = 8 + min(int.from_bytes(data[4:8], "little"), MAX_DICTIONARY_BYTES)
        data += self._file.read(max(0, end + CHUNK - len(data)))
        content = data[8:end]
        try:
            if content.startswith(_ZSTANDARD):
                content = zstd.ZstdDecompressor().decompress(content, MAX_DICTIONARY_BYTES)
            new = partial(zstd.ZstdDecompressor, zstd.ZstdDict(content))
            new()
        except (zstd.ZstdError, ValueError):
            self.fault = PARTLY_LOST
        if self.fault or len(data) < end:
            self.fault = CUT_SHORT if len(data) < end else self.fault
            yield DAMAGE
        else:
            yield from self._decompressed(data[end:], new)

    def _decompressed(self, data: bytes, new: Callable[[], Any]) -> Iterator[bytes]:
        """Yield the content of each frame. `bz2.open` and `lzma.open` would take a damaged one for the file's end."""
        while data:
            frame = new()
            while not frame.eof:
                if frame.needs_input and not (data := data or self._file.read(CHUNK)):
                    self.fault = CUT_SHORT
                    yield DAMAGE
                    return
                try:
                    chunk, data = frame.decompress(data, CHUNK), b""
                except (lzma.LZMAError, zstd.ZstdError, OSError):
                    self.fault = PARTLY_LOST
                    yield DAMAGE
                    return
                yield chunk
            data = self._past_padding(frame.unused_data)

    def _gunzipped(self, data: bytes) -> Iterator[bytes]:
        """Yield the content of each member. A WARC file has one for each record, so damage costs only that record."""
        fault = ""  # of the members since the last sound one
        while data:
            member = _GzipMember()
            yield from member.read(data, self._file)
            if member.fault:
                fault = fault or member.fault
                if not member.is_one_warc_record():
                    self.fault = self.fault or fault
                    yield member.held
                yield DAMAGE
                data = self._from_next_member(member.rest)
            else:
                if fault and not member.held.startswith(b"WARC/"):
                    self.fault = PARTLY_LOST
                fault = ""
                yield member.held
                data = self._past_padding(member.rest)
        self.fault = self.fault or fault

    def _past_padding(self, data: bytes) -> bytes:
        data = data.lstrip(_PADDING)
        while not data and (more := self._file.read(CHUNK)):
            data = more.lstrip(_PADDING)
        return data

    def _from_next_member(self, data: bytes) -> bytes:
        while (start := data.find(_GZIP)) < 0:
            if not (more := self._file.read(CHUNK)):
                return b""
            data = data[-2:] + more
        return data[start:]


class Buffer:
    """Lets a parser look ahead in chunks, and take from their front."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self.data = bytearray()

    def fill(self, size: int) -> bool:
        """Return whether there are that many bytes."""
        while len(self.data) < size and (chunk := next(self._chunks, None)) is not None:
            self.data += chunk
        return len(self.data) >= size

    def find(self, mark: bytes, limit: int) -> int:
        start = 0
        while (place := self.data.find(mark, start, limit)) < 0 and len(self.data) < limit:
            start = max(0, len(self.data) - len(mark))
            if not self.fill(len(self.data) + 1):
                break
        return place

    def take(self, size: int) -> bytes:
        taken = bytes(self.data[:size])
        del self.data[:size]
        return taken

    def skip_to(self, mark: bytes) -> None:
        """Drop what stands before `mark`, or everything."""
        while (place := self.data.find(mark)) < 0:
            del self.data[: -len(mark)]
            if not self.fill(len(self.data) + 1):
                place = len(self.data)
                break
        del self.data[:place]

    def rest(self) -> Iterator[bytes]:
        yield self.take(len(self.data))
        yield from self._chunks
