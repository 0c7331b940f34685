"""Rows that stand for many events, against the same events written out."""

import numpy as np
import polars as pl
import pytest

from benchmarks.quality.totals import totals
from streamtar import TreatmentLearner
from streamtar.errors import MergeError, QueryError
from tests.support import START, learned, texts


def aggregated(rows, seed=0):
    """Failures are commonest in `pool = c`, and come in small rows."""
    rng = np.random.default_rng(seed)
    pool, failed = rng.choice(list("abcd"), rows), rng.random(rows) < 0.4
    counts = np.where(failed, rng.integers(1, 3, rows) * np.where(pool == "c", 3, 1), rng.integers(5, 12, rows))
    return pl.DataFrame({"pool": pool, "size": rng.integers(0, 20, rows), "y": failed.astype(int), "n": counts})


def written_out(frame):
    return frame[np.arange(len(frame)).repeat(frame["n"])].drop("n")


FRAME = aggregated(3000)


@pytest.fixture(scope="module")
def pair():
    return learned(FRAME, weight_field="n"), learned(written_out(FRAME))


@pytest.mark.parametrize(
    "query",
    [{}, {"window": 5003}, {"given": "size < 10"}, {"method": "tar4.1"}, {"method": "tar3"}, {"seek": "size < 5"}],
)
def test_an_answer_is_that_of_the_rows_written_out(pair, query):
    found, wanted = (learner.treatments(toward="worst", top=1, **query) for learner in pair)
    assert (found.events, found.total_events, texts(found)) == (wanted.events, FRAME["n"].sum(), texts(wanted))
    for ours, theirs in zip(found, wanted, strict=True):
        assert (ours.count, ours.score, ours.exact) == (theirs.count, pytest.approx(theirs.score), True)
        assert ours.outcomes["y"].interval == pytest.approx(theirs.outcomes["y"].interval)


@pytest.mark.parametrize("by_minute", [False, True])
def test_a_grouped_table_gives_the_whole_list_of_its_events(by_minute):
    rng, n = np.random.default_rng(0), 20_000
    events = pl.DataFrame({"ts": START + 60 * (np.arange(n) // 1000 * by_minute), "a": rng.choice(list("abcd"), n)})
    events = events.with_columns(b=rng.choice(list("xyz"), n), h=rng.integers(12, size=n))
    rate = pl.when(a="a", b="x").then(0.4).when(pl.col("h") >= 9).then(0.15).otherwise(0.05)
    events = events.with_columns(y=(rate > pl.Series(rng.random(n))).cast(int))
    grouped, settings = (
        events.group_by(events.columns).len().sort(events.columns),
        {"time_field": "ts"} if by_minute else {},
    )
    for learner in (learned(events, **settings), learned(grouped, weight_field="len", **settings)):
        assert texts(learner.treatments(toward="worst")) == ["a = a and b = x", "h >= 9"]


def test_ranges_are_those_of_the_rows_written_out(pair):
    for ours, theirs in zip(*(learner.ranges() for learner in pair), strict=True):
        assert (ours.text, ours.count, ours.up) == (theirs.text, theirs.count, pytest.approx(theirs.up))


def test_a_watch_is_that_of_the_rows_written_out():
    reports = []
    for frame, settings in ((FRAME, {"weight_field": "n"}), (written_out(FRAME), {})):
        learner = TreatmentLearner({"y": "min"}, **settings)
        learner.watch("pool = c", toward="worst")
        learner.learn_many(frame)
        reports += learner.watches()
    ours, theirs = reports
    assert (ours.events, ours.count, ours.verdict) == (theirs.events, theirs.count, "holds")
    assert ours.outcomes["y"].interval == pytest.approx(theirs.outcomes["y"].interval)


def test_the_weight_is_no_attribute(pair):
    assert "n" not in pair[0].field_names
    with pytest.raises(QueryError, match="how many events a row stands for"):
        pair[0].treatments(given="n < 2")


@pytest.mark.parametrize("settings", [{"weight_field": "n"}, {"weight_field": "n", "sample_size": 500}, {"per": "n"}])
@pytest.mark.parametrize("scale", [1, 1.37])
def test_batch_sizes_and_a_restart_change_nothing(settings, scale):
    frame = aggregated(4000).with_columns(pl.col("n") * scale, ts=1_700_000_000 + pl.int_range(4000))
    whole, pieces = (TreatmentLearner({"y": "min"}, time_field="ts", **settings) for _ in range(2))
    for learner in (whole, pieces):
        learner.watch("pool = c")
    whole.learn_many(frame)
    for piece in frame.iter_slices(377):
        pieces.learn_many(piece)
        pieces = TreatmentLearner.from_bytes(pieces.to_bytes())
    for query in ({}, {"window": 3000}):
        assert pieces.treatments(**query) == whole.treatments(**query)
    assert (pieces.watches(), pieces.drifts()) == (whole.watches(), whole.drifts())
    assert whole.treatments(window="10m").events == pytest.approx(frame["n"][-600:].sum(), abs=1)


def test_weighted_summaries_merge_only_with_their_like(pair):
    merged = learned(FRAME[:1000], weight_field="n").merge(learned(FRAME[1000:], weight_field="n"))
    assert [(one.text, one.count) for one in merged.ranges()] == [(one.text, one.count) for one in pair[1].ranges()]
    with pytest.raises(MergeError, match="weight_field"):
        merged.merge(pair[1])


def test_heavy_rows_are_sure_to_be_sampled():
    frame = aggregated(5000).with_columns(n=pl.when(pl.int_range(5000) % 100 == 0).then(10**6).otherwise("n"))
    sample = learned(frame, weight_field="n", sample_size=200).view().summary.sample
    assert np.count_nonzero(sample.events.counts == 10**6) == 50


def test_a_drift_is_placed_in_events():
    before = aggregated(6000)
    after = aggregated(3000, seed=1).with_columns(n=pl.col("n") * (1 + 9 * pl.col("y")))  # only the weights change
    first, *_ = learned(pl.concat([before, after]), weight_field="n").drifts()
    assert before["n"].sum() < first.event < before["n"].sum() + after["n"][:1500].sum()


def test_four_rows_of_totals_name_their_cause_with_the_interval_of_their_events():
    frame = pl.DataFrame({"cdn": list("wxyz"), "y": [10, 13, 8, 60], "n": [1000, 1100, 900, 1000]})
    events = pl.DataFrame([{"cdn": cdn, "y": int(at < y)} for cdn, y, n in frame.rows() for at in range(n)])
    found = learned(frame, per="n").treatments(toward="worst")
    wanted = learned(events.sample(fraction=1, shuffle=True, seed=0)).treatments(toward="worst")
    assert (texts(found), found.events, found.notes) == (["cdn = z"], 4000, [])
    assert found[0].outcomes["y"].mean == pytest.approx(0.06)
    assert found[0].outcomes["y"].interval == pytest.approx(wanted[0].outcomes["y"].interval)


@pytest.mark.parametrize("kind", ["binomial", "overdispersed", "bursts", "continuous"])
def test_noise_in_totals_is_not_significant(kind):
    answers = [learned(totals(kind, 200, seed), per="n").treatments(toward="worst", top=1) for seed in range(10)]
    assert sum(answer.status == "ok" for answer in answers) <= 1


@pytest.mark.parametrize("kind", ["binomial", "overdispersed", "continuous"])
@pytest.mark.parametrize("sample_size", [300, 4000])
def test_a_cause_in_totals_is_found_with_its_ratio(kind, sample_size):
    frame = totals(kind, 1500, 0, effect=3)
    top = learned(frame, per="n", sample_size=sample_size).treatments(toward="worst")[0]
    inside = frame.filter(cdn="z")
    assert (top.text, top.outcomes["y"].mean) == ("cdn = z", pytest.approx(inside["y"].sum() / inside["n"].sum()))


def test_a_watch_on_dispersed_totals_does_not_hold_by_chance():
    verdicts = []
    for seed in range(10):
        learner = TreatmentLearner({"y": "min"}, per="n")
        learner.watch("cdn = z", toward="worst")
        learner.learn_many(totals("overdispersed", 1000, seed))
        verdicts.append(learner.watches()[0].verdict)
    assert "holds" not in verdicts
    learner.learn_many(totals("overdispersed", 1000, 0, effect=3))
    assert learner.watches()[0].verdict == "holds"


@pytest.mark.parametrize(("kind", "rows"), [("overdispersed", 4), ("bursts", 12)])
def test_a_few_dispersed_rows_are_seldom_significant(kind, rows):
    answers = [learned(totals(kind, rows, seed), per="n").treatments(toward="worst", top=1) for seed in range(40)]
    assert sum(answer.status == "ok" for answer in answers) <= 2


def test_one_cell_of_a_small_cross_table_is_a_cause():
    cells = [(cdn, isp) for cdn in "wxyz" for isp in "abc"]
    rows = [{"cdn": cdn, "isp": isp, "y": 18 + at % 5, "n": 1000} for at, (cdn, isp) in enumerate(cells)]
    rows[-1]["y"] = 200
    assert texts(learned(rows, per="n").treatments(toward="worst")) == ["cdn = z and isp = c"]
