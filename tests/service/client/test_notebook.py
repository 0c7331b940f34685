import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamtar import InputError, Treatment, TreatmentLearner
from streamtar.answers.rows import of_treatments
from streamtar.answers.sheet import Sheet
from streamtar.core.grammar import parse
from tests.service.cli.support import requests


def learned(events, goals=None, **settings):
    learner = TreatmentLearner(goals or {"ms": "min"}, **settings)
    learner.learn_many(events)
    return learner


def treatment(text):
    return Treatment(1, text, 0, parse(text), 0, 0, True, {}, [], "")


def test_an_answer_displays_as_a_table_whose_cells_stay_text():
    events = requests().replace("b", "<b>&$x$").rename(columns={"ms": "<i>ms"})
    answer = learned(events, {"<i>ms": "max"}).treatments()
    page = ElementTree.fromstring(answer._repr_html_())
    assert {element.tag for element in page.iter()} <= {
        "div",
        "p",
        "small",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert "associated with higher <i>ms" in page.find("p").text
    assert [row[1].text for row in page.find("table/tbody")][1].startswith('host = "<b>&$x$"')
    assert 'host = "<b>&$x$"' in repr(answer).splitlines()[4]
    assert repr(TreatmentLearner({"ms": "min"}).treatments()) == "There are no events."


def test_estimates_are_marked_and_explained():
    answer = learned(requests()).treatments(top=1)
    assert "~" not in repr(answer)
    shown = repr(
        replace(answer, treatments=[replace(answer[0], exact=False, notes=["Mind."])], notes=["Mind.", "Also."])
    )
    assert f"~{answer[0].count:,}" in shown
    assert shown.splitlines()[-4:] == [
        "~ estimated, rather than counted over every event",
        "Together they explain 82.0% of the outcome's variance.",
        "[1] Mind.",
        "Also.",
    ]


def test_a_large_offset_does_not_hide_the_effect():
    events = requests().assign(ms=lambda table: 40.75 + table.ms / 1e5)
    baseline, first = repr(learned(events).treatments(toward="worst")).splitlines()[3:5]
    assert float(first.split()[-5]) - float(baseline.split()[-1]) == pytest.approx(37e-5, rel=0.1)


def test_a_frame_has_the_services_rows():
    answer = learned(requests(), {"ms": "min", "size": "max"}).treatments()
    rows = json.loads(of_treatments(answer, ["ms", "size"]).as_json())
    assert rows == answer.to_frame("polars").to_dicts() == answer.to_frame().to_dict("records") != []
    assert replace(answer, treatments=[]).to_frame("polars").columns == list(rows[0])


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.table, lambda table: table.to_dict("records")])
def test_a_mask_selects_the_events_that_the_learner_counted(form):
    draw, size = np.random.default_rng(0), 600
    events = pd.DataFrame(
        {
            "epoch": 1_700_000_000 + 1000 * np.arange(size),
            "local": pd.date_range("2024-01-01", periods=size, freq="5h", tz="Asia/Tokyo"),
            "zip": draw.choice(["02139", "10001", None], size),
            "version": draw.choice(["1.1", "1.10", "2"], size),
            "day": draw.choice(["2024-01-01", "2024-01-02"], size),
            "country": draw.choice(["NA", "DE", "FR", None], size),
            "load": draw.choice(["0.5", "7", "NA", "12"], size),
            "padded": draw.choice(["007", "012", "100"], size),
            "flag": draw.choice([True, False], size),
            "user": [{"age": row % 7, "plan": "ab"[row % 2]} for row in range(size)],
            "ms": draw.normal(size=size),
        }
    )
    types = {"VERSION": "category", "day": "category", "padded": "number"}
    ranges = learned(events, time_field="epoch", types=types).ranges(bins=3)
    assert len({found.attribute for found in ranges}) == 13
    frame = form(events)
    for found in ranges:
        selected = treatment(found.text).mask(frame)
        assert (selected.sum(), events.ms[selected].mean()) == (found.count, pytest.approx(found.means["ms"])), (
            found.text
        )


def test_a_mask_indexes_its_frame_and_needs_no_goal():
    events = requests(70_000).drop(columns="ms").set_index("host")
    selected = treatment("host not in (a, b) and 10 <= size < 20").mask(events)
    pd.testing.assert_frame_equal(events[selected], events.query("host not in ('a', 'b') and 10 <= size < 20"))
    assert treatment("host = a").mask(events[:0]).tolist() == []
    assert treatment("host is missing").mask([{}, {"host": "a"}]).tolist() == [True, False]
    with pytest.raises(InputError, match="no column 'sise'; did you mean 'size'"):
        treatment("sise < 3").mask(events)


def test_a_narrow_screen_gets_whole_words():
    columns, row = (
        ["#", "treatment", "share", "95% interval", "change"],
        ["1", "departure.hour >= 15", "7.0%", "32.5 to 37.4", "+28.5"],
    )
    text = Sheet("Worst", columns, [row], prose=frozenset([1])).as_text(40)
    assert "treatment departure.hour >= 15" in text
    assert max(map(len, text.splitlines())) <= 40
