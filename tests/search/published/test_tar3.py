import numpy as np
import pytest
from sklearn.datasets import load_iris

from streamtar import Values
from streamtar.search.published.tar3 import percentile_chop
from tests.search.published.oracles import conjunctions, events_of, learned, selected, tar3_worth, ups_of
from tests.search.published.weather import WEATHER


def test_the_weather_worth():
    top = learned(WEATHER, {"play": {"classes": ["no", "yes"]}}).treatments(method="tar3", bins=2)[0]
    assert (top.text, top.score) == ("Humid < 85", pytest.approx(1.130435, abs=1e-5))


def test_the_iris_worth_with_every_seed():
    learner = learned(load_iris(as_frame=True).frame, {"target": {"classes": [0, 1, 2]}})
    for seed in range(20):
        top = learner.treatments(method="tar3", max_size=4, seed=seed)[0]
        assert top.score == pytest.approx(1.691120, abs=1e-5)
        assert [condition.low for condition in top.conditions] == [4.9, 1.6, 6.3]


@pytest.mark.parametrize(("step", "support", "toward"), [(2, 0.5, "best"), (3, 0.1, "best"), (2, 0.2, "worst")])
def test_the_top_is_that_of_an_exhaustive_search(step, support, toward):
    cells = np.random.default_rng(0).integers(3, size=(600, 6))
    ranks = np.minimum(3, (cells[:, :3] == 0).sum(axis=1) + (cells[:, 5] == 0))
    events = [
        {**dict(zip("abcde", ("xyz"[c] for c in row), strict=False)), "y": int(rank)}
        for row, rank in zip(cells, ranks, strict=True)
    ]
    masks = {c: selected(events, c) for c in (Values(name, (value,)) for name in "abcde" for value in "xyz")}
    ranks = ranks if toward == "best" else 3 - ranks
    worths = [
        tar3_worth(ranks, np.all([masks[c] for c in chosen], axis=0), step, support)
        for chosen in conjunctions(masks, 3)
    ]
    learner = learned(events, {"y": {"classes": [0, 1, 2, 3]}})
    answer = learner.treatments(method="tar3", step=step, best_support=support, toward=toward)
    assert len(answer) >= 3
    assert [found.score for found in answer] == pytest.approx(sorted((w for w in worths if w >= 1), reverse=True)[:10])


def test_a_numeric_goal_is_cut_into_the_classes_that_the_note_names():
    events = events_of(900)
    answer = learned(events, {"cost": "min"}).treatments(method="tar3", classes=3)
    lead, cuts = answer.notes[0].removesuffix(".").split(" at ")
    ranks = 2 - np.searchsorted([float(cut) for cut in cuts.split(",")], [event["cost"] for event in events], "right")
    assert (lead, np.bincount(ranks).tolist()) == ("cost is cut into 3 ordered classes", [300] * 3)
    assert answer[0].score == pytest.approx(tar3_worth(ranks, selected(events, *answer[0].conditions)))


def test_several_goals_are_cut_by_nearness_to_the_apex():
    events, goals = events_of(900), {"cost": "min", "speed": "max"}
    answer, ups = learned(events, goals).treatments(method="tar3"), ups_of(events, goals)
    ranks = ups.argsort().argsort() // 225
    assert answer.notes[0].startswith("Nearness to the apex")
    assert answer[0].score == pytest.approx(tar3_worth(ranks, selected(events, *answer[0].conditions)))


def test_a_weighted_sample_estimates_the_worth_of_the_whole():
    events = [event | {"fails": event["cost"] > 17} for event in events_of(12_000)]
    learner = learned(events, {"fails": {"best": True}}, ignore=["cost"], sample_size=3000)
    top, ranks = learner.treatments(method="tar3")[0], np.array([int(event["fails"]) for event in events])
    assert top.score == pytest.approx(tar3_worth(ranks, selected(events, *top.conditions)), rel=0.05)


def chop_sorted_rows(ordered, bins):
    cuts, low, at, step = [], ordered[0], 0, len(ordered) // bins
    while len(cuts) < bins - 1 and low < ordered[-1]:
        at += step
        if ordered[at] == low:
            at = next(later for later, value in enumerate(ordered) if value > low)
            step = (len(ordered) - at) // (bins - 1 - len(cuts))
        cuts.append(low := ordered[at])
    return cuts


def test_cuts_from_counts_equal_cuts_from_sorted_rows():
    random = np.random.default_rng(0)
    for _ in range(300):
        rows, bins = np.sort(random.geometric(random.uniform(0.05, 0.9), random.integers(1, 40))), random.integers(2, 9)
        values, counts = np.unique(rows, return_counts=True)
        assert percentile_chop(values * 1.0, counts * 1.0, bins).tolist() == chop_sorted_rows(rows, bins)
