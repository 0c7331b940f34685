"""Rows that add up other rows."""

import random

import pytest

from streamtar.reading import files
from tests.reading.oracle import both_ways, causes, outcomes, read

GROUPS = {"east": [12, 30, 7], "west": [41, 5, 18], "north": [9, 22, 16]}
VALUES = [value for values in GROUPS.values() for value in values]


def report(top="", after_group="", before_group="", bottom=""):
    lines = ["region,shop,y", top.format(sum=sum(VALUES))]
    for name, values in GROUPS.items():
        rows = [f"{name},s{value},{value}" for value in values]
        lines += [before_group.format(name, sum(values)), *rows, after_group.format(name, sum(values))]
    return "\n".join([*lines, bottom.format(sum=sum(VALUES))])


@pytest.mark.parametrize(
    ("shape", "count"),
    [
        ({"bottom": ",,{sum}"}, 1),
        ({"top": ",,{sum}"}, 1),
        ({"top": "Total,,{sum}"}, 1),
        ({"top": "Total,,17.8"}, 1),
        ({"top": "All,All,{sum}"}, 1),
        ({"bottom": "Gesamt,-,{sum}"}, 1),
        ({"bottom": ",Total:,{sum}"}, 1),
        ({"top": "Total,,{sum}", "bottom": "Total,,{sum}"}, 2),
        ({"after_group": "{0} Total,,{1}", "bottom": "Grand Total,,{sum}"}, 4),
        ({"before_group": "{0},Subtotal,{1}"}, 3),
        ({"after_group": "{0},,{1}", "bottom": ",,{sum}"}, 4),
    ],
)
def test_totals_are_no_events(shape, count):
    readings = both_ways(report(**shape))
    assert (outcomes(*readings), causes(*readings)) == (VALUES, {"the row is a total": count})


@pytest.mark.parametrize("at", [0, 6_000])
def test_a_blank_total_in_a_file_of_many_chunks(at, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 20_000)
    lines = [f"shop {row % 9},{row % 50}" for row in range(6_000)]
    lines.insert(at, f",{sum(row % 50 for row in range(6_000))}")
    assert causes(*both_ways("\n".join(["a,y", *lines]))) == {"the row is a total": 1}


@pytest.mark.parametrize("values", [range(2), range(4), range(-5, 6), range(1, 300)])
def test_events_with_blanks_or_the_word_stay(values):
    draw = random.Random(0)
    for _ in range(150):
        labels = draw.choices(["", "total loss", "dent", "scratch", "theft"], k=draw.choice([2, 5, 12, 40]))
        assert not read("a,y\n" + "".join(f"{label},{draw.choice(values)}\n" for label in labels)).causes
