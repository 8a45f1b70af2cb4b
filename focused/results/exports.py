"""The tables and the Markdown files, written on from the rows that were settled the last time."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from focused.base.checkpoints import Checkpoint
from focused.core.export_buffer import Progress
from focused.core.sealing import Seal
from focused.extraction.document import Kind
from focused.relevance.labels import Source
from focused.results.doubts import Doubts
from focused.results.growing import Extent, extent_of, is_intact
from focused.results.markdown import MarkdownFiles, count_files
from focused.results.snapshot import StoredSnapshot
from focused.results.tables import EMPTY, ENDINGS, Tables, open_tables
from focused.results.totals import Groups, Totals
from focused.store.folders import CHECKPOINTS
from focused.store.names import Memo
from focused.store.pages import Page, Row, Status


@dataclass(kw_only=True, slots=True)
class Ledger:
    """How far the exports are final."""

    altered: int  # the crawl's count of that name, when they were begun
    totals: Totals = field(default_factory=Totals)
    extents: Sequence[Extent] = EMPTY
    exported: int = 0
    files: list[str] = field(default_factory=list)  # the names that later pages may have in markdown/


class Exports:
    """They hold only final rows. Those of the latest pages are written anew each time, as others may join them."""

    def __init__(self, folder: Path, snapshot: StoredSnapshot, formats: Collection[str], *, is_thorough: bool) -> None:
        """Unless it `is_thorough`, it does not look for rows that a refresh has replaced, or for deleted files."""
        record = snapshot.record
        self._folder = folder
        self._snapshot = snapshot
        self._options = options = snapshot.options
        self._marks = record.labels()
        seal, progress = Seal.of(record), Progress.of(record)
        self._settled_id = min(seal.last_id, progress.last_id)
        self._has_markdown = "markdown" in formats
        kinds = (Ledger, Totals, Groups, Doubts, Page, Status, Row, Source, Kind, Tables, MarkdownFiles)
        self._checkpoint = Checkpoint(folder / CHECKPOINTS / "exports", kinds)
        rows = (seal.round, progress.revision, snapshot.rows.pipelines)
        self._basis = (*rows, options.keep, self._has_markdown, record.recall(Memo.DROPS_OPT_OUTS))
        fresh = Ledger(altered=record.recall(Memo.ALTERED) or 0)
        stored: Ledger | None = self._checkpoint.load(self._basis)
        is_usable = stored is not None and self._holds(stored) and (not is_thorough or self._is_current(stored, fresh))
        self._ledger = stored if stored and is_usable else fresh

    @property
    def totals(self) -> Totals:
        """Of the pages whose rows are settled."""
        return self._ledger.totals

    def write(self) -> tuple[Totals, int]:
        """Return the totals of all pages, and how many are exported."""
        ledger, record = self._ledger, self._snapshot.record
        known = ledger.files if ledger.totals.last_id else None
        files = MarkdownFiles(self._folder / "markdown", known, self._snapshot) if self._has_markdown else None
        if self._settled_id > ledger.totals.last_id:
            sizes = self._write_on(files, self._settled_id)
            ledger.extents = [extent_of(self._folder / name, size) for name, size in zip(ENDINGS, sizes, strict=True)]
        if ledger.totals.last_id:
            if files:  # the names are saved before the files are written, so that a kill leaves none unknown
                later = record.pages(ledger.totals.last_id, whole=False)
                ledger.files = [files.name_of(page) for page in later if page.has_row(self._options.keep)]
                files.sweep(set(ledger.files))
            self._checkpoint.save(ledger, self._basis)
        self._write_on(files, inf)
        if files:
            files.sweep()
        return ledger.totals, ledger.exported

    def _holds(self, ledger: Ledger) -> bool:
        return (
            ledger.totals.last_id <= self._settled_id
            and all(map(is_intact, (self._folder / name for name in ENDINGS), ledger.extents))
            and (not self._has_markdown or (self._folder / "markdown").is_dir())
        )

    def _is_current(self, ledger: Ledger, fresh: Ledger) -> bool:
        if self._has_markdown and count_files(self._folder / "markdown", ledger.totals.last_id) != ledger.exported:
            return False
        return ledger.altered == fresh.altered

    def _write_on(self, files: MarkdownFiles | None, last_id: float) -> list[int]:
        ledger, options, snapshot = self._ledger, self._options, self._snapshot
        with open_tables(self._folder, snapshot.rows.fields, ledger.extents) as tables:
            for page in snapshot.record.pages(ledger.totals.last_id, whole=False):
                if page.id > last_id:
                    break
                ledger.totals.add(page, options, self._marks)
                if page.has_row(options.keep):
                    download = snapshot.downloads.page(page.id)
                    tables.write(item := snapshot.rows.item(download))
                    ledger.exported += 1
                    if files:
                        files.write(files.name_of(page), download, item)
            return tables.sizes()
