"""Text files as people save them."""

import codecs
import re
from pathlib import Path

from focused.base.errors import FocusedError

MAX_FILE_BYTES = 256 * 2**20  # some four million URLs
MAX_FILE_LINES = 5_000_000
_COMPRESSED = re.compile(rb"\x1f\x8b|BZh[1-9]1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd")  # gzip, bzip2, xz, Zstandard


def read_text(path: Path) -> str:
    """Read UTF-8, UTF-16 or Windows-1252, with or without a byte order mark, and with any line ends."""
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
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace")
    elif data[:200].count(0) > len(data[:200]) / 4:
        text = data.decode("utf-16-be" if data[:200].index(0) % 2 == 0 else "utf-16-le", "replace")
    else:
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = data.removeprefix(codecs.BOM_UTF8).decode("cp1252", "replace")
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    if text.count("\n") > MAX_FILE_LINES:
        raise FocusedError(f"{path} is too long: the limit is {MAX_FILE_LINES:,} lines. Give a part of it.")
    return text


def too_deep(path: Path) -> FocusedError:
    """Return what to raise for the RecursionError of reading JSON."""
    return FocusedError(f"{path} is JSON that is nested too deeply. It should be a list of objects.")
