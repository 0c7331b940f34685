"""What holds for both published methods."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from streamtar import Query, QueryError
from streamtar.search.published import rounds
from tests.search.published.oracles import events_of, learned

EVENTS = events_of(3000)
LEARNER = learned(EVENTS, {"cost": "min"})


@pytest.fixture(params=[{"method": "tar4.1"}, {"method": "tar3", "best_support": 0.1}], ids=["tar4.1", "tar3"])
def ask(request):
    return lambda learner=LEARNER, **query: learner.treatments(**request.param, **query)


def attributes(answer):
    return {condition.attribute for found in answer for condition in found.conditions}


def test_sizes_and_top(ask):
    assert [len(found.conditions) for found in ask(min_size=2, max_size=2, top=7)] == [2] * 7
    assert {len(found.conditions) for found in ask(max_size=1)} == {1}
    assert ask(min_size=2, attributes="host").status == "no_signal"


def test_attributes_and_exclude(ask):
    assert attributes(ask(attributes=["host", "retries"], top=100)) == {"host", "retries"}
    assert attributes(ask(exclude="host", top=100)) == {"load", "retries", "speed"}


def test_changes_limits_the_ranges(ask):
    answer = ask(changes="host in (h0, h1) and retries < 1", attributes=["host", "retries"], top=100, max_size=1)
    assert {"host = h0", "retries = 0"} <= {found.text for found in answer} <= {"host = h0", "host = h1", "retries = 0"}


@pytest.mark.parametrize("sample_size", [800, 5000])
def test_min_share_holds_for_the_reported_share(ask, sample_size):
    learner = learned(EVENTS, {"cost": "min"}, sample_size=sample_size)
    assert min(found.share for found in ask(learner, top=100)) < 0.09
    assert min(found.share for found in ask(learner, top=100, min_share=0.09)) >= 0.09


def test_ranges_that_exclude_each_other_are_not_listed(ask):
    twins = learned([event | {"twin": event["host"]} for event in EVENTS], {"cost": "min"})
    assert min(found.count for found in ask(twins, top=100, attributes=["host", "twin"])) > 0


def test_the_smallest_wins_a_tie():
    twins = learned([event | {"twin": event["retries"]} for event in EVENTS], {"cost": "min"})
    answer = twins.treatments(method="tar3", attributes=["retries", "twin"])
    assert [found.text for found in answer] == ["retries = 0", "twin = 0", "retries = 0 and twin = 0"]


def test_a_window_is_answered_as_its_events_alone(ask):
    alone = ask(learned(EVENTS[-500:], {"cost": "min"}))
    assert {t.text: t.score for t in ask(window=500)} == pytest.approx({t.text: t.score for t in alone})


def test_nothing_to_search_is_said(ask):
    assert ask(learned([event | {"cost": 1} for event in EVENTS[:50]], {"cost": "min"})).notes == [
        "Every outcome is the same."
    ]
    assert ask(learned([{"a": 1, "y": 1}, {"a": 1, "y": 2}], {"y": "min"})).notes == [
        "No attribute varies.",
        "Set aside, since each has only one value: a.",
    ]
    assert "breadth has no effect" in ask(breadth=1).notes[0]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"method": "tar3"}, "tar3 needs sampled events"),
        ({"method": "tar4.1", "best_share": 0.1}, "best_share needs sampled events"),
        ({"method": "tar4.1", "given": "host = h1"}, "needs sampled events"),
        ({"method": "tar4.1", "step": 3}, "step is a setting of tar3"),
        ({"lives": 9}, "lives is a setting of tar4.1 and tar3, and the method is gain"),
        ({"method": "tar4.1", "min_size": 4}, "above max_size"),
        ({"method": "tar4.1", "changes": "hots = h1"}, "did you mean 'host'"),
    ],
)
def test_refusals_name_their_cause(query, cause):
    with pytest.raises(QueryError, match=cause):
        learned(EVENTS[:100], {"cost": "min"}, sample_size=0).treatments(**query)


def test_draws_are_seeded_in_proportion_and_one_an_attribute():
    pool = SimpleNamespace(usable=np.array([True, True, False, True]), attributes=np.array([0, 0, 1, 1]))

    def drawn(**query):
        return rounds.Draws(pool, np.array([1.0, 3, 9, 4]), Query(method="tar3", **query)).take(8000)

    assert Counter(drawn(max_size=1)) == pytest.approx({(0,): 1000, (1,): 3000, (3,): 4000}, rel=0.1)
    assert set(drawn(min_size=2)) == {(0, 3), (1, 3)}
    assert drawn(seed=1) == drawn(seed=1) != drawn(seed=2)


@pytest.mark.parametrize(
    ("query", "draws"),
    [
        ({"method": "tar4.1", "lives": 3}, [10, 10, 10, 10, 10]),
        ({"method": "tar4.1", "lives": 3, "rounds": 2}, [10, 10]),
        ({"method": "tar3", "lives": 2, "top": 5}, [10, 15, 15, 20]),
    ],
)
def test_a_futile_round_costs_a_life_and_a_fruitful_one_restores_all(monkeypatch, query, draws):
    sizes = []
    monkeypatch.setattr(rounds.Draws, "take", lambda _, count: sizes.append(count) or [])
    monkeypatch.setattr(rounds.Leaders, "offer", lambda *_: len(sizes) == 2)
    LEARNER.treatments(repeats=10, **query)
    assert sizes == draws
