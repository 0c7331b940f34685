import time

import numpy as np
import polars as pl
import pytest

from streamtar import QueryError, TreatmentLearner
from streamtar.core.queries import Span
from streamtar.history.timeline import MAX_SLICES
from tests.support import EARLY_HOURS, START, caused, learned, texts, timed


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


def test_a_sampled_window_has_no_false_leak(moved):
    learner = learned(moved[0], time_field="ts", timeline_mb=12)
    answer = learner.treatments(start=(START + 1000) * 1000, end=(START + 1300) * 1000)
    assert (answer.window.exact, answer.notes) == (False, [])


def test_without_a_sample_a_cut_window_is_not_exact():
    learner = learned(timed(caused(0, 300_000)), time_field="ts", sample_size=0)
    past = learner.treatments(start=(START + 100) * 1000, end=(START + 110) * 1000)
    assert (past.status, past.window.exact) == ("empty", False)
    assert "too few were kept" in past.notes[0]
    assert not learner.treatments(window=50_000).window.exact


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("events", [20_000, 44_000, 150_000])
def test_without_a_sample_a_window_that_ends_now_is_within_a_quarter(events, stored):
    learner = learned(caused(0, events), sample_size=0)
    history = (TreatmentLearner.from_bytes(learner.to_bytes()) if stored else learner).view().history
    for asked in range(5000, events, events // 40):
        assert history.within(history.window(Span.of(window=asked)))[1].events == pytest.approx(asked, rel=0.25)


@pytest.mark.parametrize("events", [40, 900, 7000, 45_000])
def test_without_a_sample_a_restart_changes_no_answer(events):
    learner = learned(timed(caused(0, events)), time_field="ts", sample_size=0)
    restarted = TreatmentLearner.from_bytes(learner.to_bytes())
    for query in ({}, {"window": 5000}, {"window": 30_000}, {"window": "600s"}):
        assert restarted.treatments(**query) == learner.treatments(**query)
    assert restarted.ranges() == learner.ranges()


def test_without_a_sample_a_short_window_is_exact_until_a_restart():
    learner = learned(caused(0, 45_000), sample_size=0)
    restarted = TreatmentLearner.from_bytes(learner.to_bytes())
    before, after = (one.treatments(window=500).window for one in (learner, restarted))
    assert (before.events, before.exact) == (500, True)
    assert not after.exact


def test_without_a_sample_no_stored_slice_is_so_short_that_it_gives_events_away():
    stored = TreatmentLearner.from_bytes(learned(caused(0, 20_000), sample_size=0).to_bytes())
    assert min(one.summary.events for one in stored.view().history.slices[1:]) >= 2048  # the first block is shorter


def test_without_a_sample_many_restarts_keep_the_history_bounded():
    learner = TreatmentLearner({"y": "min"}, sample_size=0)
    for part in caused(0, 15_000).iter_slices(1000):
        learner.learn_many(part)
        assert len(learner.view().history.slices) <= MAX_SLICES
        learner = TreatmentLearner.from_bytes(learner.to_bytes())
    assert learner.treatments(window=5000).events == pytest.approx(5000, rel=0.25)


def test_without_a_sample_batch_sizes_and_polls_change_nothing():
    frame = timed(caused(0, 70_000))
    whole, parts = (TreatmentLearner({"y": "min"}, time_field="ts", sample_size=0) for _ in range(2))
    whole.learn_many(frame)
    for part in frame.iter_slices(3001):
        parts.learn_many(part)
        parts.describe()
    for query in ({}, {"window": 9000}, {"window": 50_000}):
        assert parts.treatments(**query) == whole.treatments(**query)
