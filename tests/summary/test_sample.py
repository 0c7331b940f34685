from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from streamtar import TreatmentLearner
from streamtar.core.columns import Column
from streamtar.core.settings import Settings
from streamtar.reading import read_frame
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
    assert not any([len(stream.tail), stream.monitor.reference, *(len(s.held) + len(s.sample) for s in summaries)])


def test_an_export_holds_nothing_of_events_outside_the_sample():
    frame = caused(0, 40_000).with_columns(token=pl.format("secret{}", pl.int_range(40_000)))
    stream = codec.decode(learned(frame, sample_size=100).to_bytes(history=False), type(learned([])._stream))
    assert len(stream.summary.sample.events.columns["token"].labels) == 100
    assert not stream.timeline.slices


def with_rare_fields(frame, rows):
    """The frame's events, with a field of its own in each of `rows`."""
    (reading,) = read_frame(frame, Settings.of(goals={"y": "min"}), arrival=0.0)
    one = Column(1, np.ones(1))
    rare = {f"key{at}": one.at(np.array([row]), len(frame)) for at, row in enumerate(rows)}
    return replace(reading.batch, columns=reading.batch.columns | rare)


def test_one_event_with_many_keys_shrinks_neither_the_sample_nor_the_grids():
    frame = caused(0, 9000)
    frame = frame.with_columns(frame["y"].scatter(5, 40.0))  # so unusual that it is sure to be kept
    plain, odd = learned(frame, sample_size=8000).view().summary, TreatmentLearner({"y": "min"}, sample_size=8000)
    odd.learn_batch(with_rare_fields(frame, [5] * 1900))
    summary = odd.view().summary
    assert (len(summary.sample), "key7" in summary.sample.events.columns) == (8000, True)
    assert summary.nbytes < plain.nbytes + 200_000
    assert summary.tables.fields["load"].numbers.level == plain.tables.fields["load"].numbers.level


def test_a_sample_at_its_byte_budget_is_the_same_in_any_batches_and_after_a_restart():
    frame = caused(0, 7000).with_columns(pl.format("{}" + k * 600, pl.int_range(7000)).alias(k) for k in "abc")
    events, samples = with_rare_fields(frame, range(0, 7000, 350)), []
    for size in (7000, 900):
        learner = TreatmentLearner({"y": "min"}, sample_size=4096)
        for start in range(0, 7000, size):
            learner.learn_batch(events.take(slice(start, start + size)))
            learner = TreatmentLearner.from_bytes(learner.to_bytes()) if size < 7000 else learner
        samples.append(sample_of(learner))
    assert samples[0].ordinals.tolist() == samples[1].ordinals.tolist()
    assert len(samples[0]) < 2000
