"""A labelled set's pages in SQLite: by name, by URL, and by a BM25 search of those that have a URL."""

import html
import re
import sqlite3
import tempfile
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from fitting.cache import cache_folder
from fitting.labelled_sets import LabelledSet, Page
from focused.base.errors import FocusedError
from focused.extraction.document import Document, RawResponse
from focused.extraction.responses import extract
from focused.extraction.strings import document_of
from focused.sources.service import Hit

SEARCHED_CHARACTERS = 20_000  # of each page
HTML = "text/html; charset=utf-8"
REFRESH = re.compile(r'http-equiv="refresh"', re.I)
_TITLE = re.compile(r"<title>(.*?)</title>", re.S)
_MARKUP = re.compile(r"(?s)<(script|style|nav)\b.*?</\1>|<[^>]*>")


class PageIndex:
    """Finds the pages of one set."""

    def __init__(self, name: str, path: Path) -> None:
        self._name = name
        self._db = sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)

    def named(self, name: str) -> Page:
        row = self._db.execute("SELECT page FROM pages WHERE name = ?", (name,)).fetchone()
        if row is None:
            raise FocusedError(f"A topic of the set {self._name} lists the page {name!r}, which the set lacks.")
        return Page.model_validate_json(row[0])

    def name_at(self, url: str) -> str | None:
        """Return the name of the page that a static server would return for a URL."""
        row = self._db.execute("SELECT name FROM pages WHERE path = ?", (path_of(url),)).fetchone()
        return row and row[0]

    def search(self, query: str, count: int, under: str = "", skip: int = 0) -> list[Hit]:
        """Return the best matches whose URL begins with `under`."""
        words = [f'"{word}"' for word in re.findall(r"\w+", query) if word.lower() not in {"and", "the", "of"}]
        if not words:
            return []
        rows = self._db.execute(
            "SELECT url, title, snippet(words, 2, '', '', '...', 24) FROM words"
            " WHERE words MATCH ? AND substr(url, 1, ?) = ? ORDER BY bm25(words, 0, 5, 1) LIMIT ? OFFSET ?",
            (" OR ".join(words), len(under), under, count, skip),
        )
        return [Hit(url=url, title=title, snippet=snippet) for url, title, snippet in rows]


@cache
def open_index(labelled: LabelledSet) -> PageIndex:
    """Return the set's index, which the first call builds."""
    path = cache_folder(labelled) / f"{labelled.name}-{labelled.checksum[:16]}.sqlite"
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            _build(labelled, Path(scratch, path.name))
            Path(scratch, path.name).rename(path)
    return PageIndex(labelled.name, path)


def _build(labelled: LabelledSet, path: Path) -> None:
    db = sqlite3.connect(path)
    db.execute("CREATE TABLE pages (name TEXT PRIMARY KEY, path TEXT, page TEXT)")
    db.execute("CREATE INDEX paths ON pages (path)")
    db.execute("CREATE VIRTUAL TABLE words USING fts5(url UNINDEXED, title, text, tokenize=porter)")
    for page in labelled.pages():
        try:
            db.execute("INSERT INTO pages VALUES (?, ?, ?)", (page.name, path_of(page.url), page.model_dump_json()))
        except sqlite3.IntegrityError:
            raise FocusedError(f"The set {labelled.name} has two pages named {page.name!r}.") from None
        if page.url and not REFRESH.search(page.html):
            title = _TITLE.search(page.html)
            text = html.unescape(" ".join(_MARKUP.sub(" ", page.html).split())[:SEARCHED_CHARACTERS])
            db.execute("INSERT INTO words VALUES (?, ?, ?)", (page.url, html.unescape(title[1]) if title else "", text))
    db.commit()
    db.close()


def path_of(url: str) -> str:
    """Return the host and the file of a URL, which are the same for all its spellings."""
    parts = urlsplit(url)
    path = unquote(parts.path) or "/"
    if path.endswith("/"):
        path += "index.html"
    return f"{parts.hostname}{path}"


def document_from(page: Page, url: str) -> Document:
    """Return the page as a crawl reads it at a URL. Plain text has no URL."""
    if page.html:
        return extract(RawResponse(url=url, headers={"content-type": HTML}, body=page.html.encode()))
    return document_of(f"{page.title}\n\n{page.text}".strip())
