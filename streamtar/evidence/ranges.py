"""The ranges of the published methods: equal-frequency bins, single categories, and "is missing"."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow.compute as pc

from streamtar.core.arrays import Codes, Floats, Labels, Mask, Rows
from streamtar.core.columns import NO_LABELS, Column
from streamtar.core.conditions import Condition, Interval, Missing, Values
from streamtar.core.spelling import spell
from streamtar.summary.fields import Field
from streamtar.summary.grid import roundest

# From distinct ascending values, their counts and a number of bins, to ascending cuts.
Cutter: TypeAlias = Callable[[Floats, Floats, int], Floats]


def equal_frequency(values: Floats, counts: Floats, bins: int) -> Floats:
    """The roundest cut in each gap that lies nearest to a quantile.

    >>> equal_frequency(np.array([1.0, 2.5, 3.7, 8.2]), np.ones(4), 2)
    array([3.])
    """
    gaps = np.arange(len(values) - 1)
    if len(values) > bins:
        below = np.cumsum(counts)[:-1]
        gaps = np.unique(np.searchsorted((below[:-1] + below[1:]) * bins, 2 * np.arange(1, bins) * counts.sum()))
    return roundest(values[gaps], values[gaps + 1])


@dataclass(frozen=True, slots=True)
class Ranges:
    """One field's ranges, which do not overlap: those of its numbers, then its words, and last its missing cells."""

    field: Field
    starts: Floats  # each bin's lowest value or, in a category, each number that is a value
    words: Labels
    sums: Floats  # a row for each range
    exact: Mask  # by range: False where some of its events may have been evicted

    @classmethod
    def of(cls, field: Field, bins: int, cut: Cutter = equal_frequency) -> "Ranges":
        """The ranges of a field's table. `cut` divides a number into at most `bins` of them."""
        numbers, texts = field.table.numbers, field.table.texts
        starts, words, sums, slack = np.empty(0), NO_LABELS, [], np.empty(0)
        if numbers and len(numbers.edges) and field.type == "number":
            starts = np.append(numbers.edges[0], cut(numbers.edges, numbers.sums[:, 0], bins))
            sums.append(np.add.reduceat(numbers.sums, np.searchsorted(numbers.edges, starts)))
        elif numbers and not numbers.level:
            starts = numbers.edges
            sums.append(numbers.sums)
        if texts and not (field.declared and field.type == "number"):
            words, slack = texts.labels, texts.slack
            sums.append(texts.sums)
        exact = np.concatenate([np.ones(len(starts), bool), slack == 0, [True]])
        return cls(field, starts, words, np.concatenate([*sums, [field.table.missing]]), exact)

    def __len__(self) -> int:
        return len(self.sums)

    @property
    def occupied(self) -> Rows:
        """The ranges that hold an event."""
        return np.flatnonzero(self.sums[:, 0])

    def condition(self, at: int) -> Condition:
        """The condition that selects one range."""
        name, starts = self.field.name, self.starts
        if at == len(self) - 1:
            return Missing(name)
        if at >= len(starts):
            return Values.of(name, [self.words[at - len(starts)].as_py()])
        if self.field.type != "number":
            return Values.of(name, [spell(starts[at])])
        low = float(starts[at]) if at or len(starts) == 1 else None
        return Interval(name, low, float(starts[at + 1]) if at + 1 < len(starts) else None)

    def locate(self, cells: Column) -> Codes:
        """The range that each cell is in, or -1 for a value that has none."""
        cells = self.field.clean(cells)
        numbers, codes = cells.dense_numbers(), cells.dense_codes()
        found = np.where(cells.present(), np.int32(-1), np.int32(len(self) - 1))
        if numbers is not None and len(self.starts):
            at = np.searchsorted(self.starts[1:], numbers, "right")
            known = ~np.isnan(numbers) if self.field.type == "number" else self.starts[at] == numbers
            np.copyto(found, at, "unsafe", known)
        if codes is not None and len(self.words):
            positions = pc.index_in(cells.labels, self.words).to_numpy(zero_copy_only=False)  # NaN for a new word
            at = np.append(np.nan_to_num(positions + len(self.starts), nan=-1), -1)
            np.copyto(found, at.astype(np.int32)[codes], where=codes >= 0)
        return found
