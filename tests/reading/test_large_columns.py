"""The quick ways to read a long column, against the same events read one at a time."""

import random

import polars as pl
import pyarrow as pa
import pytest

from streamtar.core.settings import Settings
from streamtar.reading import fields, read_frame
from streamtar.reading.cells.lists import spell_array, spell_lists
from streamtar.reading.cells.scalars import as_text
from tests.reading.oracle import events

SETTINGS = Settings.of(goals={"y": "min"})
ROWS = 300
LISTS = [
    [["a", 'say "hi"', "back\\slash", "new\nline", "é😀", "", None], [], None, ["a"]],
    [[1, -2, None], None, [], [2**62]],
    [[True, False], [None], None, []],
]


def batch_of(frame):
    (reading,) = read_frame(frame, SETTINGS, arrival=0)
    return reading.batch


def one_at_a_time(records):
    return [event for record in records for event in events(batch_of([record]))]


@pytest.mark.parametrize("lists", LISTS)
def test_lists_are_spelled_together_as_each_is_alone(lists):
    texts = [None if value is None else as_text(value) for value in lists]
    for array in (pa.array(lists), pa.chunked_array(pl.Series(lists)).chunk(0)):
        for start in range(len(lists) + 1):
            assert spell_array(array[start:]).to_pylist() == texts[start:]
    assert spell_lists(lists).to_pylist() == [text or "null" for text in texts]


def test_a_list_that_json_cannot_hold_does_not_spoil_the_others():
    lists = [["a"], ["\ud800"], None]
    assert spell_lists(lists).to_pylist() == list(map(as_text, lists))


def test_only_the_row_with_too_many_items_is_skipped(monkeypatch):
    monkeypatch.setattr(fields, "MAX_ROW_VALUES", 5)
    table = pa.table({"y": [1, 2, 3], "tags": [["a"], ["b"] * 9, ["c", "d"]]})
    (reading,) = read_frame(table, SETTINGS, arrival=0)
    assert events(reading.batch) == one_at_a_time([{"y": 1, "tags": ["a"]}, {"y": 3, "tags": ["c", "d"]}])
    assert reading.skipped == 1


@pytest.mark.parametrize("odd", [None, "", "2024-02-30T10:00:00Z", " 2024-03-01 ", "soon", "17"])
def test_one_odd_cell_among_distinct_timestamps_is_read_as_it_is_alone(odd):
    records = [{"y": n, "at": f"2024-03-01T10:{n // 60:02}:{n % 60:02}+02:00"} for n in range(ROWS)]
    records[200]["at"] = odd
    assert events(batch_of(pl.DataFrame(records))) == one_at_a_time(records)


@pytest.mark.parametrize(
    "make", [list, pa.Table.from_pylist, lambda rows: pl.DataFrame(rows, infer_schema_length=None)]
)
def test_rare_fields_store_only_their_cells(make):
    draw = random.Random(0)
    values = {
        "n": [1.5, 7.0],
        "word": ["a", "1.10", "?", "3"],
        "at": ["2024-03-01T10:00:00Z"],
        "on": [True],
        "tags": [["x"]],
    }
    records = [
        {"y": n} | {name: draw.choice(options) for name, options in values.items() if not n or draw.random() < 0.05}
        for n in range(ROWS)
    ]
    batch = batch_of(make(records))
    assert events(batch) == one_at_a_time(records)
    assert max(column.stored_cells for column in batch.columns.values()) < ROWS / 10


@pytest.mark.parametrize("kind", [pa.string(), pa.string_view()])
def test_a_slice_of_rare_texts_keeps_each_in_its_row(kind):
    texts = [None if n % 11 else "long enough to lie outside its view " * (n % 2) + f"t{n}" for n in range(ROWS)]
    table = pa.table({"y": range(ROWS), "text": pa.array(texts, kind)})[13:-5]
    assert events(batch_of(table)) == one_at_a_time(table.to_pylist())


def test_rare_fields_of_one_name_are_joined_and_clash_only_where_both_have_a_cell():
    records = [{"y": n} for n in range(ROWS)]
    records[3]["a.b"], records[9]["a"] = 1, {"b": "x"}
    records[7] |= {"a.b": 2, "a": {"b": 3}}
    (reading,) = read_frame(records, SETTINGS, arrival=0)
    assert [problem.row for problem in reading.problems] == [8]
    assert events(reading.batch) == one_at_a_time(records[:7] + records[8:])
