"""One field's cells.

Types belong to cells, not to columns, so no cell's reading depends on its neighbours or on where a batch was cut.
A field that few events have stores only those cells and their rows.
"""

from collections.abc import Sequence
from itertools import accumulate
from operator import getitem
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamtar.core.arrays import Codes, Entry, Floats, Labels, Mask, Rows, kernel, owned, recode
from streamtar.core.columns.labels import NO_LABELS, labels_nbytes, listed, only_used, unite
from streamtar.core.narrow import (
    Narrow,
    has_number,
    integer_type,
    narrow_codes,
    narrow_numbers,
    wide_codes,
    wide_numbers,
)

StoredRows: TypeAlias = NDArray[np.int32]  # ascending: the rows whose cells a sparse column stores
EVERY_ROW: StoredRows = np.empty(0, np.int32)  # in place of None, for which each loop would be compiled again
# A column is sparse if at most one row in this many has a value. A stored row costs four bytes, so from here on
# even cells of one byte take no more room than they would densely.
SPARSE_RATIO = 5


class Column:
    """One field's cells. Each holds a number, a text or a timestamp, or is missing.

    Parameters
    ----------
    size
        How many cells there are. Each array below has this length, or is None if no cell is of its kind.
    numbers
        Finite, or NaN where the cell is no number.
    codes
        Positions in `labels`, or -1 where the cell is no text.
    labels
        The distinct texts. Some may be unused.
    instants
        Timestamps in epoch seconds, or NaN.

    A sparse column is built from its values alone, with `at`:

    >>> Column(2, np.array([7.0, 9.0])).at(np.array([1, 3]), size=5).dense_numbers()
    array([nan,  7., nan,  9., nan])
    """

    __slots__ = ("_codes", "_count", "_instants", "_is_compact", "_is_packed", "_numbers", "_rows", "labels", "size")

    def __init__(
        self,
        size: int,
        numbers: Floats | None = None,
        codes: Codes | None = None,
        labels: Labels = NO_LABELS,
        instants: Floats | None = None,
    ) -> None:
        self.size, self.labels = size, labels
        self._numbers: Narrow | None = numbers
        self._codes: Narrow | None = codes
        self._instants = instants
        self._rows: StoredRows | None = None  # None if the arrays have an entry for every row
        self._count: int | None = None  # how many cells hold a value; set only if each array holds some
        self._is_compact = self._is_packed = False  # known to be what `compact` and `packed` return

    def at(self, rows: Rows | StoredRows | None, size: int) -> "Column":
        """These cells at the ascending `rows` of a column of `size`, whose other cells are missing.

        It undoes `parts`, so None stands for every row.
        """
        if rows is None:
            return self
        stored = rows if self._rows is None else rows[self._rows]
        return self._placed(size, None if len(stored) == size else stored.astype(np.int32, copy=False))

    def parts(self) -> tuple[StoredRows | None, "Column"]:
        """The rows that are stored, or None for all, and a column of just their cells. Every other cell is missing.

        Work that starts here costs in proportion to the stored cells, where `dense_numbers` costs `size`.
        """
        return (None, self) if self._rows is None else (self._rows, self._placed(len(self._rows), None))

    # Reading cells

    def dense_numbers(self) -> Floats | None:
        """Each cell's number, or NaN where it holds none. None if the column has no numbers."""
        return None if self._numbers is None else self._spread(wide_numbers(self._numbers), np.nan)

    def dense_codes(self) -> Codes | None:
        """Each cell's position in `labels`, or -1 where it holds no text. None if the column has no texts."""
        return None if self._codes is None else self._spread(wide_codes(self._codes), -1)

    def dense_instants(self) -> Floats | None:
        """Each cell's timestamp in epoch seconds, or NaN where it holds none. None if the column has no timestamps."""
        return None if self._instants is None else self._spread(self._instants, np.nan)

    def present(self) -> Mask:
        """Which cells hold a value of any kind."""
        found = np.zeros(self._stored, bool) if self._codes is None else self._codes >= 0
        for numbers in (self._numbers, self._instants):
            if numbers is not None:
                found |= has_number(numbers)
        return self._spread(found, False)

    def between(self, low: float, high: float) -> Mask:
        """Which cells hold a number that is at least `low` and below `high`."""
        if self._numbers is None:
            return np.zeros(self.size, bool)
        numbers = wide_numbers(self._numbers)
        return self._spread((numbers >= low) & (numbers < high), False)

    def is_in(self, labels: Sequence[str], numbers: Sequence[float]) -> Mask:
        """Which cells hold one of these texts or one of these numbers."""
        found = np.zeros(self._stored, bool)
        if self._codes is not None:
            found |= np.append(listed(self.labels, labels), False).take(self._codes)
        if self._numbers is not None and len(numbers):
            found |= np.isin(wide_numbers(self._numbers), numbers)
        return self._spread(found, False)

    def changes(self) -> Mask | None:
        """Where a cell differs from the one before it, by number or else by text. None if it has neither."""
        cells = self.dense_codes() if self._numbers is None else self.dense_numbers()
        return None if cells is None else cells[1:] != cells[:-1]

    @property
    def is_blank(self) -> bool:
        """Whether the column has no array at all, as a compact one without any value has not."""
        return self._numbers is None and self._codes is None and self._instants is None

    @property
    def stored_cells(self) -> int:
        """How many cells take up memory."""
        return 0 if self.is_blank else self._stored

    @property
    def nbytes(self) -> int:
        """The bytes of its arrays and labels."""
        total = 0 if self._codes is None else labels_nbytes(self.labels)
        for array in (self._rows, self._numbers, self._codes, self._instants):
            if array is not None:
                total += array.nbytes
        return total

    def is_sound(self) -> bool:
        """Whether its arrays fit together. Compiled loops trust them, so a decoded column is checked first."""
        rows, codes, shape = self._rows, self._codes, (self._stored,)
        arrays = [array for array in (rows, self._numbers, codes, self._instants) if array is not None]
        return (
            isinstance(self.labels, pa.StringArray)
            and all(array.shape == shape for array in arrays)
            and (self._numbers is None or self._numbers.dtype.name in ("float64", "int32", "int16", "int8"))
            and (self._instants is None or self._instants.dtype == np.float64)
            and (codes is None or (codes.dtype.kind == "i" and _all_within(codes, -1, len(self.labels))))
            and (rows is None or (_all_within(rows, 0, self.size) and bool((rows[1:] > rows[:-1]).all())))
        )

    # Making other columns

    def take(self, rows: Rows | slice) -> "Column":
        """The cells at `rows`, which may come in any order and may repeat."""
        if isinstance(rows, slice):
            return self._sliced(rows)
        if self._rows is None:
            return self._picked(rows, len(rows), None)
        if not len(self._rows):
            return Column(len(rows))
        entries = np.searchsorted(self._rows[:-1], rows)
        found = np.flatnonzero(self._rows[entries] == rows)
        return self._picked(entries[found], len(rows), found.astype(np.int32))

    def without(self, label: str) -> "Column":
        """The same cells, but missing where they hold this text."""
        if self._codes is None or (code := pc.index(self.labels, label).as_py()) < 0:
            return self
        column = self._placed(self.size, self._rows)
        column._codes = np.where(self._codes == code, -1, self._codes).astype(self._codes.dtype, copy=False)
        column._count = None
        return column

    def compact(self) -> "Column":
        """The same cells without unused labels and arrays, so that nothing of other events is kept.

        The result is sparse or dense by its cells alone, however they were stored before.
        """
        if self._is_compact:
            return self
        column = self._placed(self.size, self._rows)
        count = column._drop_unused()
        if not count:
            column = Column(self.size)
        elif count * SPARSE_RATIO > self.size:
            column = column._densely()
        elif count < column._stored:
            entries = column._placed(column._stored, None).present().nonzero()[0]
            rows = entries.astype(np.int32) if self._rows is None else self._rows.take(entries)
            column = column._picked(entries, self.size, rows)
        column._count = count
        column._is_compact = True
        return column

    def packed(self) -> "Column":
        """The compact column in its narrowest types, for keeping. Its `nbytes` depends on its cells alone."""
        if self._is_packed:
            return self
        column = self.compact()
        column = column._placed(column.size, column._rows) if column is self else column
        if column._numbers is not None:
            column._numbers = owned(narrow_numbers(column._numbers))
        if column._codes is not None:
            column._codes = owned(narrow_codes(column._codes, len(column.labels)))
        if column._instants is not None:
            column._instants = owned(column._instants)
        column._is_compact = column._is_packed = True
        return column

    @classmethod
    def concat(cls, parts: Sequence["Column"]) -> "Column":
        """Join columns end to end, in fresh arrays."""
        starts = list(accumulate((part.size for part in parts), initial=0))
        return joined(list(zip(starts, parts, strict=False)), starts[-1])

    # How cells are stored

    @property
    def _stored(self) -> int:
        return self.size if self._rows is None else len(self._rows)

    def _placed(self, size: int, rows: StoredRows | None) -> "Column":
        """The same arrays, as the cells at `rows` of a column of `size`."""
        column = Column(size, self._numbers, self._codes, self.labels, self._instants)
        column._rows, column._count = rows, self._count
        return column

    def _picked(self, entries: Rows | StoredRows | slice, size: int, rows: StoredRows | None) -> "Column":
        """Some entries of the arrays, as the cells at `rows` of a column of `size`."""
        stored = size if rows is None else len(rows)
        if not stored:
            return Column(size)
        numbers, codes, instants = self._numbers, self._codes, self._instants
        pick: Any = getitem if isinstance(entries, slice) else np.ndarray.take
        column = Column(
            size,
            None if numbers is None else pick(numbers, entries),
            None if codes is None else pick(codes, entries),
            self.labels,
            None if instants is None else pick(instants, entries),
        )
        column._rows = rows
        if self._count == self._stored and (numbers is None) + (codes is None) + (instants is None) == 2:
            column._count = stored  # the only array has no gap, and so no part of it has
            column._is_compact = codes is None and (rows is None or stored * SPARSE_RATIO <= size)
        return column

    def _sliced(self, rows: slice) -> "Column":
        wanted = range(self.size)[rows]
        if wanted == range(self.size):
            return self
        if self._rows is None:
            return self._picked(rows, len(wanted), None)
        if wanted.step != 1:
            return self.take(np.array(wanted, np.int64))
        first, last = self._rows.searchsorted(np.array([wanted.start, wanted.stop], np.int32)).tolist()
        return self._picked(slice(first, last), len(wanted), self._rows[first:last] - wanted.start)

    def _renumbered(self, new_rows: StoredRows, size: int) -> "Column":
        """A sparse column's `take`, given each row's number among those taken, or -1."""
        assert self._rows is not None
        entries, rows = surviving(self._rows, new_rows)
        return self._picked(entries, size, rows)

    def _spread(self, entries: NDArray[Entry], missing: float) -> NDArray[Entry]:
        """An array with an entry for each stored cell, as one with an entry for each row."""
        if self._rows is None:
            return entries
        dense = np.full(self.size, missing, entries.dtype)
        dense[self._rows] = entries
        return dense

    def _densely(self) -> "Column":
        if self._rows is None:
            return self
        return Column(self.size, self.dense_numbers(), self.dense_codes(), self.labels, self.dense_instants())

    def _drop_unused(self) -> int:
        """Drop the arrays and labels that no cell uses, in place. Returns how many cells hold a value."""
        if self._codes is not None:
            self._codes, self.labels = only_used(self._codes, self.labels)
        if self._codes is None or not len(self.labels):
            self._codes, self.labels = None, NO_LABELS
        if self._count is not None:
            return self._count
        texts = 0 if self._codes is None else np.count_nonzero(self._codes >= 0)
        numbers = 0 if self._numbers is None else np.count_nonzero(has_number(self._numbers))
        instants = 0 if self._instants is None else np.count_nonzero(has_number(self._instants))
        self._numbers, self._instants = self._numbers if numbers else None, self._instants if instants else None
        return int(texts + numbers + instants)


def joined(placed: Sequence[tuple[int, Column]], size: int) -> Column:
    """A column of `size` in which each part starts at its given row. Every other cell is missing."""
    starts, parts, stored, count, is_compact = [], [], 0, 0, True
    for start, given in placed:
        # Uniting labels costs more than dropping those that are surely unused.
        part = given if given._codes is None or len(given.labels) <= len(given._codes) else given.compact()
        if cells := part.stored_cells:
            starts.append(start)
            parts.append(part)
            stored, count, is_compact = stored + cells, count + (part._count or 0), is_compact and part._is_compact
    if not stored:
        return Column(size)
    labels, codes = _joined_codes(parts)
    numbers = _joined_numbers([part._numbers for part in parts], parts)
    column = Column(size, numbers, codes, labels, _joined_numbers([part._instants for part in parts], parts))
    if stored < size:
        rows = [np.arange(part.size, dtype=np.int32) if part._rows is None else part._rows for part in parts]
        column._rows = np.concatenate([own + start if start else own for start, own in zip(starts, rows, strict=True)])
    if stored * SPARSE_RATIO > size:
        column = column._densely()
    if is_compact or all(part._count for part in parts):
        column._count, column._is_compact = count, is_compact and (count == stored or count * SPARSE_RATIO > size)
    return column


def _joined_numbers(arrays: Sequence[Narrow | None], parts: Sequence[Column]) -> Narrow | None:
    """Arrays of one type stay as narrow as they are."""
    widths = {0 if array is None else array.itemsize for array in arrays}
    if len(widths) == 1:
        return None if arrays[0] is None else np.concatenate(arrays)  # type: ignore[arg-type]
    pairs = zip(arrays, parts, strict=True)
    return np.concatenate([np.full(part._stored, np.nan) if own is None else wide_numbers(own) for own, part in pairs])


def _joined_codes(parts: Sequence[Column]) -> tuple[Labels, Narrow | None]:
    """Narrow codes stay so, as far as the labels allow."""
    lists = [part.labels for part in parts if part._codes is not None]
    if not lists:
        return NO_LABELS, None
    labels, positions = unite(lists)
    moves, codes = iter(positions), list[Narrow]()
    for part in parts:
        if part._codes is None:
            codes.append(np.full(part._stored, -1, np.int8))
        else:
            moved = next(moves)
            codes.append(part._codes if part.labels is labels else recode(wide_codes(part._codes), moved))
    is_narrow = any(part._codes is not None and part._codes.itemsize < 4 for part in parts)
    return labels, np.concatenate(codes, dtype=integer_type(len(labels)) if is_narrow else np.int32)


def _all_within(values: Narrow, low: int, high: int) -> bool:
    return bool(((values >= low) & (values < high)).all())


@kernel
def surviving(rows: StoredRows, new_rows: StoredRows) -> tuple[Rows, StoredRows]:
    """Of the stored rows that have a new number: their positions in `rows`, and those numbers."""
    entries, numbers = np.empty(len(rows), np.int64), np.empty(len(rows), np.int32)
    count = 0
    for entry in range(len(rows)):
        entries[count], numbers[count] = entry, new_rows[rows[entry]]
        count += numbers[count] >= 0
    return entries[:count], numbers[:count].copy()
