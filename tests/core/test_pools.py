"""Pooled columns against the same columns, loose."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamtar.core.columns import Batch, cells
from streamtar.summary.draws import draws
from streamtar.summary.tables import Tables
from tests.core.test_columns import FORMS, LABELS, NUMBERS, cells_of, column_of

seeded = settings(derandomize=True, deadline=None, max_examples=120)
KINDS = [NUMBERS[:4], NUMBERS, LABELS[1:], [1.0, "a", (1e9,)]]


@pytest.fixture(autouse=True, scope="module")
def _small_pools():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cells, "MIN_POOLED", 2)
        yield


@st.composite
def tables(draw):
    """Lists of cells by name. Most fields are sparse and of one kind, which may differ in the next table."""
    size, rng = draw(st.integers(1, 60)), draw(st.randoms())
    found = {}
    for name in draw(st.lists(st.sampled_from("abcdefg"), unique=True)):
        kind = KINDS[ord(name) % 3] if rng.random() < 0.8 else rng.choice(KINDS)
        share = rng.choice([0.05, 0.1, 0.2, 0.9])
        found[name] = [rng.choice(kind) if rng.random() < share else None for _ in range(size)]
    return size, found


def loose(size, table, form="compact"):
    return Batch(np.zeros((size, 1)), np.zeros(size), {name: column_of(own, form) for name, own in table.items()})


def table_of(events):
    return filled({name: cells_of(column) for name, column in events.columns.items()})


def filled(table):
    return {name: own for name, own in table.items() if any(cell is not None for cell in own)}


def entries_of(tables):
    found = {}
    for name, table in tables.fields.items():
        numbers = table.numbers and (table.numbers.level, table.numbers.edges.tolist(), table.numbers.sums.tolist())
        texts = table.texts and table.texts.ordered()
        texts = texts and (texts.labels.to_pylist(), texts.sums.tolist(), texts.slack.tolist(), texts.floor)
        found[name] = numbers, texts, table.instants, table.missing.tolist()
    return found


@seeded
@given(tables(), st.sampled_from([Batch.pooled, Batch.compact, Batch.packed]), st.data())
def test_taking_rows_and_fields(table, form, data):
    size, table = table
    events = form(loose(size, table))
    some = data.draw(st.lists(st.integers(0, size - 1), max_size=20))
    for rows in (some, sorted(set(some))):
        expected = {name: [own[row] for row in rows] for name, own in table.items()}
        assert table_of(events.take(np.array(rows, np.int64))) == filled(expected)
    cut = data.draw(st.slices(size))
    assert table_of(events.take(cut)) == filled({name: own[cut] for name, own in table.items()})
    assert table_of(events.only("ace")) == filled({name: own for name, own in table.items() if name in "ace"})


@seeded
@given(st.lists(st.tuples(tables(), st.sampled_from(FORMS), st.sampled_from([Batch.pooled, Batch.packed])), min_size=1))
def test_cells_bytes_and_draws_do_not_depend_on_the_parts(parts):
    names = sorted({name for (_, table), *_ in parts for name in table})
    whole = {name: [x for (size, table), *_ in parts for x in table.get(name, [None] * size)] for name in names}
    joined = Batch.concat([form(loose(*table, stored)) for table, stored, form in parts])
    plain, ordinals = loose(len(joined), whole), np.arange(len(joined))
    assert table_of(joined) == table_of(joined.packed()) == filled(whole)
    assert list(joined.packed().columns) == list(filled(whole))
    assert joined.packed().nbytes == plain.packed().nbytes
    assert draws(joined.packed(), ordinals).tolist() == draws(plain, ordinals).tolist()


@seeded
@given(st.lists(st.tuples(tables(), st.booleans()), min_size=1, max_size=4), st.sampled_from([2, 4096]), st.data())
def test_pooled_tables_have_the_same_bits_as_loose_ones(parts, cap, data):
    width, merged = data.draw(st.sampled_from([1, 2])), [None, None]
    for index, ((size, table), is_pooled) in enumerate(parts):
        rng, plain = np.random.default_rng(index), loose(size, filled(table))
        terms = np.column_stack([np.ones(size), rng.normal(size=(size, 2 * width))])
        for side, events in enumerate([plain, plain.packed() if is_pooled else plain]):
            own = Tables.of(events, terms, np.full(width, index // 2 / 7), merged[side])
            merged[side] = Tables.merge([*filter(None, [merged[side]]), own], cap, cap)
        assert list(entries_of(merged[0]).items()) == list(entries_of(merged[1]).items())
        assert (merged[0].nbytes, merged[0].counts()) == (merged[1].nbytes, merged[1].counts())


def test_a_pool_keeps_no_text_of_a_field_that_has_left():
    table = {name: [text, *[None] * 9] for name, text in zip("abc", LABELS[1:], strict=True)}
    (pool,) = loose(10, table).packed().stored.without({"c"}).pools
    assert (pool.runs.names, pool.runs.labels.to_pylist()) == (["a", "b"], ["a", "NA"])
