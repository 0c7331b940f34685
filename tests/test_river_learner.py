"""TreatmentLearner as a river estimator."""

import copy
import pickle

import pandas as pd
import pytest
from river import checks, compose, datasets, preprocessing

from streamtar import TreatmentLearner

SETTINGS = [
    {"goals": {"y": "min"}},
    {"goals": {"y": {"best": True}, "z": "max"}, "ignore": ["id"], "types": {"zip": "category"}, "pseudocount": "auto"},
]


def fed(learner, dataset):
    for x, y in dataset:
        learner.learn_one(x, y)
    return learner


def test_rivers_checks_pass():
    checks.check_estimator(TreatmentLearner({"y": "min"}))


@pytest.mark.parametrize("settings", SETTINGS)
def test_parameters_survive_clone_pickle_and_repr(settings):
    learner = TreatmentLearner(**settings)
    assert learner._get_params().items() >= settings.items()
    for twin in (learner.clone(), pickle.loads(pickle.dumps(learner)), copy.deepcopy(learner)):
        assert twin.settings == twin.clone().settings == learner.settings
    assert repr(learner.clone()) == repr(learner)
    assert "sample_size=10" in repr(learner.clone({"sample_size": 10}))


def test_a_clone_is_fresh_and_a_pickle_remembers():
    learner = fed(TreatmentLearner({"phishing": {"best": False}}), datasets.Phishing())
    assert learner.clone().events == 0
    assert pickle.loads(pickle.dumps(learner)).treatments() == learner.treatments()


def test_a_clone_with_attributes_is_independent():
    learner = fed(TreatmentLearner({"y": "min"}), [({"a": n}, n) for n in range(10)])
    twin = fed(learner.clone(include_attributes=True), [({"a": 1}, 1)])
    assert (learner.events, twin.events) == (10, 11)


def test_river_can_measure_its_memory():
    learner = fed(TreatmentLearner({"y": {"best": False}}), datasets.Phishing())
    learner.treatments()
    assert learner._raw_memory_usage > 1250 * 9 * 8


@pytest.mark.parametrize(
    ("dataset", "goals"),
    [
        (datasets.Phishing(), {"y": {"best": False}}),
        (datasets.ImageSegments(), {"y": {"best": "sky"}}),
        (datasets.ChickWeights(), {"weight": "max"}),
        (datasets.TrumpApproval(), {"y": "max"}),
        (datasets.WaterFlow(), {"y": "min"}),
        (datasets.SolarFlare(), {"c-class-flares": "max", "m-class-flares": "max"}),
    ],
    ids=lambda given: type(given).__name__,
)
def test_rivers_datasets_are_read_directly(dataset, goals):
    learner = fed(TreatmentLearner(goals), dataset)
    answer = learner.treatments()
    assert learner.events == dataset.n_samples
    assert answer.treatments or answer.tentative


def test_as_a_pipelines_last_step():
    pipeline = compose.Select("time", "diet") | TreatmentLearner({"weight": "max"})
    top = fed(pipeline, datasets.ChickWeights())[-1].treatments()[0]
    assert "time >= " in top.text
    assert pipeline.clone()[-1].events == 0


def test_as_a_pipelines_last_step_on_frames():
    xs, ys = zip(*datasets.ChickWeights(), strict=True)
    pipeline = preprocessing.StandardScaler() | TreatmentLearner({"weight": "max"})
    pipeline.learn_many(pd.DataFrame(xs), pd.Series(ys))
    assert pipeline[-1].events == len(ys)
