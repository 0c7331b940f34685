"""Arrow and Parquet: joined, damaged, and far larger than their bytes."""

import pyarrow as pa
import pytest

from streamtar.errors import InputError
from streamtar.reading import Limits, TooLargeError, fields
from tests.reading.oracle import both_ways, events, outcomes, read, refused_both_ways
from tests.reading.test_bodies import arrow, parquet

FIRST, SECOND = pa.table({"y": [1, 2], "a": ["p", "q"]}), pa.table({"b": [True], "y": [3.5]})


def delta(table, column="a"):
    return parquet(table, use_dictionary=False, column_encoding={column: "DELTA_BYTE_ARRAY"}, compression="zstd")


def test_streams_that_follow_each_other_are_all_read():
    readings = both_ways(arrow(FIRST) + arrow(FIRST[:0]) + arrow(SECOND, compression="zstd"))
    assert (outcomes(*readings), events(*readings)) == ([1, 2, 3.5], [{"a": "p"}, {"a": "q"}, {"b": "true"}])
    with pytest.raises(InputError, match="max_rows"):
        read(arrow(FIRST) * 2, limits=Limits(max_rows=3))


CHECKED = parquet(FIRST, write_page_checksum=True, compression="none", write_statistics=False)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CHECKED.replace(b"\1\0\0\0q", b"\1\0\0\0r"), "CRC"),
        (parquet(FIRST) * 2, "joined"),
        (arrow(FIRST, pa.ipc.new_file) * 2, "joined"),
        (arrow(FIRST) + b"and then some text", "cannot be read"),
    ],
    ids=range(4),
)
def test_what_would_give_wrong_rows_is_refused(data, message):
    refused_both_ways(data, message)


def test_delta_text_is_refused_within_a_few_times_the_limit(monkeypatch):
    data = delta(pa.table({"y": range(1_000), "a": pa.repeat("x" * 50_000, 1_000)}))  # 50 MB
    peaks, check = [], Limits.check_bytes
    monkeypatch.setattr(Limits, "check_bytes", lambda *args: (peaks.append(pa.total_allocated_bytes()), check(*args)))
    with pytest.raises(TooLargeError):
        read(data, limits=Limits(max_bytes=1_000_000))
    assert max(peaks) - peaks[0] < 5_000_000


def test_delta_text_within_the_limit_is_read_in_steps():
    table = pa.table({"s": [{"k": "v"}] * 3_000, "a": [f"text {row}" for row in range(3_000)], "y": range(3_000)})
    assert events(read(delta(table), limits=Limits(max_bytes=150_000))) == events(read(parquet(table)))


def test_lists_of_delta_text_are_read_only_if_they_are_sure_to_fit():
    data = delta(pa.table({"y": [1], "a": [["x" * 5_000] * 1_000]}), "a.list.element")
    assert len(read(data).batch) == 1
    with pytest.raises(InputError, match="delta-encoded"):
        read(data, limits=Limits(max_bytes=1_000_000))


def test_a_row_with_too_many_values_is_skipped(monkeypatch):
    monkeypatch.setattr(fields, "MAX_ROW_VALUES", 10)
    reading = read(arrow(pa.table({"y": [1, 2, 3], "a": [[[1]], [[0] * 20], [[2, 3]]]})))
    assert events(reading) == [{"a": "[[1]]"}, {"a": "[[2,3]]"}]
    assert reading.causes == {"the row holds too many values": 1}
