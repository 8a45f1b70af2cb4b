"""An export as a folder of Parquet shards with a data card, which `datasets.load_dataset` opens."""

import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from hashlib import file_digest, sha256
from pathlib import Path

from focused.base.errors import FocusedError
from focused.base.files import copy_permissions
from focused.corpus.card import BLANK_CARD, SIGNATURE
from focused.output.parquet import ParquetRows

SHARD_BYTES = 2**29  # in memory, which is some 150 MB on disk
CARD, DATA = "README.md", "data"
_SHARD = re.compile(r"train-\d+\.parquet")
_FILE_MANAGERS = ("Thumbs.db", "desktop.ini")  # what Windows leaves in a folder


def check_replaceable(folder: Path) -> None:
    """Refuse a folder that holds anything but an earlier export and hidden files."""
    if not folder.exists() or (folder.is_dir() and not _visible(folder)):
        return
    has_card = (folder / CARD).is_file() and SIGNATURE in card_in(folder)
    if not has_card or _visible(folder) - {CARD, DATA} or not all(map(_SHARD.fullmatch, _visible(folder / DATA))):
        raise FocusedError(
            f"The output {folder} holds other things than an export, which would be lost: name a new folder."
        )


def _visible(folder: Path) -> set[str]:
    names = (path.name for path in folder.iterdir()) if folder.exists() else ()
    return {name for name in names if not name.startswith(".") and name not in _FILE_MANAGERS}


def card_in(folder: Path) -> str:
    """Return the text of its card, or a blank one if it has none."""
    path = folder / CARD
    return path.read_text("utf-8-sig", "surrogateescape") if path.exists() else BLANK_CARD


@contextmanager
def replacing_export(folder: Path) -> Iterator[Path]:
    """Yield an empty folder beside it, whose shards and card take the place of the earlier ones if all went well."""
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(0o700 if folder.exists() else 0o777)  # the earlier export may be private
    try:
        yield partial
        if folder.exists():
            _move_into(folder, partial)
        else:
            partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _move_into(folder: Path, partial: Path) -> None:
    """Move a new export into the folder, whose hidden files stay. The new files get the permissions of the old."""
    data, new, earlier = folder / DATA, partial / DATA, partial / "earlier"
    copy_permissions(folder / CARD, partial / CARD)
    if data.exists():
        shards = sorted(_visible(data))
        for name in _visible(new) if shards else ():
            copy_permissions(data / (name if name in shards else shards[0]), new / name)
        shutil.copytree(data, new, symlinks=True, ignore=shutil.ignore_patterns(*shards), dirs_exist_ok=True)
    try:
        if data.exists():
            data.rename(earlier)
        new.rename(data)
    finally:
        if earlier.exists() and not data.exists():
            earlier.rename(data)
        elif not new.exists():
            (partial / CARD).replace(folder / CARD)


def write_shards(folder: Path, rows: ParquetRows) -> str:
    """Write shards of one schema, one even for no rows, and return a digest of them."""
    from pyarrow import parquet

    (folder / DATA).mkdir()
    size, paths = SHARD_BYTES, list[Path]()
    with ExitStack() as shard:
        for table in rows.tables():
            if size >= SHARD_BYTES:
                shard.close()
                paths.append(folder / DATA / f"train-{len(paths):05}.parquet")
                writer = shard.enter_context(parquet.ParquetWriter(paths[-1], table.schema, compression="zstd"))
                size = 0
            writer.write_table(table)
            size += table.nbytes
    digest = sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(file_digest(file, sha256).digest())
    return digest.hexdigest()
