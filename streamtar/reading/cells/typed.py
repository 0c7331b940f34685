"""One field's typed cells while a batch is being put together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from streamtar.core.arrays import Codes, Floats, Labels, Mask, Rows
from streamtar.core.columns import NO_LABELS, SPARSE_RATIO, Column, unite
from streamtar.reading.cells.scalars import Cell
from streamtar.reading.cells.timestamps import Timestamp

TEXT = pa.string()


@dataclass(slots=True)
class TypedCells:
    """A `Column` in the making, whose timestamps still carry their hour and weekday.

    Each cell is in one of `numbers`, `codes` and `timestamps`, or in none if it is missing. The others hold NaN or -1
    in its place, and an array that no cell uses is None. `codes` are positions in `labels`.
    """

    size: int
    numbers: Floats | None = None
    codes: Codes | None = None
    labels: Labels = None
    timestamps: Floats | None = None  # shape (3, size): the instants, hours and weekdays

    @classmethod
    def of(cls, cells: Sequence[Cell]) -> Self:
        """Gather cells that were typed one by one."""
        typed, kinds = cls(len(cells)), set(map(type, cells))
        if float in kinds:
            typed.numbers = np.array([cell if type(cell) is float else np.nan for cell in cells])
        if str in kinds:
            seen: dict[str, int] = {}
            codes = [seen.setdefault(cell, len(seen)) if type(cell) is str else -1 for cell in cells]
            typed.codes, typed.labels = np.array(codes, np.int32), pa.array(list(seen), TEXT)
        if Timestamp in kinds:
            timestamps = [cell if type(cell) is Timestamp else (np.nan,) * 3 for cell in cells]
            typed.timestamps = np.array(list(zip(*timestamps, strict=True)))
        return typed

    def column(self) -> Column:
        """These cells as the engine takes them."""
        labels = NO_LABELS if self.codes is None else self.labels
        instants = None if self.timestamps is None else self.timestamps[0].copy()
        return Column(self.size, self.numbers, self.codes, labels, instants)

    def present(self) -> Mask:
        """Which cells are not missing."""
        return self.column().present()

    def pick(self, positions: Codes | Rows) -> "TypedCells":
        """The cells at `positions`, where -1 gives a missing one."""
        return TypedCells(
            len(positions),
            _pick(self.numbers, positions, np.nan),
            _pick(self.codes, positions, -1),
            self.labels,
            _pick(self.timestamps, positions, np.nan),
        )

    def spread(self, rows: Rows | None, size: int) -> "TypedCells":
        """These cells at `rows` of a longer column. None stands for every row."""
        if rows is None:
            return self
        return TypedCells(
            size,
            _spread(self.numbers, rows, size, np.nan),
            _spread(self.codes, rows, size, -1),
            self.labels,
            _spread(self.timestamps, rows, size, np.nan),
        )

    def fill(self, other: "TypedCells") -> "TypedCells":
        """These cells, and the other's where these are missing."""
        other = other.pick(np.where(self.present(), -1, np.arange(self.size)))
        codes, labels = (other.codes, other.labels) if self.codes is None else (self.codes, self.labels)
        if self.codes is not None and other.codes is not None:
            labels, (_, moved) = unite([self.labels, other.labels])
            codes = np.maximum(self.codes, _pick(moved, other.codes, -1))
        numbers, timestamps = _either(self.numbers, other.numbers), _either(self.timestamps, other.timestamps)
        return TypedCells(self.size, numbers, codes, labels, timestamps)


@dataclass(frozen=True, slots=True)
class Placed:
    """Typed cells and where they lie among `size` rows. A sparse field costs only as much as its cells."""

    cells: TypedCells
    rows: Rows | None  # ascending; None stands for every row
    size: int

    @classmethod
    def of(cls, cells: TypedCells, rows: Rows | None, size: int) -> Self:
        """Cells at `rows` in any order. They get a place in every row unless they are few and ascending."""
        is_sparse = rows is not None and len(rows) * SPARSE_RATIO <= size and (rows[1:] > rows[:-1]).all()
        return cls(cells, rows, size) if is_sparse else cls(cells.spread(rows, size), None, size)

    def dense(self) -> TypedCells:
        """A cell for every row."""
        return self.cells.spread(self.rows, self.size)

    def column(self) -> Column:
        """These cells as the engine takes them."""
        return self.cells.column().at(self.rows, self.size)

    def fill(self, other: "Placed") -> tuple["Placed", Rows]:
        """These cells, and the other's where these are missing. Also the rows in which both have one."""
        rows = None if self.rows is None or other.rows is None else np.union1d(self.rows, other.rows)
        ours, theirs = self._among(rows), other._among(rows)
        clashes = np.flatnonzero(ours.present() & theirs.present())
        return Placed.of(ours.fill(theirs), rows, self.size), clashes if rows is None else rows[clashes]

    def _among(self, rows: Rows | None) -> TypedCells:
        """A cell for each of `rows`, which include its own."""
        if rows is None or self.rows is None:
            return self.dense()
        return self.cells.spread(rows.searchsorted(self.rows), len(rows))


def _pick(array: Any, positions: Codes | Rows, missing: float) -> Any:
    if array is None:
        return None
    padded = np.empty((*array.shape[:-1], array.shape[-1] + 1), array.dtype)
    padded[..., :-1], padded[..., -1] = array, missing
    return padded.take(positions, axis=-1)


def _spread(array: Any, rows: Rows, size: int, missing: float) -> Any:
    if array is None:
        return None
    spread = np.full((*array.shape[:-1], size), missing, array.dtype)
    spread[..., rows] = array
    return spread


def _either(one: Floats | None, other: Floats | None) -> Floats | None:
    return other if one is None else one if other is None else np.fmax(one, other)
