"""The rows that go into an export: those of crawls' folders and of filter's output."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from focused.base.errors import FocusedError
from focused.base.spelling import option
from focused.corpus.outline import MarkdownPage
from focused.corpus.versions import UNKNOWN_TIME
from focused.crawler.options import JudgingOptions, Options
from focused.crawler.topic_setup import wanted_encoder
from focused.extraction.document import Document, TextFormat, UnreadableError
from focused.extraction.landmarks import landmarks_of
from focused.extraction.responses import extract, rendered
from focused.filtering.crawl_labels import labelled_pages
from focused.filtering.documents import url_in
from focused.filtering.inputs import files_in
from focused.filtering.judge import PageScorer
from focused.filtering.readers import BadFile, BadRecord, records_in
from focused.filtering.shards import arguments_of
from focused.filtering.writers import set_aside
from focused.frontier.base import Ending
from focused.output.markdown import content_of, markdown_of_row
from focused.output.offline import is_behind
from focused.output.snapshot import StoredSnapshot
from focused.output.status import RunTimes
from focused.relevance.labels import verdicts_in
from focused.store.items import ID_DIGITS, content_hash, page_id
from focused.store.pages import Page, RowState, Status
from focused.store.sqlite.database import FILE_NAME
from focused.text.encoders import ENGLISH, STATIC

MAX_ROW_BYTES = 2**29  # filter writes a record's text beside its own fields, so its rows outgrow those that it reads

OFF_TOPIC, DUPLICATE, GONE = "off topic", "duplicate", "gone"
_CAUSES = {Status.DUPLICATE: DUPLICATE, Status.NOINDEX: "noindex", Status.OPTED_OUT: "opted out", Status.GONE: GONE}
_NOT_FOUND = ("HTTP 404", "HTTP 410", "soft 404")


class SourceRow(NamedTuple):
    """A row as its source gives it."""

    row: dict[str, Any]
    page: Page | None = None  # of a crawl, if it was asked for, to make its Markdown from
    number: int = 0  # of a crawl's page whose download may be read again


class Download(NamedTuple):
    """What a source has for a URL: a row, or the cause that it has none."""

    url: str  # as it was recorded, whatever the item pipelines made of it
    time: int  # in milliseconds
    found: SourceRow | None = None
    cause: str = ""
    is_marked: bool = False


@dataclass(slots=True)
class CrawlSource:
    """A crawl's folder as an input of an export."""

    folder: Path
    topic: str = field(init=False)
    notes: list[str] = field(default_factory=list)
    _options: JudgingOptions = field(init=False)
    _encoder: str = field(init=False)

    def __post_init__(self) -> None:
        with StoredSnapshot.of_folder(self.folder) as snapshot:
            record, self._encoder = snapshot.record, snapshot.job["encoder"]
            has_labels = any(labelled_pages(snapshot))
            kept = snapshot.options.model_dump(include={"topic", "exclude", "language", "languages", "without"})
            self._options = JudgingOptions.model_construct(**kept, labels=self.folder if has_labels else None)
            self.topic = self._options.topic
            if is_behind(self.folder, record):
                self.notes.append(f"The crawl in {self.folder} has not yet applied its latest marks.")

    def downloads(self, *, with_pages: bool) -> Iterator[Download]:
        """Yield each URL's last download, kept or not, with its row as the item pipelines left it."""
        waiting, times = 0, dict[str, int]()
        with StoredSnapshot.of_folder(self.folder) as snapshot:
            options, marks = snapshot.options, verdicts_in(snapshot.record.labels())
            run = RunTimes.of(snapshot.record)
            run_began = round(1000 * run.began_at) if run else UNKNOWN_TIME
            for page in snapshot.downloads.pages():
                time = times[page.url] = _milliseconds(page.fetched_at)
                if page.status == Status.DUPLICATE:  # or two crawls could each drop a page for the other's duplicate
                    time = times.get(page.duplicate_of or "", time)
                elif page.status == Status.GONE and snapshot.job.get("refresh"):  # each refresh asks for it again
                    time = max(time, run_began)
                download = Download(page.shown_url, time, is_marked=page.url in marks)
                if page.has_row(options.keep):
                    number = page.id if snapshot.rows.is_original(page) else 0
                    found = SourceRow(snapshot.rows.row(page), page if with_pages else None, number)
                    yield download._replace(found=found)
                elif cause := _why_left_out(page, options):
                    yield download._replace(cause=cause)
                if page.is_exported(options.keep) and page.row in (RowState.OPEN, RowState.WAITING):
                    waiting += 1
            began = min(filter(None, [*times.values(), run_began]), default=UNKNOWN_TIME)  # a failure has no time
            yield from _not_found(snapshot, began, downloaded=times)
        if waiting:
            self.notes.append(
                f"{waiting:,} pages of {self.folder} have no final row yet: let the crawl end, or resume it."
            )

    def markdown(self, found: SourceRow, *, with_landmarks: bool) -> MarkdownPage:
        """Return the Markdown of a row that was read with its page."""
        assert found.page
        with StoredSnapshot.of_folder(self.folder) as snapshot:
            landmarks = landmarks_of(snapshot.response(found.page)) if with_landmarks else ()
            return MarkdownPage(content_of(found.page, snapshot), landmarks)

    def has_markdown_text(self, found: SourceRow) -> bool:
        """Whether the row's own text is Markdown, since its page was served as that."""
        assert found.page
        with StoredSnapshot.of_folder(self.folder) as snapshot:
            source = rendered(snapshot.response(found.page))
        return source is not None and source.text_format == TextFormat.MARKDOWN

    def as_crawled(self, number: int, document: Document) -> Document:
        """Return the document with what its markup told the crawl, such as that it is part of a manual."""
        with StoredSnapshot.of_folder(self.folder) as snapshot:
            response = snapshot.response(snapshot.downloads.page(number))
        try:
            return replace(document, is_reference=extract(response, to_follow=False).is_reference)
        except UnreadableError:
            return document

    def scorer(self, embeddings: str) -> PageScorer | None:
        return PageScorer(self._options, embeddings or _for_chunks(self._encoder, self._options))


@dataclass(slots=True)
class FileSource:
    """Filter's output, a worker's share of a crawl, or an earlier export."""

    files: list[Path]
    topic: str | None
    notes: list[str] = field(default_factory=list)

    def downloads(self, *, with_pages: bool) -> Iterator[Download]:
        for path in self.files:
            for where, record in rows_in(path):
                row = _as_item(record, where)
                yield Download(url_in(record), _milliseconds(row.get("fetched_at")), SourceRow(row))

    def markdown(self, found: SourceRow, *, with_landmarks: bool) -> MarkdownPage:
        return MarkdownPage(markdown_of_row(found.row))

    def has_markdown_text(self, found: SourceRow) -> bool:
        return bool(found.row.get("text_format") == TextFormat.MARKDOWN)

    def as_crawled(self, number: int, document: Document) -> Document:
        return document

    def scorer(self, embeddings: str) -> PageScorer | None:
        if not self.topic:
            self.notes.append(
                f"Chunks of filter's output have their pages' relevance. Give {option('topic')} for their own."
            )
            return None
        options = JudgingOptions.parse({"topic": self.topic, "languages": "any"})
        return PageScorer(options, embeddings or _for_chunks(wanted_encoder(options, ""), options))


AnySource = CrawlSource | FileSource


def _not_found(snapshot: StoredSnapshot, time: int, *, downloaded: Container[str]) -> Iterator[Download]:
    """Yield as gone each URL that the crawl found no page at, and has never `downloaded`."""
    for link in snapshot.links.entries(Ending.FAILED):
        if link.detail in _NOT_FOUND and link.url not in downloaded:
            yield Download(link.url, time, cause=GONE)


def _for_chunks(encoder: str, options: JudgingOptions) -> str:
    """The word vectors judge English chunks as well as the encoder, in a quarter of the time. Labels may need it."""
    return STATIC if encoder == ENGLISH and not options.labels else encoder


def _why_left_out(page: Page, options: Options) -> str:
    """Return why a page has no row, or nothing if that does not count against the rows of other inputs.

    It does not if the page has been replaced, is past the budget, is not final yet, or is in another language.
    """
    if page.status != Status.PAGE:
        return _CAUSES.get(page.status, "")
    if not page.is_exported(options.keep):
        wanted = options.wanted_languages
        return "" if wanted and page.language and page.language not in wanted else OFF_TOPIC
    return "dropped by a pipeline" if page.row in (RowState.DROPPED, RowState.FAILED) else ""


def _milliseconds(moment: object) -> int:
    try:
        parsed = datetime.fromisoformat(str(moment))
        return round(1000 * parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp())
    except (ValueError, OverflowError):
        return UNKNOWN_TIME


def source_at(path: Path, topic: str | None) -> AnySource:
    """Raise FocusedError if it is no crawl, and holds no rows."""
    if (path / FILE_NAME).exists():
        return CrawlSource(path)
    return FileSource(files_in(path), topic or (arguments_of(path) or {}).get("topic"))


def rows_in(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield a file's rows, each with its place. Raise FocusedError at the first that cannot be read."""
    with path.open("rb") as file:
        for record in records_in(file, str(path), {}, MAX_ROW_BYTES):
            if isinstance(record, BadFile):
                raise FocusedError(f"{path} {record.fault}: write it again, or leave it out.")
            if isinstance(record, BadRecord):
                raise FocusedError(f"{record.where}: {record.cause}. Mend that record, or leave the file out.")
            if not isinstance(record.content, dict):
                raise FocusedError(f"{path} holds pages that have not been judged: run filter on it first.")
            yield record.where, record.content


def _as_item(row: dict[str, Any], where: str) -> dict[str, Any]:
    """Return a file's row as an item, with its own id and hash set aside for ours, or raise FocusedError."""
    if {"page_id", "headings"} <= row.keys() or row.get("change") in ("added", "changed", "removed"):
        raise FocusedError(f"{where} is a chunk or a change, not a page: export its crawl instead.")
    name = next((name for name in ("text", *row) if name.strip().lower() == "text" and name in row), "")
    if not isinstance(text := row.pop(name, None), str) or not isinstance(row.get("relevance"), int | float):
        raise FocusedError(f"{where} has no text or no relevance: give a crawl's folder, or the output of filter.")
    url = url_in(row)
    ours = {"id": page_id(url, text), "content_hash": content_hash(text)}
    if row.get("id") != ours["id"] and row.get("id") != part_id(ours["id"], text):
        set_aside(row, "id")
    if row.get("content_hash") != ours["content_hash"]:
        set_aside(row, "content_hash")
    return {"url": url or None} | row | ours | {"text": text}


def part_id(page: str, text: str) -> str:
    """Return the id of one of several rows with the id `page`."""
    return content_hash(f"{page} {text}")[:ID_DIGITS]
