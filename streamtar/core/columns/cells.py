"""A batch's sparse columns, pooled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from streamtar.core.arrays import Floats, Mask, Rows, group, kernel
from streamtar.core.columns.column import SPARSE_RATIO, Column, StoredRows, surviving
from streamtar.core.columns.labels import labels_nbytes
from streamtar.core.columns.pools import FieldPool, Kind, Pooled, Run, Runs
from streamtar.core.narrow import NO_NUMBER, largest_whole, narrow_codes

MIN_POOLED = 32  # sparse columns; a pool's own steps cost about as much as so many loose ones


@dataclass(frozen=True)
class CellPool(FieldPool[Column]):
    """Columns of `size` rows. The payload of each cell is its row, and a field's rows ascend."""

    runs: Runs
    size: int
    is_compact: bool = field(default=False, kw_only=True)  # known to be what `compact` returns
    is_packed: bool = field(default=False, kw_only=True)  # and one of those that `packed` returns

    @staticmethod
    def kind_of(item: Column) -> Kind | None:
        """A pool can hold a column of numbers alone, or of texts alone."""
        numbers, codes, instants = item._numbers is not None, item._codes is not None, item._instants is not None
        return None if instants or numbers == codes else "numbers" if numbers else "texts"

    @classmethod
    def of(cls, items: Mapping[str, Column]) -> "CellPool":
        """The cells that hold a value, of columns of one size and kind."""
        runs = Runs.of({name: _run_of(column) for name, column in items.items()})
        present = runs.values == runs.values if runs.labels is None else runs.values >= 0
        if not present.all():
            runs = runs.at(np.flatnonzero(present), runs.payload[present])
        return cls(runs, next(iter(items.values())).size)

    @classmethod
    def joined(cls, placed: Sequence[tuple[int, "CellPool"]], size: int) -> "CellPool":
        """A pool of `size` rows in which each part starts at its given row. The parts are of one kind."""
        runs = [replace(part.runs, payload=part.runs.payload + start) if start else part.runs for start, part in placed]
        return cls(Runs.join(runs), size, is_compact=all(part.is_compact for _, part in placed))

    def item(self, at: int) -> Column:
        """One field's column, with its own labels alone."""
        values, rows = self.runs.run(at)
        if not len(rows):
            return Column(self.size)
        if self.runs.labels is None:
            cells = Column(len(rows), values)
        else:
            codes, used = group(values.astype(float))
            cells = Column(len(rows), codes=codes, labels=self.runs.labels.take(used.astype(np.int64)))
        cells._count = len(rows)
        column = cells.at(rows, self.size)
        column._is_compact = len(rows) * SPARSE_RATIO <= self.size
        return column

    def only(self, kept: Mask) -> "CellPool":
        """Some of the columns, with no trace of the others."""
        return CellPool(self.runs.only(kept).compact(), self.size)

    def between(self, start: int, stop: int) -> "CellPool":
        """The rows from `start` up to `stop`."""
        if stop - start == self.size:
            return self
        runs = self.runs
        runs = runs.spans(runs.names, *(_first_from(runs.starts, runs.payload, row) for row in (start, stop)))
        np.subtract(runs.payload, start, out=runs.payload)
        return CellPool(runs, stop - start)

    def renumbered(self, new_rows: StoredRows, size: int) -> "CellPool":
        """Some rows in their order, given each row's number among the `size` that are taken, or -1."""
        return CellPool(self.runs.at(*surviving(self.runs.payload, new_rows)), size)

    def compact(self) -> "CellPool":
        """The same cells without unused labels, and without the fields that have none."""
        if self.is_compact:
            return self
        runs, filled = self.runs, self.runs.sizes > 0
        if not filled.all():
            names = [name for name, has_cells in zip(runs.names, filled.tolist(), strict=True) if has_cells]
            runs = replace(runs, names=names, starts=runs.starts[np.append(True, filled)])
        return CellPool(runs.compact(), self.size, is_compact=True)

    def packed(self) -> list["CellPool"]:
        """A compact pool's cells in their narrowest types. Numbers make a pool for each type that some field needs."""
        if self.is_packed:
            return [self]
        runs = self.runs
        if runs.labels is not None:
            narrowed = [replace(runs, values=narrow_codes(runs.values, len(runs.labels)))]
        else:
            types = [*(f"i{size}" for size in NO_NUMBER), "f8"]
            largest = _largest_wholes(runs.starts, runs.values.astype(float, copy=False))
            needed = np.searchsorted([-lowest for lowest in NO_NUMBER.values()], largest, "right")
            alike = ((runs.only(needed == at), types[at]) for at in set(needed.tolist()))
            narrowed = [replace(some, values=some.values.astype(dtype, copy=False)) for some, dtype in alike]
        return [CellPool(some, self.size, is_compact=True, is_packed=True) for some in narrowed]

    @property
    def nbytes(self) -> int:
        """The bytes of its cells, their rows and their labels."""
        runs = self.runs
        return runs.values.nbytes + runs.payload.nbytes + (0 if runs.labels is None else labels_nbytes(runs.labels))


Columns: TypeAlias = Pooled[Column, CellPool]


def with_sparse_pooled(columns: Columns) -> Columns:
    """The same columns, with those that are stored sparsely in pools, if there are enough, and any others loose."""
    sparse = {name for name, column in columns.loose.items() if column._rows is not None and CellPool.kind_of(column)}
    if not columns.pools and len(sparse) < MIN_POOLED:
        return columns
    pooled, dense = set[str](), set[str]()
    for pool in columns.pools:
        pooled.update(pool.runs.names)
        dense.update(pool.runs.names[at] for at in np.flatnonzero(pool.runs.sizes * SPARSE_RATIO > pool.size).tolist())
    if len(sparse) + len(pooled) - len(dense) < MIN_POOLED:
        return columns.loosening(pooled)
    columns = columns.loosening(dense).pooling(sparse, CellPool)
    if len(texts := columns.of_kind("texts")) < 2:
        return columns
    shared = CellPool.joined([(0, pool) for pool in texts], texts[0].size)  # so that each label is counted once
    return Pooled(columns.loose, [*columns.of_kind("numbers"), shared])


def _run_of(column: Column) -> Run:
    rows, cells = column.parts()
    rows = np.arange(column.size, dtype=np.int32) if rows is None else rows
    if (numbers := cells.dense_numbers()) is not None:
        return numbers, rows, None
    codes = cells.dense_codes()
    assert codes is not None
    return codes, rows, cells.labels


@kernel
def _first_from(starts: Rows, rows: StoredRows, row: int) -> Rows:
    """For each field, its first entry that is at or after a row."""
    firsts = np.empty(len(starts) - 1, np.int64)
    for at in range(len(firsts)):
        firsts[at] = starts[at] + np.searchsorted(rows[starts[at] : starts[at + 1]], row)
    return firsts


@kernel
def _largest_wholes(starts: Rows, numbers: Floats) -> Floats:
    largest = np.empty(len(starts) - 1)
    for at in range(len(largest)):
        largest[at] = largest_whole(numbers[starts[at] : starts[at + 1]])
    return largest
