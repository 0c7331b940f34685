from itertools import combinations

import numpy as np
import polars as pl
import pytest

from benchmarks.quality import planted
from benchmarks.quality.false_alarms import false_polls, from_the_start
from benchmarks.quality.streams import OUTCOMES, PLANTED, causes, in_runs, noise
from benchmarks.quality.tasks import flights, recount
from streamtar import QueryError, TreatmentLearner, Values
from tests.support import caused, learned, texts


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_cause_comes_first_and_alone(name):
    frame = PLANTED[name](np.random.default_rng(99), 120_000)
    answer = planted.ask(frame)
    assert planted.overlap_with_cause(answer[0], frame) > 0.97
    assert len(answer) <= len(causes(frame))


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("events", [200, 50_000])
def test_nothing_is_found_in_noise(outcome, events):
    rng = np.random.default_rng(7)
    assert not false_polls(
        noise(rng, events).with_columns(y=OUTCOMES[outcome](rng, events)), from_the_start(events, 20)
    )


def test_nothing_is_found_in_runs_of_noise():
    rng = np.random.default_rng(8)
    learner = learned(in_runs(rng, noise(rng, 60_000), 50))
    answer = learner.treatments()
    assert answer.status == "no_signal"
    assert "runs" in answer.tentative[0].notes[0]


def test_the_tables_show_an_effect_too_faint_for_the_sample():
    worst = learned(caused(0, 400_000, by=0.05), sample_size=2000).treatments(toward="worst")[0]
    assert (worst.text, worst.exact) == ("region = r1", True)


@pytest.fixture(scope="module")
def all_flights():
    table = flights()
    return table, learned(table, {"arr_delay": "min"})


@pytest.mark.parametrize("toward", ["best", "worst"])
def test_flights_are_reported_truly_and_distinctly(all_flights, toward):
    table, learner = all_flights
    answer, delays = learner.treatments(toward=toward), table["arr_delay"]
    masks = [recount(treatment, table) for treatment in answer]
    assert len(answer) >= 5
    assert answer[0].score == max(t.score for t in answer)
    assert max((a & b).sum() / (a | b).sum() for a, b in combinations(masks, 2)) <= 0.75
    for treatment, mask in zip(answer, masks, strict=True):
        outcome = treatment.outcomes["arr_delay"]
        (low, high), share_error = outcome.interval, (mask.mean() * (1 - mask.mean()) / 32768) ** 0.5
        assert outcome.baseline == pytest.approx(delays.mean())
        assert treatment.share == pytest.approx(mask.mean(), abs=1e-12 if treatment.exact else 4 * share_error)
        assert outcome.mean == pytest.approx(delays[mask].mean(), abs=1e-9 if treatment.exact else high - low)
        assert all((part.effects["arr_delay"] < 0) == (toward == "best") for part in treatment.contributions)
    assert texts(learner.treatments(toward=toward, top=3)) == texts(answer)[:3]


def test_a_leak_is_pointed_out_and_does_not_fill_the_list():
    table = flights("arr_delay dep_delay month day carrier origin dest distance hour")
    learner = learned(table, {"arr_delay": "min"})
    answer = learner.treatments(toward="worst")
    assert "exclude=dep_delay" in answer.notes[0]
    assert "dep_delay" in answer[0].text
    assert answer[0].notes == answer.notes
    assert sum("dep_delay" in text for text in texts(answer)) == 3 < len(answer)
    assert not learner.treatments(exclude="dep_delay").notes


def test_parameters_shape_the_list(all_flights):
    _, learner = all_flights
    assert {len(t.conditions) for t in learner.treatments(max_size=1)} == {1}
    assert min(t.share for t in learner.treatments(toward="worst", min_share=0.3)) >= 0.3
    assert {c.attribute for t in learner.treatments(attributes=["carrier", "origin"]) for c in t.conditions} == {
        "carrier",
        "origin",
    }
    shares = [learner.treatments(toward="worst", breadth=breadth)[0].share for breadth in (0.1, 0.5, 1)]
    assert shares == sorted(set(shares))


def test_given_sets_the_context_and_its_baseline():
    frame = caused(0, 20_000, (pl.col("region") == "r1") & pl.col("cached"))
    answer, context = learned(frame).treatments(toward="worst", given="region = r1"), frame.filter(region="r1")
    assert (texts(answer), answer.events, answer.given) == (["cached = true"], len(context), "region = r1")
    assert answer[0].outcomes["y"].baseline == pytest.approx(context["y"].mean())
    assert answer[0].share == pytest.approx(context["cached"].mean())
    sampled = learned(frame, sample_size=4096).treatments(toward="worst", given="region = r1")
    assert (texts(sampled), sampled.events, sampled[0].exact) == (["cached = true"], len(context), False)
    assert learned(frame).treatments(given="region = nowhere").status == "empty"


def test_several_goals_show_their_trade_off():
    frame = caused(0, 20_000, by=-3).with_columns(cost=pl.col("load") + (pl.col("region") == "r1") * 0.1)
    best = learned(frame, {"y": "min", "cost": "min"}).treatments(attributes="region")[0]
    assert best.text == "region = r1"
    assert best.outcomes["y"].interval[1] < best.outcomes["y"].baseline
    assert best.outcomes["cost"].interval[0] > best.outcomes["cost"].baseline


@pytest.mark.parametrize("goal", [{"best": "good"}, {"classes": ["bad", "fair", "good"]}])
@pytest.mark.parametrize("sample_size", [0, 500, 32768])
def test_a_class_goal_reports_the_share_of_the_best_class(goal, sample_size):
    frame = caused(0, 8000).with_columns(
        y=pl.col("y").ceil().clip(0, 2).replace_strict([0, 1, 2], ["bad", "fair", "good"])
    )
    answer = learned(frame, {"y": goal}, sample_size=sample_size).treatments()
    outcome = answer[0].outcomes["y"]
    assert answer[0].text == "region = r1"
    assert outcome.mean == pytest.approx((frame.filter(region="r1")["y"] == "good").mean())
    assert 0 < outcome.interval[0] < outcome.mean < outcome.interval[1] < 1


def test_without_a_sample_conjunctions_say_what_they_assume():
    frame = caused(0, 50_000).with_columns(pl.col("y") + (pl.col("hour") >= 12))
    learner = learned(frame, sample_size=0)
    worst = learner.treatments(toward="worst")[0]
    assert (worst.text, worst.exact) == ("hour >= 12 and region = r1", False)
    assert worst.outcomes["y"].mean == pytest.approx(2, abs=0.05)
    assert "independent" in worst.notes[0]
    with pytest.raises(QueryError, match="sample_size is 0"):
        learner.treatments(given="hour < 3")
    with pytest.raises(QueryError, match="without bounds"):
        learned(frame, {"y": "min", "load": "max"}, sample_size=0).treatments()


@pytest.mark.parametrize("name", ["id", "userId", "Unnamed: 0", "column 1", "__index_level_0__"])
def test_row_numbers_are_identifiers(name):
    assert learned([{name: n, "y": n} for n in range(100)]).describe().fields[0].unused


def test_identifiers_are_never_used():
    n = 50_000
    frame = caused(0, n).sort("y").with_columns(request_id=pl.int_range(n), trace=pl.format("t{}", pl.int_range(n)))
    learner = learned(frame)
    assert {f.name for f in learner.describe().fields if f.unused} == {"request_id", "trace"}
    answer = learner.treatments(toward="worst")
    assert answer[0].text == "region = r1"
    assert not any("request_id" in t.text or "trace" in t.text for t in answer.treatments + answer.tentative)


@pytest.mark.parametrize(
    ("others", "text"), [(["EU", "US"], "k = NA"), (["red", "blue"], "k = NA"), ([1, 2], "k is missing")]
)
def test_na_is_a_word_among_words_and_otherwise_missing(others, text):
    rows = [{"k": ["NA", *others][n % 3], "y": (n % 3 == 0) + n % 5 / 10} for n in range(300)]
    assert texts(learned(rows).treatments(toward="worst")) == [text]


@pytest.mark.parametrize("sample_size", [0, 1, 32768])
@pytest.mark.parametrize(
    "rows",
    [
        [{"y": 1}],
        [{"y": 1, "k": "a"}] * 50,
        [{"y": n, "k": "a"} for n in range(50)],
        [{"y": 0, "x": 1}, {"y": 1, "x": 2}],
    ],
)
def test_too_little_to_go_on_is_no_signal(rows, sample_size):
    assert learned(rows, sample_size=sample_size).treatments().status == "no_signal"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"exclude": "regoin"}, "did you mean 'region'"),
        ({"attributes": "y"}, "is a goal"),
        ({"given": "region < 3"}, "is a category"),
        ({"top": 0}, "top"),
        ({"towards": "worst"}, "towards"),
    ],
)
def test_a_bad_question_names_its_cause(query, message):
    with pytest.raises(QueryError, match=message):
        learned(caused(0, 100)).treatments(**query)


def test_an_empty_learner_answers():
    answer = TreatmentLearner({"y": "min"}).treatments(exclude="anything", window="5m")
    assert (answer.status, answer.events, answer.treatments) == ("empty", 0, [])


def test_a_table_grouped_by_its_cause_is_not_taken_for_luck():
    rng = np.random.default_rng(0)
    frame = noise(rng, 20_000).with_columns(group=pl.format("g{}", pl.int_range(20_000) // 100))
    frame = frame.with_columns(pl.col("y") + np.repeat(rng.normal(size=200), 100))
    shuffled = frame.sample(fraction=1, shuffle=True, seed=0)
    assert learned(frame).treatments()[0].text == learned(shuffled).treatments()[0].text


@pytest.mark.parametrize("sample_size", [0, 32768])
def test_further_causes_on_one_attribute_are_listed(sample_size):
    bad = [f"h{at}" for at in range(12)]
    answer = learned(caused(0, 60_000, pl.col("host").is_in(bad), 3), sample_size=sample_size).treatments(
        toward="worst"
    )
    assert sorted(value for t in answer for value in t.conditions[0].values) == sorted(bad)
    bands = learned(caused(0, 20_000, pl.col("hour") % 8 == 4), sample_size=sample_size).treatments(toward="worst")
    assert sorted(texts(bands)) == ["hour in (4, 12, 20)"]


@pytest.mark.parametrize("seed", range(4))
def test_no_rule_is_padded_with_idle_values(seed):
    frame = caused(seed, 5000, pl.col("load") >= 0.7).with_columns(pl.col("y") + 1.5 * (pl.col("region") == "r1"))
    conditions = [c for t in learned(frame).treatments(toward="worst") for c in t.conditions if c.attribute == "region"]
    assert set(conditions) == {Values("region", ("r1",))}


def test_a_few_extreme_outcomes_are_traced_in_a_sampled_stream():
    cause = (pl.col("host") == "h7") & (pl.col("region") == "r1")
    worst = learned(caused(0, 250_000, cause, 10)).treatments(toward="worst")[0]
    assert worst.text == "host = h7 and region = r1"


def test_a_trickle_of_sentinels_does_not_hide_a_cause():
    frame = caused(0, 100_000)
    frame = frame.with_columns(frame["y"].scatter(np.arange(50) * 1999, 1e9))
    assert texts(learned(frame).treatments(toward="worst")) == ["region = r1"]


def test_dead_ends_name_their_cause():
    learner = learned(caused(0, 500), time_field="tss")
    assert learner.treatments(given="cached = True").events == learner.treatments(given="cached = true").events > 0
    assert "No event meets region = R1" in learner.treatments(given="region = R1").notes[0]
    with pytest.raises(QueryError, match="readable time in 'tss'"):
        learner.treatments(window="5m")
    assert "best value of region, 'r9'" in learned(caused(0, 500), {"region": {"best": "r9"}}).treatments().notes[0]


def test_several_bands_are_found_in_a_stream_sorted_by_their_attribute():
    frame = caused(0, 20_000, (pl.col("load") * 10).floor() % 4 == 1).sort("load")
    found = sorted(texts(learned(frame).treatments(toward="worst")))
    assert found == ["0.1 <= load < 0.2", "0.5 <= load < 0.6", "load >= 0.9"]


def test_a_cause_among_hundreds_of_fields_is_found():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({f"f{at}": rng.integers(10, size=3000) for at in range(250)})
    frame = frame.with_columns(y=((pl.col("f7") >= 5) & (pl.col("f201") == 3)) * 2 + rng.normal(size=3000))
    assert texts(learned(frame).treatments(toward="worst")) == ["f201 = 3 and f7 >= 5"]


def test_a_segment_with_a_few_extreme_outcomes_and_an_ordinary_mean_is_found():
    now_and_then = pl.Series(np.random.default_rng(9).random(60_000) < 0.01)
    frame = caused(0, 60_000, (pl.col("build") == "v3") & (pl.col("region") == "r1") & now_and_then, 7)
    assert texts(learned(frame).treatments(toward="worst")) == ["build = v3 and region = r1"]
