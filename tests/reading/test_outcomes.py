"""What a row's outcomes and weight are read as."""

import numpy as np
import pytest

from streamtar import TreatmentLearner
from streamtar.core.settings import Settings
from streamtar.errors import InputError, SettingsError
from streamtar.reading import read_body, read_frame


def read(rows, goals, **settings):
    return next(iter(read_frame(rows, Settings.of(goals=goals, **settings), arrival=0.0)))


def outcomes(values, goal):
    return read([{"y": value} for value in values], {"y": goal}).batch.outcomes.ravel().tolist()


def test_a_condition_is_one_or_zero_and_an_absent_field_skips_nothing():
    reading = read([{"status": 503}, {"status": 200}, {"a": 1}, {"STATUS": "500"}], {"bad": {"avoid": "status>=500"}})
    assert (reading.batch.outcomes.ravel().tolist(), reading.skipped) == ([1, 0, 0, 1], 0)
    assert "status" in reading.batch.columns


def test_an_object_is_there_if_any_of_its_fields_is():
    rows = [{"error": {"code": 7}}, {"error": None}, {"error": "boom"}, {"error": "NA"}, {"errors": 1}]
    assert read(rows, {"e": {"avoid": "error is not missing"}}).batch.outcomes.ravel().tolist() == [1, 0, 1, 0, 0]


def test_a_condition_may_read_another_goal():
    reading = read([{"ms": 900}, {"ms": 5}], {"ms": "min", "slow": {"avoid": "ms > 500"}})
    assert reading.batch.outcomes.tolist() == [[900, 1], [5, 0]]


def test_yes_and_no_are_numbers_and_classes_match_in_any_case():
    assert outcomes(["Yes", "no", "YES", True, "N"], "min") == [1, 0, 1, 1, 0]
    assert outcomes(["No", "no", "NO", "yes"], {"best": "No"}) == [1, 1, 1, 0]
    assert outcomes(["LOW", "High"], {"classes": ["low", "high"]}) == [0, 1]
    assert outcomes(["a", "A"], {"classes": ["a", "A"]}) == [0, 1]


def test_an_infinite_outcome_is_kept():
    assert outcomes([float("inf"), "-Infinity", "INF", 1], "min") == [np.inf, -np.inf, np.inf, 1]


def test_a_bad_weight_is_a_counted_skip_and_a_zero_is_no_event():
    rows = [{"y": 1, "n": n} for n in (3, -1, None, "many", 0, 2.5, 1e300)]
    reading = read(rows, {"y": "min"}, weight_field="n")
    assert (reading.batch.counts.tolist(), list(reading.batch.columns)) == ([3, 2.5], [])
    faults = ("negative", "missing", "not a number", "not between 1e-12 and 1e15")
    assert reading.causes == {f"weight 'n' is {fault}": 1 for fault in faults}


def test_totals_are_shared_out():
    batch = read([{"errors": 3, "n": 49}, {"errors": 0, "n": 0}], {"errors": "min"}, per="n").batch
    assert (batch.outcomes.tolist(), batch.totals(batch.outcomes[:, 0]).tolist()) == ([[3 / 49]], [3])


def test_a_misnamed_weight_gets_the_nearest_field():
    settings = Settings.of(goals={"y": "min"}, weight_field="cuont")
    with pytest.raises(InputError, match="no row has the weight 'cuont'; did you mean 'count'"):
        read_body(b"y,count\n1,2\n", settings, content_type="text/csv", arrival=0.0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"goals": {"g": {"avoid": "status >>"}}}, "cannot read"),
        ({"goals": {"g": {"avoid": "a = 1", "seek": "a = 2"}}}, "a goal is"),
        ({"goals": {"g": {"avoid": "a = 1"}}, "ignore": ["a"]}, "defines a goal"),
        ({"goals": {"g": {"avoid": "a > 1"}}, "types": {"a": "category"}}, "declared a category"),
        ({"goals": {"y": "min"}, "per": "n", "weight_field": "n"}, "not both"),
        ({"goals": {"y": "min"}, "weight_field": "y"}, "counts a row's events"),
        ({"goals": {"y": {"best": 1}}, "per": "n"}, "every goal is a total"),
        ({"goals": {"y": "min"}, "per": "n", "sample_size": 0}, "sample_size above 0"),
    ],
)
def test_settings_that_make_no_sense_say_why(settings, message):
    with pytest.raises(SettingsError, match=message):
        Settings.of(**settings)


def test_a_frame_that_is_refused_midway_changes_nothing():
    def rows():
        yield from ({"y": n, "a": n % 3} for n in range(70_000))
        raise InputError("the source broke")

    learner = TreatmentLearner({"y": "min"})
    with pytest.raises(InputError, match="broke"):
        learner.learn_many(rows())
    assert learner.events == 0
