"""Goals, ignored fields, the time field and nesting."""

import math

import numpy as np
import pytest

from streamtar.core.settings import Settings
from streamtar.errors import InputError
from tests.reading.oracle import events, ndjson, outcomes, read


def test_rows_without_a_usable_goal_are_skipped_and_counted():
    values = [1, None, "NA", "slow", math.inf, 1e101, "007", True, "2024-01-01", math.nan, "fast"]
    reading = read(ndjson({"y": value, "id": f"r{row}"} for row, value in enumerate(values)))
    assert outcomes(reading) == [1, math.inf, 7, 1]
    assert reading.causes == {
        "goal 'y' is missing": 3,
        "goal 'y' is not a number": 3,
        "goal 'y' is beyond 1e100": 1,
    }
    assert [problem.row for problem in reading.problems] == [2, 3, 4, 6, 9, 10, 11]
    assert reading.problems[2].detail == "it is 'slow'"
    assert reading.batch.columns["id"].labels.to_pylist() == ["r0", "r4", "r6", "r7"]


@pytest.mark.parametrize(
    ("goal", "values", "wanted"),
    [
        ({"best": "ok"}, ["ok", " ok ", "bad", 3, "NA", None], [1, 1, 0, 0]),
        ({"best": True}, [True, "TRUE", False], [1, 1, 0]),
        ({"best": "True"}, [True, False], [1, 0]),
        ({"best": 200}, [200, "200", 200.0, "200.0", 500], [1, 1, 1, 1, 0]),
        ({"best": "NA"}, ["NA", "US"], [1, 0]),
        ({"classes": ["1.1", "1.10", "007"]}, ["1.10", "1.1", "007", "7"], [1, 0, 2]),
    ],
)
def test_classes_become_ranks(goal, values, wanted):
    assert outcomes(read(ndjson({"y": value} for value in values), Settings.of(goals={"y": goal}))) == wanted


def test_outcomes_follow_the_order_of_the_goals():
    reading = read('{"b": 2, "a": 1} {"a": 1} {"b": 1}', Settings.of(goals={"b": "max", "a": "min"}))
    assert reading.batch.outcomes.tolist() == [[1, 2]]
    assert reading.causes == {"goal 'a' is missing": 1, "goal 'b' is missing": 1}


@pytest.mark.parametrize("copies", [1, 2_000])
def test_another_letter_case_stands_in_only_where_the_exact_name_is_absent(copies):
    rows = [{"Y": 1}, {"y": 2, "Y": 3}, {"y": None, "Y": 4}, {"y": 5}] * copies
    reading = read(ndjson(rows))
    assert outcomes(reading) == [1, 2, 5] * copies
    assert events(reading) == [{}, {"Y": 3}, {}] * copies


def test_every_setting_matches_in_another_case():
    settings = Settings.of(goals={"y": "min"}, ignore=["user"], types={"zip": "category"}, time_field="ts")
    reading = read('{"Y": 1, "User": {"Mail": "a@b"}, "ZIP": 1234, "TS": 86400}', settings)
    assert events(reading) == [{"zip": "1234", "ts": (86400,), "ts.hour": 0, "ts.weekday": 5}]


def test_ignoring_a_field_drops_all_inside_it_but_a_goal():
    settings = Settings.of(goals={"reply.ms": "min"}, ignore=["reply", "user", "at.hour"])
    row = {"reply": {"ms": 3, "body": "x"}, "user.mail": "a", "username": "b", "at": "2024-01-01T05:00"}
    reading = read(ndjson([row]), settings)
    assert outcomes(reading) == [3]
    assert events(reading) == [{"username": "b", "at": (1704085200,), "at.weekday": 1}]


def test_a_dotted_key_collides_with_a_nested_one_only_in_the_same_row():
    reading = read(ndjson([{"y": 1, "a.b": "x"}, {"y": 2, "a": {"b": 2}}, {"y": 3, "a.b": 1, "a": {"b": 2}}]))
    assert events(reading) == [{"a.b": "x"}, {"a.b": 2}]
    assert [(problem.row, problem.cause) for problem in reading.problems] == [(3, "two keys name the same field")]


def test_a_field_may_be_an_object_in_one_row_and_a_value_in_another():
    assert events(read('{"y":1,"a":{"b":1}} {"y":1,"a":"x"} {"y":1,"a":{}}')) == [{"a.b": 1}, {"a": "x"}, {}]


def test_the_time_field_takes_epochs_of_any_unit():
    second = 1_700_000_000  # a Tuesday, 22:13 UTC
    values = [second, second * 10**3, str(second * 10**6), second * 10**9, "2023-11-14T22:13:20Z", "soon", None, 1e300]
    reading = read(ndjson({"y": 1, "t": t} for t in values), Settings.of(goals={"y": "min"}, time_field="t"))
    np.testing.assert_array_equal(reading.batch.times, [second] * 5 + [np.nan] * 3)
    assert events(reading) == [{"t": (second,), "t.hour": 22, "t.weekday": 2}] * 5 + [{}] * 3


def test_without_a_time_field_events_are_dated_by_arrival():
    assert read('{"y": 1, "t": "2024-01-01"}').batch.times.tolist() == [7.0]


def test_a_sent_field_wins_over_a_derived_one():
    found = events(read('{"y":1,"t":"2024-01-01T05:00","t.hour":"dawn"} {"y":1,"t":"2024-01-01T06:00"}'))
    assert [event["t.hour"] for event in found] == ["dawn", 6]


def test_a_misspelt_goal_suggests_the_nearest_field():
    with pytest.raises(InputError, match="no row has the goal 'latncy'; did you mean 'latency'"):
        read("host,latency\na,1\n", Settings.of(goals={"latncy": "min"}))


@pytest.mark.parametrize("body", ['{"a": 1} {} {"a": 3, "y": "x"}', "a,y\n1,\n,\n3,x\n"])
def test_rows_line_up_when_goals_are_not_required(body):
    reading = read(body, goals_required=False)
    assert events(reading) == [{"a": 1}, {}, {"a": 3}]
    assert np.isnan(reading.batch.outcomes).all()


def test_a_bad_row_is_an_error_when_goals_are_not_required():
    with pytest.raises(InputError, match="row 2: the row is not an object"):
        read('[{"a": 1}, 5]', goals_required=False)


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("14/Mar/2024:17:05:00 +0100", "2024-03-14T17:05+01:00"),
        ("Thu, 14 Mar 2024 17:05:00 GMT", "2024-03-14T17:05Z"),
        ("2024-03-14 17:05:00.5 -0700 PDT", "2024-03-14T17:05:00.5-07:00"),
        ("Mar 14, 2024 @ 17:05:00.000", "2024-03-14T17:05"),
        ("March 14, 2024 5:05 PM", "2024-03-14T17:05"),
        ("2024/03/14 17:05:00", "2024-03-14T17:05"),
        ("14.03.2024", "2024-03-14"),
        ("Thu Mar 14 17:05:00 2024", "2024-03-14T17:05"),
        ("[Mon Mar  4 17:05:00.5 2024]", "2024-03-04T17:05:00.5"),
        ("Thu Mar 14 2024 17:05:00 GMT+0100 (Central European Time)", "2024-03-14T17:05+01:00"),
        ("20240314T170500Z", "2024-03-14T17:05Z"),
        ("14-Mar-24", "2024-03-14"),
        (20240314, "2024-03-14"),
        ("31.02.2024", None),
    ],
)
def test_the_time_field_takes_the_dates_of_logs_if_they_are_clear(text, iso):
    settings = Settings.of(goals={"y": "min"}, time_field="t")
    found, wanted = (read(ndjson({"y": 1, "t": t} for t in (each, 1e9, "soon")), settings) for each in (text, iso))
    assert events(found) == events(wanted)
    assert ("t" in events(found)[0]) == bool(iso)


def test_an_ignored_field_goes_in_every_spelling():
    settings = Settings.of(goals={"y": "min"}, ignore=["email"])
    assert events(read('{"y": 1, "email": "a@b", "Email": "a@b", "EMAIL": {"home": "c@d"}, "k": 2}', settings)) == [
        {"k": 2}
    ]
