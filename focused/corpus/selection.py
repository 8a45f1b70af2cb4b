"""Which rows an export has: each page once, by URL and then by its text, less those that the cuts remove."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from focused.base.files import pack, unpack
from focused.corpus.chunks import count_words
from focused.corpus.options import ExportOptions, day_of
from focused.corpus.sources import AnySource, CrawlSource, SourceRow
from focused.crawler.dedup import Duplicates, is_copy, sketch_of
from focused.extraction.document import Document
from focused.extraction.strings import NO_ADDRESS
from focused.extraction.urls import normalise

SAME_URL, DUPLICATE = "same URL", "duplicate"
LOW_RELEVANCE, TOO_SHORT, UNDATED, TOO_OLD, TOO_NEW = "low relevance", "too short", "undated", "too old", "too new"

_KEEP_BETTER = """
INSERT INTO pages (id, is_relevant, recency, source, size, cut, data) VALUES (?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (id) DO UPDATE SET (is_relevant, recency, source, size, cut, data) = (?2, ?3, ?4, ?5, ?6, ?7)
WHERE (?2, ?3) > (is_relevant, recency)
"""


class Selection:
    """The rows wait in a temporary database. Of a page's versions, the latest that is relevant enough counts."""

    def __init__(self, sources: Sequence[AnySource], options: ExportOptions) -> None:
        self._sources = sources
        self._options = options
        self._db = sqlite3.connect("")  # on disk, and deleted when it is closed
        self._db.execute("CREATE TABLE pages (id TEXT UNIQUE, is_relevant, recency, source, size, cut, data)")
        self.removed = Counter[str]()  # by cause

    def read(self) -> None:
        """Read all sources, and choose."""
        options, count = self._options, 0
        for place, source in enumerate(self._sources):
            for found in source.rows(with_markdown=options.text == "markdown" or bool(options.chunk_words)):
                row, count = found.row, count + 1
                cut, data = self._cut_of(row), pack(pickle.dumps(tuple(found)))
                facts = (cut != LOW_RELEVANCE, _recency(row, source), place, len(text_in(row)), cut)
                self._db.execute(_KEEP_BETTER, (str(row.get("id") or count), *facts, data))
        cuts = dict(self._db.execute("SELECT cut, count(*) FROM pages GROUP BY cut"))
        self.removed.update({SAME_URL: count - sum(cuts.values())} | {cut: n for cut, n in cuts.items() if cut})
        self._cut_duplicates()

    def __iter__(self) -> Iterator[tuple[int, SourceRow]]:
        """Yield each row with the place of its source, in the order in which their pages were first read."""
        for place, data in self._db.execute("SELECT source, data FROM pages WHERE cut = '' ORDER BY rowid"):
            yield place, SourceRow(*pickle.loads(unpack(data)))

    def close(self) -> None:
        self._db.close()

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
        for (number,) in self._db.execute("SELECT rowid FROM pages WHERE cut = '' ORDER BY size DESC, id").fetchall():
            source, found, document = self._page(number)
            sketch = sketch_of(document)
            others = (self._page(other) for other in duplicates.candidates(document.url, sketch))
            originals = (other for by, _, other in others if by is not source or not isinstance(source, CrawlSource))
            if document.text and any(_repeats(source, found, document, original) for original in originals):
                self._db.execute("UPDATE pages SET cut = ? WHERE rowid = ?", (DUPLICATE, number))
                self.removed[DUPLICATE] += 1
            else:
                duplicates.add(number, document.url, sketch)

    def _page(self, number: int) -> tuple[AnySource, SourceRow, Document]:
        place, data = self._db.execute("SELECT source, data FROM pages WHERE rowid = ?", (number,)).fetchone()
        found = SourceRow(*pickle.loads(unpack(data)))
        return self._sources[place], found, document_in(found.row)


def _recency(row: dict[str, Any], source: AnySource) -> int:
    """Of two rows of one download, the crawl's ranks higher, since it has the page's markup too."""
    try:
        fetched_at = datetime.fromisoformat(str(row.get("fetched_at")))
        milliseconds = round(1000 * fetched_at.replace(tzinfo=fetched_at.tzinfo or UTC).timestamp())
    except (ValueError, OverflowError):
        milliseconds = 0
    return 2 * milliseconds + 1 if isinstance(source, CrawlSource) else 2 * milliseconds


def _repeats(source: AnySource, found: SourceRow, document: Document, original: Document) -> bool:
    """The download is read again only for a page that its text alone would lose."""
    return is_copy(document, original) and (
        not found.number or is_copy(source.as_crawled(found.number, document), original)
    )


def text_in(row: dict[str, Any]) -> str:
    """An item pipeline may have removed it."""
    return text if isinstance(text := row.get("text"), str) else ""


def document_in(row: dict[str, Any]) -> Document:
    url = normalise(str(row.get("url") or "")) or NO_ADDRESS
    return Document(url=url, title=str(row.get("title") or ""), text=text_in(row))


def published_on(row: dict[str, Any]) -> Any:
    """Return the date, or None if the row has none that can be read."""
    try:
        return day_of(row.get("published") or None, is_end=False)
    except ValueError:
        return None
