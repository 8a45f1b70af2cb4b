"""The user's marks on pages: reading a file of them, giving them to a crawl, and noting what they changed."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from math import inf
from pathlib import Path

from focused.base.errors import FocusedError
from focused.base.files import read_text, too_deep
from focused.crawler.crawl import Crawl
from focused.crawler.lookup import as_crawled, find_page
from focused.frontier.base import Links
from focused.sources.seeds import DELIMITERS, as_url, table_rows
from focused.store.base import ReadableRecord, bare_pages
from focused.store.formats import MetadataKey
from focused.store.mark_log import Mark, post_marks, unread_marks, verdict_times
from focused.store.pages import Status

# Spreadsheets translate TRUE and FALSE when they save.
_RIGHT = "true yes y 1 1.0 right relevant wahr vrai verdadero vero waar"
_WRONG = "false no n 0 0.0 wrong irrelevant falsch faux falso onwaar"
_VERDICTS: dict[str, bool | None] = {"on topic": True, "off topic": False, "unmarked": None}
_VERDICTS |= dict.fromkeys(_RIGHT.split(), True) | dict.fromkeys(_WRONG.split(), False)
_VERDICT_COLUMN = re.compile("relevant|verdict|mark|label")

NAMED_URLS = 3


def read_feedback(path: Path) -> dict[str, bool | None]:
    """Return each URL's verdict in a file of marks, or None where its mark is taken back."""
    return {url: mark.verdict for url, mark in read_marks(path).items()}


def read_marks(path: Path) -> dict[str, Mark]:
    """Return each URL's latest mark in a file. Rows with an empty verdict are passed over."""
    text = read_text(path)
    marks: dict[str, Mark] = {}
    for place, address, verdict, marked_at in (
        _json_marks(text, path) if text.lstrip()[:1] in ("[", "{") else _table_marks(text, path)
    ):
        url, word = as_url(address), verdict.strip().lower()
        if url is None:
            raise FocusedError(f"{path}, {place}: {address[:80]!r} is not an http or https URL. Correct or remove it.")
        if not word:
            continue
        if word not in _VERDICTS:
            raise FocusedError(f"{path}, {place}: {verdict[:40]!r} is no verdict. Write true, false or unmarked.")
        mark = Mark(_VERDICTS[word], _milliseconds(marked_at, f"{path}, {place}"))
        other = marks.setdefault(url, mark)
        if other.verdict != mark.verdict and (other.made_at == mark.made_at or not (other.made_at and mark.made_at)):
            raise FocusedError(f"{path}, {place}: {url} is marked both ways. Remove one.")
        marks[url] = max(other, mark, key=_by_time)
    if not marks:
        raise FocusedError(f"{path} holds no marks: it needs the columns url and relevant.")
    return marks


def _milliseconds(marked_at: str, where: str) -> int:
    """Return a time in ISO 8601 as milliseconds since 1970, or 0 for an empty one."""
    if not marked_at.strip():
        return 0
    try:
        return round(1000 * datetime.fromisoformat(marked_at.strip()).timestamp())
    except (ValueError, OverflowError, OSError):
        raise FocusedError(
            f"{where}: {marked_at[:40]!r} is no time such as 2026-03-31T14:00:00Z. Correct it, or leave it empty."
        ) from None


def _by_time(mark: Mark) -> float:
    return mark.made_at or inf  # a mark without a time is made when it is applied


def _json_marks(text: str, path: Path) -> list[tuple[str, str, str, str]]:
    try:
        loaded = json.loads(text)
        if isinstance(loaded, dict):
            loaded = [{"url": url, "relevant": verdict} for url, verdict in loaded.items()]
        rows = [(item["url"], item["relevant"], item.get("marked_at")) for item in loaded]
        return [
            (f"entry {n}", str(url), "" if verdict is None else str(verdict), str(marked_at or ""))
            for n, (url, verdict, marked_at) in enumerate(rows, 1)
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
            names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
            verdicts = [index for index, name in enumerate(names) if _VERDICT_COLUMN.fullmatch(name)]
            if "url" in names and verdicts:
                columns = (names.index("url"), verdicts[0], names.index("markedat") if "markedat" in names else None)
                continue
            if columns is None and len(cells) == 2 and as_url(cells[0]) and cells[1].lower() in _VERDICTS:
                columns = (0, 1, None)  # no title row
            if columns:
                address, verdict, marked_at = (cells[n] if n is not None and n < len(cells) else "" for n in columns)
                yield f"line {line}", address, verdict, marked_at
        if columns:
            return


def give_marks(
    folder: Path,
    record: ReadableRecord,
    links: Links,
    marks: Mapping[str, Mark],
    *,
    examples: Mapping[str, bool] | None = None,
    seeds: Collection[str] = (),
) -> tuple[int, list[str]]:
    """Log marks for the crawl to take, each under its page's URL. Return how many were, and lines for the user.

    `examples` are marks too, but one that was given before is as old as it was then. A mark on a URL that has no page
    is logged as well. The lines name those that are not about to be fetched as `seeds`.
    """
    examples = examples or {}
    if not marks and not examples:
        return 0, []
    pages = {url for _, url, status, _ in record.verdicts() if status not in (Status.REPLACED, Status.GONE)}
    renders = bool((record.get_metadata(MetadataKey.JOB) or {}).get("render"))
    crawled = {url: as_crawled(url, renders=renders) for url in (*examples, *marks)}
    page_of = {url: find_page(links, pages, own) or own if pages else url for url, own in crawled.items()}
    times = verdict_times(folder)
    given = {
        page_of[url]: Mark(verdict, max(times.get((each, verdict), 0) for each in (url, page_of[url])))
        for url, verdict in examples.items()
    }
    given |= {page_of[url]: marks[url] for url in sorted(marks, key=lambda url: _by_time(marks[url]))}
    logged, lines = len(post_marks(folder, given)), []
    if pages and (unknown := [url for url in marks if page_of[url] not in pages and url not in seeds]):
        named = ", ".join(unknown[:NAMED_URLS])
        lines.append(
            f"{len(unknown):,} of {len(marks):,} marks are on URLs that this crawl does not have, such as {named}"
        )
    if outdated := len(given) - logged:
        lines.append(f"Left out {outdated:,} of the marks, since the crawl has later ones on the same pages.")
    return logged, lines


def take_marks(crawl: Crawl, folder: Path) -> bool:
    """Have the crawl take the logged marks that it lacks. Return whether any was new."""
    record = crawl.store.record
    posted, read_to = unread_marks(folder, record)
    marks = {url: verdict for url, verdict in posted.items() if crawl.labels.marks.get(url) != verdict}
    if marks:
        record.set_metadata(MetadataKey.BEHIND, True)
        crawl.learner.review()  # or what the crawl has learned since would be put down to the marks
        before = _kept(crawl)
        crawl.learner.mark(marks)
        after = _kept(crawl)
        earlier = set((record.get_metadata(MetadataKey.CHANGED) or {}).get("all", ()))
        changed = {"added": after - before, "removed": before - after, "all": earlier ^ before ^ after}
        record.set_metadata(MetadataKey.CHANGED, {name: sorted(ids) for name, ids in changed.items()})
    if posted:
        record.set_metadata(MetadataKey.MARKS_READ, read_to)
    return bool(marks)


def _kept(crawl: Crawl) -> set[int]:
    return {page.id for page in bare_pages(crawl.store.record) if page.is_kept}
