"""One field's numbers, tallied on the grid.

Guarantee: every bin's sums are exact, and the table is the same for any order of events and across any merge.
Memory: at most `cap` bins, unless values span so many powers of ten that one digit needs more.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamtar.core.arrays import Floats, group, sum_by
from streamtar.summary.grid import COARSEST, lower_edges


@dataclass(frozen=True, slots=True)
class NumberTable:
    """The sums of each occupied bin at one of the grid's levels, in no particular order."""

    level: int
    edges: Floats  # each occupied bin's lower edge; at level 0, the values themselves
    sums: Floats

    @classmethod
    def of(cls, numbers: Floats, terms: Floats, level: int) -> tuple["NumberTable", Floats]:
        """Add up `terms` by the bin of each number. Returns the table, and the sums of the rows that hold no number."""
        codes, edges = group(lower_edges(numbers, level) if level else numbers)
        sums = sum_by(codes, terms, len(edges))
        return cls(level, edges.copy(), sums[:-1]), sums[-1]

    @classmethod
    def merge(cls, parts: Sequence["NumberTable"], cap: int) -> "NumberTable":
        """The table of all the parts' events, at the finest level that they share and that needs at most `cap` bins."""
        table = parts[0]
        if len(parts) > 1:
            level = max(part.level for part in parts)
            edges = [part.edges if part.level == level else lower_edges(part.edges, level) for part in parts]
            joined, _ = cls.of(np.concatenate(edges), np.concatenate([part.sums for part in parts]), 0)
            table = cls(level, joined.edges, joined.sums)
        return table if len(table.edges) <= cap else table._coarsened(cap)

    def _coarsened(self, cap: int) -> "NumberTable":
        def fits(level: int) -> bool:
            return len(group(lower_edges(self.edges, level))[1]) <= cap

        level = bisect_left(range(COARSEST), True, lo=min(self.level + 1, COARSEST), key=fits)
        return self.of(self.edges, self.sums, level)[0]

    def ordered(self) -> "NumberTable":
        """The same table with its edges ascending."""
        order = np.argsort(self.edges)
        return NumberTable(self.level, self.edges[order], self.sums.take(order, 0))

    def splits_at(self, cut: float | None) -> bool:
        """Whether no bin straddles `cut`, so that the sums on either side are exact. None is an open end."""
        return cut is None or bool(lower_edges(np.array([cut], float), self.level)[0] == cut)

    @property
    def nbytes(self) -> int:
        """The bytes of its edges and sums."""
        return self.edges.nbytes + self.sums.nbytes
