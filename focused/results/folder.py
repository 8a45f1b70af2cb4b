"""All the results in a crawl's folder."""

from pathlib import Path

from focused.frontier.archive import Archive
from focused.results.items import exported
from focused.results.tables import write_tables


def write_results(folder: Path, archive: Archive) -> int:
    """Write the results afresh from the state, and return how many pages they hold."""
    job = archive.recall("job")
    return write_tables(folder, exported(archive.pages(), job["keep"], job["max_relevant"]))
