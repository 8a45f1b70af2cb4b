"""Writing a crawl's results again with no download, as after marks."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from focused.crawler.crawl import Crawl
from focused.crawler.export_buffer import BATCH, ExportBuffer
from focused.crawler.marks import take_marks
from focused.crawler.opening import reopen
from focused.crawler.stops import Stop
from focused.links.strategies import STRATEGIES
from focused.output.exports import write_results
from focused.output.row_files import CSV, JSON, JSON_LINES, RowFiles
from focused.output.snapshot import StoredSnapshot
from focused.store.base import ReadableRecord
from focused.store.folders import borrowed
from focused.store.formats import MetadataKey
from focused.store.items import item_of
from focused.store.mark_log import unread_marks
from focused.store.migration import formats_of
from focused.store.sqlite.store import LocalStore


def is_behind(folder: Path, record: ReadableRecord) -> bool:
    """Whether there are marks, or other changes to the state, that the results' files lack."""
    return bool(record.get_metadata(MetadataKey.BEHIND) or unread_marks(folder, record)[0])


def mend_results(folder: Path) -> None:
    """Bring the files up to date if they are behind, unless the crawl is running."""
    with StoredSnapshot.of_folder(folder) as snapshot:
        is_due = is_behind(folder, snapshot.record)
    if is_due:
        apply_marks(folder)


def apply_marks(folder: Path) -> bool:
    """Judge its pages again and rewrite its results, with no download. Return False if it runs, and will do that."""
    with borrowed(folder) as is_free:
        if not is_free:
            return False
        with closing(LocalStore(folder)) as store:
            crawl = reopen(store)
            store.record.set_metadata(MetadataKey.BEHIND, True)
            store.record.set_metadata(MetadataKey.NEXT, None)
            store.record.set_metadata(MetadataKey.STOP, store.record.get_metadata(MetadataKey.STOP) or Stop.KILLED)
            if take_marks(crawl, folder):
                if crawl.options.strategy in STRATEGIES:
                    crawl.scheduler.rescore_all()
                crawl.learner.save()
                store.checkpoint()
            formats = formats_of(store.record.get_metadata(MetadataKey.JOB), folder)
            rewrite_results(crawl, folder, folder, formats)
            store.record.set_metadata(MetadataKey.BEHIND, None)
    return True


def rewrite_results(crawl: Crawl, folder: Path, state_folder: Path, formats: Collection[str]) -> int:
    """Make all rows final, and write every result. Return the number of rows.

    No pipeline of the user's is run, so if the crawl has any, its new rows wait for a run that has them.
    """
    buffer = ExportBuffer(crawl)
    buffer.close()
    while pages := buffer.take_due(BATCH):
        for page in pages:
            buffer.store_row(page, item_of(page))
    buffer.save()
    files = RowFiles(folder, crawl.store.record, crawl.options.keep)
    files.write([JSON, JSON_LINES])
    files.write([CSV])
    with ThreadPoolExecutor(1) as beside:
        return write_results(folder, state_folder, formats, beside.submit)[1]
