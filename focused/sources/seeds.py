"""Lists of URLs as people write them: `seeds`, `examples` and `counterexamples`."""

import csv
import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from focused.base.errors import FocusedError
from focused.base.files import MAX_FILE_BYTES, read_text, too_deep
from focused.base.spelling import option
from focused.base.terminal import program
from focused.extraction.urls import distinct, normalise, origin_of, resolve_url, route_of

_SCHEME = r"https?://"
_HOST = r"(?:localhost|\d{1,3}(?:\.\d{1,3}){3}|\[[\da-f:]+\]|(?:[\w-]+\.)+(?:[^\W\d_]{2,}|xn--[\w-]+)\.?)(?::\d+)?"
_FILE_NAME = re.compile(
    r"[^/]*\.(?:txt|csv|tsv|jsonl?|jl|list|lst|urls|xlsx?|dat|text|md|html?|php|aspx?|pdf)", re.IGNORECASE
)
_BARE = re.compile(rf"{_HOST}(?:[/?#].*)?", re.IGNORECASE)
_LOCAL = re.compile(r"localhost|\d+\.\d+\.\d+\.\d+|\[|[^/]*:(?!443\b)\d+", re.IGNORECASE)
_URL_COLUMN = re.compile(
    r"(?:(?:page|seed|start|source)[ _-]?)?(?:urls?|uri|links?|address|website|href|seeds?)", re.IGNORECASE
)
_WRAPPING = " \t\xa0\u200b\"'`<>\u201c\u201d\u2018\u2019"
_CREDENTIALS = re.compile(r"//([^/?#]*)@")
DELIMITERS = ",;\t|"


def read_urls(value: str, argument: str) -> tuple[list[str], dict[str, str]]:
    """Return the distinct URLs that `value` lists or whose file it names, and any `user:password` by origin."""
    urls = []
    credentials = {}
    for place, text in _entries(value.strip(_WRAPPING), argument):
        url = as_address(text)
        if url is None:
            shown = _CREDENTIALS.sub("//", text)[:80]
            raise FocusedError(f"{place}: {shown!r} is not an http or https URL. Correct or remove it.")
        urls.append(url)
        if login := _CREDENTIALS.match(text, text.find("//")):
            credentials[origin_of(url)] = unquote(login[1])
    if not urls:
        raise FocusedError(f"{option(argument, value)} holds no URLs: list one or more.")
    return [target.address or target.url for target in distinct(urls)], credentials


def _entries(value: str, argument: str) -> Iterator[tuple[str, str]]:
    path = Path(os.path.expanduser(value.removeprefix("file://")))
    if value and os.path.isdir(path) and os.path.isfile(path / "pages.json"):
        if os.path.getsize(path / "pages.json") > MAX_FILE_BYTES and os.path.isfile(path / "pages.jsonl"):
            return _streamed_entries(path / "pages.jsonl")
        path /= "pages.json"
    elif value and (shards := _filtered_files(path)):
        return chain.from_iterable(map(_filtered_entries, shards))
    if value and os.path.exists(path):
        _refuse_archive(path, argument)
        return ((f"{path}, {place}", text) for place, text in _file_entries(read_text(path), path))
    parts = _split(value)
    if len(parts) == 1 and "//" not in value and (as_url(value) is None or _FILE_NAME.fullmatch(value)):
        raise FocusedError(f"{option(argument)}: there is no file {value!r}. For a site, begin with https://.")
    return ((option(argument), part) for part in parts)


def _streamed_entries(path: Path) -> Iterator[tuple[str, str]]:
    """Yield the place and URL of each line of a crawl's pages.jsonl. The size limit holds for each line."""
    with path.open(encoding="utf-8", errors="replace") as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_FILE_BYTES), ""), 1):
            yield from ((f"{path}, line {number}", url) for _, url in _file_entries(line, path))


def _filtered_files(path: Path) -> list[Path]:
    """Return the files of what may be filter's output."""
    files = sorted(path.glob("[!.]*")) if os.path.isdir(path) else [path]
    return [file for file in files if file.name.lower().endswith(".jsonl.gz") and os.path.isfile(file)]


def _filtered_entries(path: Path) -> Iterator[tuple[str, str]]:
    """Yield the place and URL of each row of filter's output, but for those with no URL or judged off topic."""
    number = 0
    try:
        with gzip.open(path) as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_FILE_BYTES), b""), 1):
                row = json.loads(line) if line.strip() else {}
                if row.get("relevant") is not False and (url := url_in_row(row)):
                    yield f"{path}, line {number}", url
    except (OSError, EOFError, zlib.error, ValueError, AttributeError, RecursionError):
        raise FocusedError(f"{path} cannot be read as JSON Lines from line {max(number, 1)} on.") from None


def url_in_row(row: Mapping[str, Any]) -> str:
    """Return the URL among a record's fields or its metadata, or nothing."""
    places = (row, row.get("metadata"), row.get("meta"))
    urls = (place.get(name) for place in places if isinstance(place, Mapping) for name in ("url", "URL", "Url"))
    return next((url for url in urls if isinstance(url, str)), "")


def _refuse_archive(path: Path, argument: str) -> None:
    opening = b""
    with suppress(OSError, zlib.error):
        if path.is_file():  # a pipe can be read only once
            with path.open("rb") as file:
                opening = file.read(4096)
        opening = zlib.decompressobj(31).decompress(opening, 16) if opening.startswith(b"\x1f\x8b") else opening
    if opening.startswith((b"WARC/", b"PAR1")) or re.search(r"\.(?:warc|wet)(?:\.\w{2,3})?$", path.name):
        raise FocusedError(
            f"{option(argument)}: {path} holds pages, not URLs (it is a WARC or Parquet file)."
            f" To judge them: {program()} filter --topic TOPIC {path} -O out.jsonl"
        )


def _split(line: str) -> list[str]:
    """Split a list of URLs, keeping a comma that is inside one."""
    groups: list[list[str]] = []
    line = re.sub(r"(\s)\s{20,}|([,;])[,;]{20,}", r"\1\2", line)  # the next pattern's time grows with a run's square
    for piece in re.split(rf"[,;]*\s+(?={_SCHEME})|[,;]\s+|[,;]+(?=[\"']?{_SCHEME})|[,;]+$", line, flags=re.IGNORECASE):
        has_path, is_bare = False, "//" not in piece
        for part in piece.split(","):
            is_host = _BARE.fullmatch(part) and not _FILE_NAME.fullmatch(part) and (part[:4] == "www." or is_bare)
            is_continued = has_path and not is_host
            if is_continued:
                groups[-1].append(part)
            else:
                groups.append([part])
            has_path = "/" in part.rpartition("//")[2] or (is_continued and "//" not in part)
    return [url for group in groups if (url := ",".join(group).strip(_WRAPPING))]


def as_url(text: str) -> str | None:
    """Return the normalised URL that a person means by `text`."""
    address = as_address(text)
    return normalise(address) if address else None


def as_address(text: str) -> str | None:
    """Return the URL that a person means by `text`, with or without a scheme."""
    text = text.strip(_WRAPPING).removeprefix("//")
    if not re.match(rf"{_SCHEME}[^/\s]+(?:[/?#]|$)", text, re.IGNORECASE):
        if not _BARE.fullmatch(text) or _FILE_NAME.fullmatch(text):
            return None
        text = f"{'http' if _LOCAL.match(text) else 'https'}://{text}"
    address = resolve_url(text)
    return address and address + route_of(text)


def _file_entries(text: str, path: Path) -> Iterator[tuple[str, str]]:
    if re.match(r'\s*(?:\[\s*["{\[\]]|\{)', text):
        try:
            yield from _json_entries(text, path)
        except RecursionError:
            raise too_deep(path) from None
    elif table := _url_column(text):
        yield from _table_entries(text, *table)
    else:
        for number, line in enumerate(text.split("\n"), 1):
            if not line.strip():
                continue
            content = re.sub(r"(?:^|\s)#.*|^\s*(?:[-*\u2022]|\d+[.)])\s+", "", line).strip(_WRAPPING)
            yield from ((f"line {number}", url) for url in _split(content))


def _json_entries(text: str, path: Path) -> Iterator[tuple[str, str]]:
    decoder, position, values = json.JSONDecoder(), 0, []
    while start := re.compile(r"\S").search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise FocusedError(f"{path}, line {error.lineno}: not JSON ({error.msg}). Correct it.") from None
        except ValueError:
            raise FocusedError(f"{path} holds a number with too many digits. Remove it.") from None
        values += value if isinstance(value, list) else [value]
    for number, value in enumerate(values, 1):
        if isinstance(value, dict):
            value = next((url for name, url in value.items() if name.strip().lower() == "url"), "no url field")
        yield f"entry {number}", str(value)


def table_rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and cells of each row that is neither empty nor a comment."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    line = 1
    for row in reader:
        cells = [cell.strip(_WRAPPING) for cell in row]
        if any(cells) and not cells[0].startswith(("# ", "#http")):
            yield line, cells
        line = reader.line_num + 1


def _url_column(text: str) -> tuple[str, int, int] | None:
    """Return the delimiter, column and first line of a table's URLs, or None if `text` is a plain list."""
    found = []
    for delimiter in DELIMITERS:
        rows = [row for row, _ in zip(table_rows(text[:100_000], delimiter), range(20), strict=False)]
        for line, cells in rows:
            named = [i for i, cell in enumerate(cells) if _URL_COLUMN.fullmatch(cell)]
            linked = [i for i, cell in enumerate(cells) if as_url(cell)]
            if named and not linked:
                found.append((2, len(cells), delimiter, named[0], line + 1))
            elif len(linked) == 1 and len(cells) > 1 and _is_headless(delimiter, linked[0], rows, line):
                found.append((1, len(cells), delimiter, linked[0], line))
            if named or linked:
                break
    return max(found, key=lambda table: table[:2])[2:] if found else None


def _is_headless(delimiter: str, column: int, rows: list[tuple[int, list[str]]], line: int) -> bool:
    """Whether rows with no known title over their URLs are a table, and not URLs with commas in them."""
    widths = [len(cells) for number, cells in rows if number >= line]
    above = [len(cells) for number, cells in rows if number < line]
    if column or delimiter == "\t" or above[-1:] == widths[:1]:
        return True
    rest = [cells[1] for _, cells in rows if len(cells) > 1]
    is_text = any(" " in cell for cell in rest) or all(cell[:1].isupper() or not cell for cell in rest)
    return len(set(widths)) == 1 and is_text


def _table_entries(text: str, delimiter: str, column: int, first_line: int) -> Iterator[tuple[str, str]]:
    rows = list(table_rows(text, delimiter))
    width = max((len(cells) for line, cells in rows if line < first_line), default=0)
    for line, cells in rows:
        if line >= first_line and (len(cells) <= column or cells[column]):
            extra = max(0, len(cells) - width) if column == width - 1 else 0  # an unquoted comma in the last column
            entry = delimiter.join(cells[column : column + 1 + extra]).rstrip(delimiter) or delimiter.join(cells)
            if not _URL_COLUMN.fullmatch(entry):  # the title row again, where two files were joined
                yield f"line {line}", entry
