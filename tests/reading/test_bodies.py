"""Layouts of JSON, encodings, bad rows and limits."""

import gzip
import io
import json
import random
import zlib
from contextlib import suppress

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamtar.core.columns import Batch
from streamtar.errors import InputError, LimitError
from streamtar.reading import (
    Limits,
    Tally,
    TooLargeError,
    UnsupportedTypeError,
    read_file,
    read_small_bodies,
)
from tests.reading.oracle import SETTINGS, events, ndjson, outcomes, read

ROWS = [{"y": 1, "a": "é"}, {"y": 2, "a": "}{"}]
TEXT = json.dumps(ROWS, ensure_ascii=False)


def arrow(table, new=pa.ipc.new_stream, compression=None):
    out = io.BytesIO()
    with new(out, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table)
    return out.getvalue()


def parquet(table, **options):
    out = io.BytesIO()
    pq.write_table(table, out, **options)
    return out.getvalue()


TABLE = pa.Table.from_pylist(ROWS)
BODIES = {
    "array": (TEXT.encode(), {}),
    "as curl -d": (ndjson(ROWS), {"content_type": "application/x-www-form-urlencoded"}),
    "crlf and blank lines": (ndjson(ROWS).replace(b"\n", b"\r\n\r\n"), {"content_type": "application/jsonl"}),
    "concatenated": (ndjson(ROWS).replace(b"\n", b""), {"content_type": "application/json"}),
    "several arrays": (ndjson([row] for row in ROWS), {}),
    "trailing comma": (TEXT[:-1].encode() + b",]", {}),
    "byte-order mark": (TEXT.encode("utf-8-sig"), {}),
    "utf-16": (TEXT.encode("utf-16"), {}),
    "charset": (TEXT.encode("cp1252"), {"content_type": 'Application/JSON; charset="windows-1252"'}),
    "gzip": (gzip.compress(TEXT.encode()), {"content_encoding": "gzip"}),
    "undeclared gzip in two members": (b"".join(gzip.compress(ndjson([row])) for row in ROWS), {}),
    "deflate": (zlib.compress(TEXT.encode()), {"content_encoding": "deflate"}),
    "csv": ('y,a\n1,é\n2,"}{"'.encode(), {"content_type": "text/csv"}),
    "arrow": (arrow(TABLE), {"content_type": "application/vnd.apache.arrow.stream"}),
    "arrow file": (arrow(TABLE, pa.ipc.new_file, "zstd"), {}),
    "polars stream": (pl.DataFrame(ROWS).write_ipc_stream(None, compression="lz4").getvalue(), {}),
    "polars file": (pl.DataFrame(ROWS).cast({"a": pl.Categorical}).write_ipc(None).getvalue(), {}),
    "parquet": (parquet(TABLE), {"content_type": "application/vnd.apache.parquet"}),
    "delta parquet": (parquet(TABLE, use_dictionary=False, column_encoding={"a": "DELTA_BYTE_ARRAY"}), {}),
}


@pytest.mark.parametrize("name", BODIES)
def test_each_spelling_gives_the_same_events(name):
    data, options = BODIES[name]
    reading = read(data, **options)
    assert (outcomes(reading), events(reading), reading.causes) == ([1, 2], [{"a": "é"}, {"a": "}{"}], {})
    if name not in ("charset", "deflate"):
        assert events(*read_file(io.BytesIO(data), SETTINGS)) == events(reading)


@pytest.mark.parametrize(
    "body", ["", " \n", "[]", "y,a\n", arrow(TABLE[:0]), parquet(pa.table({"y": [1], "a": [[1]]})[:0])]
)
def test_a_body_without_rows_has_no_events(body):
    reading = read(body)
    assert (reading.batch.outcomes.shape, reading.skipped) == ((0, 1), 0)


BAD_LINES = [b'{"y": 1, "a": "cut', b'{"y": 1,', b'{"y":', b'{"y": [1,', b'{"y": 1', b"{y: 1}", b"null", b"[1]"]
BAD_LINES += [b'WARN {"retry', b'{"y": 1, "a": "\xff"}', b'{"y": 1, "a":' + b'{"a":' * 5_000 + b"1" + b"}" * 5_001]


@pytest.mark.parametrize("bad", BAD_LINES, ids=range(len(BAD_LINES)))
@pytest.mark.parametrize(("size", "at"), [(3, 0), (3, 1), (3, 3), (4_000, 2_500)])
def test_a_bad_line_costs_only_itself(bad, size, at):
    lines = ndjson({"y": row, "a": "x"} for row in range(size)).splitlines()
    reading = read(b"\n".join([*lines[:at], bad, *lines[at:]]), content_type="application/x-ndjson")
    assert outcomes(reading) == list(range(size))
    assert [problem.row for problem in reading.problems] == [at + 1]


def test_bad_items_of_an_array_cost_only_themselves():
    reading = read('[{"y": 1}, 7, {"y": oops}, "a,]", {"y": 2}, {"y": 3, "a"')
    assert outcomes(reading) == [1, 2]
    assert [problem.row for problem in reading.problems] == [2, 3, 4, 6]


def test_what_strict_parsers_refuse_keeps_its_row():
    body = f'{{"y": 1, "a": NaN, "b": "\\ud83d", "\\ud83d": 1e999, "c": 1, "c": 2, "d": {"9" * 5_000}}}'
    assert events(read(body)) == [{"b": "\\ud83d", "\\ud83d": "1e999", "c": 2, "d": "9" * 1_024 + "…"}]


def test_only_the_first_problems_are_listed():
    reading = read('{"y": 1}' + "{}" * 500)
    assert (reading.skipped, len(reading.problems)) == (500, 20)


@pytest.mark.parametrize(
    ("body", "options", "error", "message"),
    [
        ("<a/>", {"content_type": "application/xml"}, UnsupportedTypeError, "application/xml"),
        ("{}", {"content_encoding": "br"}, UnsupportedTypeError, "'br'"),
        ("{}", {"content_type": "text/csv; charset=zlib"}, UnsupportedTypeError, "charset"),
        (b"PK\x03\x04", {}, InputError, "zip archive"),
        (gzip.compress(b"{}", mtime=0)[:-5], {}, InputError, "decompressed"),
        ("{}", {"content_type": "application/vnd.apache.parquet"}, InputError, "Parquet"),
        ('{"y": ', {}, InputError, "row 1: the row is not valid JSON"),
        ('{"events": [{"z": 1}]}', {}, InputError, "the fields are 'events'"),
        ("y=1&a=2", {}, InputError, "goal 'y'"),
        ("no events here", {"content_type": "text/csv"}, InputError, "goal 'y'"),
    ],
)
def test_a_refusal_names_its_cause(body, options, error, message):
    with pytest.raises(error, match=message):
        read(body, **options)


def test_a_refusal_lists_each_field_once_though_some_rows_are_odd():
    with pytest.raises(InputError, match=r"the fields are 'p', 'q'$"):
        read('{"p": 1, "q": 2}\n' * 3000 + '{"p": NaN, "q": 2}\n')


ZEROS = pa.table({"y": pa.repeat(0.0, 100_000)})
REPEATED = pa.DictionaryArray.from_arrays([0] * 1_000, ["x" * 1_000])
LISTED = pa.table({"y": [1], "a": pa.ListArray.from_arrays([0, 1_000], REPEATED)})


@pytest.mark.parametrize(
    "body",
    [
        b" " * 100_001,
        gzip.compress(b" " * 100_001),
        arrow(ZEROS, compression="zstd"),
        arrow(ZEROS, pa.ipc.new_file, "lz4"),
        parquet(ZEROS),
        arrow(LISTED),
        parquet(LISTED),
    ],
    ids=range(7),
)
def test_the_byte_limit_holds_after_decompression(body):
    with pytest.raises(TooLargeError, match="max_bytes"):
        read(body, limits=Limits(max_bytes=100_000))


@pytest.mark.parametrize(("limit", "most"), [("max_fields", 3), ("max_rows", 5_000), ("max_cells", 15_000)])
@pytest.mark.parametrize("write", [lambda table: ndjson(table.to_pylist()), arrow, parquet, "csv"])
def test_each_limit_on_shape_holds_in_each_format(limit, most, write):
    table = pa.table(dict.fromkeys("yab", range(5_000)))
    body = pl.from_arrow(table).write_csv() if write == "csv" else write(table)
    assert len(read(body, limits=Limits(**{limit: most})).batch) == 5_000
    if limit != "max_fields" or body[:1] != b"{":  # of too many keys, the commonest stay
        with pytest.raises(LimitError, match=limit):
            read(body, limits=Limits(**{limit: most - 1}))


def test_a_sparse_body_costs_only_its_cells():
    batch = read(ndjson({"y": 1, f"k{row % 1_900}": 1} for row in range(30_000))).batch
    assert (len(batch), len(batch.columns)) == (30_000, 1_900)
    assert batch.nbytes < 2**20


def test_a_deep_row_is_skipped_and_a_long_value_cut():
    body = ndjson([{"y": 1, "a": {"b": {"c": 1}}}, {"y": 2, "a": {"b": "abcdefgh"}}])
    reading = read(body, limits=Limits(max_depth=2, max_value_length=6))
    assert (events(reading), reading.causes) == ([{"a.b": "abcdef…"}], {"objects are nested too deeply": 1})


@pytest.mark.parametrize("odd", [b'{"y": 9}', b'\xef\xbb\xbf{"y": 9}', b'{"y":9,"p":1,"q":1,"r":1}', b"junk"])
def test_small_bodies_are_each_read_as_they_would_be_alone(odd):
    bodies = [b'{"y": 1, "a": "x"}', b"", b'{"yy": 2}', b'[{"y": 3}, {}, 4]', b'{"Y": 5}\n{"y":', odd]
    options = {"limits": Limits(max_fields=4)}
    batch, tallies = read_small_bodies(bodies, SETTINGS, arrival=7.0, **options)
    batches = []
    for body, tally in zip(bodies, tallies, strict=True):
        try:
            alone = read(body, content_type="application/json", **options)
        except InputError as error:
            assert repr(tally) == repr(error)  # noqa: PT017
        else:
            assert tally == Tally(len(alone.batch), alone.causes, alone.problems, len(alone.batch), alone.retired)
            batches.append(alone.batch)
    assert events(batch) == events(*batches)
    assert batch.outcomes.tolist() == Batch.concat(batches).outcomes.tolist()


def test_no_damage_to_a_parquet_footer_ends_the_process():
    data, refused = parquet(TABLE, store_schema=False), 0
    for at in range(len(data) - 8 - int.from_bytes(data[-8:-4], "little"), len(data)):
        try:
            read(data[:at] + bytes([data[at] ^ 2]) + data[at + 1 :])
        except InputError:
            refused += 1
    assert refused > 50


def damaged(draw):
    data = bytearray(draw.choice(list(BODIES.values()))[0])
    for _ in range(draw.choice([1, 1, 2, 6])):
        at = draw.randrange(len(data) + 1)
        piece = draw.choice([draw.randbytes(1), bytes([draw.choice(b'"\\{}[],:;\r\n\t \0')]), b""])
        data[at : at + draw.choice([0, 1, 1, 1])] = piece
    return bytes(data)


def test_damaged_input_raises_nothing_but_input_errors():
    draw, read_whole = random.Random(0), 0
    for _ in range(1_500):
        data = damaged(draw)
        with suppress(InputError):
            events(*read_file(io.BytesIO(data), SETTINGS))
        with suppress(InputError):
            read_whole += len(events(read(data))) == 2
    assert 100 < read_whole < 1_400


def test_a_parquet_footer_that_understates_its_pages_is_refused_unread(monkeypatch):
    out = io.BytesIO()
    pq.write_table(pa.table({"y": [1], "a": ["x" * 500_000]}), out, compression="zstd", write_statistics=False)
    data = out.getvalue()
    size = 2 * pq.read_metadata(out).row_group(0).column(1).total_uncompressed_size  # as a zigzag varint
    stated = bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14])
    forged = data.replace(stated, b"\x82\x80\x00")
    assert pq.read_metadata(io.BytesIO(forged)).row_group(0).column(1).total_uncompressed_size == 1
    monkeypatch.delattr(pq.ParquetFile, "read")
    with pytest.raises(TooLargeError):
        read(forged, limits=Limits(max_bytes=100_000))


@pytest.mark.parametrize("body", ['{"y": {"0": 1, "1": 2}}', '{"columns": ["y"], "data": [[1], [2]]}'])
def test_a_table_in_one_object_is_refused_with_the_way_to_write_it(body):
    with pytest.raises(InputError, match="orient='records'"):
        read(body)
