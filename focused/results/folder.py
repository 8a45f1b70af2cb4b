"""All the results in a crawl's folder."""

from collections.abc import Collection, Iterator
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
    write_report(folder, archive)
    if "markdown" in formats:
        write_markdown(folder / "markdown", pages())
    if "warc" in formats:
        write_warc(folder / "pages.warc.gz", archive.pages(), archive.entries("ending = ?", Ending.REDIRECTED))
    return len(ids)
