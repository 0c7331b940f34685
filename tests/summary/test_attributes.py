"""What a field's cells are taken to mean, judged by the answers that they give."""

import io
import json
import random
from datetime import UTC, datetime, timedelta
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pytest

from streamtar import InputError, QueryError, Settings, TreatmentLearner
from streamtar.core.columns import Column
from streamtar.core.derived import routes, routes_of
from streamtar.reading import read_body, read_file

START = datetime(2025, 5, 1, tzinfo=UTC)


def events_of(cell, is_slow, size=600, name="x"):
    rng = random.Random(3)
    cells = [cell(rng) for _ in range(size)]
    return [{name: one, "pool": rng.choice("ab"), "y": rng.gauss(0, 1) + 5 * is_slow(one)} for one in cells]


def learned(events, **settings):
    learner = TreatmentLearner({"y": "min"}, **settings)
    learner.learn_many(events)
    return learner


def assert_found(events, text, **settings):
    """The top treatment has this text, and its count, its mask and a watch on it all agree with the cause."""
    learner, slow = learned(events, **settings), [event["y"] > 2.5 for event in events]
    top = learner.treatments(toward="worst")[0]
    assert text in (top.text, *top.alternatives)
    found = top.mask(events)
    assert (found == slow).mean() > 0.97
    assert top.count == (found.sum() if top.exact else pytest.approx(found.sum(), rel=0.15))
    learner.watch(top.text)
    learner = TreatmentLearner.from_bytes(learner.to_bytes())
    for start in range(0, len(events), len(events) // 12):
        learner.learn_many(events[start : start + len(events) // 12])
    assert learner.watches()[0].count == found.sum()


@pytest.mark.parametrize(
    ("values", "slow"),
    [
        (["2.1", "2.2", "2.9", "2.10"], "2.10"),
        (["2.1", "2.2", "2.9", "2.10"], "2.1"),
        (["3.10", "3.11", "3.12"], "3.11"),
        (["4.2", "4.20", "4.2.1", "4.3.0", "5.0.1"], "4.20"),
        (["9081e42", "77aa01c", "0b1f2e3"], "9081e42"),
        (["5m", "1h", "1d"], "1h"),
        (["NA", "Europe", "Asia"], "NA"),
    ],
)
def test_a_value_keeps_its_spelling(values, slow):
    assert_found(events_of(lambda rng: rng.choice(values), lambda cell: cell == slow), f"x = {slow}")


@pytest.mark.parametrize("prices", [["4.50", "9.90", "19.99", "25.00"], [f"{n / 20:.2f}" for n in range(400)]])
def test_prices_are_numbers(prices):
    events = events_of(lambda rng: rng.choice(prices), lambda cell: False, 3000)
    learner = learned(events)
    assert [(f.type, f.unreadable) for f in learner.describe().fields if f.name == "x"] == [("number", 0)]
    for given, test in (("x <= 9.9", (9.9).__ge__), ("x = 4.5", (4.5).__eq__), ("x = 4.50", (4.5).__eq__)):
        assert learner.treatments(given=given).events == sum(test(float(event["x"])) for event in events)


@pytest.mark.parametrize("placeholder", ["-", "None", "NA", "(not set)"])
def test_numbers_stay_numbers_among_placeholders(placeholder):
    def cell(rng):
        return placeholder if rng.random() < 0.7 else rng.choice([rng.uniform(0, 45), rng.uniform(55, 99)])

    assert_found(events_of(cell, lambda cell: cell != placeholder and cell > 50), "x >= 50")


@pytest.mark.parametrize("size", [600, 24_000])
def test_durations_are_seconds_even_when_none_repeats(size):
    def cell(rng):
        return rng.choice([f"{rng.uniform(1, 900):.4f} ms"] * 3 + [f"{rng.uniform(1.1, 2):.6f}s"])

    assert_found(events_of(cell, lambda cell: "m" not in cell, size), "x >= 1s", sample_size=4000)


def test_a_goal_may_be_a_duration():
    rows = [{"y": text} for text in ("1.5s", "250 ms", "00:01:02", "1h30m", "PT2M", "soon")]
    reading = read_body(json.dumps(rows).encode(), Settings.of(goals={"y": "min"}), arrival=0)
    assert (reading.batch.outcomes[:, 0].tolist(), reading.skipped) == ([1.5, 0.25, 62, 5400, 120], 1)


@pytest.mark.parametrize("size", [600, 24_000])
def test_a_path_gives_its_route(size):
    def cell(rng):
        return f"/v2/shops/{rng.randrange(10**6)}{rng.choice(['', '/stock', '/staff'])}?t={rng.random()}"

    events = events_of(cell, lambda cell: "/st" not in cell, size)
    assert_found(events, "x.route = /v2/shops/:id", sample_size=4000)


@pytest.mark.parametrize(
    "pair",
    [
        lambda key, value: {"key": key, "value": {"stringValue": value}},
        lambda key, value: {"key": key, "type": "string", "value": value},
        lambda key, value: {"Key": key, "Value": value},
        lambda key, value: [key, value],
    ],
)
def test_a_list_of_pairs_is_fields(pair):
    def cell(rng):
        return [pair("card", str(rng.random())), pair("zone", rng.choice("pqr"))]

    events = events_of(cell, lambda cell: "'q'" in str(cell))
    assert_found(events, "x.zone = q")
    assert learned(events, ignore=["x.card"]).field_names == {"x.zone", "pool"}


def test_pairs_whose_keys_are_data_stay_one_field():
    assert learned([{"x": [{"name": f"item {n}", "value": 1}], "y": 1} for n in range(3000)]).field_names == {"x"}


TIMES = {
    "log": lambda t: f"{t:%d/%b/%Y:%T} +0200",
    "ctime": lambda t: t.ctime(),
    "syslog": lambda t: f"{t:%b %d %T}",
    "american": lambda t: f"{t.month}/{t.day}/{t:%y %I:%M %p}",
    "time of day": lambda t: f"{t:%T}",
    "seconds": lambda t: t.timestamp(),
    "nanoseconds": lambda t: int(t.timestamp()) * 10**9,
}


@pytest.mark.parametrize("time_field", [None, "ts"])
@pytest.mark.parametrize("form", TIMES)
def test_any_time_gives_its_hour(form, time_field):
    events = events_of(lambda rng: START + timedelta(days=rng.uniform(0, 25)), lambda t: t.hour >= 19, name="ts")
    events = [event | {"ts": TIMES[form](event["ts"])} for event in events]
    assert_found(events, "ts.hour >= 19", time_field=time_field)
    evidence = learned(events, time_field=time_field).view().evidence
    assert {name for name in evidence.fields if name.startswith("ts.")} <= evidence.clock_attributes


@pytest.mark.parametrize("form", ["%F", "%Y%m%d", "%d %b %Y", "%m/%d/%Y", "%FT00:00:00"])
@pytest.mark.parametrize(
    ("days", "is_slow", "text"),
    [(700, lambda t: t.month == 7, "day.month = 7"), (20, lambda t: t.day >= 14, "day.date >= 2025-05-14")],
)
def test_a_date_gives_its_month_and_itself(form, days, is_slow, text):
    events = events_of(lambda rng: START + timedelta(days=rng.randrange(days)), is_slow, name="day")
    assert_found([event | {"day": event["day"].strftime(form)} for event in events], text)


def test_a_date_in_doubt_costs_only_its_days():
    events = events_of(lambda rng: f"5/{rng.randrange(1, 12)}/2025", lambda cell: cell[2:4] in ("3/", "4/", "10", "11"))
    assert any("set day_first" in note for note in learned(events).treatments().notes)
    top = learned(events, day_first=False).treatments(toward="worst")[0]
    assert top.text == "x.weekday in (Sat, Sun)"
    with pytest.raises(InputError, match="convert them to dates"):
        top.mask(events)


def test_measurements_that_are_named_like_times_stay_numbers():
    events = events_of(lambda rng: rng.uniform(1e9, 2.4e9), lambda cell: False, name="wait_time_ns")
    assert {field.type for field in learned(events).describe().fields} == {"number", "category"}


def test_an_empty_answer_names_the_fields_that_were_set_aside():
    notes = learned([{"trace": f"t{n}", "env": "prod", "y": n % 7} for n in range(200)]).treatments().notes
    assert "Set aside, since hardly any value repeats: trace." in notes
    assert "Set aside, since each has only one value: env." in notes


@pytest.mark.parametrize(("name", "message"), [("stamp", "did you mean 'stamps'"), ("pool", "holds no times")])
def test_a_time_field_without_times_is_an_error_that_loses_no_event(name, message):
    text = "stamps,pool,y\n" + "2025-05-01,a,1\n" * 30
    settings = Settings.of(goals={"y": "min"}, time_field=name)
    with pytest.raises(InputError, match=message):
        list(read_file(io.BytesIO(text.encode()), settings))
    learner = TreatmentLearner.from_settings(settings)
    learner.learn_batch(read_body(text.encode(), settings, arrival=0).batch)
    assert learner.treatments().events == 30
    assert any(repr(name) in note for note in learner.treatments().notes)
    with pytest.raises(QueryError, match="no event has a readable time"):
        learner.treatments(window="1h")
    learner.learn_one({name: "2025-05-02", "y": 1})
    assert learner.treatments(window="1h").events == 1


def dated(outcomes):
    return [{"day": f"{START + timedelta(days=n // 5):%F}", "y": y} for n, y in enumerate(outcomes)]


def test_a_step_in_rows_that_come_in_order_of_date_is_found_on_its_day():
    rng = random.Random(5)
    assert_found(dated(rng.gauss(0, 0.5) + 5 * (n >= 5 * 43) for n in range(300)), "day.date >= 2025-06-13")


def test_a_wandering_outcome_seldom_gets_a_date():
    listed = 0
    for rng in map(random.Random, range(20)):
        levels = accumulate((rng.gauss(0, 1) for _ in range(600)), lambda level, step: 0.97 * level + step)
        listed += bool(learned(dated(levels)).treatments(toward="worst").treatments)
    assert listed <= 1


@pytest.mark.parametrize(
    ("condition", "wanted"), [("x = 1.10", [0, 1, 0]), ("x = 1.1", [1, 0, 0]), ("x > 1", [1, 1, 0])]
)
def test_a_goals_condition_reads_numerals_too(condition, wanted):
    reading = read_body(b"x,pool\n1.1,a\n1.10,a\n250 ms,a\n", Settings.of(goals={"g": {"avoid": condition}}), arrival=0)
    assert reading.batch.outcomes[:, 0].tolist() == wanted


def test_a_question_may_choose_a_duration_as_its_outcome():
    events = [{"wait": f"{100 + 400 * (n % 2) + n % 37} ms", "pool": "ab"[n % 2], "y": n % 3} for n in range(400)]
    top = learned(events).treatments(minimize="wait", toward="worst")[0]
    assert (top.text, top.outcomes["wait"].mean) == ("pool = b", pytest.approx(0.518, abs=0.002))


def test_a_prediction_names_treatments_on_derived_attributes():
    events = events_of(lambda rng: f"{rng.randrange(24):02}:30", lambda cell: cell >= "06")
    first, second = learned(events).predict([{"x": "03:10"}, {"x": "09:10"}])
    assert (first.treatments, second.treatments) == (["x.hour < 6"], [])


def test_a_columns_routes_are_those_of_its_texts_one_by_one():
    rng, pieces = np.random.default_rng(0), [*"///0179av?# é", "GET ", "http://h1", "v1", "42"]
    texts = list(dict.fromkeys("".join(rng.choice(pieces, rng.integers(8))) for _ in range(5000)))
    labels = pa.array(texts)[3:]
    found = routes(Column(len(labels), codes=np.arange(len(labels), dtype=np.int32), labels=labels))
    named = [found.labels[code].as_py() if code >= 0 else None for code in found.dense_codes()]
    assert named == routes_of(labels).to_pylist()
    assert len(set(named)) > 100
