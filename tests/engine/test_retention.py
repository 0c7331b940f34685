"""What a learner keeps alive of the frames that it was given."""

import gc
from types import FunctionType, ModuleType

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamtar import TreatmentLearner
from streamtar.engine import stream
from tests.engine.test_sparse_streams import rare_fields

EVENTS = 60_000


def _bytes_behind(root):
    """The bytes of the arrays that can be reached from an object, and of the larger ones that they are views of."""
    seen, waiting, shown, behind = set(), [root], 0, {}
    while waiting:
        if id(one := waiting.pop()) in seen or isinstance(one, type | ModuleType | FunctionType):
            continue
        seen.add(id(one))
        if isinstance(one, np.ndarray):
            whole = one.base if isinstance(one.base, np.ndarray) else one
            shown, behind[id(whole)] = shown + one.nbytes, whole.nbytes
        waiting += gc.get_referents(one)
    return shown, sum(behind.values())


@pytest.mark.parametrize("sample_size", [0, 500])
@pytest.mark.parametrize("fields", [4, 60])
def test_what_is_left_of_a_long_batch_does_not_keep_it_alive(monkeypatch, sample_size, fields):
    monkeypatch.setattr(stream, "MAX_BLOCK", 4000)
    rng = np.random.default_rng(0)
    frame = rare_fields(0, EVENTS, fields).with_columns(
        x=rng.integers(9, size=EVENTS), word=pl.Series(rng.choice(list("abc"), EVENTS)), n=rng.integers(1, 4, EVENTS)
    )
    learner = TreatmentLearner({"y": "min"}, sample_size=sample_size, weight_field="n", timeline_mb=1)
    learner.learn_many(frame)
    shown, behind = _bytes_behind(learner._stream)
    assert behind < shown + EVENTS  # less than a byte for each event


@pytest.mark.parametrize("events", [300, 5000])
@pytest.mark.parametrize("framed", [pa.table, pl.DataFrame, lambda arrays: pd.DataFrame(arrays, copy=False)])
def test_a_frame_may_be_overwritten_once_it_is_learned(framed, events):
    def arrays():
        rng = np.random.default_rng(0)
        rare = {f"f{at}": np.where(rng.random(events) < 0.05, rng.random(events), np.nan) for at in range(40)}
        times = np.arange(events) + 1.7e9
        numbers = {"y": rng.random(events), "x": rng.random(events), "k": rng.integers(9, size=events)}
        return rare | numbers | {"n": rng.integers(1, 4, events) * 1.0, "t": times, "at": times.astype("M8[us]")}

    kept, overwritten = (TreatmentLearner({"y": "min"}, weight_field="n", time_field="t") for _ in range(2))
    kept.learn_many(framed(arrays()))
    overwritten.learn_many(framed(given := arrays()))
    for array in given.values():
        array.view(np.int64)[:] = 0
    assert overwritten.ranges() == kept.ranges()
    assert overwritten.examples() == kept.examples()
