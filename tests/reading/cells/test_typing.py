"""Every way in agrees with the naive rules, whatever the neighbours of a cell and wherever a batch is cut."""

import csv
import gzip
import io
import json
import math
import random
from datetime import datetime, timedelta, timezone

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamtar.core.settings import Settings
from streamtar.core.spelling import spell
from streamtar.reading import RecordBuffer, files, read_file, read_frame, read_small_bodies
from streamtar.reading.csv import parser as csv_parser
from streamtar.reading.json import parser as json_parser
from tests.reading.oracle import events, expected, ndjson, outcomes, read

ODD = [
    *(None, math.nan, math.inf, -math.inf, True, False, 0, -0.0, 2.5, 1e300, 1e18, 2**53, 2**53 + 1, -(2**63), 10**30),
    *("", " ", "?", "null", "NULL", "NaN", "nan", "N/A", "#N/A", "NA", "None", "-", "TRUE", " False ", "inf"),
    *(
        "00123",
        "-007",
        "0",
        "0e0",
        "1.10",
        "2024.10",
        "100.10",
        "12345e6",
        "123e4",
        "1.00",
        " 12 ",
        "+5",
        ".5",
        "5.",
        "1e5",
        "1e999",
        "0x10",
        "1_000",
        "+-1",
        "\u0661",
    ),
    *("9007199254740992", "9007199254740993", "-9007199254740993", "9007199254740993.0", "9" * 400),
    *("2024-02-29", "2023-02-29", "2024-13-01", "1969-12-31T23:59:59.5", "2024-03-10 01:30", "0000-01-01"),
    *("2024-01-01T00:30:00.123456789+05:30", "2024-01-01T23:00:00-0800", "2024-01-01T25:00:00", "1900-02-29"),
    *('a "b", c', "two\nlines", "é\u00a0", "\x1fx\x85", "\u200bx", "a\0b", "x" * 1025, "é" * 1024, "{", "\\"),
    *([], ["a", "b"], [1, 2.5, None], [{"a": 1}]),
]


def moment(draw):
    zone = draw.choice([None, timezone(timedelta(minutes=draw.randrange(-700, 700)))])
    return (datetime(1900, 1, 1, tzinfo=zone) + timedelta(seconds=draw.uniform(0, 6e9))).isoformat()


KINDS = [
    lambda draw: draw.randrange(-500, 500),
    lambda draw: draw.gauss(0, 100),
    lambda draw: draw.randrange(2**62),
    lambda draw: str(draw.randrange(10**4) / 8),
    lambda draw: f"{draw.randrange(10**5):05}",
    lambda draw: f"{draw.uniform(0, 150):.2f}",
    lambda draw: f"host-{draw.randrange(500)}",
    lambda draw: draw.choice("abc"),
    lambda draw: draw.random() < 0.5,
    lambda draw: draw.choices("xyz", k=draw.randrange(3)),
    lambda draw: None,
    lambda draw: draw.choice(ODD),
    lambda draw: draw.choice([odd for odd in ODD if isinstance(odd, str)]),
    moment,
]


def make_rows(draw):
    """Columns that are mostly of one kind, since those take the quick paths, with a few odd cells."""
    kinds = {name: draw.choice(KINDS) for name in ("a", "b", "c", "n")}
    rows = [
        {"y": row} | {name: kind(draw) for name, kind in kinds.items()} for row in range(draw.choice([3, 100, 700]))
    ]
    for row in draw.choices(rows, k=draw.choice([0, 1, 5])):
        row[draw.choice(["a", "b", "c", "late"])] = draw.choice(ODD)
    for row in rows:
        row["n"] = {"in": row["n"]}
    return rows


def as_text_table(rows):
    def text(value):
        if isinstance(value, float):
            return spell(value)
        return json.dumps(value, separators=(",", ":")) if isinstance(value, list) else str(value)

    flat = [row | {"n.in": row["n"]["in"]} for row in rows]
    names = ["y", "a", "b", "c", "late", "n.in"]
    return {name: [None if row.get(name) is None else text(row[name]) for row in flat] for name in names}


def every_way(rows, settings, draw):
    text = ndjson(rows)
    yield "ndjson", [read(text, settings)]
    yield "array", [read(json.dumps(rows, indent=draw.choice([None, 0, 2])), settings)]
    yield "concatenated", [read("".join(json.dumps(row, indent=1) for row in rows), settings)]
    cut = draw.randrange(len(rows))
    yield "cut", [read(ndjson(part), settings) for part in (rows[:cut], rows[cut:])]
    yield "small", [read_small_bodies(text.splitlines(), settings, arrival=0)[0]]
    yield "ndjson file", read_file(io.BytesIO(gzip.compress(text, 1)), settings)
    yield "array file", read_file(io.BytesIO(json.dumps(rows).encode()), settings)
    yield "dicts", read_frame(rows, settings, arrival=0)
    yield "objects", read_frame(pd.DataFrame(rows, dtype=object), settings, arrival=0)
    buffer = RecordBuffer()
    for row in rows:
        buffer.append(row)
    yield "buffer", [buffer.drain(settings, arrival=0)]
    columns, out = as_text_table(rows), io.StringIO()
    csv.writer(out, delimiter=draw.choice(",;\t")).writerows([columns, *zip(*columns.values(), strict=True)])
    yield "csv", [read(out.getvalue(), settings)]
    yield "csv file", read_file(io.BytesIO(out.getvalue().encode()), settings)
    table, parquet = pa.table(columns), io.BytesIO()
    yield "arrow", read_frame(table, settings, arrival=0)
    pq.write_table(table, parquet, row_group_size=300)
    yield "parquet", [read(parquet.getvalue(), settings)]


def check(seed):
    draw = random.Random(seed)
    rows = make_rows(draw)
    types = draw.choice([{}, {"a": "category", "b": "number"}])
    wanted = [expected({name: row[name] for name in row if name != "y"}, types) for row in rows]
    for way, readings in every_way(rows, Settings.of(goals={"y": "min"}, types=types), draw):
        found = events(*readings)
        assert len(found) == len(wanted), way
        for row, (got, want) in enumerate(zip(found, wanted, strict=True)):
            assert got == want, (way, rows[row])


@pytest.mark.parametrize("seed", range(40))
def test_formats_and_cuts_never_matter(seed, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 20_000)
    monkeypatch.setattr(json_parser, "SMALL_BYTES", 2_000)
    monkeypatch.setattr(csv_parser, "PIECE_BYTES", 1_000)
    check(seed)


@pytest.mark.parametrize("usual", [1, 0.5, "1.5", "text", None, True, ["a"]])
def test_one_odd_cell_after_many_usual_ones(usual, monkeypatch):
    monkeypatch.setattr(json_parser, "SMALL_BYTES", 2_000)
    lines = ndjson([{"y": 1, "a": usual}] * 200).splitlines()
    for odd in ODD:
        found = events(read(b"\n".join([*lines, ndjson([{"y": 1, "a": odd}])])))
        assert found == [expected({"a": usual})] * 200 + [expected({"a": odd})], odd


def test_a_rare_key_is_kept():
    rows = [{"y": row} | ({"rare": "x"} if row % 401 == 400 else {}) for row in range(9_000)]
    assert events(read(ndjson(rows))) == [{"rare": "x"} if "rare" in row else {} for row in rows]


def test_a_key_first_seen_late_is_kept():
    reading = read(ndjson([{"y": row} for row in range(9_000)] + [{"y": 0.5, "new": "x"}]))
    assert events(reading)[-2:] == [{}, {"new": "x"}]
    assert outcomes(reading)[-2:] == [8_999, 0.5]
