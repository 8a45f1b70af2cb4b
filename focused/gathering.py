"""A shared crawl, copied into a folder like that of a crawl on one machine."""

import tempfile
from contextlib import closing
from pathlib import Path

from focused.core.crawl import Crawl
from focused.core.options import Options
from focused.core.scope import Scope
from focused.errors import FocusedError
from focused.folders import open_folder
from focused.frontier.archive import FILE_NAME, Archive
from focused.frontier.local import LocalStore
from focused.frontier.shared import SharedStore
from focused.intelligence.models.files import load_model
from focused.representation.embeddings import load_embedder
from focused.results.folder import write_results


def gather(shared: SharedStore, given: str | None, formats: tuple[str, ...]) -> tuple[Path, int]:
    """Write the state, the results and the report. Return the folder and the number of pages in the results."""
    job = shared.recall("job")
    options = Options.parse({name: value for name, value in job.items() if name in Options.model_fields})
    model, embedder = load_model(options.model), load_embedder(job["embeddings"])
    folder, lock = open_folder(given, options.topic)
    with lock, tempfile.TemporaryDirectory(dir=folder) as scratch:
        _check_replaceable(folder, options.topic)
        with closing(LocalStore(Path(scratch))) as empty:
            empty.copy_from(shared)
        copy = LocalStore(Path(scratch))
        for name, value in (shared.memories() | {"gathered": options.topic}).items():
            copy.remember(name, value)
        Crawl(options, copy, model, embedder, Scope()).learner.review()
        count = write_results(folder, copy, formats)
        copy.close()
        Path(scratch, FILE_NAME).replace(folder / FILE_NAME)
    lock.release(force=True)
    return folder, count


def _check_replaceable(folder: Path, topic: str) -> None:
    if (folder / FILE_NAME).exists():
        earlier = Archive(folder)
        is_ours = earlier.recall("gathered") == topic
        earlier.close()
        if not is_ours:
            raise FocusedError(f"{folder} holds another crawl: gather into a new folder.")
