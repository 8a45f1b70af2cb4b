"""Making an export: from the chosen pages to its rows, and from those to a file or a folder."""

import errno
import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from focused.base.errors import FocusedError
from focused.corpus.card import DataCard
from focused.corpus.changes import Changes
from focused.corpus.dataset import CARD, card_in, check_replaceable, replacing_export, write_shards
from focused.corpus.options import ExportOptions
from focused.corpus.page_rows import ChosenPage, Row, RowMaker
from focused.corpus.segments import count_words
from focused.corpus.selection import SAME_URL, Selection, text_in
from focused.corpus.sources import AnySource, CrawlSource, source_at
from focused.filtering.writers import format_of, is_folder, open_output, reserved, set_aside
from focused.output.parquet import ParquetRows, need_parquet
from focused.store.folders import is_own_file
from focused.store.items import FIELDS

_COLUMNS = (*FIELDS, "topic")  # of an export with no rows
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SQLITE_CANNOT_WRITE = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_CANTOPEN")


@dataclass(kw_only=True, slots=True)
class Exported:
    """What an export holds, and what it has left out."""

    pages: int = 0
    rows: int = 0
    removed: dict[str, int] = field(default_factory=dict)  # pages, by cause
    changes: Counter[str] = field(default_factory=Counter)  # with `changes_since`: the rows added, changed and removed
    notes: list[str] = field(default_factory=list)


def export(paths: Sequence[Path], target: str, options: ExportOptions, embeddings: str = "") -> Exported:
    """Write the corpus whole or not at all. Bad input raises FocusedError before the output is touched."""
    if to_folder := is_folder(target):
        need_parquet()
        target = str(Path(target).resolve())
    else:
        format_of(target)
    sources = [source_at(path, options.topic) for path in {path.resolve(): path for path in paths}.values()]
    _refuse_inputs(Path(target), sources, options.changes_since)
    if to_folder:
        check_replaceable(Path(target))
    exported = Exported()
    with _explaining_full_disk(target), ExitStack() as stack:
        changes = None
        if options.changes_since:
            changes = stack.enter_context(closing(Changes(options.changes_since, are_chunks=bool(options.chunk_words))))
        selection = stack.enter_context(closing(Selection(sources, options)))
        selection.read()
        exported.removed = dict(sorted(selection.removed.items(), key=lambda pair: (pair[0] != SAME_URL, pair[0])))
        shown = options.model_dump(exclude_defaults=True, exclude={"changes_since", "topic"})
        card = DataCard(filter(None, (source.topic for source in sources)), shown) if to_folder else None
        pages = _pages(selection, sources, card, exported)
        rows: Iterable[Row] = stack.enter_context(
            closing(RowMaker(sources, options, embeddings).rows_of(pages, len(selection)))
        )
        if changes:
            rows = changes.among(rows, exported.changes)
        with reserved(target):
            if card:
                _write_folder(Path(target), rows, card, exported)
            else:
                _write_file(target, rows, exported)
    exported.notes = list(dict.fromkeys(note for source in sources for note in source.notes))
    return exported


@contextmanager
def _explaining_full_disk(target: str) -> Iterator[None]:
    """Turn a failure to write into an error that says where. The temporary files may be on another disk."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        if isinstance(error, OSError):
            cause = os.strerror(error.errno) if error.errno in _NO_ROOM else ""
        else:
            cause = str(error) if error.sqlite_errorname.startswith(_SQLITE_CANNOT_WRITE) else ""
        if not cause:
            raise
        raise FocusedError(
            f"Cannot write {target} or its temporary files ({cause}): free some space, or set TMPDIR to another disk."
        ) from None


def _refuse_inputs(target: Path, sources: Sequence[AnySource], earlier: Path | None) -> None:
    files = [file for source in sources if not isinstance(source, CrawlSource) for file in source.files]
    folders = [source.folder for source in sources if isinstance(source, CrawlSource)]
    place, inputs = target.resolve(), [*files, *folders, *filter(None, [earlier])]
    holds_input = any(path.resolve().is_relative_to(place) for path in inputs)
    if holds_input or (earlier and place.is_relative_to(earlier.resolve())) or is_own_file(target):
        raise FocusedError(f"The output {target} is an input, or part of a crawl, and would be lost: name another.")


def _pages(
    selection: Selection, sources: Sequence[AnySource], card: DataCard | None, exported: Exported
) -> Iterator[ChosenPage]:
    """Yield the chosen pages with their topics, and count each in `exported` and on the card."""
    for place, found in selection:
        row = _with_topic(found.row, sources[place].topic)
        exported.pages += 1
        if card:
            card.add(row, count_words(text_in(row)))
        yield place, found._replace(row=row)


def _with_topic(row: Row, topic: str | None) -> Row:
    """If the input names no topic, a row keeps its own, as that of an earlier export has. Else its own moves aside."""
    row = dict(row)
    if topic and row.get("topic") not in (None, topic):
        set_aside(row, "topic")
    return row | {"topic": topic or row.get("topic")}


def _write_file(target: str, rows: Iterable[Row], exported: Exported) -> None:
    with open_output(target, {}, _COLUMNS) as output:
        for row in rows:
            output.write(row)
            exported.rows += 1


def _write_folder(folder: Path, rows: Iterable[Row], card: DataCard, exported: Exported) -> None:
    with replacing_export(folder) as partial:
        table = ParquetRows(None, _COLUMNS)
        for row in rows:
            table.write(row)
            exported.rows += 1
        digest = write_shards(partial, table)
        text = card.filled_in(card_in(folder), rows=exported.rows, removed=exported.removed, digest=digest)
        (partial / CARD).write_text(text, "utf-8", "surrogateescape")
