"""Each treatment adds to those above it, in its plainest words, with figures that a recount bears out."""

import numpy as np
import polars as pl
import pytest

from benchmarks.quality.streams import few_failing_agents, noise
from benchmarks.quality.tasks import recount
from streamtar import QueryError
from tests.support import EARLY_HOURS, caused, learned, texts


@pytest.fixture(scope="module")
def three_causes():
    frame = caused(0, 20_000, by=2).with_columns(pl.col("y") + EARLY_HOURS - 1.5 * pl.col("cached"))
    return frame, learned(frame)


def test_explains_is_what_a_least_squares_fit_gains(three_causes):
    frame, learner = three_causes
    answer, y = learner.treatments(toward="either"), frame["y"].to_numpy()
    assert {t.toward for t in answer} == {"best", "worst"}
    assert answer.explained == pytest.approx(1 - 1 / y.var(), abs=0.02)  # all but the noise
    masks = np.column_stack([np.ones(len(y)), *(treatment.mask(frame) for treatment in answer)])
    left = [np.linalg.lstsq(masks[:, : size + 1], y)[1][0] / y.var() / len(y) for size in range(len(answer) + 1)]
    assert [t.explains for t in answer] == pytest.approx(-np.diff(left))
    assert answer.explained == pytest.approx(1 - left[-1])


def test_a_shorter_list_is_the_head_of_a_longer_one(three_causes):
    longest = texts(three_causes[1].treatments(toward="worst", top=30))
    assert [texts(three_causes[1].treatments(toward="worst", top=top)) for top in (1, 2)] == [longest[:1], longest[:2]]


def test_published_methods_have_one_side(three_causes):
    with pytest.raises(QueryError, match="toward=either is a setting of gain"):
        three_causes[1].treatments(toward="either", method="tar3")


@pytest.mark.parametrize("sample_size", [2000, 32768])
def test_the_plainest_text_wins_and_the_others_are_alternatives(sample_size):
    guilty = (pl.col("region") == "r1") & pl.col("cached")
    frame = caused(0, 30_000, guilty).with_columns(service=pl.when(guilty).then(pl.lit("reports")).otherwise("build"))
    frame = frame.with_columns(team=pl.when(guilty).then(pl.format("t{}", pl.col("hour") % 2)).otherwise("build"))
    answer = learned(frame, sample_size=sample_size).treatments(toward="worst")
    assert texts(answer) == ["service = reports"]
    assert "team in (t0, t1)" in answer[0].alternatives


def test_no_alternative_merely_adds_a_condition_to_another():
    frame = caused(0, 20_000, pl.col("region") == "r1")
    rare = pl.when(pl.int_range(pl.len()) % 50 == 0).then(1)
    answer = learned(frame.with_columns(coupon=rare, zone="z" + pl.col("region"))).treatments(toward="worst")
    assert (answer[0].text, answer[0].alternatives) == ("region = r1", ["zone = zr1"])


def test_items_of_one_text_join_in_one_rule():
    rng = np.random.default_rng(0)
    system, browser = rng.choice(["iPhone", "Android", "Linux"], 9000), rng.choice(["Safari", "Chrome"], 9000)
    agents = [f"Mozilla ({s}) {b}/{rng.integers(300)}" for s, b in zip(system, browser, strict=True)]
    frame = pl.DataFrame({"agent": agents, "y": rng.normal(size=9000) + ((system == "iPhone") & (browser == "Safari"))})
    [found] = learned(frame).treatments(toward="worst")
    assert set(found.text.split(" and ")) == {"agent has iPhone", "agent has Safari"}


def test_codes_are_named_and_measures_are_cut():
    rng = np.random.default_rng(0)
    frame = noise(rng, 6000).with_columns(status=rng.choice([200, 301, 404, 429, 500, 504, 599], 6000))
    assert texts(
        learned(frame.with_columns(pl.col("y") + pl.col("status").is_in([429, 504]))).treatments(toward="worst")
    ) == ["status in (429, 504)"]
    assert texts(
        learned(frame.with_columns(pl.col("y") + pl.col("hour").is_between(6, 9))).treatments(toward="worst")
    ) == ["6 <= hour <= 9"]


def test_coverage_is_the_share_of_all_failures_held():
    frame = caused(0, 10_000, by=2).with_columns(y=(pl.col("y") > 2).cast(int))
    learner = learned(frame)
    for toward, value in (("worst", 1), ("best", 0)):
        found = learner.treatments(toward=toward)[0]
        assert found.outcomes["y"].coverage == pytest.approx(found.mask(frame.filter(y=value)).mean())
    assert learned(caused(0, 1000)).treatments()[0].outcomes["y"].coverage is None


def test_a_trade_off_is_pointed_out():
    frame = caused(0, 5000, by=-3).with_columns(cost=pl.col("load") + (pl.col("region") == "r1") * 0.1)
    best = learned(frame, {"y": "min", "cost": "min"}).treatments(attributes="region")[0]
    assert best.notes == ["It is a trade-off: cost is worse than usual under it."]


@pytest.mark.parametrize("seed", range(3))
def test_values_picked_from_many_get_an_interval_that_covers_the_recount(seed):
    frame = few_failing_agents(np.random.default_rng(seed), 200_000)
    top = learned(frame).treatments(toward="worst", top=1)[0]
    low, high = top.outcomes["y"].interval
    assert low < frame["y"].filter(recount(top, frame.to_pandas())).mean() <= high


def test_a_context_takes_its_baseline_from_the_tables_even_if_few_of_its_events_were_kept():
    frame = caused(0, 50_000)
    learner = learned(frame, sample_size=300)
    answer = learner.treatments(given="host = h7")
    assert (answer.events, answer.goals["y"].exact) == (len(frame.filter(host="h7")), True)
    assert answer.goals["y"].mean == pytest.approx(frame.filter(host="h7")["y"].mean())
    assert not learner.treatments(given="region = r1 and cached = true").goals["y"].exact
    assert "too few were kept" in learner.treatments(given="host = h7 and build = v1").notes[0]


def test_a_field_that_the_context_fixes_is_no_leak():
    learner = learned(caused(0, 2000, by=30).with_columns(pl.col("y") + pl.col("cached")))
    assert learner.treatments().notes
    assert not learner.treatments(given="region = r1").notes
