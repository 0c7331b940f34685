"""Bodies with more keys than `max_fields`, against a recount of their events."""

import json
import random
import tracemalloc
from collections import Counter

import pytest

from streamtar.core.settings import Settings
from streamtar.errors import LimitError
from streamtar.reading import Limits, read_body
from streamtar.reading.json import parser, records

LIMITS = Limits(max_fields=30)


def read(rows, goals=None, limits=LIMITS, goals_required=True, **settings):
    body = "\n".join(map(json.dumps, rows)).encode()
    settings = Settings.of(goals=goals or {"y": "min"}, **settings)
    return read_body(body, settings, arrival=0, limits=limits, goals_required=goals_required)


def counts_of(batch):
    return {name: int(column.present().sum()) for name, column in batch.columns.items()}


def labelled(size, draw):
    """Events with ten labels that many have, and more that are each one's own, at three depths."""
    return [
        {
            "y": row,
            f"own{row}": 1,
            f"object{row}": {"a": 1},
            "k8s": {"labels": {f"hash{row}": "x", f"team{draw.randrange(10)}": "x"}},
        }
        for row in range(size)
    ]


@pytest.mark.parametrize("step", [2**22, 2**14], ids=["at once", "in steps"])
def test_every_event_and_the_common_fields_stay_and_every_lost_value_is_counted(monkeypatch, step):
    monkeypatch.setattr(records, "STEP_BYTES", step)
    monkeypatch.setattr(parser, "STEP_BYTES", step)
    rows = labelled(3_000, random.Random(0))
    reading = read(rows)
    counts = counts_of(reading.batch)
    assert (reading.batch.outcomes[:, 0].tolist(), reading.causes) == (list(range(3_000)), {})
    teams = Counter(f"k8s.labels.{key}" for row in rows for key in row["k8s"]["labels"] if key.startswith("team"))
    assert teams.items() <= counts.items()
    assert len(counts) == LIMITS.max_fields
    assert sum(counts.values()) + reading.retired.values == 4 * len(rows)


def test_what_the_settings_name_stays_however_rare():
    rows = [{f"k{key}": 1 for key in range(100)} for _ in range(3)]
    rows[2] |= {"Zip": "007", "meta": {"ts": 1_700_000_000}, "error": {"code": 5}}
    goals = {"failed": {"avoid": "error is not missing"}}
    batch = read(rows, goals, types={"zip": "category"}, time_field="meta.ts").batch
    assert (batch.outcomes[0, 0] != batch.outcomes[2, 0], batch.times[2]) == (True, 1_700_000_000)
    assert counts_of(batch)["zip"] == 1


def test_an_ignored_field_is_neither_counted_nor_named():
    rows = [{"y": 1, f"secret.{row}": 1} for row in range(100)]
    assert read(rows, ignore=["secret"]).retired is None
    assert read(rows, ignore=["Secret"]).retired.examples == ()


def test_a_body_is_refused_where_losing_a_field_would_change_an_answer():
    with pytest.raises(LimitError, match="max_fields"):
        read([{"error": {f"k{row}": 1}} for row in range(100)], {"failed": {"avoid": "error is not missing"}})
    with pytest.raises(LimitError, match="max_fields"):
        read([{f"k{row}": 1} for row in range(100)], goals_required=False)


def test_memory_follows_the_fields_that_are_kept():
    rows = [{"y": 1, f"o{row % 25}": {f"p{row // 25 % 25}": {f"k{row // 625}": 1}}} for row in range(15_000)]
    body, settings = "\n".join(map(json.dumps, rows)).encode(), Settings.of(goals={"y": "min"})
    read(rows[:2_000])  # loads the kernels
    tracemalloc.start()
    try:
        assert len(read_body(body, settings, arrival=0, limits=LIMITS).batch.columns) == LIMITS.max_fields
        assert tracemalloc.get_traced_memory()[1] < 30 * len(body)  # what the rows take as dicts
    finally:
        tracemalloc.stop()
