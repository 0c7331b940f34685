"""The one-pass tables against two passes over the rows."""

from collections import defaultdict

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamtar import Interval, TreatmentLearner, Values
from streamtar.core.grammar import parse
from streamtar.core.spelling import spell
from streamtar.summary.measures import moments
from streamtar.summary.summary import MAX_BINS, MAX_CATEGORIES
from tests.support import learned

cells = st.none() | st.integers(-3, 3) | st.sampled_from([0.5, 1e15, "a", "b", "00123", True])
outcomes = st.floats(-100, 100) | st.sampled_from([1e9, -1e9])
events = st.lists(st.fixed_dictionaries({"y": outcomes}, optional={"p": cells, "q": cells}), min_size=1, max_size=90)


def tables_of(learner):
    evidence, found = learner.view().evidence, {}
    for name, field in evidence.fields.items():
        column, sums = field.entries
        means = moments(sums, evidence.tables.centre)[0][:, 0]
        values = [*map(spell, field.table.numbers.edges if field.table.numbers else []), *column.labels.to_pylist()]
        found |= {(name, v): (n, m) for v, n, m in zip([*values, None], sums[:, 0], means, strict=True) if n}
    return found


def two_pass(rows):
    groups = defaultdict(list)
    for name in {name for row in rows for name, cell in row.items() if cell is not None} - {"y"}:
        for row in rows:
            cell = row.get(name)
            value = cell if cell is None or isinstance(cell, str) else "true" if cell is True else spell(cell)
            groups[name, value].append(row["y"])
    return {key: (len(values), np.mean(values)) for key, values in groups.items()}


def assert_same(found, expected, tolerance):
    assert found.keys() == expected.keys()
    np.testing.assert_allclose([found[key] for key in expected], list(expected.values()), rtol=1e-9, atol=tolerance)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(events, st.randoms(), st.sampled_from([0, 8, 32768]))
def test_any_order_and_any_merge_give_the_two_pass_tables(rows, random, sample_size):
    shards = [TreatmentLearner({"y": "min"}, sample_size=sample_size) for _ in range(3)]
    for row in random.sample(rows, len(rows)):
        random.choice(shards).learn_one(row)
    assert_same(tables_of(shards[0].merge(shards[1].merge(shards[2]))), two_pass(rows), 1e-5)


def test_a_coarsened_grid_is_the_same_sorted_shuffled_or_merged():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"x": 40.75 + rng.normal(size=90_000) / 100, "y": 1e9 + rng.normal(size=90_000)})
    shuffled, merged = learned(frame), learned(frame[:100]).merge(learned(frame[100:]))
    assert_same(tables_of(learned(frame.sort("x"))), tables_of(shuffled), 0)
    assert_same(tables_of(merged), tables_of(shuffled), 0)
    assert MAX_BINS / 10 < len(tables_of(shuffled)) <= MAX_BINS
    figures = shuffled.view().evidence.figures([Interval("x", 40.75, 40.761)])
    inside = frame.filter(pl.col("x").is_between(40.75, 40.761, "left"))["y"] - 1e9
    assert (figures.exact, figures.count) == (True, len(inside))
    assert figures.errors[0] == pytest.approx(inside.std() / len(inside) ** 0.5, rel=1e-6)


def test_wild_outcomes_leave_other_ranges_precise():
    rng = np.random.default_rng(1)
    frame = pl.DataFrame({"k": rng.choice(["a", "b"], 50_000), "y": rng.normal(size=50_000)})
    frame = pl.concat([pl.DataFrame({"k": ["c", "c"], "y": [1e18, 1e9]}), frame])
    figures = learned(frame).view().evidence.figures([Values("k", ("a",))])
    assert figures.means[0] == pytest.approx(frame.filter(k="a")["y"].mean(), abs=1e-12)


def test_a_frequent_value_that_comes_late_is_kept_past_the_cap():
    rng = np.random.default_rng(2)
    users = rng.integers(40_000, size=300_000).astype(str).astype(object) + "u"
    users[200_000::50] = "bot"
    learner = learned(pl.DataFrame({"user": users.tolist(), "y": rng.normal(size=len(users)) + (users == "bot")}))
    field = learner.view().evidence.fields["user"]
    assert len(field.table.texts.labels) <= MAX_CATEGORIES
    assert field.sums(Values("user", ("bot",)))[0] == 2000
    assert field.sums(Values("user", ("bot",), negated=True))[0] == 298_000
    assert not learner.describe().fields[0].exact
    worst = learner.treatments(toward="worst")[0]
    assert (worst.text, worst.exact) == ("user = bot", False)


def test_a_whole_value_and_presence_are_counted_exactly_past_the_sample_and_the_cap():
    n = np.arange(40_000)
    frame = pl.DataFrame({"flag": n % 2, "half": n % 4 / 2, "wide": n + 0.5, "y": n % 3})
    frame = frame.with_columns(note=pl.when(flag=1).then(pl.format("note {}", "wide")))
    evidence = learned(frame, sample_size=100).view().evidence
    assert [name for name, field in evidence.fields.items() if field.is_whole] == ["flag"]
    assert evidence.fields["flag"].span == (0, 1)
    for text in ("flag = 1", "flag <= 0", "note is not missing"):
        figures = evidence.figures(parse(text))
        assert (figures.exact, figures.count) == (True, 20_000)


def test_outcomes_beyond_declared_bounds_are_counted_and_reported_raw():
    learner = learned([{"k": "a", "y": y} for y in (-5, 1, 2, 50)], {"y": {"direction": "min", "bounds": [0, 10]}})
    goal = learner.describe().outcomes[0]
    assert (goal.clamped, goal.mean, goal.low, goal.high) == (2, 12, -5, 50)


def test_long_texts_are_bounded_in_bytes_and_the_frequent_one_is_kept():
    texts = [f"{n % 3000} {'x' * 900}" if n % 4 else "usual" for n in range(12_000)]
    field = learned(pl.DataFrame({"text": texts, "y": np.arange(12_000) % 5})).view().evidence.fields["text"]
    assert field.table.texts.labels.nbytes < 1.1 * 2**20
    assert [field.sums(Values("text", ("usual",), negated))[0] for negated in (False, True)] == [3000, 9000]


def test_finely_binned_fields_share_one_budget(monkeypatch):
    monkeypatch.setattr("streamtar.summary.tables.MAX_BINS_IN_ALL", 1000)
    values = np.random.default_rng(0).uniform(1, 9, size=(3000, 3))
    for names, most in (("ay", 1000), ("aby", 500)):
        learner = learned(pl.DataFrame(dict(zip(names, values.T, strict=False))))
        assert most / 5 < len(learner.view().evidence.fields["a"].table.numbers.edges) <= most
