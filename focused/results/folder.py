"""All the results in a crawl's folder."""

from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from focused.frontier.archive import Archive
from focused.frontier.contract import Ending, Page
from focused.results.items import exported
from focused.results.markdown import write_markdown
from focused.results.report import write_report
from focused.results.tables import write_tables
from focused.results.warc import write_warc


def write_results(folder: Path, archive: Archive, formats: Collection[str]) -> int:
    """Write the results from the state, the most needed first, and return how many pages they hold."""
    job = archive.recall("job")
    ids = [page.id for page in exported(archive.pages(whole=False), job["keep"], job["max_relevant"])]

    def pages() -> Iterator[Page]:
        return map(archive.page, ids)

    write_tables(folder, pages())
    with ThreadPoolExecutor(1) as beside:  # most of the WARC's work releases the GIL
        warc = beside.submit(_write_warc, folder, archive.folder) if "warc" in formats else None
        write_report(folder, archive)
        if "markdown" in formats:
            write_markdown(folder / "markdown", pages())
        if warc:
            warc.result()
    return len(ids)


def _write_warc(folder: Path, state_folder: Path | None) -> None:
    with closing(Archive(state_folder)) as archive:
        write_warc(folder / "pages.warc.gz", archive.pages(), archive.entries("ending = ?", Ending.REDIRECTED))
