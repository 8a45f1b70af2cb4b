"""Files that grow with a crawl: a part that is final, and an end that is written anew each time."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from focused.base.files import replacing

CHECKED_BYTES = 4096

Extent = tuple[int, int]  # the size of the final part, and a checksum of its last bytes
NOTHING: Extent = (0, 0)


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
