"""Windows, drift, staleness, contrasts and watches."""

import time

import numpy as np
import polars as pl
import pytest

from benchmarks.quality.streams import OUTCOMES, noise
from streamtar import QueryError, TreatmentLearner
from tests.engine.support import caused, learned, texts

START = 1_700_000_000
EARLY_HOURS = pl.col("hour") < 6


def timed(*frames):
    """Ten events a second."""
    frame = pl.concat(frames)
    return frame.with_columns(ts=START + pl.int_range(len(frame)) / 10)


@pytest.fixture(scope="module")
def moved():
    frame = timed(caused(0, 300_000), caused(1, 3000, EARLY_HOURS))
    return frame, learned(frame, time_field="ts")


def test_regime_names_the_new_cause_and_the_old_one_is_marked(moved):
    _, learner = moved
    (change,) = learner.drifts()
    assert (change.signal, change.treatment) == ("cause", "region = r1")
    assert 300_000 < change.event < 302_000
    regime, always = learner.treatments(window="regime", toward="worst"), learner.treatments(toward="worst")
    assert (regime[0].text, regime[0].stale, regime.events) == ("hour < 6", False, 303_000 - change.event)
    assert (always[0].text, always[0].stale) == ("region = r1", True)


def test_a_steady_treatment_is_not_marked():
    assert not learned(caused(0, 50_000)).treatments(toward="worst")[0].stale


@pytest.mark.parametrize(("window", "events"), [("5m", 3000), ("1h30m", 54_000), (50, 50), (250_000, 250_000)])
def test_a_window_covers_what_was_asked(moved, window, events):
    frame, learner = moved
    answer = learner.treatments(window=window)
    assert answer.events == answer.window.events == pytest.approx(events, rel=0.01)
    assert answer.goals["y"].mean == pytest.approx(
        frame["y"][-events:].mean(), abs=1e-9 if answer.window.exact else 0.02
    )
    assert (answer.total_events, answer.window.end) == (303_000, "2023-11-15T06:38:19.900Z")


@pytest.mark.parametrize("start", [(START + 30_000) * 1000, "2023-11-15T06:33:20Z", "2023-11-15T08:33:20 02:00"])
def test_from_and_to_take_epoch_milliseconds_and_iso(moved, start):
    answer = moved[1].treatments(**{"from": start, "to": "2023-11-15T06:36:40"}, toward="worst")
    assert (answer.events, texts(answer)) == (2000, ["hour < 6"])


@pytest.mark.parametrize(
    "query",
    [{"window": w} for w in ("0", "15x", "-5m", "", "m", "1M")]
    + [{"start": "noon"}, {"start": START}, {"end": "20990101"}, {"start": 5, "end": 4}, {"window": "5m", "start": 0}],
)
def test_a_bad_window_shows_an_example(moved, query):
    with pytest.raises(QueryError, match="window=15m"):
        moved[1].treatments(**query)


def test_late_events_are_placed_by_their_time():
    frame = timed(caused(0, 100_000), caused(1, 20_000, EARLY_HOURS)).sample(fraction=1, shuffle=True, seed=0)
    answer = learned(frame, time_field="ts").treatments(window="2000s", toward="worst")
    assert (answer.events, texts(answer)) == (20_000, ["hour < 6"])


def test_stragglers_in_old_slices_do_not_thin_a_recent_window():
    frame = timed(caused(0, 600_000), caused(1, 3000, EARLY_HOURS))
    frame = frame.with_columns(frame["ts"].scatter(np.arange(40) * 5000, frame["ts"][-50]))
    answer = learned(frame, time_field="ts", timeline_mb=8).treatments(window="5m", toward="worst")
    low, high = answer[0].outcomes["y"].interval
    assert (texts(answer), answer.window.exact) == (["hour < 6"], False)
    assert high - low < 0.25


@pytest.mark.parametrize(("wild", "count"), [(START + 7200, 3), (START + 86_400 * 400, 200), (7e9, 500), (1.0, 500)])
def test_wild_timestamps_move_neither_the_clock_nor_history(wild, count):
    frame = timed(caused(0, 60_000))
    frame = frame.with_columns(frame["ts"].scatter(np.arange(count) * 7, wild))
    answer = learned(frame, time_field="ts").treatments(window="10m", toward="worst")
    assert (answer.events, texts(answer)) == (6000, ["region = r1"])


def test_without_a_time_field_a_window_follows_the_wall_clock(monkeypatch):
    learner, now = learned(caused(0, 1000)), time.time()
    monkeypatch.setattr(time, "time", lambda: now + 600)
    assert learner.treatments(window="5m").status == "empty"
    learner.learn_many(caused(1, 300))
    assert [learner.treatments(window=window).events for window in ("5m", "15m")] == [300, 1300]


@pytest.mark.parametrize("sample_size", [0, 32768])
def test_the_timeline_keeps_its_budget_and_its_reach(sample_size):
    rng, learner = np.random.default_rng(0), TreatmentLearner({"y": "min"}, sample_size=sample_size, timeline_mb=4)
    for _ in range(15):
        learner.learn_many(pl.DataFrame({"k": rng.integers(9, size=100_000), "y": rng.normal(size=100_000)}))
        assert learner._stream.timeline.nbytes <= 4 * 2**20
    for window in np.geomspace(5000, 1_500_000, 25).astype(int):
        assert learner.treatments(window=int(window)).events == pytest.approx(window, rel=0.25)


@pytest.mark.parametrize(
    ("change", "signal"), [(pl.col("y") + 0.5, "mean"), (pl.col("y") + (pl.col("load") < 0.5) * 2 - 1, "spread")]
)
def test_a_shift_or_an_added_cause_is_a_change(change, signal):
    (found,) = learned(pl.concat([caused(0, 30_000), caused(1, 10_000).with_columns(change)])).drifts()
    assert found.signal == signal
    assert 30_000 < found.event < 33_000


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_steady_stream_has_no_change(outcome):
    rng = np.random.default_rng(3)
    frame = noise(rng, 400_000).with_columns(y=OUTCOMES[outcome](rng, 400_000))
    assert not learned(frame.with_columns(pl.col("y") * (1 + pl.col("cached")))).drifts()


def test_a_contrast_finds_what_became_common():
    later = caused(1, 10_000)
    shifted = pl.int_range(10_000) % 6 == 0
    later = later.with_columns(
        pl.when(shifted).then(pl.lit(v)).otherwise(k).alias(k) for k, v in [("build", "v7"), ("region", "r2")]
    )
    learner = learned(timed(caused(0, 30_000), later), time_field="ts")
    for contrast in (learner.contrast(window=10_000), learner.contrast(start=(START + 3000) * 1000, baseline_from=0)):
        (change,) = contrast.changes
        assert change.text == "build = v7 and region = r2"
        assert change.ratio == pytest.approx(9, rel=0.15)
    assert learner.contrast(window="5m").status == "no_signal"
    assert learner.contrast(window="10d").status == "empty"


def test_a_contrast_needs_a_window_or_a_change():
    with pytest.raises(QueryError, match="window=15m"):
        learned(caused(0, 100)).contrast()


def test_a_watch_counts_only_later_events_and_exactly():
    learner, later = learned(caused(0, 5000)), caused(1, 70_000)
    for text, toward in [("region = r1", "worst"), ("region = r1", "best"), ("cached = true", "best")]:
        assert learner.watch(text, toward).verdict == "undecided"
    learner.learn_many(later)
    true, *_ = watches = learner.watches()
    inside, outcome = later.filter(region="r1")["y"], true.outcomes["y"]
    assert [watch.verdict for watch in watches] == ["holds", "fails", "fails"]
    assert (true.since, true.events, true.count) == (5000, 70_000, len(inside))
    assert outcome.difference == pytest.approx(inside.mean() - later["y"].mean())
    assert outcome.interval[0] < 0.75 < outcome.interval[1]
    assert len(true.series) <= 240
    assert (sum(point.count for point in true.series), true.series[-1].event) == (len(inside), 75_000)
    assert learner.watch("region=r1", "worst") == true
    assert learner.unwatch(true.id)
    assert not learner.unwatch(true.id)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_watch_interval_stays_valid_under_polling(outcome):
    rng, learner, missed = np.random.default_rng(4), TreatmentLearner({"y": "min"}), set()
    for at in range(30):
        learner.watch(f"x{at} < 0.2")
    for _ in range(40):
        learner.learn_many(
            pl.DataFrame({f"x{at}": rng.random(200) for at in range(30)} | {"y": OUTCOMES[outcome](rng, 200)})
        )
        intervals = {watch.id: watch.outcomes["y"].interval for watch in learner.watches()}
        missed |= {id_ for id_, ends in intervals.items() if ends and not ends[0] <= 0 <= ends[1]}
    assert all(intervals.values())
    assert len(missed) <= 3


def test_quick_successive_changes_are_each_named():
    causes = {"region = r1": pl.col("region") == "r1", "hour < 6": EARLY_HOURS, "cached = true": pl.col("cached")}
    learner = TreatmentLearner({"y": "min"})
    for turn, (text, cause) in enumerate(list(causes.items()) * 3):
        learner.learn_many(caused(turn, 4000, cause))
        assert learner.treatments(window="regime", toward="worst")[0].text == text
    assert len(learner.drifts()) == 8


def test_a_sampled_window_has_no_false_leak(moved):
    answer = moved[1].treatments(start=(START + 1000) * 1000, end=(START + 1300) * 1000)
    assert (answer.window.exact, answer.notes) == (False, [])


def test_without_a_sample_a_cut_window_is_not_exact():
    learner = learned(timed(caused(0, 300_000)), time_field="ts", sample_size=0)
    past = learner.treatments(start=(START + 100) * 1000, end=(START + 110) * 1000)
    assert (past.status, past.window.exact) == ("empty", False)
    assert "too old" in past.notes[0]
    assert not learner.treatments(window=3000).window.exact


def test_a_counter_does_not_hide_other_changes():
    frame = pl.concat([caused(0, 5000), caused(1, 5000).with_columns(cached=pl.col("cached") | EARLY_HOURS)])
    changes = learned(frame.with_columns(uptime=pl.int_range(10_000) * 1.5)).contrast(window=5000).changes
    assert [change.text for change in changes[:2]] == ["uptime >= 7500", "cached = true and hour < 6"]


def test_a_watch_on_a_rare_failure_does_not_fail_a_true_effect():
    rng, learner, verdicts = np.random.default_rng(0), TreatmentLearner({"y": "min"}), []
    learner.watch("x < 0.25", "worst")
    for _ in range(40):
        x = rng.random(5000)
        learner.learn_many(pl.DataFrame({"x": x, "y": rng.random(5000) < 0.001 * (1 + 2 * (x < 0.25))}))
        verdicts.append(learner.watches()[0].verdict)
    assert "fails" not in verdicts
    assert verdicts[-1] == "holds"


@pytest.mark.parametrize("toward", ["best", "worst"])
def test_a_found_treatment_is_watched_toward_its_own_side(toward):
    learner = learned(caused(0, 5000))
    assert learner.watch(learner.treatments(toward=toward)[0]).toward == toward
