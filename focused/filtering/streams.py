"""A file's bytes, whatever it is compressed with, and past any damage that can be passed."""

import bz2
import lzma
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from focused.base.compression import zstd

CHUNK = 2**16
HELD_BYTES = 2**25  # of a gzip member, until its checksum has been seen
DAMAGE = b"\0damaged\0\r\n"  # takes the place of what is lost, so that the record it was in fails to parse
CUT_SHORT = "is cut short"
PARTLY_LOST = "is damaged, and part of it cannot be read"

_GZIP = b"\x1f\x8b\x08"
_PADDING = b"\0\r\n \x1a"
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"BZh": bz2.BZ2Decompressor,
    b"\xfd7zXZ": lzma.LZMADecompressor,
    b"\x28\xb5\x2f\xfd": zstd.ZstdDecompressor,
    b"\x50\x2a\x4d\x18": zstd.ZstdDecompressor,  # a skippable frame, which pzstd writes first
}


class Stream:
    """`fault` says, once the chunks have ended, why an unknown number of records is missing from them."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.fault = ""

    def chunks(self) -> Iterator[bytes]:
        data = self._file.read(CHUNK)
        if data.startswith(_GZIP):
            yield from self._gunzipped(data)
        elif new := next((new for magic, new in _DECOMPRESSORS.items() if data.startswith(magic)), None):
            yield from self._decompressed(data, new)
        else:
            while data:
                yield data
                data = self._file.read(CHUNK)

    def _decompressed(self, data: bytes, new: Callable[[], Any]) -> Iterator[bytes]:
        """`bz2.open` and `lzma.open` would take a damaged second stream for the end of the file."""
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
        """A WARC file has a member for each record, so a damaged one between two others costs only that record."""
        fault = ""  # of the members since the last sound one
        while data:
            member, held, size, taken, is_starved = zlib.decompressobj(31), [], 0, bytearray(), False
            try:
                while not member.eof:
                    taken += data if size <= HELD_BYTES and not member.unconsumed_tail else b""
                    held.append(member.decompress(data, 16 * CHUNK))
                    is_starved = not data and not held[-1] and not member.eof
                    if (size := size + len(held[-1])) > HELD_BYTES:
                        yield from held
                        held, taken = [b""], bytearray()
                    if not member.eof:
                        data = member.unconsumed_tail or self._file.read(CHUNK)
                        if is_starved:
                            raise zlib.error
            except zlib.error:
                whole, fault = b"".join(held), fault or (CUT_SHORT if is_starved else PARTLY_LOST)
                if size <= HELD_BYTES and b"WARC/".startswith(whole[:5]) and b"\nWARC/1." not in whole:
                    yield DAMAGE
                else:
                    self.fault = self.fault or fault
                    yield whole + DAMAGE
                data = self._from_next_member(bytes(taken[1:] or data[1:]))
            else:
                if fault and not b"".join(held).startswith(b"WARC/"):
                    self.fault = PARTLY_LOST
                fault = ""
                yield from held
                data = self._past_padding(member.unused_data)
        self.fault = self.fault or fault

    def _past_padding(self, data: bytes) -> bytes:
        while not (data := data.lstrip(_PADDING)) and (data := self._file.read(CHUNK)):
            pass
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
