"""The outcome along the stream, against a recount."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest

from streamtar import QueryError, TreatmentLearner

START = 1_700_000_000_000


def calls(count):
    """One every 0.1 s, a little out of order. The last third of eu's are slower."""
    random, order = np.random.default_rng(0), np.arange(count)
    region = random.choice(["eu", "us"], count)
    ms = random.gamma(4, 25, count) + 80 * (region == "eu") * (order > 2 * count / 3)
    ts = START + 100 * order + random.integers(0, 5000, count)
    return pl.DataFrame({"ts": ts, "region": region, "ms": ms, "size": random.integers(1, 99, count)})


def learned(events, **settings):
    learner = TreatmentLearner(goals={"ms": "min"}, **settings)
    learner.learn_many(events)
    return learner


def rows_of(events, point):
    if isinstance(point.start, int):
        return events[point.start : point.end]
    start, end = (1000 * datetime.fromisoformat(edge).timestamp() for edge in (point.start, point.end))
    return events.filter(pl.col("ts").is_between(start, end, "left"))


@pytest.mark.parametrize("time_field", ["ts", None])
@pytest.mark.parametrize(
    ("query", "context", "outcome"),
    [
        ({}, True, pl.col("ms")),
        ({"given": "region = eu"}, pl.col("region") == "eu", pl.col("ms")),
        ({"maximize": "size"}, True, pl.col("size")),
        ({"avoid": "ms > 200"}, True, pl.col("ms") > 200),
    ],
)
def test_kept_events_are_counted_exactly(time_field, query, context, outcome):
    events = calls(12_000)
    series = learned(events, time_field=time_field).series(points=30, **query)
    assert series.by == ("time" if time_field else "event")
    assert 10 <= len(series.points) <= 30
    assert sum(point.events for point in series.points) == len(events.filter(context))
    for point in series.points:
        rows = rows_of(events, point).filter(context)
        assert (point.events, point.exact) == (len(rows), True)
        assert list(point.means.values()) == pytest.approx([rows.select(outcome.mean()).item()])


def test_a_thinned_history_gives_estimates_and_says_so():
    events = calls(150_000)
    points = learned(events, time_field="ts", timeline_mb=2).series(points=12).points
    assert not all(point.exact for point in points)
    assert sum(point.events for point in points) == pytest.approx(len(events), abs=12)
    for point in points:
        assert point.means["ms"] == pytest.approx(
            rows_of(events, point)["ms"].mean(), rel=0.1 if not point.exact else 1e-9
        )


def test_a_percentile_has_one_threshold_for_all_points():
    series = learned(calls(12_000)).series(percentile=90, points=6)
    shares = [point.means["ms"] for point in series.points]
    assert np.mean(shares) == pytest.approx(0.1, abs=1e-3)
    assert shares[-1] > 3 * shares[0]
    assert series.conditions["ms"].startswith("ms >")


def test_a_point_names_a_window_of_the_same_events():
    learner = learned(calls(12_000))
    point = learner.series(window="5500").points[0]
    answer = learner.treatments(window=f"{point.start}..{point.end}")
    assert (point.start, answer.events) == (6500, point.events)
    assert answer.goals["ms"].mean == pytest.approx(point.means["ms"])
    with pytest.raises(QueryError, match="is no duration"):
        learner.series(window="9..3")


def test_stray_times_do_not_squeeze_the_others():
    events = calls(3000)
    strays = events[:2].with_columns(ts=pl.Series([START // 2, 2 * START]))
    points = learned(pl.concat([events, strays]), time_field="ts").series().points
    assert len(points) > 40
    assert sum(point.events for point in points) == 3000


def test_without_a_sample_or_without_events():
    events = calls(30_000)
    points = learned(events, sample_size=0).series().points
    assert sum(point.events * point.means["ms"] for point in points) == pytest.approx(events["ms"].sum())
    assert points[-1].means["ms"] > points[0].means["ms"] + 30
    assert TreatmentLearner(goals={"ms": "min"}).series().points == []
    assert learned(events[:500]).series(given="region = mars").points == []
