"""Which rows an export has: each URL's latest download, less those that the cuts remove, less duplicates."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from focused.base.files import pack, unpack
from focused.corpus.options import ExportOptions, day_of
from focused.corpus.segments import count_words
from focused.corpus.sources import DUPLICATE, OFF_TOPIC, AnySource, CrawlSource, Download, SourceRow, part_id
from focused.corpus.versions import Version, standing
from focused.crawler.dedup import Duplicates, is_copy, sketch_of
from focused.extraction.document import Document
from focused.extraction.strings import NO_ADDRESS
from focused.extraction.urls import spellings
from focused.store.items import content_hash, page_id, real_url

SAME_URL = "same URL"
LOW_RELEVANCE, TOO_SHORT, UNDATED, TOO_OLD, TOO_NEW = "low relevance", "too short", "undated", "too old", "too new"
_REJECTIONS = (OFF_TOPIC, LOW_RELEVANCE, DUPLICATE)  # a duplicate shares the verdict on its original


class Selection:
    """The rows that an export has. They wait in a temporary database."""

    def __init__(self, sources: Sequence[AnySource], options: ExportOptions) -> None:
        self._sources = sources
        self._options = options
        self._db = sqlite3.connect("")  # on disk, and deleted when it is closed
        self._db.execute("CREATE TABLE versions (number INTEGER PRIMARY KEY, key, has_url, size, cut, version)")
        self._db.execute("CREATE TABLE contents (number INTEGER PRIMARY KEY, source, data)")
        self._db.execute("CREATE TABLE chosen (number INTEGER PRIMARY KEY, key, size, position, is_part)")
        self.removed = Counter[str]()  # rows, by cause

    def read(self) -> None:
        """Read all sources, and choose."""
        with_pages = self._options.text == "markdown" or bool(self._options.chunk_words)
        downloads = (
            (place, download)
            for place, source in enumerate(self._sources)
            for download in source.downloads(with_pages=with_pages)
        )
        for number, (place, download) in enumerate(downloads):
            self._add(number, place, download)
        query = "SELECT key, has_url, size, cut, version FROM versions ORDER BY key, number"
        for key, group in groupby(self._db.execute(query), itemgetter(0)):
            self._choose(key, list(group))
        self._cut_duplicates()
        self._db.execute("UPDATE chosen SET is_part = key IN (SELECT key FROM chosen GROUP BY key HAVING count(*) > 1)")

    def __len__(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM chosen").fetchone()[0])

    def __iter__(self) -> Iterator[tuple[int, SourceRow]]:
        """Yield each row with the place of its source, in the order in which their pages were first read."""
        for number, is_part in self._db.execute("SELECT number, is_part FROM chosen ORDER BY position"):
            place, found = self._row(number)
            if is_part:
                found.row["id"] = part_id(found.row["id"], found.row["text"])
            yield place, found

    def close(self) -> None:
        self._db.close()

    def _add(self, number: int, place: int, download: Download) -> None:
        source, found, url = self._sources[place], download.found, real_url(download.url)
        text, cut = (text_in(found.row), self._cut_of(found.row)) if found else ("", download.cause)
        version = Version(
            number=number,
            source=place,
            time=download.time,
            topic=source.topic,
            is_crawled=isinstance(source, CrawlSource),
            is_marked=download.is_marked,
            is_rejected=cut in _REJECTIONS or bool(found and found.row.get("relevant") is False),
            text_hash=content_hash(text) if found else None,
        )
        key = page_id(f"{spellings(url)[0]}#{download.url.partition('#')[2]}" if url else download.url, text)
        values = (number, key, bool(url), len(text), cut, pickle.dumps(version))
        self._db.execute("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?)", values)
        if not cut and found:
            self._db.execute("INSERT INTO contents VALUES (?, ?, ?)", (number, place, pack(pickle.dumps(tuple(found)))))

    def _choose(self, key: str, stored: list[tuple[str, bool, int, str, bytes]]) -> None:
        """Apply the cuts to what stands of one URL's versions, and count each of its rows that is left out."""
        facts = {pickle.loads(version): (size, cut) for _, _, size, cut, version in stored}
        rows = [version for version in facts if version.has_row]
        if not rows:
            return
        chosen = standing(list(facts))
        if others := len(rows) - len(chosen):
            has_url = stored[0][1]
            self.removed[SAME_URL if has_url else DUPLICATE] += others
        for version in chosen:
            size, cut = facts[version]
            if cut:
                self.removed[cut] += 1
            else:
                position = rows[0].number if version is chosen[0] else version.number
                self._db.execute("INSERT INTO chosen VALUES (?, ?, ?, ?, 0)", (version.number, key, size, position))

    def _cut_of(self, row: dict[str, Any]) -> str:
        options = self._options
        if options.min_relevance and not (row.get("relevance") or 0) >= options.min_relevance:
            return LOW_RELEVANCE
        if options.min_words and count_words(text_in(row)) < options.min_words:
            return TOO_SHORT
        if not options.since and not options.until:
            return ""
        if (published := published_on(row)) is None:
            return UNDATED
        if options.since and published < options.since:
            return TOO_OLD
        return TOO_NEW if options.until and published > options.until else ""

    def _cut_duplicates(self) -> None:
        """Longer pages go first, so that an excerpt gives way to its article. A crawl has compared its own pages."""
        if len(self._sources) == 1 and isinstance(self._sources[0], CrawlSource):
            return
        duplicates = Duplicates()
        for (number,) in self._db.execute("SELECT number FROM chosen ORDER BY size DESC, key").fetchall():
            source, found, document = self._page(number)
            sketch = sketch_of(document)
            others = (self._page(other) for other in duplicates.candidates(document.url, sketch))
            originals = (other for by, _, other in others if by is not source or not isinstance(source, CrawlSource))
            if document.text and any(_repeats(source, found, document, original) for original in originals):
                self._db.execute("DELETE FROM chosen WHERE number = ?", (number,))
                self.removed[DUPLICATE] += 1
            else:
                duplicates.add(number, document.url, sketch)

    def _row(self, number: int) -> tuple[int, SourceRow]:
        place, data = self._db.execute("SELECT source, data FROM contents WHERE number = ?", (number,)).fetchone()
        return place, SourceRow(*pickle.loads(unpack(data)))

    def _page(self, number: int) -> tuple[AnySource, SourceRow, Document]:
        place, found = self._row(number)
        return self._sources[place], found, document_in(found.row)


def _repeats(source: AnySource, found: SourceRow, document: Document, original: Document) -> bool:
    """Whether the document is a copy of `original`. Its download is read again only if its text says so."""
    return is_copy(document, original) and (
        not found.number or is_copy(source.as_crawled(found.number, document), original)
    )


def text_in(row: dict[str, Any]) -> str:
    """Return the row's text, or "" if an item pipeline has removed it."""
    return text if isinstance(text := row.get("text"), str) else ""


def document_in(row: dict[str, Any]) -> Document:
    url = real_url(str(row.get("url") or "")) or NO_ADDRESS
    return Document(url=url, title=str(row.get("title") or ""), text=text_in(row))


def published_on(row: dict[str, Any]) -> Any:
    """Return the date, or None if the row has none that can be read."""
    try:
        return day_of(row.get("published") or None, is_end=False)
    except ValueError:
        return None
