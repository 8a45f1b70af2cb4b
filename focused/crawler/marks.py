"""The user's marks on pages: reading a file of them, giving them to a crawl, and noting what they changed."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from focused.base.errors import FocusedError
from focused.base.files import read_text, too_deep
from focused.crawler.crawl import Crawl
from focused.extraction.urls import spellings
from focused.frontier.base import Ending, Links
from focused.sources.seeds import DELIMITERS, as_url, table_rows
from focused.store.base import bare_pages
from focused.store.formats import MetadataKey
from focused.store.mark_log import post_marks, unread_marks

# Spreadsheets translate TRUE and FALSE when they save.
_RIGHT = "true yes y 1 1.0 right relevant wahr vrai verdadero vero waar"
_WRONG = "false no n 0 0.0 wrong irrelevant falsch faux falso onwaar"
_VERDICTS: dict[str, bool | None] = {"on topic": True, "off topic": False, "unmarked": None}
_VERDICTS |= dict.fromkeys(_RIGHT.split(), True) | dict.fromkeys(_WRONG.split(), False)
_VERDICT_COLUMN = re.compile("relevant|verdict|mark|label")

NAMED_URLS = 3


def read_feedback(path: Path) -> dict[str, bool | None]:
    """Return each URL's verdict, or None to take its mark back. Rows with an empty verdict are passed over."""
    return read_timed_feedback(path)[0]


def read_timed_feedback(path: Path) -> tuple[dict[str, bool | None], dict[str, int]]:
    """Also return when the marks were made, in milliseconds since 1970, for those whose `marked_at` says so."""
    text = read_text(path)
    times: dict[str, int] = {}
    marks: dict[str, bool | None] = {}
    for place, address, verdict, marked_at in (
        _json_marks(text, path) if text.lstrip()[:1] in ("[", "{") else _table_marks(text, path)
    ):
        url, word = as_url(address), verdict.strip().lower()
        if url is None:
            raise FocusedError(f"{path}, {place}: {address[:80]!r} is not an http or https URL. Correct or remove it.")
        if word and word not in _VERDICTS:
            raise FocusedError(f"{path}, {place}: {verdict[:40]!r} is no verdict. Write true, false or unmarked.")
        if word and marks.setdefault(url, _VERDICTS[word]) != _VERDICTS[word]:
            raise FocusedError(f"{path}, {place}: {url} is marked both ways. Remove one.")
        with suppress(ValueError, OverflowError, OSError):
            times[url] = round(1000 * datetime.fromisoformat(marked_at.strip()).timestamp())
    if not marks:
        raise FocusedError(f"{path} holds no marks: it needs the columns url and relevant.")
    return marks, times


def _json_marks(text: str, path: Path) -> list[tuple[str, str, str, str]]:
    try:
        loaded = json.loads(text)
        pairs = loaded.items() if isinstance(loaded, dict) else [(item["url"], item["relevant"]) for item in loaded]
        return [
            (f"entry {n}", str(url), "" if verdict is None else str(verdict), "")
            for n, (url, verdict) in enumerate(pairs, 1)
        ]
    except RecursionError:
        raise too_deep(path) from None
    except (ValueError, KeyError, TypeError):
        raise FocusedError(
            f"{path} is not a JSON list of objects with url and relevant. Save it again from the report."
        ) from None


def _table_marks(text: str, path: Path) -> Iterator[tuple[str, str, str, str]]:
    for delimiter in DELIMITERS:
        columns = None
        for line, cells in table_rows(text, delimiter):
            names = [re.sub(r"\W", "", cell.lower()) for cell in cells]
            verdicts = [index for index, name in enumerate(names) if _VERDICT_COLUMN.fullmatch(name)]
            if "url" in names and verdicts:
                columns = (names.index("url"), verdicts[0], names.index("marked_at") if "marked_at" in names else None)
                continue
            if columns is None and len(cells) == 2 and as_url(cells[0]) and cells[1].lower() in _VERDICTS:
                columns = (0, 1, None)  # no title row
            if columns:
                address, verdict, marked_at = (cells[n] if n is not None and n < len(cells) else "" for n in columns)
                yield f"line {line}", address, verdict, marked_at
        if columns:
            return


def take_marks(crawl: Crawl, folder: Path, given: Mapping[str, bool | None] | None = None) -> bool:
    """Take the marks made on the live page, and then those `given`. Return whether any was new."""
    record = crawl.store.record
    if given:
        standing = {**crawl.marks, **unread_marks(folder, record)[0]}
        post_marks(folder, {url: verdict for url, verdict in given.items() if standing.get(url) != verdict})
    posted, read_to = unread_marks(folder, record)
    marks = {url: verdict for url, verdict in posted.items() if crawl.marks.get(url) != verdict}
    if marks:
        record.set_metadata(MetadataKey.BEHIND, True)
        crawl.learner.review()  # or what the crawl has learned since would be put down to the marks
        before = _kept(crawl)
        crawl.mark(marks)
        after = _kept(crawl)
        earlier = set((record.get_metadata(MetadataKey.CHANGED) or {}).get("all", ()))
        changed = {"added": after - before, "removed": before - after, "all": earlier ^ before ^ after}
        record.set_metadata(MetadataKey.CHANGED, {name: sorted(ids) for name, ids in changed.items()})
    if posted:
        record.set_metadata(MetadataKey.MARKS_READ, read_to)
    return bool(marks)


def unknown_marks_lines(links: Links, urls: Collection[str]) -> Iterator[str]:
    """Say how many of the marked URLs are not pages of the crawl: the file may be another crawl's."""
    unknown = [url for url in urls if not _is_fetched(links, url)]
    if unknown:
        named = ", ".join(unknown[:NAMED_URLS])
        yield f"{len(unknown):,} of {len(urls):,} marks are on URLs that this crawl does not have, such as {named}"


def _is_fetched(links: Links, url: str) -> bool:
    return any(entry and entry.ending == Ending.FETCHED for entry in map(links.find, spellings(url)))


def _kept(crawl: Crawl) -> set[int]:
    return {page.id for page in bare_pages(crawl.store.record) if page.is_kept}
