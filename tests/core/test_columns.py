"""Columns against plain lists of cells, however the cells are stored."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamtar.core.columns import Batch, Column
from streamtar.summary.draws import draws
from streamtar.summary.tables import FieldTable

seeded = settings(derandomize=True, deadline=None, max_examples=150)
LABELS = ["unused", "a", "NA", "long text"]
# Each integer type's limits are here, with the lowest, which stands for a missing number.
NUMBERS = [0.0, 1.0, 127.0, -127.0, 128.0, -128.0, 32767.0, -32768.0, 2.0**31 - 1, -(2.0**31), 0.5, 1e300]
values = st.sampled_from([*NUMBERS, *LABELS[1:], (1e9,)])  # a tuple is a timestamp
runs = st.lists(values, max_size=4) | st.lists(st.none(), max_size=30)
cell_lists = st.lists(runs, max_size=4).map(lambda some: [cell for run in some for cell in run])
FORMS = ["dense", "sparse", "compact", "packed"]


def column_of(cells, form="dense"):
    if form == "sparse":
        rows = np.flatnonzero([cell is not None for cell in cells])
        return column_of([cells[row] for row in rows]).at(rows, len(cells))
    column = Column(
        len(cells),
        np.array([cell if type(cell) is float else np.nan for cell in cells], float),
        np.array([LABELS.index(cell) if type(cell) is str else -1 for cell in cells], np.int32),
        pa.array(LABELS),
        np.array([cell[0] if type(cell) is tuple else np.nan for cell in cells], float),
    )
    return column if form == "dense" else getattr(column, form)()


def cells_of(column):
    assert column.is_sound()
    cells = [None] * column.size
    for array, read in (
        (column.dense_numbers(), lambda x: x if x == x else None),
        (column.dense_codes(), lambda code: column.labels[code].as_py() if code >= 0 else None),
        (column.dense_instants(), lambda x: (x,) if x == x else None),
    ):
        if array is not None:
            cells = [old if (new := read(x)) is None else new for old, x in zip(cells, array.tolist(), strict=True)]
    return cells


def batch_of(column):
    return Batch(np.zeros((column.size, 1)), np.zeros(column.size), {"x": column})


@seeded
@given(cell_lists, st.sampled_from(FORMS))
def test_every_form_reads_as_its_cells(cells, form):
    column = column_of(cells, form)
    rows, stored = column.parts()
    assert cells_of(column) == cells_of(stored.at(rows, len(cells))) == cells_of(column.packed()) == cells
    assert column.present().tolist() == [cell is not None for cell in cells]
    assert column.between(-np.inf, 127).tolist() == [type(cell) is float and cell < 127 for cell in cells]
    assert column.is_in(["a"], [-128, 1]).tolist() == [cell in ("a", -128, 1) for cell in cells]
    assert cells_of(column.without("NA")) == [None if cell == "NA" else cell for cell in cells]
    assert set(column.compact().labels.to_pylist()) == {cell for cell in cells if type(cell) is str}


@seeded
@given(cell_lists.filter(len), st.sampled_from(FORMS), st.data())
def test_taking_rows(cells, form, data):
    column = column_of(cells, form)
    some = data.draw(st.lists(st.integers(0, len(cells) - 1), max_size=20))
    for rows in (some, sorted(set(some))):
        taken = batch_of(column).take(np.array(rows, np.int64))
        assert cells_of(taken.column("x")) == [cells[row] for row in rows]
    cut = data.draw(st.slices(len(cells)))
    assert cells_of(column.take(cut)) == cells[cut]


@seeded
@given(st.lists(st.tuples(cell_lists, st.sampled_from(FORMS)), min_size=1, max_size=4))
def test_bytes_draws_and_sums_depend_on_the_cells_alone(parts):
    cells = [cell for some, _ in parts for cell in some]
    joined = Batch.concat([batch_of(column_of(*part)) for part in parts])
    whole, ordinals = batch_of(column_of(cells)), np.arange(len(cells))
    assert cells_of(joined.column("x")) == cells
    assert joined.packed().nbytes == whole.packed().nbytes
    assert draws(joined.packed(), ordinals).tolist() == draws(whole, ordinals).tolist()
    terms = np.column_stack([np.ones(len(cells)), np.sqrt(ordinals)])
    one, other = (FieldTable.of(events.column("x"), terms, 0).missing for events in (joined, whole))
    assert one.tolist() == other.tolist() == pytest.approx(terms[[cell is None for cell in cells]].sum(axis=0))


def test_memory_follows_the_cells_that_are_present():
    assert column_of([None] * 10_000 + [3.0]).packed().nbytes == 5
    assert column_of([3.0, None] * 5000).packed().nbytes == 10_000
    assert Column.concat([column_of([0.5], "compact"), Column(10**9)]).nbytes == 12


@pytest.mark.parametrize("rows", [[3, 3], [4, 2], [-1, 2], [2, 9], [1, 2, 3], [*range(8), 20]])
def test_rows_that_do_not_fit_are_unsound(rows):
    assert not column_of([1.0, 2.0]).at(np.array(rows), 9).is_sound()
