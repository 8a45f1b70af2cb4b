"""Bytes to text, whatever the page declares."""

from resiliparse.parse.encoding import detect_encoding
from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding, read_bom


def decode(body: bytes, content_type: str = "") -> str:
    """Decode by byte order mark, else as UTF-8 if it is that, else as declared, else by detection.

    Text in a legacy encoding is almost never valid UTF-8 by chance, so validity outranks a declaration.
    """
    marked, mark = read_bom(body)
    if marked and mark:
        return body[len(mark) :].decode(marked, "replace")
    declared = [name for name in (http_content_type_encoding(content_type), html_body_declared_encoding(body)) if name]
    seven_bit = [name for name in declared if name.startswith("iso2022")]
    wide = [name for name in declared if name.startswith("utf-16")] if b"\0" in body[:64] else []
    for encoding in (*seven_bit, *wide, "utf-8", *(name for name in declared if not name.startswith("utf-"))):
        try:
            return body.decode(encoding)
        except (UnicodeError, LookupError):
            continue
    lenient = body.decode("utf-8", "replace")
    damaged = lenient.count("\ufffd")
    if len(lenient) - len(lenient.encode("ascii", "ignore")) > 2 * damaged:  # UTF-8 with a few bad bytes
        return lenient
    try:
        return body.decode(detect_encoding(body) or "cp1252", "replace")
    except LookupError:
        return body.decode("cp1252", "replace")
