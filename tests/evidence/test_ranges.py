import numpy as np
import pytest

from streamtar import QueryError
from tests.search.published.oracles import events_of, learned, selected, ups_of
from tests.search.published.weather import WEATHER

BOUNDED = {"cost": {"direction": "min", "bounds": [8, 16]}, "speed": {"direction": "max", "bounds": [0, 5]}}
UNBOUNDED = {"cost": "min", "speed": "max"}


def assert_as_two_passes(ranges, events, goals):
    ups = ups_of(events, goals)
    for found in ranges:
        mask = selected(events, found.condition)
        assert found.exact
        assert (found.count, found.up, found.down) == pytest.approx(
            (mask.sum(), ups[mask].sum(), (1 - ups[mask]).sum()), rel=1e-9, abs=1e-9
        )
        assert found.means["cost"] == pytest.approx(np.array([event["cost"] for event in events])[mask].mean())
    for attribute in ("load", "host", "retries"):
        assert sum(found.count for found in ranges if found.attribute == attribute) == len(events)


@pytest.mark.parametrize("sample_size", [0, 500])
@pytest.mark.parametrize("goals", [{"cost": "min"}, {"cost": "max"}, BOUNDED])
def test_ranges_equal_two_passes_in_any_order(goals, sample_size):
    events = events_of(6000)
    events[1234]["cost"] = 1e5
    orders = (events, sorted(events, key=lambda event: event["cost"]))
    first, second = (learned(order, goals, sample_size=sample_size).ranges(bins=4) for order in orders)
    assert [found.text for found in first] == [found.text for found in second]
    assert "load is missing" in [found.text for found in first]
    assert_as_two_passes(first, events, goals)
    assert_as_two_passes(second, events, goals)


def test_bins_are_equally_frequent_and_cut_short():
    ranges = learned(events_of(6000), {"cost": "min"}).ranges(bins=5, attributes="speed")
    assert [found.count for found in ranges] == pytest.approx([1200] * 5, abs=10)
    assert all(found.condition.high == round(found.condition.high, 4) for found in ranges[:-1])


def test_several_unbounded_goals_come_from_the_sample():
    events = events_of(3000)
    assert_as_two_passes(learned(events, UNBOUNDED).ranges(), events, UNBOUNDED)
    for found in learned(events, UNBOUNDED, sample_size=1000).ranges(attributes="host"):
        assert not found.exact
        assert found.up == pytest.approx(ups_of(events, UNBOUNDED)[selected(events, found.condition)].sum(), rel=0.05)
    with pytest.raises(QueryError, match=r"several goals.*sample_size is 0"):
        learned(events, UNBOUNDED, sample_size=0).ranges()


def test_bore_on_the_weather_table():
    days = [day | {"day": f"d{at}"} for at, day in enumerate(WEATHER)]
    ranges = learned(days, {"Temp": "min", "play": {"classes": ["no", "yes"]}}).ranges(attributes="day")
    ups = {found.condition.values[0]: round(found.up, 2) for found in ranges}
    assert [ups[day] for day in ("d6", "d4", "d1", "d0")] == [1.00, 0.87, 0.11, 0.00]


def test_a_field_with_one_number_or_stray_words_is_covered():
    events = [{"flag": 1 if n % 2 else None, "size": "big" if n % 9 == 0 else n % 2, "y": n} for n in range(90)]
    texts = [found.text for found in learned(events, {"y": "min"}).ranges()]
    assert texts == ["flag = 1", "flag is missing", "size = 0", "size = 1", "size = big"]


def naive_bayes(weights, masks):
    """`weights` has a row for each class."""
    totals = weights.sum(axis=1)
    chances = priors = (totals + 1) / (totals.sum() + len(totals))
    for mask in masks:
        chances = chances * (weights[:, mask].sum(axis=1) + 2 * priors) / (totals + 2)
    return chances / chances.sum()


def masks_for(event, events, learner):
    conditions = (found.condition for found in learner.ranges() if event.get(found.attribute) is not None)
    return [selected(events, condition) for condition in conditions if selected([event], condition)[0]]


@pytest.mark.parametrize("goals", [{"cost": "min"}, UNBOUNDED])
def test_predictions_are_naive_bayes_on_up_and_down(goals):
    events, new = events_of(800), [*events_of(12, seed=1), {"host": "unseen", "retries": 1}]
    learner, ups = learned(events, goals), ups_of(events, goals)
    for event, prediction in zip(new, learner.predict(new), strict=True):
        expected = naive_bayes(np.array([ups, 1 - ups]), masks_for(event, events, learner))
        assert (prediction.apex, prediction.classes) == (pytest.approx(expected[0]), None)
        assert prediction.treatments == [t.text for t in learner.treatments() if selected([event], *t.conditions)[0]]


@pytest.mark.parametrize(("goal", "worse"), [({"best": "yes"}, "not yes"), ({"classes": ["no", "yes"]}, "no")])
def test_predictions_name_the_classes(goal, worse):
    learner, day = learned(WEATHER, {"play": goal}), {"outlook": "sunny", "windy": True}
    weights = np.array([[event["play"] == label for event in WEATHER] for label in ("no", "yes")], float)
    no, yes = naive_bayes(weights, masks_for(day, WEATHER, learner))
    (prediction,) = learner.predict([day])
    assert prediction.classes == pytest.approx({worse: no, "yes": yes})
    assert prediction.apex == pytest.approx(yes)
