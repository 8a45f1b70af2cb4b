"""`focused.export`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from focused.base.errors import ArgumentError, FocusedError
from focused.base.spelling import Spelling, spelled

if TYPE_CHECKING:
    from focused.corpus.export import Exported

Place = str | os.PathLike[str]


def export(folders: Place | Iterable[Place], output: Place, *, embeddings: str = "", **options: Any) -> "Exported":
    """Make one corpus from crawls' folders or filter's output, and return its counts.

    `options` are the command's, such as `min_words`. An `output` that ends in a slash, or is a path with no suffix,
    becomes a folder of Parquet shards. Bad input raises FocusedError.
    """
    from focused.corpus import export as corpus
    from focused.corpus.options import ExportOptions

    paths = [Path(path).expanduser() for path in ([folders] if isinstance(folders, str | os.PathLike) else folders)]
    if not paths:
        raise ArgumentError("Give one or more crawls' folders to export.")
    target = os.path.expanduser(output)
    if not isinstance(output, str) and not Path(output).suffix:  # a Path drops its last slash
        target += os.sep
    try:
        with spelled(Spelling.PYTHON):
            return corpus.export(paths, target, ExportOptions.parse(options), embeddings)
    except OSError as error:
        raise FocusedError(f"{error.filename or 'A file'}: {error.strerror}.") from None
