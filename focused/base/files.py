"""Files: reading the user's, writing ours whole or not at all, appending to them, and temporary rows."""

import os
import pickle
import re
import sys
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, BinaryIO, Self

from focused.base.errors import FocusedError

MAX_FILE_BYTES = 256 * 2**20  # some four million URLs
MAX_FILE_LINES = 5_000_000
_COMPRESSED = re.compile(rb"\x1f\x8b|BZh[1-9]1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd")  # gzip, bzip2, xz, Zstandard

BATCH_BYTES = 16 * 2**20
BATCH_ROWS = 10_000

__all__ = ["pack", "unpack", "zstd"]

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


_COMPRESSOR = zstd.ZstdCompressor(1)  # making one costs as much as using it

CHECKED_BYTES = 4096

Extent = tuple[int, int]  # the size of the final part, and a checksum of its last bytes
NOTHING: Extent = (0, 0)


@contextmanager
def replacing(path: Path, *, is_contested: bool = False) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place and permissions only when all went well.

    `is_contested` if others may write it too.
    """
    partial = path.with_name(f".{path.name}.{os.getpid() if is_contested else ''}partial")
    try:
        partial.unlink(missing_ok=True)  # in someone else's folder, it could be a link to any file
        with partial.open("xb") as file:
            copy_permissions(path, partial)
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def copy_permissions(earlier: Path, new: Path) -> None:
    """Give a file the mode and group of the one that it replaces, if there is one and the file system has them."""
    with suppress(OSError):
        if earlier.is_file():
            status = earlier.stat()
            new.chmod(status.st_mode & 0o777)
            if status.st_gid != new.stat().st_gid:
                os.chown(new, -1, status.st_gid)


def shipped(name: str) -> Traversable:
    """Return a file of the models folder, which is inside the package in a wheel or an egg."""
    packaged = files("focused") / "models" / name
    return packaged if packaged.is_file() else Path(__file__).parents[2] / "models" / name


def read_text(path: Path) -> str:
    """Read UTF-8, Windows-1252, or UTF-16 with a byte order mark, with any line ends."""
    try:
        with path.open("rb") as file:  # a pipe has no size, and may have no end
            is_too_large = path.stat().st_size > MAX_FILE_BYTES
            data = b"" if is_too_large else file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise FocusedError(f"Cannot read {path}: {error.strerror}.") from None
    if is_too_large or len(data) > MAX_FILE_BYTES:
        raise FocusedError(f"{path} is too large: the limit is {MAX_FILE_BYTES // 2**20} MiB. Give a part of it.")
    if _COMPRESSED.match(data):
        raise FocusedError(f"{path} is compressed: unpack it first.")
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise FocusedError(f"{path} is a workbook or an archive, not text: save it as CSV or plain text.")
    if "\0" in (text := text_of(data)):
        raise FocusedError(f"{path} is not text, or is UTF-16 with no byte order mark: save it as UTF-8.")
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    if text.count("\n") > MAX_FILE_LINES:
        raise FocusedError(f"{path} is too long: the limit is {MAX_FILE_LINES:,} lines. Give a part of it.")
    return text


def text_of(data: bytes) -> str:
    """Decode some of a user's file."""
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def too_deep(path: Path) -> FocusedError:
    """Return what to raise for the RecursionError of reading JSON."""
    return FocusedError(f"{path} is JSON that is nested too deeply. It should be a list of objects.")


class Spool:
    """Rows that wait in a temporary file until all their columns are known."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed on leaving the spool)
        self._count = 0
        self.columns: dict[str, None] = {}  # in the order first seen

    def add(self, row: Mapping[str, Any]) -> None:
        self.columns |= dict.fromkeys(row)
        pickle.dump(dict(row), self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def batches(self) -> Iterator[list[dict[str, Any]]]:
        self._file.seek(0)
        rows, start = [], 0
        for left in reversed(range(self._count)):
            rows.append(pickle.load(self._file))
            if not left or len(rows) == BATCH_ROWS or self._file.tell() - start > BATCH_BYTES:
                yield rows
                rows, start = [], self._file.tell()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()


def pack(body: bytes) -> bytes:
    return _COMPRESSOR.compress(body, _COMPRESSOR.FLUSH_FRAME) if body else b""


def unpack(packed: bytes) -> bytes:
    return zstd.decompress(packed) if packed else b""


def extent_of(path: Path, size: int) -> Extent:
    with suppress(OSError), path.open("rb") as file:
        start = file.seek(max(0, size - CHECKED_BYTES))
        if len(last := file.read(size - start)) == size - start:
            return size, zlib.crc32(last)
    return NOTHING


def is_intact(path: Path, extent: Extent) -> bool:
    return not path.is_symlink() and extent_of(path, extent[0]) == extent  # a link could lead to any file


@contextmanager
def continuing(path: Path, extent: Extent, ending: bytes = b"") -> Iterator[BinaryIO]:
    """Write on from the final part, and add the `ending`. After an error, the file holds just those two."""
    if extent == NOTHING:
        with replacing(path) as file:
            yield file
            file.write(ending)
        return
    try:
        with path.open("r+b") as file:
            file.seek(extent[0])
            yield file
            file.write(ending)
            file.truncate()
    except BaseException:
        with suppress(OSError), path.open("r+b") as file:
            file.truncate(file.seek(extent[0]))
            file.write(ending)
        raise
