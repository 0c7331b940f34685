"""One field's text values, counted by a mergeable form of Space-Saving.

Guarantee: up to `cap` distinct values, all sums are exact. Past it, a value whose count exceeds `floor` is in the
table however late it first came, and its count is short by at most its `slack`.
Memory: at most `cap` values. Ties at the cap all go, so a field of unique ids keeps next to nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from streamtar.core.arrays import Codes, Floats, Labels, Rows, sum_by
from streamtar.core.columns import unite


@dataclass(frozen=True, slots=True)
class TextTable:
    labels: Labels
    sums: Floats
    slack: Floats  # how many of each value's events may have been evicted before
    floor: float  # the most events that a value outside the table can have had
    evicted: Floats  # the sums of all events whose values were evicted

    @classmethod
    def of(cls, codes: Codes, labels: Labels, terms: Floats) -> tuple["TextTable", Floats]:
        """The table, and the sums of the rows that hold no text."""
        sums = sum_by(codes, terms, len(labels))
        table = cls(labels, sums[:-1], np.zeros(len(labels)), 0.0, np.zeros(terms.shape[1]))
        used = np.flatnonzero(table.sums[:, 0])
        return table if len(used) == len(labels) else table.take(used), sums[-1]

    @classmethod
    def merge(cls, parts: Sequence["TextTable"], cap: int) -> "TextTable":
        parts = [part if len(part.labels) <= cap else part._trimmed(cap) for part in parts]
        if len(parts) == 1:
            return parts[0]
        labels, positions = unite([part.labels for part in parts])
        codes, floor = np.concatenate(positions), sum(part.floor for part in parts)
        sums = sum_by(codes, np.concatenate([part.sums for part in parts]), len(labels))[:-1]
        slack = np.full(len(labels), floor)
        if floor:
            slack += np.bincount(codes, np.concatenate([part.slack - part.floor for part in parts]), len(labels))
        table = cls(labels, sums, slack, floor, np.sum([part.evicted for part in parts], axis=0))
        return table if len(labels) <= cap else table._trimmed(cap)

    def _trimmed(self, cap: int) -> "TextTable":
        most = self.sums[:, 0] + self.slack
        floor = float(np.sort(most)[-cap - 1])
        kept = self.take(np.flatnonzero(most > floor))
        evicted = self.evicted + np.einsum("i,ij->j", (most <= floor).astype(float), self.sums)
        return TextTable(kept.labels, kept.sums, kept.slack, max(floor, self.floor), evicted)

    def take(self, rows: Rows) -> "TextTable":
        return TextTable(self.labels.take(rows), self.sums.take(rows, 0), self.slack[rows], self.floor, self.evicted)

    def ordered(self) -> "TextTable":
        return self.take(pc.sort_indices(self.labels).to_numpy().astype(np.int64))

    @property
    def nbytes(self) -> int:
        return int(self.labels.nbytes) + self.sums.nbytes + self.slack.nbytes
