"""Streams of many rare fields, which are pooled, against the same streams without pools."""

import numpy as np
import polars as pl
import pytest

from streamtar import TreatmentLearner
from streamtar.core.columns import cells
from streamtar.engine import stream
from tests.support import learned

EVENTS = 14_000


def rare_fields(seed, events, fields=90):
    """Fractions, whole numbers and words in turn, each in one event in 20. `f2` turns common half way."""
    rng, columns = np.random.default_rng(seed), {}
    for at in range(fields):
        values = pl.Series(rng.normal(size=events) if at % 3 == 0 else rng.integers(4 + at, size=events))
        values = f"w{at % 2}-" + values.cast(pl.String) if at % 3 == 2 else values
        share = np.where((at == 2) & (np.arange(events) > events / 2), 0.9, 0.05)
        columns[f"f{at}"] = values.set(pl.Series(rng.random(events) > share), None)
    return pl.DataFrame(columns).with_columns(y=rng.normal(size=events))


def raised(frame, cause):
    return frame.with_columns(pl.col("y") + 3 * cause.fill_null(False))


@pytest.fixture(scope="module")
def frame():
    return raised(rare_fields(0, EVENTS), pl.col("f30") > 0)


@pytest.fixture(autouse=True)
def _short_blocks(monkeypatch):
    monkeypatch.setattr(stream, "MAX_BLOCK", 4000)


def told(learner):
    answers = [learner.treatments(toward="worst", top=2, window=window) for window in (None, 5000)]
    found = [(one.text, one.score, one.share) for answer in answers for one in answer]
    return found, learner.ranges(), learner.view().summary.sample.ordinals.tolist()


@pytest.mark.parametrize("sample_size", [0, 3000])
def test_pools_change_no_answer(frame, monkeypatch, sample_size):
    pooled = learned(frame, sample_size=sample_size)
    assert pooled.view().summary.tables.stored.pools
    expected = told(pooled)
    assert expected[0][0][0].startswith("f30 >")
    monkeypatch.setattr(cells, "MIN_POOLED", 10**6)
    assert told(learned(frame, sample_size=sample_size)) == expected


def test_batch_sizes_polls_and_restarts_change_nothing(frame):
    settings = {"sample_size": 3000, "timeline_mb": 1}
    learner, whole, start = TreatmentLearner({"y": "min"}, **settings), learned(frame, **settings), 0
    for turn, size in enumerate([1, 3, 700, 40, 2500, 1, 5000, 900, EVENTS]):
        learner.learn_many(frame[start : start + size])
        start += size
        learner = TreatmentLearner.from_bytes(learner.to_bytes()) if turn % 3 == 0 else learner
        if turn % 2:
            learner.describe()
    assert any(old.thinned for old in whole.view().history.slices)
    assert told(learner) == told(whole)
    assert learner._stream.monitor.model == whole._stream.monitor.model


def test_an_ignored_field_leaves_no_text_in_a_pool(frame):
    learner = learned(frame.with_columns(card=pl.when(pl.int_range(EVENTS) % 50 == 0).then(pl.lit("4111"))))
    learner.reconfigure(ignore=["card"], types={"f4": "category"})
    view = learner.view()
    summaries = [view.summary, *(old.summary for old in view.history.slices)]
    stored = [view.history.tail.stored, *(part.stored for one in summaries for part in (one.tables, one.sample.events))]
    texts = {text for part in stored for pool in part.of_kind("texts") for text in pool.runs.labels.to_pylist()}
    assert "w0-1" in texts
    assert "4111" not in texts
    assert {field.name: field.type for field in learner.describe().fields}["f4"] == "category"


@pytest.mark.parametrize("cause", [pl.col("f30") > 0, pl.col("f5").is_in(["w1-1", "w1-2", "w1-3"]), pl.col("f61") >= 0])
def test_the_monitor_follows_a_cause_in_one_of_many_rare_fields(cause):
    learner = learned(raised(rare_fields(1, 7500), cause))
    learner.view()
    assert learner._stream.monitor.model.treatment.fields == set(cause.meta.root_names())
