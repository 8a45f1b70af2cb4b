import bz2
import gzip
import io
import json
import lzma
import random

import pyarrow as pa
import pytest
from pyarrow import parquet

from focused.base.errors import FocusedError
from focused.base.files import zstd
from focused.filtering.readers import BadFile, BadRecord, InputRecord, records_in

ROWS = [{"id": 2**70 + n, "text": f"Héron {n}\u2028"} for n in range(3)]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


MANY = [{"text": random.Random(n).randbytes(200).hex()} for n in range(900)]
MANY_LINES = "".join(json.dumps(row) + "\n" for row in MANY).encode()


def found_in(data, name="x"):
    return list(records_in(io.BufferedReader(io.BytesIO(data)), name, {}))


def contents(data, name="x"):
    """Return each record's content, None for a damaged one, and last the fault of a file that is not whole."""
    return [getattr(found, "content", None) or getattr(found, "fault", None) for found in found_in(data, name)]


def as_parquet(table, **options):
    parquet.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


def warc_record(number, size=3_000):
    body = random.Random(number).randbytes(size).hex().encode()
    return b"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


@pytest.mark.parametrize(
    "data",
    [
        ("\ufeff\r\n" + LINES.replace("\n", "\r\n \r\n")).encode(),
        LINES.replace("\n", "\r").encode(),
        LINES.encode("utf-16"),
        LINES.rstrip("\n").encode(),
        json.dumps(ROWS, indent=2).encode(),
        *(module.compress(LINES.encode()) for module in (gzip, bz2, lzma, zstd)),
        *(module.compress(LINES[:9].encode()) + module.compress(LINES[9:].encode()) for module in (bz2, lzma, zstd)),
        b"\x50\x2a\x4d\x18\1\0\0\0x" + zstd.compress(LINES.encode()),
        b"".join(gzip.compress(line + b"\n") for line in LINES.encode().splitlines()) + b"\0" * 9,
    ],
    ids=lambda data: "",
)
def test_json_is_read_however_it_was_saved(data):
    assert contents(data) == ROWS


def test_a_damaged_line_costs_one_record():
    first, second, third = LINES.encode().splitlines(keepends=True)
    assert contents(first[9:] + second + b"[1]\n" + third + b"{end") == [None, ROWS[1], None, ROWS[2], None]


def test_an_array_in_windows_1252_keeps_its_letters():
    assert contents('[{"text": "Héron"}]'.encode("cp1252")) == [{"text": "Héron"}]


WARC = [warc_record(number) + b"\r\n\r\n" for number in range(40)]
WHOLE_FILES = {
    **{module.__name__: module.compress(MANY_LINES) for module in (gzip, bz2, lzma, zstd)},
    "lines": MANY_LINES,
    "array": json.dumps(MANY).encode(),
    "parquet": as_parquet(pa.Table.from_pylist(MANY)),
    "warc": b"".join(WARC),
    "warc in members": b"".join(map(gzip.compress, WARC)),
    "warc in one member": gzip.compress(b"".join(WARC)),
}


@pytest.mark.parametrize("name", WHOLE_FILES)
def test_a_file_that_is_cut_short_says_so_and_gives_only_whole_records(name):
    data = WHOLE_FILES[name]
    whole = contents(data)
    assert len(whole) in (len(MANY), len(WARC))
    for size in (30, len(data) * 3 // 7, len(data) - 6):
        *read, last = filter(None, contents(data[:size]))
        assert (read, last) == (whole[: len(read)], "is cut short")


def test_a_cut_between_records_is_seen_where_the_format_shows_it():
    assert contents(json.dumps(ROWS).encode()[:-1]) == [*ROWS, "is cut short"]
    assert contents(gzip.compress(LINES.encode()) + b"\x1f")[-1] == "is cut short"
    assert contents(b"", "a.jsonl.gz") == ["is empty"]
    assert contents(b"<html>Not found</html>", "a.warc.gz")[-1] == "holds no WARC record"


@pytest.mark.parametrize("module", [gzip, bz2, lzma, zstd])
@pytest.mark.parametrize("place", [0, 12])
def test_damage_to_a_later_part_of_a_compressed_file_is_a_loss(module, place):
    part = module.compress(LINES.encode())
    found = found_in(part + part[:place] + b"junk" * 4 + part[place + 4 :] + part)
    assert ([record.content for record in found[:3]], type(found[-1])) == (ROWS, BadFile)


@pytest.mark.parametrize("depth", [150, 900, 100_000])
@pytest.mark.parametrize("form", ["%s\n%s\n%s\n", "[%s, %s, %s]"])
def test_deep_json_costs_one_record(depth, form):
    deep = '{"text": "]\\"", "x": %s}' % ("[" * depth + "]" * depth)
    first, damage, last = found_in((form % (json.dumps(ROWS[0]), deep, json.dumps(ROWS[1]))).encode())
    assert (first.content, damage.cause, last.content) == (ROWS[0], "nested too deeply", ROWS[1])


@pytest.mark.parametrize("rows_in_a_group", [1, 3])
@pytest.mark.parametrize("kind", [pa.string(), pa.dictionary(pa.int32(), pa.string())])
def test_a_parquet_row_that_is_too_large_costs_only_itself(monkeypatch, rows_in_a_group, kind):
    monkeypatch.setattr("focused.filtering.readers.MAX_RECORD_BYTES", 5_000)
    column = pa.array(["Owls", "x" * 6_000, "Wrens"]).cast(kind)
    found = found_in(as_parquet(pa.table({"text": column}), row_group_size=rows_in_a_group, use_dictionary=False))
    assert [type(record) for record in found] == [InputRecord, BadRecord, InputRecord]
    assert found[1] == BadRecord("x, row 2", "too large")


@pytest.mark.parametrize("size", [30, 100_000])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("harm", ["cut", "head", "flip"])
def test_a_damaged_warc_record_does_not_take_its_neighbours_with_it(size, compress, harm):
    records = [warc_record(number, size) for number in range(4)]
    parts = [compress(record + b"\r\n\r\n") for record in records]
    middle = len(parts[1]) * 3 // 4
    parts[1] = {
        "cut": parts[1][:middle],
        "head": parts[1][:10] + b"\xff" * 40 + parts[1][50:],
        "flip": parts[1][:middle] + b"junk" * 9 + parts[1][middle:],
    }[harm]
    assert contents(b"".join(parts)) == [records[0], None, *records[2:]]


def test_a_warc_record_whose_type_is_lost_counts_as_damaged():
    data = WARC[0] + WARC[1].replace(b"WARC-Type", b"\xff" * 9) + WARC[2].replace(b"conversion", b"metadata")
    assert contents(data) == [warc_record(0), None]


def test_another_kind_of_file_is_refused():
    with pytest.raises(FocusedError, match=r"a\.csv is not a WARC, WET, JSON Lines or Parquet file"):
        contents(b"url,text\nhttp://a.test/,Owls\n", "a.csv")


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_zstandard_warc_is_read_with_the_dictionary_in_its_first_frame(is_packed):
    dictionary = zstd.train_dict([warc_record(number, 50) for number in range(200)], 2_000)
    stored = zstd.compress(dictionary.dict_content) if is_packed else dictionary.dict_content
    records = [warc_record(number, 50) for number in range(3)]
    frames = b"".join(zstd.compress(record + b"\r\n\r\n", zstd_dict=dictionary) for record in records)
    data = b"\x5d\x2a\x4d\x18" + len(stored).to_bytes(4, "little") + stored + frames
    assert contents(data, "a.warc.zst") == records
    assert contents(data[:100], "a.warc.zst")[-1] == "is cut short"
