"""The records of WARC, WET, JSON Lines and Parquet files, one at a time, whatever they are compressed with.

An uncompressed WARC or JSON Lines file has no end mark, so a cut exactly between two records cannot be seen.
"""

import codecs
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from focused.base.errors import FocusedError
from focused.base.files import text_of
from focused.base.limits import MAX_BODY_BYTES, MAX_HEADER_BYTES
from focused.extraction.document import Document, RawResponse
from focused.filtering.streams import CHUNK, CUT_SHORT, DAMAGE, PARTLY_LOST, Buffer, Stream
from focused.output.parquet import need_parquet
from focused.output.values import depth_of

MAX_RECORD_BYTES = 4 * MAX_BODY_BYTES
MAX_DEPTH = 100  # of lists and objects in a row; real ones stay under 10
PARQUET_ROWS = 256
PARQUET_BYTES = 2**29  # that a batch would take if each of its rows were as large as its whole row group
TOO_LARGE = "too large"
TOO_DEEP = "nested too deeply"
NO_HEADER = "no WARC header"

_NEVER_EMPTY = (".gz", ".bz2", ".xz", ".zst", ".zstd", ".parquet")
_DECODER = json.JSONDecoder(strict=False)
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([\[{])|([\]}])', re.DOTALL)
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_WARC = b"WARC/1."
_LENGTH = re.compile(rb"\ncontent-length:\s*(\d{1,18})\s*$", re.IGNORECASE | re.MULTILINE)
_TYPE = re.compile(rb"\nwarc-type:\s*(\w+)", re.IGNORECASE)
_PAGE_TYPES = (b"response", b"resource", b"conversion")
_RECORD_END = re.compile(rb"\r\n\r\n|[\r\n]*(?:WARC/|\Z)")


@dataclass(frozen=True, slots=True)
class BadRecord:
    """A record that could not be read, with its place and the cause."""

    where: str
    cause: str


@dataclass(frozen=True, slots=True)
class BadFile:
    """A file that could not be read whole. It costs more than a damaged record, and often nobody can tell how much."""

    path: str
    fault: str
    is_download: bool = False  # it is the download that failed


@dataclass(frozen=True, slots=True)
class CrawledPage:
    """A page as a crawl's folder stores it."""

    url: str
    fetched_at: str
    stored: RawResponse | Document  # the second where only its text may be used


Content = bytes | dict[str, Any] | Path | CrawledPage  # the first is a whole WARC record, and the path a document's


@dataclass(frozen=True, slots=True)
class InputRecord:
    """One record of an input, not yet read as a page."""

    where: str
    content: Content
    size: int


InputRecords = Iterator[InputRecord | BadRecord | BadFile]


def records_in(file: IO[bytes], path: str, types: dict[str, list[Any]], max_row_bytes: int = 0) -> InputRecords:
    """Return the file's records, telling the format by its content, or raise FocusedError at once.

    A Parquet file adds its columns to `types`.
    """
    limit = max_row_bytes or MAX_RECORD_BYTES
    opening = file.peek(4)[:4]  # type: ignore[attr-defined]
    if not opening and path.lower().endswith(_NEVER_EMPTY):
        return iter([BadFile(path, "is empty")])
    if opening == b"PAR1":
        if not file.seekable():
            raise FocusedError(f"{path} is a pipe, and Parquet is read from its end: save it as a file first.")
        need_parquet()
        return _parquet_rows(file, path, types, limit)
    stream = Stream(file)
    return _with_one_loss(_parsed(Buffer(stream.chunks()), path, limit), stream, path)


def _with_one_loss(records: InputRecords, stream: Stream, path: str) -> InputRecords:
    fault = ""
    for record in records:
        if isinstance(record, BadFile):
            fault = record.fault
        else:
            yield record
    if fault := stream.fault or fault:
        yield BadFile(path, fault)


def _parsed(buffer: Buffer, path: str, limit: int) -> InputRecords:
    buffer.fill(CHUNK)
    if buffer.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        buffer = Buffer(text.encode() for text in codecs.iterdecode(buffer.rest(), "utf-16", "replace"))
        buffer.fill(CHUNK)
    opening = bytes(buffer.data[:CHUNK]).removeprefix(codecs.BOM_UTF8).lstrip()
    if opening.startswith(b"PAR1"):
        raise FocusedError(f"{path} is a Parquet file inside an archive: unpack it first.")
    if opening.startswith(b"WARC/") or (
        not opening.startswith((b"{", b"[")) and re.search(r"\.w(?:arc|et)\b[^/]*$", path)
    ):
        return _warc_records(buffer, path)
    if re.match(rb"\[\s*(?:\{|\]\s*$)", opening) or re.match(rb'\{\s*\n\s*"', opening):
        return _json_values(buffer, path, limit)
    if not opening or re.search(rb'^\s*\{"|\A\s*(?:[{\0]|\[\[)', opening, re.MULTILINE) or opening.endswith(DAMAGE):
        return _json_lines(buffer, path, limit)
    raise FocusedError(
        f"{path} is not a WARC, WET, JSON Lines or Parquet file: convert it, or for loose documents give their folder."
    )


def _warc_records(buffer: Buffer, path: str) -> InputRecords:
    """Yield the records that may hold a page, whole and unparsed: the workers parse them with warcio.

    warcio and FastWARC trust a record's length, so they give a record that is cut short with part of the next one.
    """
    number = 0
    while buffer.fill(1):
        if buffer.data[:1].isspace():
            buffer.take(1)
            continue
        number += 1
        where = f"{path}, record {number}"
        head = buffer.find(b"\r\n\r\n", MAX_HEADER_BYTES) + 4
        end = _declared_end(buffer, head)
        if _is_record_end(buffer, end):
            record = buffer.take(end)
            if not (kind := _TYPE.search(record, 0, head)):
                yield BadRecord(where, NO_HEADER)
            elif kind[1].lower() in _PAGE_TYPES:
                yield InputRecord(where, record, end)
            continue
        if end:
            cause = TOO_LARGE if end > MAX_RECORD_BYTES else "cut short"
            is_unfinished = len(buffer.data) < end
        else:
            cause = NO_HEADER
            is_unfinished = head < 4 and _WARC.startswith(buffer.data[: len(_WARC)])
        yield BadRecord(where, cause)
        buffer.take(1)
        buffer.skip_to(_WARC)
        if not buffer.data and cause != TOO_LARGE and (is_unfinished or number == 1):
            yield BadFile(path, CUT_SHORT if is_unfinished else "holds no WARC record")


def _declared_end(buffer: Buffer, head: int) -> int:
    """Return where the first record ends by its header, which has `head` bytes, or 0 if that is no WARC header."""
    if head <= 4 or not buffer.data.startswith(b"WARC/") or buffer.data.find(_WARC, 1, head) >= 0:
        return 0
    length = _LENGTH.search(bytes(buffer.data[:head]))
    return head + int(length[1]) if length else 0


def _is_record_end(buffer: Buffer, end: int) -> bool:
    """Whether a record that is not too large ends there: a blank line, another record or the file's end follows."""
    if not 0 < end <= MAX_RECORD_BYTES or not buffer.fill(end):
        return False
    buffer.fill(end + 16)
    return bool(_RECORD_END.match(bytes(buffer.data[end : end + 16])))


def _json_lines(buffer: Buffer, path: str, limit: int) -> InputRecords:
    buffer.fill(CHUNK)
    is_old_mac = buffer.find(b"\n", limit) < 0 and b"\r" in buffer.data
    end, number = b"\r" if is_old_mac else b"\n", 0
    while buffer.fill(1):
        where, place = f"{path}, line {(number := number + 1)}", buffer.find(end, limit)
        if place < 0 and len(buffer.data) >= limit:
            buffer.skip_to(end)
            buffer.take(1)
            yield BadRecord(where, TOO_LARGE)
        elif line := buffer.take(place + 1 or len(buffer.data)).strip(b" \t\r\n\x1a").removeprefix(codecs.BOM_UTF8):
            try:
                yield _row(where, _DECODER.decode(line.decode() if line.isascii() else text_of(line)), len(line))
            except RecursionError:
                yield BadRecord(where, TOO_DEEP)
            except ValueError:
                yield BadRecord(where, "not JSON")
                if place < 0 and re.match(rb'\{\s*(?:"|$)', line) and _end_of_value(line.decode("latin-1")) is None:
                    yield BadFile(path, CUT_SHORT)


def _end_of_value(text: str) -> int | None:
    """Return where the first bracket is closed, however deeply others are nested in it."""
    depth = 0
    for token in _JSON_TOKEN.finditer(text):
        if token[1]:
            depth += 1
        elif token[2] and not (depth := depth - 1):
            return token.end()
    return None


def _json_values(buffer: Buffer, path: str, limit: int) -> InputRecords:
    """Read an array, or objects that each take several lines. Nothing can be read after one that is not JSON."""
    pieces = codecs.iterdecode(buffer.rest(), "utf-8-sig", "surrogateescape")
    text, number, is_in_array = "", 1, False
    while True:
        rest = text.lstrip(" \t\r\n\x1a[],")
        if brackets := re.findall(r"[\[\]]", text[: len(text) - len(rest)]):
            is_in_array = brackets[-1] == "["
        text, where = rest, f"{path}, entry {number}"
        try:
            value, end = _DECODER.raw_decode(text)
            if _ESCAPED_BYTE.search(text, 0, end):
                value = _DECODER.decode(text_of(text[:end].encode(errors="surrogateescape")))
            record = _row(where, value, end)
        except RecursionError:
            record, end = BadRecord(where, TOO_DEEP), _end_of_value(text) or 0
        except ValueError:
            end = 0
        if end:
            yield record
            text, number = text[end:], number + 1
            continue
        more = io.StringIO()
        while more.tell() <= len(text) < limit and (piece := next(pieces, None)) is not None:
            more.write(piece)
        if not more.tell():
            break
        text += more.getvalue()
    if len(text) >= limit or _end_of_value(text):
        yield BadFile(path, f"cannot be read from entry {number} on, which is not JSON or is too large")
    elif text or is_in_array:
        yield BadFile(path, CUT_SHORT)


def _row(where: str, value: object, size: int) -> InputRecord | BadRecord:
    if not isinstance(value, dict):
        return BadRecord(where, "not a JSON object")
    return InputRecord(where, value, size) if depth_of(value) <= MAX_DEPTH else BadRecord(where, TOO_DEEP)


def _parquet_rows(file: IO[bytes], path: str, types: dict[str, list[Any]], limit: int) -> InputRecords:
    from pyarrow import ArrowException, parquet

    try:
        table = parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True)
    except (ArrowException, OSError, ValueError):
        file.seek(-4, io.SEEK_END)
        yield BadFile(path, "is not readable as Parquet" if file.read() == b"PAR1" and file.tell() > 4 else CUT_SHORT)
        return
    for field in table.schema_arrow:
        if field.type not in types.setdefault(field.name, []):
            types[field.name].append(field.type)
    start, is_whole = 0, True
    for index in range(table.num_row_groups):
        group = table.metadata.row_group(index)
        number, start = start, start + group.num_rows
        if group.num_rows == 1 and group.total_byte_size > limit:
            yield BadRecord(f"{path}, row {start}", TOO_LARGE)
            continue
        at_once = min(PARQUET_ROWS, PARQUET_BYTES // (group.total_byte_size + 1) + 1)
        try:
            for batch in table.iter_batches(at_once, [index], use_threads=False):
                for row in _batch_rows(batch, limit):
                    where = f"{path}, row {(number := number + 1)}"
                    yield (
                        BadRecord(where, row)
                        if isinstance(row, str)
                        else InputRecord(where, row, batch.nbytes // len(batch))
                    )
        except (ArrowException, OSError, ValueError):
            yield from (BadRecord(f"{path}, row {n + 1}", "not readable as Parquet") for n in range(number, start))
            is_whole = False
    if not is_whole:
        yield BadFile(path, PARTLY_LOST)


def _batch_rows(batch: Any, limit: int) -> list[dict[str, Any] | str]:
    """Return each row, or why it cannot be read."""
    import pyarrow as pa

    size = sum((c.dictionary_decode() if pa.types.is_dictionary(c.type) else c).nbytes for c in batch.columns)
    if size <= limit:
        with suppress(ValueError, OverflowError):  # such as text that is not UTF-8, or a year past 9999
            return list(batch.to_pylist())
    if len(batch) == 1:
        return [TOO_LARGE if size > limit else "not readable as Parquet"]
    return [row for place in range(len(batch)) for row in _batch_rows(batch.slice(place, 1), limit)]
