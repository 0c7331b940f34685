"""Text, conditions and SQL are three spellings of one set of events."""

import sqlite3

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.quality.streams import noise
from benchmarks.quality.tasks import recount
from streamtar import Interval, Missing, QueryError, Values
from streamtar.answers.sql import to_sql
from streamtar.core.grammar import parse, to_text
from tests.support import learned

seeded = settings(derandomize=True, deadline=None, max_examples=300)
words = st.text(min_size=1, max_size=8) | st.sampled_from(["and", "IN", "5", "1e3", "a b", "O'Hara", '"', "\\", "true"])
numbers = st.floats(-1e300, 1e300)
ends = st.tuples(numbers, numbers).filter(lambda pair: pair[0] < pair[1])
conditions = (
    st.builds(Missing, words)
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


def test_timestamp_parts_become_sql():
    assert to_sql(parse("at.hour >= 15"), ["at"]) == 'EXTRACT(HOUR FROM "at") >= 15'
    assert to_sql(parse("at.hour >= 15")) == '"at.hour" >= 15'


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
