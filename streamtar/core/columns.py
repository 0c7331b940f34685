"""Typed columns: the one form in which events reach the engine, whatever they were sent as.

Types belong to cells, not to columns, so no cell's reading depends on its neighbours or on where a batch was
cut. Arrays are never written to once they are in a column.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.core.arrays import Codes, Floats, Labels, Mask, Rows, occurring, recode

NO_LABELS: Labels = pa.nulls(0, pa.string())


@dataclass(frozen=True, slots=True)
class Column:
    """One field's cells, in three lanes. A cell is in one lane, or in none if it is missing.

    A lane that no cell uses is None.
    """

    size: int
    numbers: Floats | None = None  # finite, or NaN where the cell is no number
    codes: Codes | None = None  # positions in `labels`, or -1 where the cell is no text
    labels: Labels = field(default_factory=lambda: NO_LABELS)  # distinct; some may be unused
    instants: Floats | None = None  # timestamps in epoch seconds, or NaN

    def dense_numbers(self) -> Floats | None:
        """Each cell's number, or NaN where it holds none. None if the column has no numbers."""
        return self.numbers

    def dense_codes(self) -> Codes | None:
        """Each cell's position in `labels`, or -1 where it holds no text. None if the column has no texts."""
        return self.codes

    def dense_instants(self) -> Floats | None:
        """Each cell's timestamp in epoch seconds, or NaN where it holds none. None if the column has no timestamps."""
        return self.instants

    def present(self) -> Mask:
        found = np.zeros(self.size, bool) if self.codes is None else self.codes >= 0
        for lane in (self.numbers, self.instants):
            if lane is not None:
                found |= ~np.isnan(lane)
        return found

    def between(self, low: float, high: float) -> Mask:
        """Which cells hold a number that is at least `low` and below `high`."""
        return np.zeros(self.size, bool) if self.numbers is None else (self.numbers >= low) & (self.numbers < high)

    def is_in(self, labels: Sequence[str], numbers: Sequence[float]) -> Mask:
        """Which cells hold one of these texts or one of these numbers."""
        found = np.zeros(self.size, bool)
        if self.codes is not None:
            listed = pc.is_in(self.labels, pa.array(labels, pa.string())).to_numpy(zero_copy_only=False)
            found |= np.append(listed, False)[self.codes]
        if self.numbers is not None:
            found |= np.isin(self.numbers, numbers)
        return found

    def changes(self) -> Mask | None:
        """Where a cell differs from the one before it, by number or else by text. None if it has neither."""
        cells = self.codes if self.numbers is None else self.numbers
        return None if cells is None else cells[1:] != cells[:-1]

    def take(self, rows: Rows | slice) -> "Column":
        size = len(range(self.size)[rows]) if isinstance(rows, slice) else len(rows)
        return Column(size, _at(self.numbers, rows), _at(self.codes, rows), self.labels, _at(self.instants, rows))

    def compact(self) -> "Column":
        """The same cells without unused labels and lanes, so that nothing of other events is kept."""
        numbers, instants = (
            None if lane is None or _is_blank(lane) else lane for lane in (self.numbers, self.instants)
        )
        if self.codes is None:
            return Column(self.size, numbers, instants=instants)
        used = occurring(self.codes, len(self.labels))
        if not used.any():
            return Column(self.size, numbers, instants=instants)
        if used.all():
            return Column(self.size, numbers, self.codes, self.labels, instants)
        codes = recode(self.codes, np.cumsum(used, dtype=np.int32) - 1)
        return Column(self.size, numbers, codes, self.labels.filter(used), instants)

    @property
    def has_lanes(self) -> bool:
        return not (self.numbers is None and self.codes is None and self.instants is None)

    @property
    def nbytes(self) -> int:
        lanes = (self.numbers, self.codes, self.instants)
        texts = 0 if self.codes is None else int(self.labels.nbytes)
        return texts + sum(lane.nbytes for lane in lanes if lane is not None)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """Join columns end to end, in fresh arrays."""
        sizes = [part.size for part in parts]
        numbers = _join_lane([part.numbers for part in parts], sizes)
        instants = _join_lane([part.instants for part in parts], sizes)
        if all(part.codes is None for part in parts):
            return cls(sum(sizes), numbers, instants=instants)
        if len(parts) == 1 and parts[0].codes is not None:
            return cls(sizes[0], numbers, parts[0].codes.copy(), parts[0].labels, instants)
        labels, positions = unite([part.labels for part in parts])
        codes = [
            np.full(part.size, -1, np.int32) if part.codes is None else recode(part.codes, moved)
            for part, moved in zip(parts, positions, strict=True)
        ]
        return cls(sum(sizes), numbers, np.concatenate(codes), labels, instants)


@dataclass(frozen=True, slots=True)
class Batch:
    """Events that can be learned: each has a usable value for every goal."""

    outcomes: Floats  # events by goals; a class is its rank, 0 being the worst
    times: Floats  # epoch seconds on the stream's clock, or NaN where the time field gave none
    columns: dict[str, Column]  # every field but the goals and the ignored

    def __len__(self) -> int:
        return len(self.outcomes)

    def column(self, name: str) -> Column:
        return self.columns.get(name) or Column(len(self))

    def take(self, rows: Rows | slice) -> "Batch":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Batch(_at(self.outcomes, rows), _at(self.times, rows), columns)

    def compact(self) -> "Batch":
        """The same events without unused labels, and without fields that none of them has."""
        columns = {name: column.compact() for name, column in self.columns.items()}
        return Batch(self.outcomes, self.times, {name: kept for name, kept in columns.items() if kept.has_lanes})

    @property
    def nbytes(self) -> int:
        return self.outcomes.nbytes + self.times.nbytes + sum(column.nbytes for column in self.columns.values())

    @classmethod
    def empty(cls, goals: int) -> Self:
        return cls(np.empty((0, goals)), np.empty(0), {})

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """Join one or more batches end to end, in fresh arrays, with fields in order of name."""
        names = sorted(set().union(*(part.columns for part in parts)))
        return cls(
            np.concatenate([part.outcomes for part in parts]),
            np.concatenate([part.times for part in parts]),
            {name: Column.concat([part.column(name) for part in parts]) for name in names},
        )


def unite(lists: Sequence[Labels]) -> tuple[Labels, list[Codes]]:
    """The distinct labels of several lists, and where each list's labels stand among them."""
    encoded = pc.dictionary_encode(pa.concat_arrays(lists))
    positions, ends = encoded.indices.to_numpy().copy(), accumulate(map(len, lists), initial=0)
    return encoded.dictionary, [positions[start:end] for start, end in pairwise(ends)]


def _at(lane: Any, rows: Rows | slice) -> Any:
    if lane is None:
        return None
    return lane[rows] if isinstance(rows, slice) else lane.take(rows, 0)  # quicker than indexing


def _is_blank(lane: Floats) -> bool:
    return not len(lane) or bool(lane[0] != lane[0] and np.isnan(lane).all())  # one cell usually settles it


def _join_lane(lanes: Sequence[Floats | None], sizes: Sequence[int]) -> Floats | None:
    if all(lane is None for lane in lanes):
        return None
    filled = [np.full(size, np.nan) if lane is None else lane for lane, size in zip(lanes, sizes, strict=True)]
    return np.concatenate(filled)
