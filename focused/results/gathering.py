"""A shared crawl, copied into a folder like that of a crawl on one machine."""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from focused.base.errors import FocusedError
from focused.core.export_buffer import ExportBuffer
from focused.core.options import Options
from focused.results.folder import write_results
from focused.results.reopening import reopen
from focused.results.snapshot import StoredSnapshot
from focused.store.folders import CHECKPOINTS, open_folder
from focused.store.names import Memo
from focused.store.redis.store import SharedStore
from focused.store.sqlite.database import FILE_NAME
from focused.store.sqlite.store import LocalStore


def gather(shared: SharedStore, given: str | None, formats: tuple[str, ...]) -> tuple[Path, int]:
    """Write the state, the results and the report. Return the folder and the number of pages in the results."""
    options = Options.stored(shared.record.recall(Memo.JOB))
    folder, lock = open_folder(given, options.topic)
    with lock, tempfile.TemporaryDirectory(dir=folder) as scratch:
        _check_replaceable(folder, options.topic)
        with closing(LocalStore(Path(scratch))) as copy, ThreadPoolExecutor(1) as beside:
            copy.copy_from(shared, shared.record.memos() | {Memo.GATHERED: options.topic})
            ExportBuffer(reopen(copy)).close()
            shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)
            _, count = write_results(folder, Path(scratch), formats, beside.submit)
        Path(scratch, FILE_NAME).replace(folder / FILE_NAME)
    lock.release(force=True)
    return folder, count


def _check_replaceable(folder: Path, topic: str) -> None:
    if (folder / FILE_NAME).exists():
        with StoredSnapshot.of_folder(folder) as earlier:
            if (earlier.record.recall(Memo.GATHERED) or "").casefold() != topic.casefold():
                raise FocusedError(f"{folder} holds another crawl: gather into a new folder.")
