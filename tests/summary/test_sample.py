import numpy as np
import polars as pl
import pytest

from streamtar import TreatmentLearner
from streamtar.storage import codec
from tests.support import caused, learned


def sample_of(learner):
    return learner.view().summary.sample


def test_weights_are_unbiased_across_a_merge_of_unequal_shards():
    totals = []
    for seed in range(30):
        small, large = caused(seed, 600).with_columns(shard=0), caused(100 + seed, 9000).with_columns(shard=1)
        sample = sample_of(learned(small, sample_size=500).merge(learned(large, sample_size=500)))
        assert len(sample) == 500
        totals.append(np.bincount(sample.events.columns["shard"].dense_numbers().astype(int), sample.weights))
    assert np.mean(totals, axis=0) == pytest.approx([600, 9000], rel=0.08)


def test_rare_failures_are_kept_far_more_often_than_other_events():
    frame = pl.DataFrame({"n": np.arange(500_000) % 7, "y": (np.arange(500_000) % 5000 == 17).astype(float)})
    assert sample_of(learned(frame, sample_size=4096)).events.outcomes.sum() > 30  # a uniform sample expects 0.8


def test_shards_do_not_sample_the_same_ordinals():
    one, other = (sample_of(learned(caused(s, 20_000).with_columns(y=0), sample_size=1000)).ordinals for s in (0, 1))
    assert len(np.intersect1d(one, other)) < 100


def test_long_texts_make_the_sample_smaller_not_larger():
    frame = pl.DataFrame({"y": np.arange(6000.0), **{k: [f"{n} {k * 900}" for n in range(6000)] for k in "abc"}})
    sample = sample_of(learned(frame, sample_size=4096))
    assert 500 < len(sample) < 2000
    assert sample.nbytes <= 768 * 4096


@pytest.mark.parametrize("events", [5, 3000])
def test_sample_size_0_stores_no_event(events):
    learner = TreatmentLearner({"y": "min"}, sample_size=0)
    learner.learn_many(caused(0, events))
    stream = codec.decode(learner.to_bytes(), type(learner._stream))
    summaries = [stream.summary, *(old.summary for old in stream.timeline.slices)]
    assert stream.events == events
    assert not any([len(stream.tail), stream.monitor.lesson, *(len(s.held) + len(s.sample) for s in summaries)])


def test_an_export_holds_nothing_of_events_outside_the_sample():
    frame = caused(0, 40_000).with_columns(token=pl.format("secret{}", pl.int_range(40_000)))
    stream = codec.decode(learned(frame, sample_size=100).to_bytes(history=False), type(learned([])._stream))
    assert len(stream.summary.sample.events.columns["token"].labels) == 100
    assert not stream.timeline.slices
