from decimal import ROUND_FLOOR, Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamtar.core.arrays import group, sum_by
from streamtar.summary.grid import COARSEST, DIGITS, STEPS, lower_edges, roundest

seeded = settings(derandomize=True, deadline=None, max_examples=200)
levels = st.integers(1, COARSEST)
finite = st.floats(allow_nan=False, allow_infinity=False)
ordinary = st.floats(1e-9, 1e20) | st.floats(-1e20, -1e-9) | st.integers(-(10**6), 10**6).map(lambda n: n / 1000 or 1.0)


def edge(value, level):
    return float(lower_edges(np.array([value]), level)[0])


@seeded
@given(ordinary, levels)
def test_an_edge_is_the_decimal_floor(value, level):
    decimal = Decimal(repr(value))
    step = Decimal(int(STEPS[level])).scaleb(decimal.adjusted() + 1 - DIGITS)
    assert edge(value, level) == float((decimal / step).to_integral_value(ROUND_FLOOR) * step)


@seeded
@given(ordinary, levels, levels)
def test_levels_nest(value, one, other):
    fine, coarse = sorted([one, other])
    assert edge(edge(value, fine), coarse) == edge(value, coarse)


@seeded
@given(finite, levels)
def test_any_float_has_a_finite_edge_at_or_below_it(value, level):
    assert -np.inf < edge(value, level) <= value


@pytest.mark.parametrize(
    ("above", "up_to", "cut"), [(11, 12, 12), (0.6912, 0.7034, 0.7), (-3, 4, 0), (40.75494, 40.75561, 40.755)]
)
def test_cuts_are_round(above, up_to, cut):
    assert roundest(np.array([above], float), np.array([up_to], float))[0] == cut


@seeded
@given(st.lists(st.sampled_from([0.0, -0.0, 1.0, 2.5, 1e300, float("nan")]) | finite))
def test_grouping_agrees_with_a_dict(values):
    codes, distinct = group(np.array(values, float))
    seen = list(dict.fromkeys(value for value in values if value == value))
    assert distinct.tolist() == seen
    assert codes.tolist() == [seen.index(value) if value == value else -1 for value in values]
    counts = sum_by(codes, np.ones((len(values), 1)), len(seen))[:, 0]
    assert counts.tolist() == [*map(values.count, seen), sum(value != value for value in values)]
