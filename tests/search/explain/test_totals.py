"""What got worse in rows of totals, whose counts vary more than those of independent events."""

import math

import numpy as np
import polars as pl
import pytest

from streamtar.search.explain.proportions import Proportions, events_worth
from tests.support import START, learned

USUAL = {"tv": 0.1, "phone": 0.02, "web": 0.005}
CDN_C, WEB = pl.col("cdn") == "c", pl.col("device") == "web"


def minutes(seed, factor=1, past=4, noise=0.0):
    """Minute 0 and those before it. `factor` multiplies the odds, and `noise` is the spread of their logarithm."""
    rng, rows = np.random.default_rng(seed), pl.DataFrame({"minute": range(-past, 1)})
    for name, values in (("cdn", "abcd"), ("device", USUAL), ("isp", "xyz")):
        rows = rows.join(pl.DataFrame({name: list(values)}), how="cross")
    odds = rows.select(pl.col("device").replace_strict(USUAL) * factor).to_series().to_numpy()
    odds = odds * rng.lognormal(0, noise, len(rows))
    return rows.with_columns(viewers=5000, stalled=rng.binomial(5000, odds / (1 + odds)))


def times(factor, where, since=0):
    return pl.when(where & (pl.col("minute") >= since)).then(float(factor)).otherwise(1)


def causes(rows, **query):
    events = rows.with_columns(ts=START + 60 * pl.col("minute")).drop("minute")
    learner = learned(events, {"stalled": "min"}, per="viewers", time_field="ts")
    explanation = learner.explain(start=START * 1000, baseline_from=events["ts"].min() * 1000, **query)
    return [(cause.text, cause.kind) for cause in explanation.causes]


@pytest.mark.parametrize("past", [1, 4, 60])
def test_totals_are_compared_with_their_own_past(past):
    assert causes(minutes(0, times(5, CDN_C), past)) == [("cdn = c", "rate")]


@pytest.mark.parametrize("seed", range(4))
def test_counts_that_always_varied_widely_have_no_cause_and_hide_none(seed):
    assert causes(minutes(seed, noise=0.4)) == []
    assert causes(minutes(seed, times(6, CDN_C), noise=0.4)) == [("cdn = c", "rate")]


@pytest.mark.parametrize("clump", [10, 50, 250])
def test_harm_that_always_came_in_clumps_has_no_cause(clump):
    for seed in range(5):
        rows = minutes(seed)
        clumps = np.random.default_rng(seed).binomial(5000 // clump, rows["stalled"].to_numpy() / 5000)
        assert causes(rows.with_columns(stalled=clump * clumps)) == []


@pytest.mark.parametrize("since", [0, -1])
def test_a_problem_in_one_row_is_named_even_if_it_began_in_the_baseline(since):
    where = CDN_C & (pl.col("device") == "tv") & (pl.col("isp") == "x")
    assert causes(minutes(1, times(10, where, since))) == [("cdn = c and device = tv and isp = x", "rate")]


def test_a_burst_like_those_of_the_past_is_no_cause():
    cell = pl.format("{}{}{}{}", "minute", "cdn", "device", "isp")
    assert causes(minutes(2, times(4, cell.is_in(["-4atvx", "-3btvy", "-2dtvz", "0ctvx"]), since=-4))) == []


def test_a_segment_stands_out_from_a_rise_of_all_events():
    rising = times(2, pl.lit(True))
    assert causes(minutes(3, rising)) == [("all events", "rate")]
    assert ("cdn = c", "rate") in causes(minutes(3, rising * times(6, CDN_C)))


def test_a_problem_where_harm_is_rare_is_not_hidden_by_where_it_is_common():
    assert causes(minutes(4, times(8, CDN_C & WEB), noise=0.2)) == [("cdn = c and device = web", "rate")]


def resized(rows, where, viewers, share=None):
    """Some rows with another size, and perhaps another share of stalls in the last minute."""
    shares = pl.when(pl.col("minute") == 0).then(share).fill_null(pl.col("stalled") / pl.col("viewers"))
    changes = {"viewers": viewers, "stalled": (shares * viewers).round()}
    return rows.with_columns(pl.when(where).then(new).otherwise(name).alias(name) for name, new in changes.items())


def test_a_small_segment_that_fails_outright_is_named_unless_it_is_below_min_share():
    rows = resized(minutes(5, noise=0.3), CDN_C & WEB, 40, share=1)
    assert causes(rows) == [("cdn = c and device = web", "rate")]
    assert ("cdn = c and device = web", "rate") not in causes(rows, min_share=0.01)


def test_a_small_part_that_is_clearly_healthy_is_left_out():
    rows = resized(minutes(6, times(12, CDN_C & (pl.col("isp") == "x"))), pl.col("isp") != "x", 200)
    assert causes(rows) == [("cdn = c and isp = x", "rate")]


@pytest.mark.parametrize("usual", [0, 0.001])
@pytest.mark.parametrize("share", [0.1, 1])
@pytest.mark.parametrize(
    ("where", "text"),
    [
        (CDN_C, "cdn = c"),
        (CDN_C & WEB, "cdn = c and device = web"),
        (CDN_C & WEB & (pl.col("isp") == "x"), "cdn = c and device = web and isp = x"),
        (pl.col("viewers") > 0, "all events"),
    ],
)
def test_a_problem_is_placed_where_there_was_next_to_no_harm_before(usual, share, where, text):
    assert causes(resized(minutes(7, usual), where, 5000, share)) == [(text, "rate")]


def test_the_first_few_harmed_events_are_no_cause():
    rows = minutes(8, past=60).with_columns(stalled=0)
    assert causes(resized(rows, CDN_C & WEB & (pl.col("isp") == "x"), 5000, 3 / 5000)) == []


@pytest.mark.parametrize("outcome", [{"percentile": 80}, {"avoid": "stalled > 0.095"}])
@pytest.mark.parametrize("seed", range(2, 5))
def test_an_outcome_that_marks_whole_rows_counts_each_once(seed, outcome):
    assert causes(minutes(seed, noise=0.3), **outcome) == []


@pytest.mark.parametrize("seed", range(4))
def test_rows_that_always_failed_whole_now_and_then_have_no_cause(seed):
    rows = minutes(seed, past=30)
    has_failed = np.random.default_rng(seed).random(len(rows)) < rows["stalled"].to_numpy() / 5000
    assert causes(rows.with_columns(stalled=5000 * has_failed)) == []


def test_likelihoods_are_beta_binomial():
    events, rates, variance = 12, np.full(13, 0.3), 0.5
    harmed = np.arange(events + 1)
    chances = np.exp(Proportions(harmed * 1.0, np.full(13, 12.0)).likelihoods(rates, variance))
    chances *= [math.comb(events, one) for one in harmed]
    worth = events_worth(rates, variance)[0]
    assert (chances.sum(), chances @ harmed) == pytest.approx((1, 3.6))
    assert chances @ (harmed - 3.6) ** 2 == pytest.approx(3.6 * 0.7 * (worth + events) / (worth + 1))
