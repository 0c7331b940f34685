"""The tables of many rare fields, pooled.

Guarantee: every sum is the same, to the last bit, as if each field had been tallied and merged alone. So it does not
matter that a restart leaves all tables loose.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamtar.core.arrays import Codes, Floats, Mask, Rows, add_row, group, kernel
from streamtar.core.columns import EVERY_ROW, StoredRows, label_offsets
from streamtar.core.columns.cells import CellPool
from streamtar.core.columns.pools import FieldPool, Kind, Run, Runs
from streamtar.summary.field_table import FieldTable
from streamtar.summary.grid import lower_edges
from streamtar.summary.measures import recentre
from streamtar.summary.numbers import NumberTable
from streamtar.summary.texts import TextTable, max_text_bytes


@dataclass(frozen=True)
class TablePool(FieldPool[FieldTable]):
    """Tables of one kind, from which nothing was evicted. An entry is a bin's edge or a text, with its sums."""

    runs: Runs
    levels: Rows  # by field: of its grid, or 0 for texts
    missing: Floats  # a row of sums for each field

    @staticmethod
    def kind_of(item: FieldTable) -> Kind | None:
        """A pool can hold a table of numbers alone, or an exact one of texts alone."""
        if item.instants or (item.numbers is None) == (item.texts is None) or (item.texts and item.texts.floor):
            return None
        return "numbers" if item.numbers else "texts"

    @classmethod
    def of(cls, items: Mapping[str, FieldTable]) -> "TablePool":
        """A pool of tables of one kind."""
        levels = np.array([table.numbers.level if table.numbers else 0 for table in items.values()])
        runs = Runs.of({name: _run_of(table) for name, table in items.items()})
        return cls(runs, levels, np.array([table.missing for table in items.values()]))

    @classmethod
    def tally(cls, cells: CellPool, terms: Floats, levels: Mapping[str, int], total: Floats) -> "TablePool":
        """As `FieldTable.of`, for each column of a compact pool."""
        runs = cells.runs
        own = np.array([levels.get(name, 0) if runs.labels is None else 0 for name in runs.names])
        entries, codes = _distinct(runs, own, len(total))
        _add_rows(entries.payload, codes, terms, runs.payload)
        return cls(entries, own, total - _totals(runs.starts, terms, runs.payload))

    @classmethod
    def merge(cls, parts: Sequence[Sequence["TablePool"]], totals: Sequence[Floats]) -> "TablePool":
        """The tables of several parts' events, of any size. Each part has its pools of one kind, and its total sums."""
        pools = [pool for part in parts for pool in part]
        if len(parts) == len(pools) == 1:
            return pools[0]
        # The entries are joined with their numbers as the payload, which saves copying their sums.
        ends = np.cumsum([len(pool.runs.values) for pool in pools])
        numbered = np.split(np.arange(ends[-1], dtype=np.int32), ends[:-1])
        runs = Runs.join([replace(pool.runs, payload=own) for pool, own in zip(pools, numbered, strict=True)])
        place = {name: at for at, name in enumerate(runs.names)}
        levels, missing = np.zeros(len(place), np.int64), np.zeros((len(place), len(totals[0])))
        for part, total in zip(parts, totals, strict=True):
            absent = np.tile(total, (len(place), 1))
            for pool in part:
                at = np.array([place[name] for name in pool.runs.names])
                levels[at], absent[at] = np.maximum(levels[at], pool.levels), pool.missing
            missing += absent
        entries, joined_codes = _distinct(runs, levels, missing.shape[1])
        codes = np.empty_like(joined_codes)
        codes[runs.payload] = joined_codes
        for pool, own in zip(pools, np.split(codes, ends[:-1]), strict=True):
            _add_rows(entries.payload, own, pool.runs.payload, EVERY_ROW)
        return cls(entries, levels, missing)

    def item(self, at: int) -> FieldTable:
        """One field's table."""
        (values, sums), missing = self.runs.run(at), self.missing[at]
        if self.runs.labels is None:
            return FieldTable(NumberTable(int(self.levels[at]), values, sums), None, 0.0, missing)
        texts = TextTable(self.runs.labels.take(values), sums, np.zeros(len(values)), 0.0, np.zeros(len(missing)))
        return FieldTable(None, texts, 0.0, missing)

    def only(self, kept: Mask) -> "TablePool":
        """Some of the tables, with no trace of the others."""
        return TablePool(self.runs.only(kept).compact(), self.levels[kept], self.missing[kept])

    def shifted(self, shift: Floats) -> "TablePool":
        """The same tables with their sums taken about a centre that lies `shift` lower."""
        runs = replace(self.runs, payload=recentre(self.runs.payload, shift))
        return TablePool(runs, self.levels, recentre(self.missing, shift))

    def overfull(self, bins: int, categories: int) -> list[str]:
        """The fields that have more than so many bins or texts, or more text than those may take."""
        runs = self.runs
        if runs.labels is None:
            over = runs.sizes > bins
        else:
            over = (runs.sizes > categories) | (self._text_bytes() > max_text_bytes(categories))
        return [runs.names[at] for at in np.flatnonzero(over).tolist()]

    @property
    def nbytes(self) -> int:
        """The bytes that its tables would take if they were loose, which is no less than they do."""
        runs = self.runs
        numbers = runs.payload.nbytes + 8 * len(runs.values)  # with each entry's edge or slack
        if runs.labels is None:
            return numbers
        return numbers + int((self._text_bytes() + 4 * (runs.sizes + 1))[runs.sizes > 0].sum())  # with their offsets

    def _text_bytes(self) -> Rows:
        lengths = np.diff(label_offsets(self.runs.labels)).take(self.runs.values)
        return np.diff(np.append(0, lengths.cumsum())[self.runs.starts])


def _run_of(table: FieldTable) -> Run:
    if table.numbers:
        return table.numbers.edges, table.numbers.sums, None
    assert table.texts
    return np.arange(len(table.texts.labels), dtype=np.int32), table.texts.sums, table.texts.labels


def _distinct(runs: Runs, levels: Rows, width: int) -> tuple[Runs, Codes]:
    """Each field's distinct bins or texts, with sums of 0, and where each entry of `runs` belongs among them."""
    starts, values, codes = _group_each(runs.starts, runs.values.astype(float, copy=False), levels)
    values = values.astype(float if runs.labels is None else np.int32)
    return Runs(runs.names, starts, values, np.zeros((len(values), width)), runs.labels), codes


@kernel
def _group_each(starts: Rows, values: Floats, levels: Rows) -> tuple[Rows, Floats, Codes]:
    codes, distinct, ends = np.empty(len(values), np.int32), np.empty(len(values)), np.zeros(len(starts), np.int64)
    for at in range(len(levels)):
        own = values[starts[at] : starts[at + 1]]
        found, edges = group(lower_edges(own, levels[at]) if levels[at] else own)
        own_codes, own_distinct, first = codes[starts[at] :], distinct[ends[at] :], ends[at]
        for entry in range(len(own)):
            own_codes[entry] = first + found[entry]
        for entry in range(len(edges)):
            own_distinct[entry] = edges[entry]
        ends[at + 1] = first + len(edges)
    return ends, distinct[: ends[-1]], codes


@kernel
def _add_rows(sums: Floats, codes: Codes, terms: Floats, rows: StoredRows) -> None:
    for entry in range(len(codes)):
        add_row(sums, np.uint32(codes[entry]), terms, np.uint64(rows[entry] if len(rows) else entry))


@kernel
def _totals(starts: Rows, terms: Floats, rows: StoredRows) -> Floats:
    totals = np.empty((len(starts) - 1, terms.shape[1]))
    for at in range(len(totals)):
        own = rows[starts[at] : starts[at + 1]]
        for column in range(terms.shape[1]):
            total = 0.0
            for entry in range(len(own)):
                total += terms[np.uint32(own[entry]), column]
            totals[at, column] = total
    return totals
