"""Outcomes that a question chooses, against a recount and against a stream that had them as its goal."""

import json

import numpy as np
import polars as pl
import pytest

from streamtar import TreatmentLearner
from streamtar.core.queries import Query
from streamtar.errors import QueryError
from streamtar.evidence.outcomes import for_outcome
from tests.support import learned, texts

ERRORS = {"avoid": "status >= 500"}


def requests(size, seed=0):
    """`pool = c` fails, `region = eu` is slow, `build = v7` has a slow tail, and `route = b` sends many bytes."""
    rng = np.random.default_rng(seed)
    values = {"pool": "abcd", "region": ["eu", "us", "ap"], "build": ["v5", "v6", "v7"], "route": "abc"}
    fields = {name: rng.choice(list(own), size) for name, own in values.items()}
    tail = (fields["build"] == "v7") & (rng.random(size) < 0.03)
    return pl.DataFrame(fields).with_columns(
        status=np.where(rng.random(size) < np.where(fields["pool"] == "c", 0.1, 0.01), 503, 200),
        ms=(rng.normal(100, 10, size) + 30 * (fields["region"] == "eu") + tail * rng.uniform(100, 200, size)).round(1),
        bytes=rng.normal(1000, 50, size).round() + 100 * (fields["route"] == "b"),
        grade=np.where(fields["route"] == "a", "high", rng.choice(["low", "mid", "high"], size)),
        trace_id=np.char.add("t", np.arange(size).astype(str)),
    )


FRAME = requests(20_000)
GOALS = {"ms": "min", "errors": ERRORS, "grade": {"classes": ["low", "mid", "high"]}}


@pytest.fixture(scope="module")
def several():
    return learned(FRAME, GOALS, sample_size=4000)


@pytest.fixture(scope="module")
def one():
    return learned(FRAME.drop("grade"), {"ms": "min"}, sample_size=4000)


def test_a_condition_is_never_explained_by_its_own_field():
    answer = learned(FRAME, {"errors": ERRORS}).treatments(toward="worst")
    rate = (FRAME.filter(pool="c")["status"] >= 500).mean()
    assert (texts(answer), answer[0].outcomes["errors"].mean) == (["pool = c"], pytest.approx(rate))
    assert "status >= 500 more often" in repr(answer)


@pytest.mark.parametrize(
    ("name", "choice"), [("ms", "minimize"), ("errors", "minimize"), ("errors", "avoid"), ("grade", "maximize")]
)
def test_one_of_several_goals_has_the_tables_of_a_stream_with_only_that_goal(several, name, choice):
    alone = learned(FRAME, {name: GOALS[name]}, sample_size=4000)
    ask = {"attributes": ["pool", "region", "route"]}
    for found, wanted in zip(several.ranges(**ask, **{choice: name}), alone.ranges(**ask), strict=True):
        assert (found.text, found.count, found.exact) == (wanted.text, wanted.count, True)
        assert (found.up, found.means) == (pytest.approx(wanted.up), pytest.approx(wanted.means))


def test_a_goals_condition_in_other_spacing_is_that_goal(several):
    top = several.treatments(avoid="status>=500", toward="worst")[0]
    assert (top.text, top.exact, list(top.outcomes)) == ("pool = c", True, ["status >= 500"])


def test_another_field_is_estimated_and_never_explains_itself(one):
    answer = one.treatments(minimize="bytes", toward="worst")
    low, high = answer[0].outcomes["bytes"].interval
    assert (texts(answer), answer[0].exact, answer.goals["bytes"].exact) == (["route = b"], False, False)
    assert low < FRAME.filter(route="b")["bytes"].mean() < high
    assert texts(one.treatments(avoid="status >= 500", toward="worst")) == ["pool = c"]
    assert one.treatments(avoid="status >= 500", toward="worst", window=10_000).events == 10_000


def test_intervals_from_the_sample_cover_the_recount():
    covered = []
    for seed in range(20):
        frame = requests(6000, seed).drop("grade", "trace_id")
        top = learned(frame, {"ms": "min"}, sample_size=600).treatments(minimize="bytes", toward="worst", top=1)[0]
        low, high = top.outcomes["bytes"].interval
        covered.append(low <= frame.filter(top.mask(frame))["bytes"].mean() <= high)
    assert sum(covered) >= 17


def test_a_complete_sample_is_exact_and_events_without_the_field_are_left_out():
    frame = FRAME[:3000].with_columns(bytes=pl.when(pl.col("pool") != "a").then("bytes"))
    answer = learned(frame, {"ms": "min"}).treatments(maximize="bytes", given="ms < 110")
    kept = frame.filter(pl.col("ms") < 110).drop_nulls()
    assert (answer.events, answer[0].text, answer[0].exact) == (len(kept), "route = b", True)
    assert answer[0].outcomes["bytes"].mean == pytest.approx(kept.filter(route="b")["bytes"].mean())
    assert "have no number for bytes" in answer.notes[0]


def test_a_percentile_finds_the_tail(one):
    answer = one.treatments(percentile=99, toward="worst")
    assert answer[0].text.count("build = v7") == 1
    assert answer.goals["ms"].mean == pytest.approx(0.01, abs=0.001)
    assert answer.goals["ms"].condition.startswith("ms > ")


def test_a_caller_may_fix_the_threshold():
    evidence = learned(FRAME[:2000], {"ms": "min"}).view().evidence
    chosen = for_outcome(evidence, Query.of(percentile=99), threshold=120.0)
    assert chosen.usual.means[0] == pytest.approx((FRAME[:2000]["ms"] > 120).mean())


def test_percentiles_are_those_of_the_events():
    answer = learned(FRAME, {"ms": "min"}).treatments(toward="worst", top=1)
    for found, frame in ((answer.goals["ms"], FRAME), (answer[0].outcomes["ms"], FRAME.filter(region="eu"))):
        wanted = np.percentile(frame["ms"], [50, 95, 99], method="inverted_cdf").tolist()
        assert found.percentiles == dict(zip(["p50", "p95", "p99"], wanted, strict=True))


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("ms > 120", pl.col("ms") > 120),
        ("errors = true", pl.col("status") >= 500),
        ("grade = LOW and pool = a", (pl.col("grade") == "low") & (pl.col("pool") == "a")),
        ("not (region = eu and ms > 130)", ~((pl.col("region") == "eu") & (pl.col("ms") > 130))),
    ],
)
def test_goals_and_negations_may_be_given(given, wanted):
    learner, frame = learned(FRAME[:3000], GOALS), FRAME[:3000].filter(wanted)
    for choice in ("ms", "bytes"):
        answer = learner.treatments(given=given, minimize=choice, top=1)
        assert (answer.events, answer.goals[choice].mean) == (len(frame), pytest.approx(frame[choice].mean()))


def test_a_finding_can_be_set_aside(one):
    assert one.treatments(toward="worst", given="not (region = eu)")[0].text == "build = v7"


def test_examples_are_whole_events_with_the_most_extreme_first():
    learner = learned(FRAME[:3000], GOALS)
    found = learner.examples("pool = c", minimize="ms", top=3)
    wanted = FRAME[:3000].filter(pool="c").sort("ms", descending=True)[:3].to_dicts()
    assert [{name: event[name] for name in FRAME.columns} for event in found] == wanted
    assert all(event["errors"] == (event["status"] >= 500) and event["time"].endswith("Z") for event in found)
    assert learner.examples(minimize="bytes", toward="best", window=100)[0]["bytes"] == FRAME[2900:3000]["bytes"].min()
    assert learner.examples("pool = z") == []


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"minimize": "byts"}, "did you mean 'bytes'"),
        ({"minimize": "mss"}, "did you mean 'ms'"),
        ({"avoid": "stats >= 500"}, "did you mean 'status'"),
        ({"minimize": "pool"}, "use avoid or seek with a condition, such as: pool = a"),
        ({"minimize": "grade"}, "has classes"),
        ({"percentile": 99}, "needs one outcome"),
        ({"minimize": "errors", "percentile": 99}, "needs an outcome that is a number"),
        ({"minimize": "ms", "seek": "pool = a"}, "one outcome"),
        ({"given": "grade = top"}, "keeps only whether it is 'low' or"),
    ],
)
def test_a_wrong_outcome_says_why(several, query, message):
    with pytest.raises(QueryError, match=message):
        several.treatments(**query)


def test_without_a_sample_only_goals_can_be_chosen():
    learner = learned(FRAME, {"ms": "min", "errors": ERRORS}, sample_size=0)
    assert learner.treatments(minimize="errors", toward="worst")[0].text == "pool = c"
    for ask in (lambda: learner.treatments(minimize="bytes"), learner.examples):
        with pytest.raises(QueryError, match="sample_size is 0"):
            ask()


def test_a_goal_on_a_field_that_never_came_says_so():
    notes = learned(FRAME[:100], {"errors": {"avoid": "stats >= 500"}}).treatments().notes
    assert "No event has the field 'stats', which defines the goal; did you mean 'status'?" in notes


def test_many_skipped_rows_are_noted():
    learner = learned([{"y": "0.1, 0.2" if n % 4 == 0 else n, "a": n % 3} for n in range(100)])
    assert "25 of 100 rows (25%) were skipped, and are left out: goal 'y' is not a number (25)." in repr(
        learner.treatments()
    )


def test_infinite_outcomes_are_the_worst_and_replies_stay_json():
    rng = np.random.default_rng(0)
    rates = rng.uniform(0, 1, 3000).round(3)
    frame = pl.DataFrame({"rate": rates, "y": np.where(rates >= 0.8, np.inf, 2 - rates + rng.normal(0, 0.1, 3000))})
    learner = TreatmentLearner({"y": "min"})
    learner.learn_many(frame[:100])
    learner.watch("rate >= 0.8", toward="worst")
    learner.learn_many(frame[100:])
    answer = TreatmentLearner.from_bytes(learner.to_bytes()).treatments(toward="worst")
    assert (answer[0].text, learner.watches()[0].verdict) == ("rate >= 0.8", "holds")
    assert f"infinite in {(rates >= 0.8).sum()} events" in answer.notes[0]
    assert np.isfinite(json.loads(json.dumps(answer.to_dict(), allow_nan=False))["goals"]["y"]["mean"])
