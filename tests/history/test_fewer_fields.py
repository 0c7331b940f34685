import numpy as np
import polars as pl
import pytest

from streamtar.core.derived import sources_of
from streamtar.core.grammar import parse
from streamtar.core.queries import Span
from streamtar.evidence.evidence import Evidence
from tests.support import learned


@pytest.fixture(scope="module")
def view():
    rng, size = np.random.default_rng(0), 6000
    events = {
        "y": rng.normal(size=size),
        "at": [f"2024-03-{1 + n // 500:02}T{n % 24:02}:00:00-05:00" for n in range(size)],
        "path": [f"/{'ab'[n % 2]}/{n}" for n in range(size)],
        "size": rng.integers(9, size=size),
    }
    return learned(pl.DataFrame(events)).view()


@pytest.mark.parametrize(
    "text", ["size < 3", "at.hour < 6 and size < 5", 'path.route = "/a/:id"', "at.date < 20240311"]
)
def test_a_history_of_only_their_sources_tells_the_same_about_conditions(view, text):
    conditions, window = parse(text), view.history.window(Span.of(window=1500))
    names = {name for condition in conditions for name in sources_of(condition.attribute)}
    full = Evidence(view.history.within(window)[0], (), view.evidence).figures(conditions)
    narrow = Evidence(view.history.only(names).within(window)[0], (), view.evidence.only(names)).figures(conditions)
    assert 0 < narrow.count == full.count < 1500
    assert narrow.means == full.means
