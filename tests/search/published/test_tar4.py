import numpy as np
import pytest

from streamtar import Query
from streamtar.search.published import tar4
from tests.search.published.oracles import conjunctions, events_of, learned, selected, tar4_score, ups_of
from tests.search.published.weather import WEATHER

GOALS = {"cost": "min"}


def assert_scores(answer, events, ups):
    assert len(answer)
    for found in answer:
        expected = tar4_score(ups, [selected(events, condition) for condition in found.conditions])
        assert found.score == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("sample_size", [0, 100])
def test_the_weather_scores(sample_size):
    answer = learned(WEATHER, {"play": {"best": "yes"}}, sample_size=sample_size).treatments(method="tar4.1", bins=2)
    scores = {found.text: round(found.score, 6) for found in answer}
    assert (answer[0].text, scores["Humid < 85"]) == ("Humid < 85", 0.367347)
    assert scores["Humid < 85 and windy = false"] == 0.259740


@pytest.mark.parametrize("toward", ["best", "worst"])
def test_tables_alone_give_the_top_of_an_exhaustive_search(toward):
    events = events_of(1500)
    learner, ups = learned(events, GOALS, sample_size=0), ups_of(events, GOALS)
    ups = ups if toward == "best" else 1 - ups
    masks = {found.condition: selected(events, found.condition) for found in learner.ranges(bins=3)}
    scores = sorted(tar4_score(ups, [masks[c] for c in chosen]) for chosen in conjunctions(masks, 3))
    answer = learner.treatments(method="tar4.1", bins=3, top=30, toward=toward)
    assert [found.score for found in answer] == pytest.approx(scores[::-1][:30], rel=1e-9)
    assert_scores(answer, events, ups)


@pytest.mark.parametrize(("toward", "quantile"), [("best", 0.2), ("worst", 0.8)])
def test_best_share_makes_the_weights_hard(toward, quantile):
    events = events_of(1000)
    costs = np.array([event["cost"] for event in events])
    wanted = (costs < np.quantile(costs, quantile)) == (toward == "best")
    answer = learned(events, GOALS).treatments(method="tar4.1", best_share=0.2, toward=toward)
    assert answer.notes == [f"The {toward} 20.0% of events are set against the rest."]
    assert_scores(answer, events, wanted.astype(float))


def test_best_share_keeps_equal_outcomes_together():
    answer = learned(WEATHER, {"play": {"best": "yes"}}).treatments(method="tar4.1", best_share=0.9, bins=2)
    assert answer[0].score == pytest.approx(0.367347, abs=1e-6)
    assert "64.3%" in answer.notes[0]


def test_given_scores_within_the_context():
    events = events_of(1000)
    inside = np.array([event["host"] == "h1" for event in events])
    answer = learned(events, GOALS).treatments(method="tar4.1", given="host = h1")
    assert_scores(answer, [event for event in events if event["host"] == "h1"], ups_of(events, GOALS)[inside])
    assert not any("host" in found.text for found in answer)


def test_without_the_square_the_winner_has_next_to_no_support():
    learner = learned(events_of(4000), GOALS)
    evidence, query = learner.view().evidence, Query(method="tar4.1", max_size=4)
    squared = tar4.find(evidence, query).listed[0]
    unsquared = tar4.find(evidence, query, lambda apex, base: apex / (apex + base + 1e-300)).listed[0]
    assert evidence.figures(squared.conditions).count > 0.3 * learner.events
    assert evidence.figures(unsquared.conditions).count < 0.01 * learner.events
