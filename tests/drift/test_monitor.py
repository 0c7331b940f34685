import numpy as np
import polars as pl
import pytest

from benchmarks.quality.streams import OUTCOMES, noise
from streamtar import TreatmentLearner
from tests.support import EARLY_HOURS, caused, learned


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


def test_quick_successive_changes_are_each_named():
    causes = {"region = r1": pl.col("region") == "r1", "hour < 6": EARLY_HOURS, "cached = true": pl.col("cached")}
    learner = TreatmentLearner({"y": "min"})
    for turn, (text, cause) in enumerate(list(causes.items()) * 3):
        learner.learn_many(caused(turn, 4000, cause))
        assert learner.treatments(window="regime", toward="worst")[0].text == text
    assert len(learner.drifts()) == 8
