"""Rows as a Parquet file. They wait on disk until all are there, since only then are the columns known."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from typing import IO, Any

from focused.base.errors import need_extra
from focused.base.files import Spool
from focused.links.records import ATTRIBUTES
from focused.output.values import as_json, storable


def need_parquet() -> None:
    need_extra("pyarrow", "parquet", "Parquet")


def item_types() -> dict[str, Any]:
    """Return the types of an item's fields, so that a column has its own even when it is all null."""
    import pyarrow as pa

    texts = "url title anchor_text parent_url fetched_at language published text kind author modified license".split()
    return {
        **dict.fromkeys([*texts, "judged_by", "reason", "id", "content_hash", "page_id", "change"], pa.string()),
        **dict.fromkeys(("topic", "section_url"), pa.string()),
        **dict.fromkeys(("relevant", "is_seed"), pa.bool_()),
        **dict.fromkeys(("relevance", "predicted"), pa.float64()),
        "depth": pa.int64(),
        "attributes": pa.struct([(name, pa.float64()) for name in ATTRIBUTES]),
        **dict.fromkeys(("opt_outs", "cut", "headings"), pa.list_(pa.string())),
    }


class ParquetRows:
    """A column whose values have no type in common holds them as JSON."""

    def __init__(
        self, file: IO[bytes] | None, if_empty: Iterable[str], declared: Mapping[str, Collection[Any]] | None = None
    ) -> None:
        """`if_empty` are the columns of a file with no rows. A column keeps its `declared` types if they hold it."""
        need_parquet()
        self._file = file
        self._if_empty = list(if_empty)
        self._spool = Spool()
        self._declared = {} if declared is None else declared

    def write(self, row: Mapping[str, Any]) -> None:
        self._spool.add(storable(row))

    def close(self) -> None:
        from pyarrow import parquet

        tables = self.tables()
        first = next(tables)
        with parquet.ParquetWriter(self._file, first.schema, compression="zstd") as writer:
            for table in chain([first], tables):
                writer.write_table(table)

    def tables(self) -> Iterator[Any]:
        """Yield the rows as Arrow tables of one schema, at least one. Without a file, call this in place of `close`."""
        import pyarrow as pa

        from focused.output.arrow_types import array_of

        with self._spool:
            usual, types = item_types(), self._types()
            schema = pa.schema(
                (name, pa.string() if kind is None else _without_null(kind, usual.get(name)))
                for name, kind in types.items()
            )
            if not self._spool.columns:
                yield schema.empty_table()
            for rows in self._spool.batches():
                columns = {name: [row.get(name) for row in rows] for name in types}
                columns |= {name: list(map(_as_json, columns[name])) for name in types if types[name] is None}
                yield pa.Table.from_arrays(
                    [array_of(columns[field.name], field.type) for field in schema], schema=schema
                )

    def _types(self) -> dict[str, Any]:
        """Return for each column the first of its declared and inferred types that holds all its values, or None."""
        from focused.output.arrow_types import common_type, holds, inferred_type

        inferred = dict.fromkeys(self._spool.columns or self._if_empty, common_type(()))
        for rows in self._spool.batches():
            for name, kind in inferred.items():
                inferred[name] = common_type([kind, inferred_type([row.get(name) for row in rows])])
        candidates = {}
        for name, kind in inferred.items():
            declared = common_type(self._declared[name]) if name in self._declared else None
            candidates[name] = [found for found in dict.fromkeys((declared, kind)) if found is not None]
        for rows in self._spool.batches():
            for name, kinds in candidates.items():
                candidates[name] = [kind for kind in kinds if holds(kind, [row.get(name) for row in rows])]
        return {name: next(iter(kinds), None) for name, kinds in candidates.items()}


def _without_null(kind: Any, usual: Any) -> Any:
    is_empty_list = str(kind) in ("list<item: null>", "list<element: null>")
    is_open = str(kind) == "null" or (is_empty_list and str(usual).startswith("list"))
    return usual if is_open and usual is not None else kind


def _as_json(value: Any) -> str | None:
    return None if value is None else as_json(value)
