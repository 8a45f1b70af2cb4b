"""Applying marks to a crawl that is not running."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from focused.core.export_buffer import ExportBuffer
from focused.core.stopping import Stop
from focused.core.teaching import teach
from focused.results.folder import write_results
from focused.results.reopening import reopen
from focused.results.snapshot import StoredSnapshot
from focused.store.contract import Archive
from focused.store.folders import borrowed
from focused.store.inbox import unread_marks
from focused.store.names import Memo
from focused.store.sqlite.store import LocalStore


def is_behind(folder: Path, record: Archive) -> bool:
    """Whether there are marks, or other changes to the state, that the results' files lack."""
    return bool(record.recall(Memo.BEHIND) or unread_marks(folder, record)[0])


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
            store.record.remember(Memo.BEHIND, True)
            store.record.remember(Memo.NEXT, None)
            store.record.remember(Memo.STOP, store.record.recall(Memo.STOP) or Stop.KILLED)
            if teach(crawl, folder):
                crawl.rescore()
                crawl.learner.save()
                store.checkpoint()
            ExportBuffer(crawl).close()
            formats = store.record.recall(Memo.JOB).get("formats")
            if formats is None:  # an earlier release did not store them
                formats = ["markdown"] if (folder / "markdown").is_dir() else []
            write_results(folder, folder, formats, beside.submit)
            store.record.remember(Memo.BEHIND, None)
    return True
