import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from streamtar import MergeError, Query, SettingsError, TreatmentLearner
from tests.support import caused, learned


def moving(n=90_000):
    """A cause that moves, a field that appears late, and times, so that arrival plays no part."""
    frame = pl.concat([caused(0, n // 2), caused(1, n // 2, pl.col("hour") < 6)])
    row = pl.int_range(n)
    return frame.with_columns(ts=1.7e9 + row, late=pl.when(row > 0.6 * n).then(pl.format("w{}", row % 9)))


def everything(learner):
    queries = [{}, {"toward": "worst"}, {"window": "regime"}, {"window": "10h"}, {"window": 777}]
    return [learner.treatments(**q) for q in queries], learner.drifts(), learner.watches(), learner.describe()


def watching():
    learner = TreatmentLearner({"y": "min"}, time_field="ts", sample_size=4096)
    learner.watch("region = r1", "worst")
    return learner


def test_batch_sizes_polls_and_restarts_change_nothing():
    frame, whole, pieces, rng = moving(), watching(), watching(), np.random.default_rng(0)
    whole.learn_many(frame)
    done = 0
    while done < len(frame):
        piece = frame[done : (done := done + int(rng.choice([1, 149, 1024, 9000])))]
        if len(piece) < 200:
            for event in piece.select(reversed(piece.columns)).iter_rows(named=True):
                pieces.learn_one(event)
        else:
            pieces.learn_many(piece.to_arrow())
        if rng.random() < 0.3:
            pieces.treatments()
        if rng.random() < 0.3:
            pieces = TreatmentLearner.from_bytes(pieces.to_bytes())
    assert whole.drifts()
    assert everything(pieces) == everything(whole)


def test_a_view_stays_as_it_was_while_learning_goes_on():
    learner = learned(caused(0, 40_000))
    view, expected = learner.view(), learned(caused(0, 40_000)).treatments()
    with ThreadPoolExecutor(2) as pool:
        answers = [pool.submit(view.treatments, Query()) for _ in range(4)]
        learner.learn_many(caused(1, 80_000, pl.col("cached")))
    assert [answer.result() for answer in answers] == [expected] * 4


def test_an_export_gives_the_same_answer_and_a_pickle_the_same_state():
    learner = learned(caused(0, 50_000))
    assert TreatmentLearner.from_bytes(learner.to_bytes(history=False)).treatments() == learner.treatments()
    assert pickle.loads(pickle.dumps(learner)).treatments(window=5000) == learner.treatments(window=5000)


def test_a_merge_adds_everything_but_history_and_leaves_its_argument():
    ours, theirs = learned(caused(0, 3000)), learned(caused(1, 5000).with_columns(pl.col("y").shift(2)))
    before = theirs.to_bytes()
    ours.merge(theirs)
    assert (ours.events, ours.describe().skipped, ours.treatments(window=10**6).events) == (7998, 2, 3000)
    assert theirs.to_bytes() == before


@pytest.mark.parametrize("other", [{"goals": {"y": "max"}}, {"types": {"k": "category"}}, {"sample_size": 0}])
def test_a_merge_names_what_mismatches(other):
    learner = learned(caused(0, 100))
    with pytest.raises(MergeError, match=next(iter(other))):
        learner.merge(TreatmentLearner(**{"goals": {"y": "min"}, **other}))
    assert learner.events == 100


def test_bad_goal_values_are_skipped_and_counted():
    learner = TreatmentLearner({"y": "min"})
    for y in (1, None, float("nan"), float("inf"), "slow", "2"):
        learner.learn_one({"k": {"nested": 1}}, y)
    description = learner.describe()
    assert (description.events, description.skipped, description.fields[0].name) == (3, 3, "k.nested")


def test_other_targets_in_y_are_no_attributes():
    learner = TreatmentLearner({"y": "min"})
    learner.learn_one({"k": 1}, {"y": 2, "other": 3})
    learner.learn_many([{"k": 2}], [5])
    assert (learner.field_names, learner.describe().outcomes[0].mean) == ({"k"}, 3.5)


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow])
def test_x_and_y_may_come_apart(convert):
    frame, learner = caused(0, 2000), TreatmentLearner({"y": "min"})
    learner.learn_many(convert(frame.drop("y")), convert(frame)["y"])
    assert learner.treatments() == learned(frame).treatments()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"goals": {}}, "goals"),
        ({"goals": {"y": "low"}}, 'goals.y: a goal is "min"'),
        ({"goals": {"y": {"direction": "min", "bounds": [5, 5]}}}, "low below high"),
        ({"goals": {"y": {"classes": [1, "1"]}}}, "twice"),
        ({"goals": {"y": "min"}, "ignore": ["y"]}, "is a goal"),
        ({"goals": {"y": "min"}, "sample_size": -1}, "sample_size"),
    ],
)
def test_bad_settings_name_the_field_and_the_cause(settings, message):
    with pytest.raises(SettingsError, match=message):
        TreatmentLearner(**settings)
