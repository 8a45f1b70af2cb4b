"""The rows that go into an export: those of crawls' folders and of filter's output, and an earlier export's."""

import csv
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from focused.base.errors import FocusedError
from focused.crawler.options import JudgingOptions
from focused.crawler.site_boilerplate import SiteBoilerplate
from focused.extraction.document import Document, UnreadableError
from focused.extraction.responses import extract
from focused.filtering.documents import url_in
from focused.filtering.inputs import files_in
from focused.filtering.judge import PageScorer
from focused.filtering.readers import BadFile, BadRecord, records_in
from focused.filtering.shards import arguments_of
from focused.filtering.writers import set_aside
from focused.output.items import content_hash, page_id
from focused.output.markdown import content_of, escaped
from focused.output.offline import is_behind
from focused.output.snapshot import StoredSnapshot
from focused.relevance.labels import Source
from focused.sources.seeds import DELIMITERS
from focused.store.pages import Page, Row
from focused.store.sqlite.database import FILE_NAME

TITLE_LINES = 20
FIRST_WITH_ROWS = 3  # of the folder's formats


class SourceRow(NamedTuple):
    row: dict[str, Any]
    markdown: str  # empty unless it was asked for
    number: int = 0  # of a crawl's page whose download may be read again


@dataclass(slots=True)
class CrawlSource:
    folder: Path
    topic: str = field(init=False)
    notes: list[str] = field(default_factory=list)
    _options: JudgingOptions = field(init=False)
    _encoder: str = field(init=False)

    def __post_init__(self) -> None:
        with StoredSnapshot.of_folder(self.folder) as snapshot:
            record, self._encoder = snapshot.record, snapshot.job["encoder"]
            has_labels = any(
                label.verdict is not None for by in (Source.USER, Source.LLM) for label in record.labels(by).values()
            )
            kept = snapshot.options.model_dump(include={"topic", "exclude", "language", "languages", "without"})
            self._options = JudgingOptions.model_construct(**kept, labels=self.folder if has_labels else None)
            self.topic = self._options.topic
            if is_behind(self.folder, record):
                self.notes.append(f"The crawl in {self.folder} has not yet applied its latest marks.")

    def rows(self, *, with_markdown: bool) -> Iterator[SourceRow]:
        """Yield the rows as the item pipelines left them."""
        waiting = 0
        with StoredSnapshot.of_folder(self.folder) as snapshot:
            keep = snapshot.options.keep
            for page in _with_rows(snapshot) if snapshot.format < FIRST_WITH_ROWS else snapshot.downloads.pages():
                if page.has_row(keep):
                    markdown = content_of(page, snapshot) if with_markdown else ""
                    yield SourceRow(snapshot.rows.item(page), markdown, page.id * snapshot.rows.is_original(page))
                waiting += page.is_exported(keep) and page.row in (Row.OPEN, Row.WAITING)
        if waiting:
            self.notes.append(
                f"{waiting:,} pages of {self.folder} have no final row yet: let the crawl end, or resume it."
            )

    def as_crawled(self, number: int, document: Document) -> Document:
        """Return the document with what its markup told the crawl, such as that it is part of a manual."""
        with StoredSnapshot.of_folder(self.folder) as snapshot:
            response = snapshot.response(snapshot.downloads.page(number))
        try:
            return replace(document, is_reference=extract(response, to_follow=False).is_reference)
        except UnreadableError:
            return document

    def scorer(self, embeddings: str) -> PageScorer | None:
        return PageScorer(self._options, embeddings or self._encoder)


@dataclass(slots=True)
class FileSource:
    """Filter's output, a worker's share of a crawl, or an earlier export."""

    files: list[Path]
    topic: str | None
    notes: list[str] = field(default_factory=list)

    def rows(self, *, with_markdown: bool) -> Iterator[SourceRow]:
        for path in self.files:
            for where, row in _rows_in(path):
                row = _as_item(row, where)
                yield SourceRow(row, escaped(row["text"]) if with_markdown else "")

    def as_crawled(self, number: int, document: Document) -> Document:
        return document

    def scorer(self, embeddings: str) -> PageScorer | None:
        if not self.topic:
            self.notes.append("Chunks of filter's output have their pages' relevance. Give -a topic= for their own.")
            return None
        return PageScorer(JudgingOptions.parse({"topic": self.topic, "languages": "any"}), embeddings)


AnySource = CrawlSource | FileSource


def _with_rows(snapshot: StoredSnapshot) -> Iterator[Page]:
    """Earlier releases made a page's row whenever they wrote their results."""
    boilerplate = SiteBoilerplate()
    for page in snapshot.downloads.pages(whole=False):
        boilerplate.add(page)
    for page in snapshot.downloads.pages():
        yield replace(page, row=Row.SENT, boilerplate=boilerplate.keys_of(page))


def source_at(path: Path, topic: str | None) -> AnySource:
    """Raise FocusedError if it is no crawl, and holds no rows."""
    if (path / FILE_NAME).exists():
        return CrawlSource(path)
    return FileSource(files_in(path), topic or (arguments_of(path) or {}).get("topic"))


def _rows_in(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    with path.open("rb") as file:
        for record in records_in(file, str(path), {}):
            if isinstance(record, BadFile):
                raise FocusedError(f"{path} {record.fault}: write it again, or leave it out.")
            if isinstance(record, BadRecord):
                raise FocusedError(f"{record.where}: {record.cause}. Mend that record, or leave the file out.")
            if not isinstance(record.content, dict):
                raise FocusedError(f"{path} holds pages that have not been judged: run filter on it first.")
            yield record.where, record.content


def _as_item(row: dict[str, Any], where: str) -> dict[str, Any]:
    """The row's own id and hash move aside for ours."""
    if {"page_id", "headings"} <= row.keys() or row.get("change") in ("added", "changed", "removed"):
        raise FocusedError(f"{where} is a chunk or a change, not a page: export its crawl instead.")
    name = next((name for name in ("text", *row) if name.strip().lower() == "text" and name in row), "")
    if not isinstance(text := row.pop(name, None), str) or not isinstance(row.get("relevance"), int | float):
        raise FocusedError(f"{where} has no text or no relevance: give a crawl's folder, or the output of filter.")
    url = url_in(row)
    ours = {"id": page_id(url, text), "content_hash": content_hash(text)}
    for name, value in ours.items():
        if row.get(name) != value:
            set_aside(row, name)
    return {"url": url or None} | row | ours | {"text": text}


def earlier_rows(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the rows of an earlier export, in any of its formats."""
    for file in files_in(path):
        rows = _csv_rows(file) if file.suffix.lower() == ".csv" else (row for _, row in _rows_in(file))
        for row in rows:
            if not row.get("id") or not row.get("content_hash") or row.get("change"):
                raise FocusedError(f"{path} is not a whole export: its rows need id and content_hash, and no change.")
            yield row


def _csv_rows(path: Path) -> Iterator[dict[str, Any]]:
    """A spreadsheet may have saved it with another separator, or with a title."""
    csv.field_size_limit(min(sys.maxsize, 2**31 - 1))
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        for line, delimiter in ((line, each) for line in islice(file, TITLE_LINES) for each in DELIMITERS):
            names = [name.strip().lower() for name in next(csv.reader([line], delimiter=delimiter), ())]
            if {"id", "content_hash"} <= set(names):
                rows = csv.reader(file, delimiter=delimiter, skipinitialspace=delimiter != "\t")
                yield from (dict(zip(names, row, strict=False)) for row in rows if "".join(row).strip())
                return
    raise FocusedError(f"{path} is not an export: it has no columns id and content_hash.")
