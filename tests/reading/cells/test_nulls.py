import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from streamtar.reading.cells.values import without_nulls


@settings(derandomize=True, deadline=None)
@given(st.lists(st.none() | st.integers(0, 9), max_size=70), st.integers(0, 20), st.integers(0, 70))
def test_any_slice_gives_the_rows_that_hold_a_value(values, start, size):
    array = pa.array([None, *values], pa.int64()).slice(min(start, len(values)), size)
    rows, kept = without_nulls(array)
    expected = [(row, value) for row, value in enumerate(array.to_pylist()) if value is not None]
    assert list(zip(rows.tolist(), kept.to_pylist(), strict=True)) == expected
