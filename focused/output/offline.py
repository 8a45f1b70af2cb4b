"""Writing a crawl's results again with no download: after marks, or from a shared crawl."""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from focused.base.errors import FocusedError
from focused.crawler.budget import Stop
from focused.crawler.export_buffer import ExportBuffer
from focused.crawler.marks import take_marks
from focused.crawler.opening import reopen
from focused.crawler.options import Options
from focused.links.strategies import STRATEGIES
from focused.output.exports import write_results
from focused.output.snapshot import StoredSnapshot
from focused.store.base import ReadableRecord
from focused.store.folders import CHECKPOINTS, borrowed, open_folder
from focused.store.formats import MetadataKey
from focused.store.mark_log import unread_marks
from focused.store.redis.store import SharedStore
from focused.store.sqlite.database import FILE_NAME
from focused.store.sqlite.store import LocalStore


def gather(shared: SharedStore, given: str | None, formats: tuple[str, ...]) -> tuple[Path, int]:
    """Write the state, the results and the report. Return the folder and the number of pages in the results."""
    options = Options.stored(shared.record.get_metadata(MetadataKey.JOB))
    folder, lock = open_folder(given, options.topic)
    with lock, tempfile.TemporaryDirectory(dir=folder) as scratch:
        _check_replaceable(folder, options.topic)
        with closing(LocalStore(Path(scratch))) as copy, ThreadPoolExecutor(1) as beside:
            copy.copy_from(shared, shared.record.metadata() | {MetadataKey.GATHERED: options.topic})
            ExportBuffer(reopen(copy)).close()
            shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)
            _, count = write_results(folder, Path(scratch), formats, beside.submit)
        Path(scratch, FILE_NAME).replace(folder / FILE_NAME)
    lock.release(force=True)
    return folder, count


def _check_replaceable(folder: Path, topic: str) -> None:
    if (folder / FILE_NAME).exists():
        with StoredSnapshot.of_folder(folder) as earlier:
            if (earlier.record.get_metadata(MetadataKey.GATHERED) or "").casefold() != topic.casefold():
                raise FocusedError(f"{folder} holds another crawl: gather into a new folder.")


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
        with closing(LocalStore(folder)) as store, ThreadPoolExecutor(1) as beside:
            crawl = reopen(store)
            store.record.set_metadata(MetadataKey.BEHIND, True)
            store.record.set_metadata(MetadataKey.NEXT, None)
            store.record.set_metadata(MetadataKey.STOP, store.record.get_metadata(MetadataKey.STOP) or Stop.KILLED)
            if take_marks(crawl, folder):
                if crawl.options.strategy in STRATEGIES:
                    crawl.rescore()
                crawl.learner.save()
                store.checkpoint()
            ExportBuffer(crawl).close()
            formats = store.record.get_metadata(MetadataKey.JOB).get("formats")
            if formats is None:  # an earlier release did not store them
                formats = ["markdown"] if (folder / "markdown").is_dir() else []
            write_results(folder, folder, formats, beside.submit)
            store.record.set_metadata(MetadataKey.BEHIND, None)
    return True
