"""Whatever is learned and asked, the reply is a finite, consistent answer or a QueryError."""

import json
from contextlib import suppress

import msgspec
import numpy as np
import polars as pl
import pytest

from streamtar import QueryError, TreatmentLearner
from streamtar.core.conditions import matches
from streamtar.core.grammar import parse
from tests.support import learned

POOLS = [
    [1, 2, 3],
    [0.0],
    [1e-300, -1e308, 1e308, 5e-324, 0],
    ["a", "b", None, "NA"],
    ["NA", "EU", "", 7],
    [None, None, None, 1.5],
    [True, False, "007", 2**63],
    ["2024-03-01T10:00:00Z", "0001-01-01T00:00:00Z", "9999-12-31", "soon", 1.7e9],
    [{"in": 1}, {"in": "x"}, [1], None],
]
OUTCOMES = [[0, 1], [0] * 50 + [1], [5], [1e100, -1e100, 0], [1e-200, 2e-200], [1e15, 1e15 + 2], list(range(40))]
GOALS = ["min", "max", {"direction": "max", "bounds": [0, 1]}, {"best": 1}, {"classes": [5, 0, 1]}]
CHOICES = {
    "toward": ["worst"],
    "method": ["tar4.1", "tar3"],
    "top": [1, 30],
    "max_size": [1, 6],
    "min_share": [0.5, 1],
    "breadth": [0, 1],
    "exclude": ["f0"],
    "window": [1, 700, "regime", "1w", "1ms"],
    "end": [0, 1_800_000_000_000],
    "given": ["f1 is missing", "f0 != a", "f0 >= 2", "f2 = NA"],
}


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def events(rng, count):
    def column(pool):
        return (
            rng.normal(size=count).tolist()
            if rng.random() < 0.15
            else [pool[i] for i in rng.integers(len(pool), size=count)]
        )

    columns = {f"f{at}": column(pick(rng, POOLS)) for at in range(rng.integers(5))}
    columns |= {name: column(pick(rng, OUTCOMES)) for name in ("y", "z")}
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    return [row | {"y": 1} if row.get("f0") == rows[0].get("f0", "") else row for row in rows]


def refuse(constant):
    raise AssertionError(constant)


def assert_finite(reply):
    json.loads(json.dumps(msgspec.to_builtins(reply)), parse_constant=refuse)


@pytest.mark.parametrize("seed", range(60))
def test_odd_streams_get_sound_answers(seed):
    rng = np.random.default_rng(seed)
    learner = TreatmentLearner(
        {name: pick(rng, GOALS) for name in ["y", "z"][: rng.integers(1, 3)]},
        sample_size=pick(rng, [0, 1, 50, 32768, 32768]),
        time_field=pick(rng, [None, "f3"]),
        types=pick(rng, [None, {"f0": "number"}, {"f1": "category"}]),
        pseudocount=pick(rng, [0, 2, "auto"]),
    )
    learner.watch("f0 != a")
    for _ in range(3):
        for event in events(rng, pick(rng, [1, 3, 40, 900, 2500])):
            learner.learn_one(event)
        for _ in range(6):
            query = {name: pick(rng, values) for name, values in CHOICES.items() if rng.random() < 0.25}
            with suppress(QueryError):
                assert_finite(answer := learner.treatments(**query))
                for treatment in answer.treatments + answer.tentative:
                    rows = learner.view().evidence.rows
                    assert (matches(parse(treatment.text), rows) == matches(treatment.conditions, rows)).all()
                    assert query.get("min_share", 0) - 1e-9 <= treatment.share <= 1 + 1e-9 or "method" in query
                    assert all(o.interval[0] <= o.mean <= o.interval[1] for o in treatment.outcomes.values())
            for question, names in (
                (learner.ranges, ["window", "end"]),
                (learner.contrast, ["window", "given", "top"]),
            ):
                with suppress(QueryError):
                    assert_finite(question(**{name: query[name] for name in names if name in query}))
        assert_finite([learner.describe(), learner.drifts(), learner.watches()])
        learner = TreatmentLearner.from_bytes(learner.to_bytes())
        learner.merge(TreatmentLearner.from_bytes(learner.to_bytes(history=False)), allow_overlap=True)


@pytest.mark.parametrize("others", [{}, {"region": "eu"}])
def test_a_change_is_explained_although_no_attribute_varies(others):
    steps = np.random.default_rng(0).normal(size=4000) + (np.arange(4000) >= 3000)
    learner = learned(pl.DataFrame({"y": steps, **others}))
    assert [cause.conditions for cause in learner.explain(window=1000).causes] == [()]
    assert learner.contrast(window=1000).status == "no_signal"
