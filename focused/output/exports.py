"""The report, the Markdown files and the archive in a crawl's folder, written on from where they were final."""

from collections.abc import Callable, Collection
from concurrent.futures import Future
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from focused.base.checkpoints import Checkpoint
from focused.crawler.export_buffer import RowProgress
from focused.crawler.verdicts import Finalised
from focused.extraction.document import Kind
from focused.output.markdown import MarkdownFiles, count_files
from focused.output.report import LISTED_IN_HASTE, LISTED_PAGES, write_report
from focused.output.snapshot import StoredSnapshot
from focused.output.summary import Groups, Totals, VerdictWarnings
from focused.output.warc import write_warc
from focused.relevance.labels import Source
from focused.store.folders import CHECKPOINTS
from focused.store.formats import MetadataKey
from focused.store.pages import Page, RowState, Status


@dataclass(kw_only=True, slots=True)
class ExportState:
    """How far the exports are final."""

    altered: int  # the crawl's count of that name, when they were begun
    totals: Totals = field(default_factory=Totals)
    exported: int = 0
    files: list[str] = field(default_factory=list)  # the names that later pages may have in markdown/


class Exports:
    """Sums up a crawl's pages and writes their Markdown files. The latest pages are gone through anew each time."""

    def __init__(self, folder: Path, snapshot: StoredSnapshot, formats: Collection[str], *, is_thorough: bool) -> None:
        """Unless it `is_thorough`, it does not look for rows that a refresh has replaced, or for deleted files."""
        record = snapshot.record
        self._folder = folder
        self._snapshot = snapshot
        self._options = options = snapshot.options
        self._marks = record.labels()
        finalised, progress = Finalised.of(record), RowProgress.of(record)
        self._final_id = min(finalised.last_id, progress.last_id)
        self._has_markdown = "markdown" in formats
        kinds = (ExportState, Totals, Groups, VerdictWarnings, Page, Status, RowState, Source, Kind, MarkdownFiles)
        self._checkpoint = Checkpoint(folder / CHECKPOINTS / "exports", kinds)
        rows = (finalised.round, progress.revision, snapshot.rows.pipelines)
        self._basis = (*rows, options.keep, self._has_markdown, record.get_metadata(MetadataKey.DROPS_OPT_OUTS))
        fresh = ExportState(altered=record.get_metadata(MetadataKey.ALTERED) or 0)
        stored: ExportState | None = self._checkpoint.load(self._basis)
        is_usable = stored is not None and self._holds(stored) and (not is_thorough or self._is_current(stored, fresh))
        self._state = stored if stored and is_usable else fresh

    @property
    def totals(self) -> Totals:
        """The totals of the pages whose rows are final."""
        return self._state.totals

    def write(self) -> tuple[Totals, int]:
        """Return the totals of all pages, and how many are exported."""
        state, record = self._state, self._snapshot.record
        known = state.files if state.totals.last_id else None
        files = MarkdownFiles(self._folder / "markdown", known, self._snapshot) if self._has_markdown else None
        if self._final_id > state.totals.last_id:
            self._write_on(files, self._final_id)
        if state.totals.last_id:
            if files:  # the names are saved before the files are written, so that a kill leaves none unknown
                later = record.pages(state.totals.last_id, whole=False)
                state.files = [files.name_of(page) for page in later if page.has_row(self._options.keep)]
                files.sweep(set(state.files))
            self._checkpoint.save(state, self._basis)
        self._write_on(files, inf)
        if files:
            files.sweep()
        return state.totals, state.exported

    def _holds(self, state: ExportState) -> bool:
        has_files = not self._has_markdown or (self._folder / "markdown").is_dir()
        return has_files and state.totals.last_id <= self._final_id

    def _is_current(self, state: ExportState, fresh: ExportState) -> bool:
        if self._has_markdown and count_files(self._folder / "markdown", state.totals.last_id) != state.exported:
            return False
        return state.altered == fresh.altered

    def _write_on(self, files: MarkdownFiles | None, last_id: float) -> None:
        state, options, snapshot = self._state, self._options, self._snapshot
        for page in snapshot.record.pages(state.totals.last_id, whole=False):
            if page.id > last_id:
                break
            state.totals.add(page, options, self._marks)
            if page.has_row(options.keep):
                state.exported += 1
                if files:
                    download = snapshot.downloads.page(page.id)
                    files.write(files.name_of(page), download, snapshot.rows.row(download))


def write_results(
    folder: Path,
    state_folder: Path,
    formats: Collection[str],
    beside: Callable[..., Future[None]],
    *,
    is_thorough: bool = True,
) -> tuple[Totals, int]:
    """Bring the results up to date with the state. Return the totals, and how many pages the results hold.

    `beside` starts a function with its arguments in another thread or process. Unless it `is_thorough`, the time
    taken does not grow with the crawl.
    """
    with StoredSnapshot.of_folder(state_folder) as snapshot:
        warc = (
            beside(_write_warc, folder.absolute(), state_folder.absolute(), is_thorough) if "warc" in formats else None
        )
        totals, count = Exports(folder, snapshot, formats, is_thorough=is_thorough).write()
        write_report(folder, snapshot, totals, listed=LISTED_PAGES if is_thorough else LISTED_IN_HASTE)
        if warc:
            warc.result()
    return totals, count


def write_so_far(folder: Path, formats: Collection[str], again_in: float, *, only_report: bool) -> None:
    """Do the same for a crawl that is running, and will do it again after these seconds."""
    with StoredSnapshot.of_folder(folder) as snapshot:
        exports = Exports(folder, snapshot, formats, is_thorough=False)
        totals = exports.totals if only_report else exports.write()[0]
        write_report(folder, snapshot, totals, listed=LISTED_IN_HASTE, again_in=again_in)
        if "warc" in formats and not only_report:
            write_warc(folder, snapshot, is_thorough=False)


def _write_warc(folder: Path, state_folder: Path, is_thorough: bool) -> None:
    with StoredSnapshot.of_folder(state_folder) as snapshot:
        write_warc(folder, snapshot, is_thorough=is_thorough)
