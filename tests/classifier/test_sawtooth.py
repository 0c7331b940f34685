import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import checks, datasets, evaluate, metrics, naive_bayes, preprocessing

from streamtar import InputError, SawtoothClassifier, SettingsError
from streamtar.classifier import counts
from streamtar.classifier.eras import Eras
from tests.search.published.weather import WEATHER

NUMERICS = ["bins", "gaussian"]
BATCH_CHECKS = {
    "check_learn_many_matches_learn_one",
    "check_predict_many_matches_predict_one",
    "check_predict_proba_many_matches_predict_proba_one",
}


def trained(events, **settings):
    model = SawtoothClassifier(**settings)
    for x, y in events:
        model.learn_one(x, y)
    return model


def flipping(size, flip, seed=0):
    """Mixed and missing values, whose meaning turns round at `flip`."""
    random = np.random.default_rng(seed)
    for n in range(size):
        x = {"a": random.normal(), "word": "pqr"[random.integers(3)], "b": random.random() if n % 5 else None}
        score = x["a"] + (x["word"] == "p") + 0.3 * random.normal()
        yield x, "rare" if n % 97 == 96 else "up" if (score > 0.3) == (n < flip) else "down"


@pytest.mark.parametrize("numerics", NUMERICS)
def test_rivers_checks_pass_with_the_batch_checks_among_them(numerics):
    model = SawtoothClassifier(numerics)
    assert {check.__name__ for check in checks.yield_checks(model)} - model._unit_test_skips() >= BATCH_CHECKS
    checks.check_estimator(model)


def test_in_a_pipeline_and_in_progressive_validation():
    ours, theirs = (
        evaluate.progressive_val_score(datasets.Phishing(), preprocessing.StandardScaler() | model, metrics.Accuracy())
        for model in (SawtoothClassifier(), naive_bayes.GaussianNB())
    )
    assert ours.get() >= theirs.get() > 0.8


def test_words_follow_the_published_formula():
    model = trained(({"outlook": day["outlook"], "windy": day["windy"]}, day["play"]) for day in WEATHER)
    yes = 10 / 16 * (2 + 2 * 10 / 16) / 11 * (3 + 2 * 10 / 16) / 11
    no = 6 / 16 * (3 + 2 * 6 / 16) / 7 * (3 + 2 * 6 / 16) / 7
    assert model.predict_proba_one({"outlook": "sunny", "windy": True})["yes"] == pytest.approx(yes / (yes + no))
    unknown = {"outlook": "foggy", "windy": None, "new": 1.0, "newer": math.nan}
    assert model.predict_proba_one(unknown) == pytest.approx({"no": 6 / 16, "yes": 10 / 16})


def test_numbers_are_counted_in_their_bins_at_once():
    events = [({"x": n % 4}, n % 4 == 3 or n % 7 == 0) for n in range(103)]
    labels = np.array([y for _, y in events])
    priors = {label: ((labels == label).sum() + 1) / 105 for label in (False, True)}
    odds = {y: p * ((labels[2::4] == y).sum() + 2 * p) / ((labels == y).sum() + 2) for y, p in priors.items()}
    assert trained(events).predict_proba_one({"x": 2})[True] == pytest.approx(odds[True] / sum(odds.values()))


def test_gaussian_densities():
    humid, play = (np.array([day[name] for day in WEATHER]) for name in ("Humid", "play"))
    odds = {}
    for label in ("no", "yes"):
        own = humid[play == label]
        variance = (len(own) * own.var() + humid.var()) / (len(own) + 1)
        odds[label] = (len(own) + 1) * math.exp(-((88 - own.mean()) ** 2) / 2 / variance) / math.sqrt(variance)
    model = trained((({"x": day["Humid"] + 1e9}, day["play"]) for day in WEATHER), numerics="gaussian")
    assert model.predict_proba_one({"x": 88 + 1e9})["no"] == pytest.approx(odds["no"] / sum(odds.values()))


@pytest.mark.parametrize(("score", "unstable"), [(107, False), (106, True)])
def test_the_stability_test(score, unstable):
    eras = Eras(150, 2)
    assert [eras.record(150, correct) for correct in (118, 121)] == [False, False]
    assert eras.record(150, score) == unstable == (119.5 - score > 2.326 * math.sqrt(score * (150 - score) / 150))
    assert eras.learning == unstable


@pytest.mark.parametrize("numerics", NUMERICS)
def test_learning_pauses_and_resumes_after_a_drift(numerics):
    model, probe, states, chances = SawtoothClassifier(numerics), {"a": 2.0}, [], []
    for x, y in flipping(1800, flip=900):
        model.learn_one(x, y)
        states.append(model.learning)
        chances.append(model.predict_proba_one(probe).get("up"))
    assert (np.flatnonzero(np.diff(states)) + 2).tolist() == [450, 1050, 1500]
    assert chances[450] == chances[1040] > 0.8 > 0.2 > chances[-1]
    assert model.instabilities == 1


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
@pytest.mark.parametrize("numerics", NUMERICS)
def test_frames_equal_single_events_through_pauses_and_drifts(numerics, frame):
    events = list(flipping(2000, flip=1000))
    xs, ys = map(list, zip(*events, strict=True))
    one, many = trained(events, numerics=numerics), SawtoothClassifier(numerics)
    for rows in (slice(0, 7), slice(7, 1111), slice(1111, None)):
        many.learn_many(frame(xs[rows]), ys[rows])
        many = pickle.loads(pickle.dumps(many))
    assert many.instabilities == one.instabilities > 0
    expected = pd.DataFrame([one.predict_proba_one(x) for x in xs[:50]])
    found = many.predict_proba_many(frame(xs[:50]))
    assert all(np.allclose(np.asarray(found[label]), expected[label], rtol=1e-9) for label in expected)
    assert np.asarray(many.predict_many(frame(xs[:50]))).tolist() == [one.predict_one(x) for x in xs[:50]]


@pytest.mark.parametrize("numerics", NUMERICS)
def test_a_rare_class_that_first_comes_during_a_pause_is_learned(numerics):
    ys = ["new" if n > 1000 and n % 75 == 30 else "ab"[n % 2] for n in range(2000)]
    xs = [{"word": y, "x": len(y) + n % 7 / 10} for n, y in enumerate(ys)]
    assert not trained(zip(xs[:1000], ys, strict=False), numerics=numerics).learning
    one, many = trained(zip(xs, ys, strict=True), numerics=numerics), SawtoothClassifier(numerics)
    many.learn_many(pl.DataFrame(xs), ys)
    assert (one.predict_one({"word": "new", "x": 3.2}), one.instabilities, one.learning) == ("new", 0, False)
    assert many.predict_proba_one({"x": 1.5}) == pytest.approx(one.predict_proba_one({"x": 1.5}))


def test_pandas_keeps_its_index_and_any_column_names():
    X = pd.DataFrame({0: pd.array([1, None, 9, 9], "Int64"), 1: pd.array(["a", None, "b", "b"])}, index=list("wxyz"))
    model = SawtoothClassifier()
    assert model.predict_many(X).isna().all()
    assert model.predict_proba_many(X).shape == (4, 0)
    model.learn_many(X, pd.Series([False, False, True, True]))
    assert model.predict_many(X.drop("x")).to_dict() == {"w": False, "y": True, "z": True}


@pytest.mark.parametrize("numerics", NUMERICS)
def test_odd_values_give_probabilities(numerics):
    odd = [1e308, -math.inf, 10**400, 1e99, 1e-320, np.float32(2), pd.NA, [1], "text", b"bytes", 0, True]
    model = trained([({}, 0), *(({"x": value}, n % 2) for n, value in enumerate(odd * 3))], numerics=numerics)
    assert [sum(model.predict_proba_one({"x": value}).values()) for value in odd] == pytest.approx([1] * len(odd))


def test_words_are_bounded_and_a_late_frequent_one_is_kept(monkeypatch):
    monkeypatch.setattr(counts, "MAX_WORDS", 200)
    events = [({"w": "late" if n > 2000 and n % 3 == 0 else f"id{n}"}, n % 3 == 0) for n in range(4000)]
    model = trained(events, patience=None, memory=None)
    assert len(model._counts.table) < 1000
    assert model.predict_proba_one({"w": "late"})[True] > 0.99


def test_wrong_settings_and_input_name_their_cause():
    for settings in ({"numerics": "normal"}, {"bins": 1}, {"era": 1.5}, {"patience": 0}, {"memory": 0}):
        with pytest.raises(SettingsError, match=next(iter(settings))):
            SawtoothClassifier(**settings)
    with pytest.raises(InputError, match="2 rows, and y has 1"):
        SawtoothClassifier().learn_many(pd.DataFrame({"x": [1, 2]}), [1])
    with pytest.raises(InputError, match="class is missing"):
        SawtoothClassifier().learn_one({"x": 1}, math.nan)
