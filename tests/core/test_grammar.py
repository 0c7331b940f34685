"""Text, conditions and SQL are three spellings of one set of events."""

import sqlite3
from contextlib import closing
from dataclasses import asdict
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.quality.streams import noise
from benchmarks.quality.tasks import recount
from streamtar import Interval, Missing, QueryError, Values
from streamtar.answers.sql import SqlWriter
from streamtar.core.columns import Batch, Column
from streamtar.core.conditions import Not, matches
from streamtar.core.grammar import parse, parse_predicates, to_text
from tests.support import learned

seeded = settings(derandomize=True, deadline=None, max_examples=300)
words = st.text(min_size=1, max_size=8) | st.sampled_from(["and", "IN", "5", "1e3", "a b", "O'Hara", '"', "\\", "true"])
numbers = st.floats(-1e300, 1e300)
ends = st.tuples(numbers, numbers).filter(lambda pair: pair[0] < pair[1])
conditions = (
    st.builds(Missing, words, st.booleans())
    | st.builds(Values.of, words, st.lists(words, min_size=1, max_size=3), st.booleans())
    | st.builds(Interval, words, numbers, st.none())
    | st.builds(Interval, words, st.none(), numbers)
    | st.builds(lambda name, pair: Interval(name, *pair), words, ends)
)


@seeded
@given(st.lists(conditions, min_size=1, max_size=3))
def test_any_text_parses_back(some):
    assert parse(to_text(some)) == tuple(some)


@seeded
@given(st.text("ax1.e<>=!(), '\"\\ndi", max_size=14))
def test_any_input_parses_or_shows_an_example(text):
    try:
        outcome = parse(to_text(parse(text))) == parse(text)
    except QueryError as error:
        outcome = "Example: " in str(error)
    assert outcome


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("x<=5", "x <= 5"),
        ("0<x<=0.3 AND k=='it''s'", '0 < x <= 0.3 and k = "it\'s"'),
        ("5 <= x", "x >= 5"),
        ("k NOT IN (b,a)", "k not in (a, b)"),
    ],
)
def test_typed_forms(typed, written):
    assert to_text(parse(typed)) == written


@pytest.mark.parametrize(
    "text", ["", "x", "x < y", "5 < x < 2", "k in (a", "x = 1 or y = 2", "x < 1e999", r'k = "\ud800"']
)
def test_nonsense_is_refused(text):
    with pytest.raises(QueryError, match="Example"):
        parse(text)


def nested(leaves):
    conjunctions = st.recursive(
        st.lists(leaves, min_size=1, max_size=2),
        lambda inner: st.lists(leaves | inner.map(lambda some: Not(tuple(some))), min_size=1, max_size=2),
        max_leaves=4,
    )
    return conjunctions.map(tuple)


GRID = list(product([None, -2, -1, 0, 1, 2, 3], [None, *range(1, 8)]))
NAMES = ("n", "at.weekday")
EVENTS = Batch(
    np.zeros((len(GRID), 1)),
    np.zeros(len(GRID)),
    {name: Column(len(GRID), np.array([row[at] for row in GRID], float)) for at, name in enumerate(NAMES)},
)
names, cuts = st.sampled_from(NAMES), st.integers(-12, 36).map(lambda n: n / 4) | st.sampled_from([-1e300, 2.0**53])
on_the_grid = (
    st.builds(Missing, names, st.booleans())
    | st.builds(Values.of, names, st.lists(st.sampled_from("01267"), min_size=1, max_size=3), st.booleans())
    | st.builds(Interval, names, cuts, st.none())
    | st.builds(Interval, names, st.none(), cuts)
    | st.builds(lambda name, pair: Interval(name, *sorted(pair)), names, st.sets(cuts, min_size=2, max_size=2))
)


@seeded
@given(nested(on_the_grid), st.sampled_from([["n"], {"n": (-2, 3)}]))
def test_the_text_for_people_and_sql_select_the_same_events(some, whole):
    selected = np.flatnonzero(matches(some, EVENTS)).tolist()
    assert parse_predicates(to_text(some)) == some
    assert np.flatnonzero(matches(parse_predicates(to_text(some, whole, NAMES[1:])), EVENTS)).tolist() == selected
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute('CREATE TABLE events (n INTEGER, "at.weekday" INTEGER)')
        database.executemany("INSERT INTO events VALUES (?, ?)", GRID)
        assert [
            row for (row,) in database.execute(f"SELECT rowid - 1 FROM events WHERE {SqlWriter().where(some)}")
        ] == selected


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("flag >= 0.5", "flag = 1"),
        ("flag < 1", "flag = 0"),
        ("6 <= month < 8", "6 <= month <= 7"),
        ("6 <= month < 7", "month = 6"),
        ("month < 8", "month < 8"),
        ("at.weekday < 6", "Mon <= at.weekday <= Fri"),
        ("at.weekday >= sat", "at.weekday in (Sat, Sun)"),
        ("at.weekday != 3", "at.weekday != Wed"),
        ("Mon < 3", "Mon < 3"),
        ("NOT (flag >= 1 and k IS NOT missing)", "not (flag = 1 and k is not missing)"),
    ],
)
def test_whole_numbers_and_weekdays_read_plainly(typed, written):
    assert to_text(parse_predicates(typed), {"flag": (0, 1), "month": (1, 12)}, ["at.weekday"]) == written


def test_a_field_that_holds_the_names_of_days_is_matched_by_them():
    learner = learned([{"y": n, "shift": {"weekday": ["Mon", "Tue"][n % 2]}} for n in range(10)])
    assert learner.view().evidence.figures(parse("shift.weekday = Mon")).count == 5


def test_a_negation_has_attributes_and_a_json_form():
    (negation,) = parse_predicates("not (a is not missing and not (b < 1 and a = x))")
    assert negation.attributes == ("a", "b")
    assert asdict(negation)["not_all"][0] == {"attribute": "a", "missing": False}


@pytest.mark.parametrize("text", ["not a = 1", "not (a = 1", "not ()", "not (" * 2000, "a < Mon", "Mon <= a"])
def test_a_broken_negation_or_a_misplaced_day_is_refused(text):
    with pytest.raises(QueryError, match="Example"):
        parse_predicates(text)


def test_a_treatment_holds_no_negation():
    with pytest.raises(QueryError, match="cannot be used here"):
        parse("not (a = 1)")


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("20240150 <= at.date < 20240300", "2024-02-01 <= at.date <= 2024-02-29"),
        ("at.date > 2023-12-31", "at.date >= 2024-01-01"),
        ("2024-03-01 <= at.date < 2024-03-02", "at.date = 2024-03-01"),
        ("at.date in (20240301, 20240309)", "at.date in (2024-03-01, 2024-03-09)"),
        ("600ms <= wait < 1m", "0.6s <= wait < 60s"),
        ("5m < 3", "5m < 3"),
    ],
)
def test_dates_and_durations_are_written_as_such(typed, written):
    for text in (typed, written):
        assert to_text(parse(text), days=["at.date"], durations=["wait"]) == written


@pytest.mark.parametrize("toward", ["best", "worst"])
def test_text_conditions_and_sql_select_the_same_events(toward):
    rng = np.random.default_rng(0)
    frame = noise(rng, 20_000).with_columns(
        pl.Series('o"dd name', rng.choice(["it's", "a, b", "x) OR (1=1", None], 20_000).tolist()),
        zip=rng.choice(["00123", "12345", "99999"], 20_000),
    )
    effects = [pl.col('o"dd name') == "it's", pl.col("lag").is_null(), pl.col("cached"), pl.col("zip") == "12345"]
    frame = frame.with_columns(pl.col("y") + pl.col("load") + pl.sum_horizontal(effects))
    table, database = frame.to_pandas(), sqlite3.connect(":memory:")
    table.to_sql("events", database)
    answer = learned(frame).treatments(toward=toward, top=20)
    assert len(answer) >= 5
    for treatment in answer:
        rows = [row for (row,) in database.execute(f'SELECT "index" FROM events WHERE {treatment.sql} ORDER BY 1')]
        assert rows == np.flatnonzero(recount(treatment, table)).tolist()
        assert parse(treatment.text) == treatment.conditions
        assert (treatment.exact, treatment.count) == (True, len(rows))
        assert treatment.outcomes["y"].mean == pytest.approx(table["y"][rows].mean())
    database.close()
