"""An export as a folder of Parquet shards with a data card, which `datasets.load_dataset` opens."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from focused.base.errors import FocusedError
from focused.base.terminal import printable
from focused.base.version import __version__
from focused.corpus.selection import published_on
from focused.extraction.urls import host_of, normalise, site_of
from focused.output.markdown import escaped
from focused.output.parquet import ParquetRows

SHARD_BYTES = 2**29  # in memory, which is some 150 MB on disk
LISTED = 20  # in each table of the card
CARD = "README.md"
_SIGNATURE = "Exported by focused"
_SHARD = re.compile(r"train-\d+\.parquet")
_CONFIGURATION = "configs:\n- config_name: default\n  data_files:\n  - split: train\n    path: data/train-*.parquet\n"


class DataCard:
    """Counts the pages of an export, to describe them."""

    def __init__(self, topics: Iterable[str], options: Mapping[str, Any]) -> None:
        self._topics = list(dict.fromkeys(topics))
        self._options = options
        self._tables = {name: Counter[str]() for name in ("Sites", "Languages", "Licences", "Opt-outs", "Judged by")}
        self._days: dict[str, set[str]] = {"Downloaded": set(), "Published": set()}
        self._pages = self._words = 0

    def add(self, row: Mapping[str, Any], words: int) -> None:
        self._pages, self._words = self._pages + 1, self._words + words
        url, opt_outs = normalise(str(row.get("url") or "")), row.get("opt_outs")
        self._tables["Sites"][site_of(host_of(url)) if url else "unknown"] += 1
        self._tables["Languages"][str(row.get("language") or "unknown")] += 1
        self._tables["Licences"][str(row.get("license") or "none declared")] += 1
        self._tables["Opt-outs"].update(map(str, opt_outs) if opt_outs and isinstance(opt_outs, list) else ["none"])
        self._tables["Judged by"][str(row.get("judged_by") or "unknown")] += 1
        self._days["Downloaded"].update(re.findall(r"^\d{4}-\d\d-\d\d", str(row.get("fetched_at"))))
        self._days["Published"].update(map(str, filter(None, [published_on(dict(row))])))

    def text(self, rows: int, removed: Mapping[str, int]) -> str:
        codes = sorted(code for code in self._tables["Languages"] if re.fullmatch("[a-z]{2,3}", code))
        facts = {
            "Pages": f"{self._pages:,}",
            "Words": f"{self._words:,}",
            "Rows": f"{rows:,}",
            **{name: f"{min(days)} to {max(days)}" for name, days in self._days.items() if days},
            "Options": ", ".join(f"{name}={value}" for name, value in self._options.items()) or "none",
            "Left out": ", ".join(f"{count:,} {cause}" for cause, count in removed.items()) or "nothing",
        }
        parts = [
            f"---\nlanguage: {codes}\n{_CONFIGURATION}---",
            f"# Web pages on {_cell('; '.join(self._topics) or 'a topic')}",
            f"{_SIGNATURE} {__version__} on {datetime.now(UTC):%Y-%m-%d}. The pages belong to their authors. Their"
            " licences are as they declare them, and have not been checked. Verdicts of the scorer and of a language"
            " model (llm) are automatic.",
            _table(("Fact", "Value"), facts.items()),
        ]
        for name, counts in self._tables.items():
            listed = counts.most_common(LISTED)
            rest = counts.total() - sum(count for _, count in listed)
            parts += [f"## {name}", _table(("Value", "Pages"), listed + [("all others", rest)] * bool(rest))]
        return "\n\n".join(parts) + "\n"


def _cell(value: object) -> str:
    return escaped(printable(str(value))[:300]).replace("|", "\\|")


def _table(headings: Sequence[str], rows: Iterable[tuple[str, object]]) -> str:
    return "\n".join([f"| {' | '.join(headings)} |", "|---|---|", *(f"| {_cell(a)} | {_cell(b)} |" for a, b in rows)])


def check_replaceable(folder: Path) -> None:
    """Refuse a folder that holds anything but an earlier export."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    is_ours = folder.is_dir() and {path.name for path in folder.iterdir()} == {CARD, "data"}
    if not (is_ours and _SIGNATURE.encode() in (folder / CARD).read_bytes()) or not all(
        map(_SHARD.fullmatch, os.listdir(folder / "data"))
    ):
        raise FocusedError(f"-O {folder} holds other things than an export, which would be lost: name a new folder.")


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder beside it, which takes its place only when all went well."""
    partial, earlier = (folder.with_name(f".{folder.name}.{ending}") for ending in ("partial", "earlier"))
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    try:
        yield partial
        if folder.exists():
            shutil.rmtree(earlier, ignore_errors=True)
            folder.rename(earlier)
        partial.rename(folder)
        shutil.rmtree(earlier, ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def write_shards(folder: Path, rows: ParquetRows) -> None:
    """All shards have one schema, and there is one even for no rows."""
    from pyarrow import parquet

    (folder / "data").mkdir()
    size, count = SHARD_BYTES, 0
    with ExitStack() as shard:
        for table in rows.tables():
            if size >= SHARD_BYTES:
                shard.close()
                path = folder / "data" / f"train-{count:05}.parquet"
                writer = shard.enter_context(parquet.ParquetWriter(path, table.schema, compression="zstd"))
                size, count = 0, count + 1
            writer.write_table(table)
            size += table.nbytes
