"""The log of the user's marks. They are appended to a file, since a running crawl is the only writer of its state."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from focused.base.errors import FocusedError
from focused.store.base import ReadableRecord
from focused.store.formats import MetadataKey

FILE_NAME = "marks.jsonl"


class Mark(NamedTuple):
    """The user's verdict on a page, and when it was given."""

    verdict: bool | None  # None takes a mark back
    made_at: int = 0  # in milliseconds since 1970, or 0 if that is not known


def post_marks(folder: Path, marks: Mapping[str, Mark]) -> dict[str, int]:
    """Log marks on URLs, and return the times of those that were logged.

    A mark without a time is made now. One with a time is left out if the log has a later mark on its URL.
    """
    if (folder / FILE_NAME).is_symlink():
        raise FocusedError(f"{folder / FILE_NAME} is a link, and marks would be written where it leads: remove it.")
    latest, now = mark_times(folder), time.time_ns() // 1_000_000
    times = {url: mark.made_at or max(now, latest.get(url, 0) + 1) for url, mark in marks.items()}
    times = {url: at for url, at in times.items() if at >= latest.get(url, 0)}
    entries = ({"url": url, "relevant": marks[url].verdict, "at": at} for url, at in times.items())
    lines = "".join(json.dumps(entry) + "\n" for entry in entries)
    if lines:
        with (folder / FILE_NAME).open("ab") as file:
            file.write(b"\n" + lines.encode())  # after any torn line
            file.flush()
            os.fsync(file.fileno())
    return times


def unread_marks(folder: Path, record: ReadableRecord) -> tuple[dict[str, bool | None], int]:
    """Return the marks that the crawl has not taken, and the value that `MetadataKey.MARKS_READ` gets when it has."""
    data, end = _whole_lines(folder, record.get_metadata(MetadataKey.MARKS_READ) or 0)
    return {url: verdict for url, verdict, _ in _marks_in(data)}, end


def mark_times(folder: Path) -> dict[str, int]:
    """Return when each URL was last marked or unmarked, in milliseconds since 1970."""
    return {url: at for url, _, at in _marks_in(_whole_lines(folder, 0)[0]) if at}


def verdict_times(folder: Path) -> dict[tuple[str, bool | None], int]:
    """Return when each URL was last given each of the verdicts that it has had."""
    return {(url, verdict): at for url, verdict, at in _marks_in(_whole_lines(folder, 0)[0])}


def _whole_lines(folder: Path, start: int) -> tuple[bytes, int]:
    """Return those from `start` on, and where they end."""
    data = b""
    with suppress(FileNotFoundError), (folder / FILE_NAME).open("rb") as file:
        start = start if start <= os.fstat(file.fileno()).st_size else 0  # the file has been removed and begun again
        file.seek(start)
        data = file.read()
    data = data[: data.rfind(b"\n") + 1]
    return data, start + len(data)


def _marks_in(data: bytes) -> Iterator[tuple[str, bool | None, int]]:
    """Yield each URL, its verdict and its time, which is 0 in the logs of earlier releases."""
    for line in filter(None, data.splitlines()):
        with suppress(ValueError, KeyError, TypeError):
            mark = orjson.loads(line)
            yield str(mark["url"]), None if mark["relevant"] is None else bool(mark["relevant"]), int(mark.get("at", 0))
