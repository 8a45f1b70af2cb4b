"""`focused.export`."""

import os
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Never

from focused.api.arguments import Place, Places, given_in
from focused.base.errors import ArgumentError, FocusedError
from focused.base.spelling import Spelling, spelled

if TYPE_CHECKING:
    from focused.corpus.export import Exported


def export(
    folders: Places,
    output: Place,
    *,
    embeddings: str = "",
    min_relevance: float | None = None,
    min_words: int | None = None,
    since: date | str | int | None = None,
    until: date | str | int | None = None,
    text: Literal["plain", "markdown"] | None = None,
    chunk_words: int | None = None,
    changes_since: Place | None = None,
    topic: str | None = None,
    **unknown: Never,
) -> "Exported":
    """Make one corpus from crawls' folders or filter's output, and return its counts.

    The keywords are the command's options. An `output` that ends in a slash, or is a path with no suffix,
    becomes a folder of Parquet shards. Bad input raises FocusedError.
    """
    options = given_in(locals(), but=("folders", "output", "embeddings"))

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
