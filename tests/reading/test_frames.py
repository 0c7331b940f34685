"""Native types, in frames and in single events."""

import io
import pickle
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamtar.core.settings import Settings
from streamtar.errors import InputError
from streamtar.reading import RecordBuffer, read_frame
from streamtar.reading.arrow import decoding
from tests.reading.oracle import SETTINGS, events, expected, outcomes, read

EVENING = datetime(2024, 7, 6, 22, 30, 0, 250_000, ZoneInfo("America/New_York"))  # Sunday in UTC
NATIVE = [  # a value, and the JSON that it reads like
    (np.float32(0.1), 0.1),
    (np.float16(0.1), 0.1),
    (np.uint64(2**64 - 1), "18446744073709551615"),
    (np.int8(3), 3),
    (np.bool_(True), True),
    (float("-inf"), "-inf"),
    (Decimal("1.10"), "1.10"),
    (date(1969, 12, 31), "1969-12-31"),
    (datetime(1960, 1, 1, 23, 59), "1960-01-01T23:59:00"),
    (EVENING, "2024-07-06T22:30:00.250000-04:00"),
    (timedelta(milliseconds=1500), 1.5),
    (time(9, 30), "09:30:00"),
    (b"raw", "raw"),
    ({"b": {"c": 1}, "d": [1, 2]}, {"b": {"c": 1}, "d": [1, 2]}),
    ([{"b": "x"}], [{"b": "x"}]),
]


def frame_events(frame, settings=SETTINGS):
    return events(*read_frame(frame, settings, arrival=0))


def drained(rows, settings=SETTINGS):
    buffer = RecordBuffer()
    for row in rows:
        buffer.append(row)
    return pickle.loads(pickle.dumps(buffer)).drain(settings, arrival=0)


@pytest.mark.parametrize(("value", "like"), NATIVE, ids=range(len(NATIVE)))
@pytest.mark.parametrize("types", [{}, {"a": "category"}])
def test_a_native_value_reads_like_its_text(value, like, types):
    settings, wanted = Settings.of(goals={"y": "min"}, types=types), [expected({"a": like}, types), {}]
    rows = [{"y": 1, "a": value}, {"y": 2, "a": None}]
    table, parquet = pa.Table.from_pylist(rows), io.BytesIO()
    pq.write_table(table, parquet)
    arrow_backed = table.to_pandas(types_mapper=pd.ArrowDtype)
    for frame in (rows, table, table.to_reader(), pl.from_arrow(table), arrow_backed, pd.DataFrame(rows, dtype=object)):
        assert frame_events(frame, settings) == wanted, type(frame)
    assert events(drained(rows, settings)) == events(read(parquet.getvalue(), settings)) == wanted


def test_pandas_types():
    frame = pd.DataFrame(
        {
            "y": [1, 2, 3],
            0: [1, "x", pd.NA],
            "kind": pd.Categorical(["a", None, " a"], ["unused", "a", " a"]),
            "count": pd.array([1, None, 2**60], "Int64"),
            "band": pd.cut([1, 1, 9], [0, 5, 10]),
            "month": pd.PeriodIndex(["2024-01", None, "2024-03"], freq="M"),
            "sparse": pd.arrays.SparseArray([0, 0, 4]),
        },
        index=pd.Index(["r", "s", "t"], name="host"),
    )
    assert frame_events(frame) == [
        {"host": "r", "0": 1, "kind": "a", "count": 1, "band": "(0, 5]", "month": "2024-01", "sparse": 0},
        {"host": "s", "0": "x", "band": "(0, 5]", "sparse": 0},
        {"host": "t", "kind": "a", "count": str(2**60), "band": "(5, 10]", "month": "2024-03", "sparse": 4},
    ]


def test_polars_types():
    columns = [
        pl.Series("y", [1]),
        pl.Series("enum", ["b"], pl.Enum(["a", "b"])),
        pl.Series("wide", [2**100], pl.Int128),
        pl.Series("inner", [{"wide": 5}], pl.Struct({"wide": pl.Int128})),
        pl.Series("object", [UUID(int=1)], pl.Object),
        pl.Series("array", [[1, 2]], pl.Array(pl.Int8, 2)),
    ]
    wanted = {"enum": "b", "wide": str(2**100), "inner.wide": 5, "object": str(UUID(int=1)), "array": "[1,2]"}
    assert frame_events(pl.DataFrame(columns)) == frame_events(pl.LazyFrame(columns)) == [wanted]


def test_arrow_maps_are_objects():
    tags = pa.array([[("k", "v")], None], pa.map_(pa.string(), pa.string()))
    table, parquet = pa.table({"y": [1, 2], "tags": tags}), io.BytesIO()
    pq.write_table(table, parquet)
    assert frame_events(table) == events(read(parquet.getvalue())) == [{"tags.k": "v"}, {}]


def test_a_big_frame_comes_in_chunks(monkeypatch):
    monkeypatch.setattr(decoding, "CHUNK_ROWS", 4)
    columns = {"y": [*range(9), None], "a": list("abcdefghij")}
    for frame in (pa.table(columns), pl.DataFrame(columns), pd.DataFrame(columns)):
        readings = list(read_frame(frame, SETTINGS, arrival=0))
        assert [len(reading.batch) for reading in readings] == [4, 4, 1]
        assert events(*readings) == [{"a": letter} for letter in "abcdefghi"]
        assert readings[-1].problems[0].row == 10


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame, lambda columns: pd.DataFrame(columns, copy=False)])
def test_a_batch_shares_no_memory_with_its_frame(make):
    numbers = np.arange(3.0)
    (reading,) = read_frame(make({"y": numbers, "a": numbers}), SETTINGS, arrival=0)
    numbers[:] = 9
    assert (outcomes(reading), events(reading)) == ([0, 1, 2], [{"a": 0}, {"a": 1}, {"a": 2}])


@pytest.mark.parametrize("frame", [5, "text", {"y": [1]}, [1, 2], pa.table({"x": [1]})])
def test_what_holds_no_events_is_an_error(frame):
    with pytest.raises(InputError):
        frame_events(frame)


def test_the_buffer_copies_an_event_at_once():
    buffer, event = RecordBuffer(), {"y": 1, 7: {"tags": ["a"]}, "v": np.array([1, 2]), (1, 2): "pair"}
    buffer.append(event)
    event["y"], event["v"][0] = 2, 5
    event[7]["tags"].append("b")
    assert len(buffer) == 1
    reading = buffer.drain(SETTINGS, arrival=0)
    assert (outcomes(reading), events(reading)) == ([1], [{"7.tags": '["a"]', "v": "[1,2]", "(1, 2)": "pair"}])
    assert len(buffer) == len(buffer.drain(SETTINGS, arrival=0).batch) == 0


def test_the_buffer_skips_bad_events_even_if_none_is_left():
    loop = {"y": 1}
    loop["self"] = loop
    reading = drained([loop, None, {"x": 1}, {"y": 10**5_000}])
    assert (len(reading.batch), reading.skipped) == (0, 4)


def test_the_buffer_sheds_an_event_with_too_many_fields():
    reading = drained([dict.fromkeys(["y", *range(100_001)], 1), {"y": 2}])
    assert (outcomes(reading), reading.skipped) == ([2], 1)
