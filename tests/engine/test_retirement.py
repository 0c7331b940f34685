"""A stream whose keys keep changing keeps its events, in bounded memory."""

from functools import cache

import numpy as np
import pytest

from streamtar import TreatmentLearner

LIMIT = 40


@cache
def pods(count=12_000, late=9000):
    """Each label is on five events. The last events also have a new field, which is a cause."""
    rng, rows = np.random.default_rng(0), []
    for n in range(count):
        row = {"zone": "abc"[n % 3], "labels": {f"job-{n // 5}": "x"}, "ms": float(rng.normal(100, 5))}
        if n >= late and rng.random() < 0.05:
            row |= {"canary": "yes", "ms": row["ms"] + 80}
        rows.append(row)
    return rows


def learned(rows, size, poll=False, **settings):
    learner = TreatmentLearner({"ms": "min"}, max_rare_fields=LIMIT, **settings)
    for start in range(0, len(rows), size):
        learner.learn_many(rows[start : start + size])
        if poll:
            learner.describe()
            learner = TreatmentLearner.from_bytes(learner.to_bytes())
    return learner


@pytest.mark.parametrize("sample_size", [0, 32_768])
def test_events_are_kept_and_a_late_common_field_gets_in(sample_size):
    learner = learned(pods(), 1000, sample_size=sample_size)
    described, answer = learner.describe(), learner.treatments(toward="worst")
    assert (described.events, len(described.fields)) == (12_000, LIMIT + 2)
    assert (answer[0].text, answer[0].count) == ("canary = yes", sum("canary" in row for row in pods()))
    kept = sum(described.events - field.missing for field in described.fields if field.name.startswith("labels"))
    assert described.retired.values == 12_000 - kept
    assert any(f"{described.retired.fields:,} rare fields were retired, such as" in note for note in answer.notes)
    stream = learner._stream
    assert all(len(part.summary.field_names) <= LIMIT + 2 for part in [stream, *stream.timeline.slices])


def test_batch_sizes_polls_and_restarts_change_nothing():
    whole, pieces = learned(pods(), 12_000), learned(pods(), 1777, poll=True)
    assert whole.describe() == pieces.describe()
    assert whole.treatments(toward="worst") == pieces.treatments(toward="worst")


def test_a_wide_table_and_named_fields_are_spared():
    rows = [{"ms": n, f"key{n}": 1} | {f"column{at}": n % 3 for at in range(2 * LIMIT)} for n in range(1100)]
    learner = learned(rows[:20], 20, types={"key999": "number"})
    learner.watch("key9 is missing")
    learner.learn_many(rows[20:])
    assert learner.field_names >= {"key9", "key999", *(f"column{at}" for at in range(2 * LIMIT))}
    assert len(learner.describe().fields) == 3 * LIMIT + 2


def test_merges_stay_within_the_limit_and_ignoring_forgets_the_names():
    merged = learned(pods()[:1500], 1500).merge(learned(pods()[1500:3000], 1500))
    assert len(merged.field_names) == LIMIT + 1
    assert merged.describe().retired.values == pytest.approx(3000 - 5 * LIMIT, abs=5)
    merged.reconfigure(ignore=["labels"])
    assert (merged.field_names, merged.describe().retired.examples) == ({"zone"}, ())
