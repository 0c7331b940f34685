"""An ignored field reaches no label, however it is nested."""

import csv
import io
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamtar.core.settings import Settings
from tests.reading.oracle import both_ways, events, ndjson
from tests.reading.test_bodies import arrow, parquet
from tests.reading.test_frames import drained, frame_events


def ignoring(name):
    return Settings.of(goals={"y": "min"}, ignore=[name])


@pytest.mark.parametrize(
    ("ignored", "value", "kept"),
    [
        ("items.card", [{"sku": "a", "card": "4111"}], {"items": '[{"sku":"a"}]'}),
        ("ITEMS.card", [[{"sku": "a", "Card": {"no": "4111"}}]], {"items": '[[{"sku":"a"}]]'}),
        ("items.pay.card", [{"pay": [{"card": "4111", "by": "b"}]}], {"items": '[{"pay":[{"by":"b"}]}]'}),
        ("items.pay.card", {"pay": [{"card": "4111", "by": "b"}]}, {"items.pay": '[{"by":"b"}]'}),
        ("items.pay.card", [{"pay.card": "4111", "card": "c"}], {"items": '[{"card":"c"}]'}),
        ("items.card", '[{"sku": "a", "card": "4111"}]', {"items": '[{"sku":"a"}]'}),
    ],
)
def test_in_every_format(ignored, value, kept):
    rows, settings = [{"y": 1, "items": value}] * 1_000, ignoring(ignored)
    table = pa.Table.from_pylist(rows)
    for body in (ndjson(rows), arrow(table), parquet(table)):
        assert events(*both_ways(body, settings)) == [kept] * 1_000
    for frame in (rows, table, pl.from_arrow(table), pd.DataFrame(rows), table.to_pandas()):
        assert frame_events(frame, settings) == [kept] * 1_000
    assert events(drained(rows[:1], settings)) == [kept]


@pytest.mark.parametrize(("write", "kept"), [(json.dumps, {"items": '[{"sku":"a"}]'}), (repr, {})])
def test_in_a_list_that_a_table_holds_as_text(write, kept):
    csv.writer(out := io.StringIO()).writerows([["y", "items"], [1, write([{"sku": "a", "card": "4111"}])], [2, "[x"]])
    assert events(*both_ways(out.getvalue(), ignoring("items.card"))) == [kept, {"items": "[x"}]


def test_in_pythons_other_containers():
    @dataclass
    class Item:
        sku: str
        card: str

    item = {"sku": "a", "card": "4111"}
    rows = [{"y": 1, "items": items} for items in ((item,), np.array([item]), [Item(**item)])]
    assert frame_events(rows, ignoring("items.card")) == [{"items": '[{"sku":"a"}]'}] * 3
    assert item["card"] == "4111"
