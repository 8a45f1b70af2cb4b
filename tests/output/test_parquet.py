import io
import json
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from focused.output.parquet import ParquetRows

NOON = datetime(2020, 1, 2, 12, 30)
DAY, MIDNIGHT = date(2021, 3, 4), datetime(2021, 3, 4)


@pytest.fixture(params=[1, 100], autouse=True)
def rows_in_a_batch(request, monkeypatch):
    monkeypatch.setattr("focused.base.files.BATCH_ROWS", request.param)


def written(rows, declared=None):
    writer = ParquetRows(file := io.BytesIO(), ["url"], declared)
    for row in rows:
        writer.write(row)
    writer.close()
    return parquet.read_table(file)


@pytest.mark.parametrize(
    ("values", "declared", "expected"),
    [
        ([0.75, 3], [pa.float64(), pa.int64()], [0.75, 3.0]),
        ([0.75, 3], [pa.int8()], [0.75, 3.0]),
        ([0.1, 0.5], [pa.float32()], [0.1, 0.5]),
        ([[0.75], [3]], [pa.list_(pa.int64())], [[0.75], [3.0]]),
        ([Decimal("1.10"), 0.5], [pa.decimal128(3, 2), pa.float64()], [1.1, 0.5]),
        ([NOON, DAY], [pa.timestamp("ms"), pa.date32()], [NOON, MIDNIGHT]),
        ([NOON, DAY], [], [NOON, MIDNIGHT]),
        ([NOON.replace(tzinfo=UTC), DAY], [], [NOON.replace(tzinfo=UTC), MIDNIGHT.replace(tzinfo=UTC)]),
        ([NOON.replace(microsecond=7), NOON], [pa.timestamp("ms")], [NOON.replace(microsecond=7), NOON]),
        ([{"a": 1}, {"b": 2}], [pa.struct({"a": pa.int8()})], [{"a": 1, "b": None}, {"a": None, "b": 2}]),
        ([[("a", 1)], None], [pa.map_(pa.string(), pa.int8())], [[("a", 1)], None]),
        ([2**64 - 1, 1], [pa.uint64()], [2**64 - 1, 1]),
        ([2**53 + 1, 0.5], [], [str(2**53 + 1), "0.5"]),
        ([True, 0.5], [pa.float64()], ["true", "0.5"]),
        ([["a"], "bc"], [pa.list_(pa.string())], ['["a"]', '"bc"']),
        ([NOON, 5], [pa.timestamp("ms")], ['"2020-01-02T12:30:00"', "5"]),
        ([NOON, NOON.replace(tzinfo=UTC)], [], ['"2020-01-02T12:30:00"', '"2020-01-02T12:30:00+00:00"']),
        ([{}, None], [], ["{}", None]),
    ],
)
def test_a_column_gets_a_type_that_alters_no_value_in_either_order(values, declared, expected):
    for step in (1, -1):
        table = written([{"x": value} for value in values[::step]], {"x": declared[::step]} if declared else None)
        assert table["x"].to_pylist() == expected[::step]


def test_declared_types_are_kept_where_they_hold_the_values():
    kinds = {"a": pa.float32(), "b": pa.dictionary(pa.int32(), pa.string()), "c": pa.int8()}
    table = written([{"a": float("nan"), "b": "x"}, {"a": 0.5}, {"c": 1}], {name: [kinds[name]] for name in kinds})
    assert dict(zip(table.column_names, table.schema.types, strict=True)) == kinds


def test_a_lone_surrogate_is_replaced_and_nothing_else_changes():
    rows = [
        {"text": "a\ud83d", "n\ud83d": 1, "n" + chr(0xD83E): 2, "inner": {"k\udc00": ["\ud83d"]}},
        {"text": 'Say "é"'},
    ]
    first, second = written(rows).to_pylist()
    assert first == {"text": "a\ufffd", "n\ufffd": 1, "n\ufffd\ufffd": 2, "inner": {"k\ufffd": ["\ufffd"]}}
    assert second["text"] == 'Say "é"'


def test_a_value_nested_deeper_than_readers_allow_is_json():
    deep = json.loads("[" * 90 + "1" + "]" * 90)
    assert json.loads(written([{"x": deep}])["x"][0].as_py()) == deep


def test_an_item_has_its_types_and_the_fields_that_a_pipeline_added():
    @dataclass
    class Place:
        name: str

    added = {"tags": {"owl"}, "vector": np.array([0.5]), "place": Place("Kenya"), "count": np.int32(2)}
    table = written([{"url": "a", "cut": []}, {"url": "b", "cut": [], **added}])
    assert table.schema.field("cut").type == pa.list_(pa.string())
    plain = {"tags": ["owl"], "vector": [0.5], "place": {"name": "Kenya"}, "count": 2}
    assert table.to_pylist()[1] == {"url": "b", "cut": [], **plain}
