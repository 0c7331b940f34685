"""What got worse, on traffic with a route that is always slow and pods that come and go."""

import numpy as np
import polars as pl
import pytest

from streamtar import QueryError
from tests.support import EARLY_HOURS, START, caused, learned, timed

EVENTS, LATER = 40_000, 30_000
WINDOW = {"start": (START + LATER) * 1000}
IS_LATER = pl.col("ts") >= START + LATER
MEDIANS = {"/home": 30, "/search": 150, "/login": 100, "/cart": 60, "/export": 3000}
LOGIN_EU = (pl.col("route") == "/login") & (pl.col("region") == "eu")


def traffic(seed, exports_later=0.02):
    rng, ts = np.random.default_rng(seed), START + np.arange(EVENTS)
    route = rng.choice(list(MEDIANS)[:4], EVENTS, p=[0.5, 0.25, 0.05, 0.2]).astype(object)
    route[rng.random(EVENTS) < np.where(ts < START + LATER, 0.02, exports_later)] = "/export"
    frame = pl.DataFrame({"ts": ts, "route": route.tolist(), "region": rng.choice(["eu", "us", "asia"], EVENTS)})
    return frame.with_columns(
        pod=pl.format("{}-{}", "route", (pl.int_range(EVENTS) + rng.integers(3, size=EVENTS) * 3000) // 9000),
        version=rng.choice(["a", "b"], EVENTS),
        flags=pl.Series([["beta", "dark"], ["dark"], [], ["beta", "promo"], ["promo"]]).gather(
            rng.integers(5, size=EVENTS)
        ),
        ms=pl.col("route").replace_strict(MEDIANS) * rng.lognormal(0, 0.6, EVENTS),
        status=rng.choice([200, 404, 500], EVENTS, p=[0.95, 0.045, 0.005]),
    )


def sometimes(share):
    return pl.lit(pl.Series(np.random.default_rng(99).random(EVENTS) < share))


def changed(frame, where, **columns):
    return frame.with_columns(
        pl.when(where & IS_LATER).then(new).otherwise(name).alias(name) for name, new in columns.items()
    )


def explained(frame, goals=None, **query):
    return learned(frame, goals or {"ms": "min"}, time_field="ts").explain(**WINDOW, **query)


def summary(explanation):
    return [(cause.text, cause.kind) for cause in explanation.causes]


@pytest.mark.parametrize("seed", range(3))
def test_a_healthy_day_has_no_cause(seed):
    explanation = explained(traffic(seed), {"ms": "min", "errors": {"avoid": "status >= 500"}})
    assert (explanation.status, explanation.causes) == ("no_signal", [])


def test_a_small_segment_is_seen_beside_a_large_steady_one_with_its_figures():
    frame = changed(traffic(0), LOGIN_EU, ms=pl.col("ms") * 4)
    explanation = explained(frame)
    assert summary(explanation) == [("region = eu and route = /login", "rate")]
    [cause] = explanation.causes
    later = frame.filter(IS_LATER)
    assert explanation.after.mean == pytest.approx(later["ms"].mean())
    assert cause.after.mean == pytest.approx(later.filter(LOGIN_EU)["ms"].mean())
    assert cause.after.count == len(later.filter(LOGIN_EU))
    assert cause.before.mean == pytest.approx(120, rel=0.15)
    assert 0 < cause.explains <= 1
    assert "region = eu and route = /login" in repr(explanation)


def test_a_change_in_the_tail_alone_is_found():
    where = (pl.col("route") == "/cart") & (pl.col("region") == "us") & sometimes(0.05)
    assert summary(explained(changed(traffic(1), where, ms=pl.col("ms") + 2000))) == [
        ("region = us and route = /cart", "rate")
    ]


def _every(where, nth):
    return where & ((where & IS_LATER).cum_sum() % nth == 0)


CART_US = (pl.col("route") == "/cart") & (pl.col("region") == "us")


@pytest.mark.parametrize("seed", range(3))
def test_nine_far_events_name_their_segment(seed):
    frame = changed(traffic(seed), _every(CART_US, 69), ms=pl.col("ms") + 2000)
    assert (frame["ms"] != traffic(seed)["ms"]).sum() == 9
    assert summary(explained(frame)) == [("region = us and route = /cart", "rate")]


@pytest.mark.parametrize("seed", range(3))
def test_a_tail_that_was_always_long_is_no_cause_and_hides_none(seed):
    timeouts = (pl.col("route") == "/login") & sometimes(0.04)
    frame = traffic(seed).with_columns(ms=pl.when(timeouts).then(30_000).otherwise("ms"))
    assert summary(explained(frame)) == []
    frame = changed(frame, _every(CART_US, 40), ms=pl.col("ms") + 2000)
    assert summary(explained(frame)) == [("region = us and route = /cart", "rate")]


@pytest.mark.parametrize("seed", range(3))
def test_a_long_tail_that_grows_in_one_region_is_named_with_its_route(seed):
    timeouts = (pl.col("route") == "/cart") & sometimes(0.01)
    frame = traffic(seed).with_columns(ms=pl.when(timeouts).then(3000).otherwise("ms"))
    frame = changed(frame, _every(CART_US, 15), ms=pl.col("ms") + 3000)
    assert summary(explained(frame)) == [("region = us and route = /cart", "rate")]


def test_a_longer_tail_of_all_events_blames_no_segment():
    causes = explained(changed(traffic(0), sometimes(0.003), ms=pl.col("ms") * 40)).causes
    assert not any(cause.conditions for cause in causes)


def test_two_causes_of_errors_share_the_move():
    where = (pl.col("flags").list.contains("beta") & (pl.col("route") == "/cart") | LOGIN_EU) & sometimes(0.4)
    explanation = explained(changed(traffic(2), where, status=500), avoid="status >= 500")
    assert summary(explanation) == [
        ("flags has beta and route = /cart", "rate"),
        ("region = eu and route = /login", "rate"),
    ]
    assert [cause.explains for cause in explanation.causes] == pytest.approx([0.83, 0.17], abs=0.08)


def test_two_causes_that_raise_all_errors_manyfold_are_not_taken_for_all_events():
    frame = traffic(1).with_columns(shard=pl.format("s{}", pl.int_range(EVENTS) % 16), user=pl.int_range(EVENTS) % 997)
    where = ((pl.col("shard") == "s3") | (pl.col("route") == "/login")) & sometimes(0.8)
    causes = explained(changed(frame, where, status=500), avoid="status >= 500").causes
    assert {cause.text for cause in causes} == {"shard = s3", "route = /login"}


def test_a_new_segment_and_a_grown_one_are_changes_of_mix():
    new = changed(traffic(3), sometimes(0.1), version=pl.lit("c"), ms=pl.col("ms") * 3)
    [cause] = explained(new).causes
    assert (cause.text, cause.kind, cause.before.count, cause.before.mean) == ("version = c", "mix", 0, None)
    [cause] = explained(traffic(3, exports_later=0.06)).causes
    assert (cause.text, cause.kind) == ("route = /export", "mix")
    assert cause.explains > 0.9


def test_a_change_in_all_events_blames_no_segment():
    assert summary(explained(changed(traffic(4), pl.lit(True), ms=pl.col("ms") * 2))) == [("all events", "rate")]


def test_what_got_better_is_asked_for_apart():
    frame = changed(traffic(6), pl.col("route") == "/search", ms=pl.col("ms") / 3)
    assert summary(explained(frame)) == []
    assert summary(explained(frame, toward="best")) == [("route = /search", "rate")]


@pytest.mark.parametrize("old_cause_stays", [False, True])
def test_without_a_window_the_latest_change_is_explained_and_the_drift_names_it(old_cause_stays):
    later = caused(1, 4000, EARLY_HOURS).with_columns(pl.col("y") + float(old_cause_stays) * (pl.col("region") == "r1"))
    learner = learned(timed(caused(0, 30_000), later), time_field="ts")
    assert [(drift.treatment, drift.new_treatment) for drift in learner.drifts()] == [("region = r1", "hour < 6")]
    assert learner.explain().causes[0].text.startswith("hour < 6")


def test_dead_ends_name_their_cause():
    learner = learned(timed(caused(0, 500)), time_field="ts")
    with pytest.raises(QueryError, match="no change has been detected"):
        learner.explain()
    with pytest.raises(QueryError, match="did you mean 'load'"):
        learner.explain(window="10s", minimize="lod")
    explanation = learner.explain(window="1h")
    assert (explanation.status, explanation.notes) == ("empty", ["The earlier window has no events."])


def test_a_drift_never_names_the_field_that_defines_the_goal():
    before, after = caused(0, 30_000, by=2), caused(1, 10_000, EARLY_HOURS, by=3)
    events = pl.concat([before, after]).with_columns(status=pl.when(pl.col("y") > 2).then(503).otherwise(200)).drop("y")
    drifts = learned(events, {"errors": {"avoid": "status >= 500"}}).drifts()
    assert [(drift.treatment, drift.new_treatment) for drift in drifts] == [("region = r1", "hour < 6")]


def test_a_drifts_causes_are_worded_as_treatments_are():
    learner = learned(pl.concat([caused(0, 30_000), caused(1, 4000, pl.col("hour").is_between(6, 11))]))
    assert [drift.new_treatment for drift in learner.drifts()] == ["6 <= hour <= 11"]
