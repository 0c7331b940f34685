"""Luck in time is not listed, and true causes that fill one stretch of time are."""

import itertools

import numpy as np
import polars as pl
import pytest

from benchmarks.quality.false_alarms import BURSTS, false_polls, from_the_start
from benchmarks.quality.streams import noise
from benchmarks.quality.tasks import flights
from tests.support import caused, learned, texts


@pytest.mark.parametrize("kind", BURSTS)
@pytest.mark.parametrize("length", [30, 300])
def test_bursty_noise_lists_nothing_from_its_first_events_on(kind, length):
    rng = np.random.default_rng(length)
    assert not false_polls(BURSTS[kind](rng, noise(rng, 20 * length), length), from_the_start(20 * length, 25))


@pytest.mark.parametrize(("events", "by"), [(400, 8), (20_000, 3)])
@pytest.mark.parametrize("share", [1, 0.4])
def test_a_new_slow_host_is_named_alone_and_rests_on_one_stretch(events, by, share):
    rng = np.random.default_rng(0)
    new = (np.arange(events) >= 0.85 * events) & (rng.random(events) < share)
    hosts = np.where(new, "new", rng.choice(list("abcd"), events))
    answer = learned(pl.DataFrame({"host": hosts, "y": rng.normal(size=events) + by * new})).treatments(toward="worst")
    assert texts(answer) == ["host = new"]
    assert any("one stretch of time, from about 8" in note for note in answer[0].notes)
    assert not any("host" in found.text for found in answer.tentative)


def test_one_new_host_does_not_hide_another():
    rng, at = np.random.default_rng(1), np.arange(600) / 600
    hosts = np.where(at > 0.9, "new2", np.where((at > 0.4) & (at < 0.5), "new1", rng.choice(list("abcd"), 600)))
    frame = pl.DataFrame({"host": hosts, "y": rng.normal(size=600) + 8 * (hosts == "new2") + 4 * (hosts == "new1")})
    assert sorted(texts(learned(frame).treatments(toward="worst"))) == ["host = new1", "host = new2"]


def test_a_steady_cause_rests_on_no_stretch():
    assert learned(caused(0, 20_000)).treatments(toward="worst")[0].notes == []


@pytest.mark.parametrize("rare", [False, True])
def test_pods_are_not_blamed_for_being_alive_during_an_incident(rare):
    rng, at = np.random.default_rng(1), np.arange(60_000)
    slot, incident = rng.integers(10, size=len(at)), (at > 30_000) & (at < 32_000)
    y = rng.random(len(at)) < np.where(incident, 0.3, 0.003) if rare else rng.normal(size=len(at)) + 3 * incident
    frame = pl.DataFrame({"pod": [f"p{s}-{g}" for s, g in zip(slot, (at + 300 * slot) // 3000, strict=True)], "y": y})
    assert texts(learned(frame).treatments(toward="worst")) == []


def test_the_one_event_type_behind_bursts_of_warnings_is_found():
    rng = np.random.default_rng(2)
    warns = np.repeat(rng.random(100) < 0.06, 20) & (rng.random(2000) < 0.7)
    kinds = np.where(warns, "E3", np.repeat(rng.choice(["E1", "E2", "E5", "E9"], 400), 5))
    assert texts(learned(pl.DataFrame({"kind": kinds, "y": warns})).treatments(toward="worst")) == ["kind = E3"]


def test_a_parameter_sweep_gives_what_its_shuffled_rows_do():
    frame = pl.DataFrame(
        list(itertools.product(range(2), range(3), range(4), range(4), range(5))), list("abcde"), orient="row"
    )
    frame = frame.with_columns(y=3 * pl.col("a") + 2 * (pl.col("b") == 1) + np.random.default_rng(0).normal(size=480))
    in_order, shuffled = (
        learned(rows).treatments(toward="worst") for rows in (frame, frame.sample(480, shuffle=True, seed=0))
    )
    assert texts(in_order) == texts(shuffled) != []
    assert "step through combinations" in in_order.notes[0]


@pytest.mark.parametrize("yes_no", [False, True])
def test_a_table_sorted_by_its_goal_keeps_its_cause_and_is_not_stale(yes_no):
    frame = caused(0, 8000, by=0.5).with_columns(y=(pl.col("y") > 0.5).cast(int) if yes_no else pl.col("y")).sort("y")
    [found] = learned(frame).treatments(toward="worst")
    assert (found.text, found.stale, found.notes) == ("region = r1", False, [])


def test_flights_keep_their_summer_evenings():
    top = learned(flights(), {"arr_delay": "min"}).treatments(toward="worst", top=1)[0]
    assert top.text.replace("sched_dep_time", "hour").split(" >= ")[0] in ("6 <= month <= 7 and hour", "hour")
    assert "6 <= month <= 7" in top.text
