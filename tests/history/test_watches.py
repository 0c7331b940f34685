import numpy as np
import polars as pl
import pytest

from benchmarks.quality.streams import OUTCOMES
from streamtar import TreatmentLearner
from tests.support import caused, learned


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


def test_a_watch_says_when_its_effect_has_ended():
    learner = TreatmentLearner({"y": "min"})
    learner.watch("region = r1", toward="worst")
    learner.learn_many(caused(0, 150_000, by=0.5))
    (watch,) = learner.watches()
    assert (watch.verdict, watch.lately.verdict) == ("holds", "holds")
    learner.learn_many(caused(1, 10_000, by=0.0))
    (watch,) = learner.watches()
    assert (watch.verdict, watch.lately.verdict) == ("holds", "fails")
    assert watch.lately.events <= 10_000
