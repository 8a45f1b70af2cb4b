"""Copying a shared crawl into a folder, with all its results."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from focused.base.errors import FocusedError
from focused.crawler.opening import reopen
from focused.crawler.options import Options
from focused.distributed.store import SharedStore
from focused.output.offline import rewrite_results
from focused.output.snapshot import StoredSnapshot
from focused.store.folders import CHECKPOINTS, open_folder
from focused.store.formats import MetadataKey
from focused.store.migration import upgrade_record
from focused.store.sqlite.database import FILE_NAME
from focused.store.sqlite.store import LocalStore


def gather(shared: SharedStore, given: str | None, formats: tuple[str, ...]) -> tuple[Path, int]:
    """Write the state, the results and the report. Return the folder and the number of pages in the results."""
    options = Options.stored(shared.record.get_metadata(MetadataKey.JOB))
    folder, lock = open_folder(given, options.topic)
    with lock, tempfile.TemporaryDirectory(dir=folder) as scratch:
        _check_replaceable(folder, options.topic)
        with closing(LocalStore(Path(scratch))) as copy:
            metadata = shared.record.metadata() | {MetadataKey.GATHERED: options.topic}
            copy.copy_from(shared, metadata)
            upgrade_record(copy.record, metadata)
            shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)
            count = rewrite_results(reopen(copy), folder, Path(scratch), formats)
        Path(scratch, FILE_NAME).replace(folder / FILE_NAME)
    lock.release(force=True)
    return folder, count


def _check_replaceable(folder: Path, topic: str) -> None:
    if (folder / FILE_NAME).exists():
        with StoredSnapshot.of_folder(folder) as earlier:
            if (earlier.record.get_metadata(MetadataKey.GATHERED) or "").casefold() != topic.casefold():
                raise FocusedError(f"{folder} holds another crawl: gather into a new folder.")
