"""Text files as people save them."""

import codecs
from pathlib import Path

from focused.base.errors import FocusedError


def read_text(path: Path) -> str:
    """Read UTF-8, UTF-16 or Windows-1252, with or without a byte order mark, and with any line ends."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise FocusedError(f"Cannot read {path}: {error.strerror}.") from None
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
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
