"""Events as columns of one length."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

import numpy as np

from streamtar.core.arrays import Floats, Rows, owned
from streamtar.core.columns.cells import CellPool, Columns, with_sparse_pooled
from streamtar.core.columns.column import Column, joined
from streamtar.core.columns.labels import labels_nbytes
from streamtar.core.columns.pools import KINDS, Pooled

MAX_ORDINAL = 2.0**62  # so that no sum of weights overflows an integer


@dataclass(frozen=True, slots=True)
class Batch:
    """Events that can be learned: each has a usable value for every goal."""

    outcomes: Floats  # events by goals; a class is its rank, 0 being the worst
    times: Floats  # epoch seconds on the stream's clock, or NaN where the time field gave none
    columns: Mapping[str, Column]  # every field but the goals, the weight and the ignored
    counts: Floats | None = None  # how many events each row stands for, above 0; None if every row is one event

    def __len__(self) -> int:
        return len(self.outcomes)

    @property
    def events(self) -> float:
        """How many events the rows stand for."""
        return len(self) if self.counts is None else float(self.counts.sum())

    def dense_counts(self) -> Floats:
        """How many events each row stands for."""
        return np.ones(len(self)) if self.counts is None else self.counts

    def totals(self, means: Floats) -> Floats:
        """Each row's total, from its events' mean. One that was whole before it was shared out is whole again."""
        counts = self.dense_counts()
        whole = np.round(means * counts)
        return np.where(whole / counts == means, whole, means * counts)

    def ordinals(self, first: float) -> Rows:
        """The position in the stream of each row's first event, if `first` events came before the batch."""
        if self.counts is None:
            return np.arange(int(first), int(first) + len(self))
        return np.asarray(np.minimum(first + self.counts.cumsum() - self.counts, MAX_ORDINAL), np.int64)

    def column(self, name: str) -> Column:
        """A field's cells, which are all missing if no event has the field."""
        return self.columns.get(name) or Column(len(self))

    def only(self, names: Iterable[str]) -> "Batch":
        """The same events without any other field."""
        columns = {name: self.columns[name] for name in sorted(names) if name in self.columns}
        return Batch(self.outcomes, self.times, columns, self.counts)

    def take(self, rows: Rows | slice) -> "Batch":
        """The events at `rows`, which may come in any order and may repeat."""
        counts = None if self.counts is None else self.counts[rows]
        if isinstance(rows, slice):
            return Batch(self.outcomes[rows], self.times[rows], self._sliced(rows), counts)
        return Batch(self.outcomes.take(rows, 0), self.times.take(rows), self._taken(rows), counts)

    def pooled(self) -> "Batch":
        """The same events with their sparse columns pooled, if those are many, which makes every later step quicker."""
        return self._with(with_sparse_pooled(self.stored))

    def compact(self) -> "Batch":
        """The same events with compact columns, and without the fields that none of them has.

        They are in order of name, and which are pooled depends on the events alone.
        """
        return self._with(_compact(with_sparse_pooled(_compact(self.stored))))

    def detached(self) -> "Batch":
        """As `compact`, in arrays of its own, so that a slice lets go of the batch that it was cut from."""
        return Batch.concat([self]).compact()

    def packed(self) -> "Batch":
        """As `compact`, in the narrowest types, for keeping. Its `nbytes` depends on the events alone."""
        stored = self.compact().stored
        loose = {name: column.packed() for name, column in stored.loose.items()}
        columns = Pooled(loose, [narrow for pool in stored.pools for narrow in pool.packed()]).plain()
        return Batch(
            owned(self.outcomes), owned(self.times), columns, None if self.counts is None else owned(self.counts)
        )

    @property
    def stored(self) -> Columns:
        """The columns as they are stored, for work that should not take each out of its pool."""
        return Pooled.of(self.columns)

    @property
    def nbytes(self) -> int:
        """The bytes of all its arrays and labels."""
        own = self.outcomes.nbytes + self.times.nbytes + (0 if self.counts is None else self.counts.nbytes)
        stored = self.stored
        return own + sum(column.nbytes for column in stored.loose.values()) + sum(pool.nbytes for pool in stored.pools)

    @property
    def stored_cells(self) -> int:
        """How many cells take up memory."""
        stored = self.stored
        return sum(one.stored_cells for one in stored.loose.values()) + sum(len(p.runs.values) for p in stored.pools)

    @property
    def labels_nbytes(self) -> int:
        """The bytes of all its labels."""
        stored = self.stored
        lists = [*(one.labels for one in stored.loose.values()), *(p.runs.labels for p in stored.of_kind("texts"))]
        return sum(map(labels_nbytes, lists))

    @classmethod
    def empty(cls, goals: int) -> Self:
        """No events, of a stream with so many goals."""
        return cls(np.empty((0, goals)), np.empty(0), {})

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """Join one or more batches end to end, with fields in order of name."""
        *starts, size = accumulate(map(len, parts), initial=0)
        counted = size and any(part.counts is not None for part in parts)
        return cls(
            np.concatenate([part.outcomes for part in parts]),
            np.concatenate([part.times for part in parts]),
            _joined_columns(starts, [part.stored for part in parts], size),
            np.concatenate([part.dense_counts() for part in parts]) if counted else None,
        )

    def _with(self, columns: Columns) -> "Batch":
        return Batch(self.outcomes, self.times, columns.plain(), self.counts)

    def _sliced(self, rows: slice) -> Mapping[str, Column]:
        stored, wanted = self.stored, range(len(self))[rows]
        if wanted.step != 1 or not wanted:
            return self._taken(np.array(wanted, np.int64))
        loose = {name: column.take(rows) for name, column in stored.loose.items()}
        return Pooled(loose, [pool.between(wanted.start, wanted.stop) for pool in stored.pools]).plain()

    def _taken(self, rows: Rows) -> Mapping[str, Column]:
        stored = self.stored
        has_sparse = stored.pools or any(column._rows is not None for column in stored.loose.values())
        if not (has_sparse and (rows[1:] > rows[:-1]).all()):
            return {name: column.take(rows) for name, column in self.columns.items()}
        new_rows = np.full(len(self), -1, np.int32)  # so that each sparse column need only look at its own cells
        new_rows[rows] = np.arange(len(rows))
        loose = {
            name: column.take(rows) if column._rows is None else column._renumbered(new_rows, len(rows))
            for name, column in stored.loose.items()
        }
        return Pooled(loose, [pool.renumbered(new_rows, len(rows)) for pool in stored.pools]).plain()


def _compact(columns: Columns) -> Columns:
    loose = {name: compact for name, column in sorted(columns.loose.items()) if (compact := column.compact())._count}
    return Pooled(loose, [pool.compact() for pool in columns.pools])


def _joined_columns(starts: Sequence[int], parts: Sequence[Columns], size: int) -> Mapping[str, Column]:
    if any(part.pools for part in parts):  # a blank column is of no kind, and would keep its field out of the pools
        parts = [Pooled({name: c for name, c in part.loose.items() if not c.is_blank}, part.pools) for part in parts]
    placed = list(zip(starts, Pooled.aligned(parts), strict=True))
    loose: dict[str, list[tuple[int, Column]]] = {}
    for start, part in placed:
        for name, column in part.loose.items():
            loose.setdefault(name, []).append((start, column))
    by_kind = ([(start, pool) for start, part in placed for pool in part.of_kind(kind)] for kind in KINDS)
    pools = [CellPool.joined(alike, size) for alike in by_kind if alike]
    return Pooled({name: joined(loose[name], size) for name in sorted(loose)}, pools).plain()
