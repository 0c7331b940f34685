"""One field's text values, counted by a mergeable form of Space-Saving.

Guarantee: while the distinct values fit, all sums are exact. Past that, a value whose count exceeds `floor` is in
the table however late it first came, and its count is short by at most its `slack`.
Memory: at most `cap` values, and `TEXT_BYTES_PER_ENTRY` times `cap` bytes of text, or `MIN_TEXT_BYTES` if that is
more. Ties at the limit all go, so a field of unique ids keeps next to nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from streamtar.core.arrays import Codes, Floats, Labels, Rows, sum_by
from streamtar.core.columns import label_offsets, labels_nbytes, unite

TEXT_BYTES_PER_ENTRY = 128  # about a user agent or a URL. A field of longer texts keeps fewer of them
MIN_TEXT_BYTES = 2**14  # so that even the smallest table holds a few texts of any allowed length


def max_text_bytes(cap: int) -> int:
    """The most text that a table of at most `cap` values may hold."""
    return max(cap * TEXT_BYTES_PER_ENTRY, MIN_TEXT_BYTES)


@dataclass(frozen=True, slots=True)
class TextTable:
    """The sums of each frequent text, and bounds on what eviction has lost."""

    labels: Labels
    sums: Floats  # a row for each label
    slack: Floats  # how many of each value's events may have been evicted before
    floor: float  # the most events that a value outside the table can have had
    evicted: Floats  # the sums of all events whose values were evicted

    @classmethod
    def of(cls, codes: Codes, labels: Labels, terms: Floats) -> tuple["TextTable", Floats]:
        """The exact table of some events, of any size, and the sums of the rows that hold no text."""
        sums = sum_by(codes, terms, len(labels))
        table = cls(labels, sums[:-1], np.zeros(len(labels)), 0.0, np.zeros(terms.shape[1]))
        used = table.sums[:, 0].nonzero()[0]
        return table if len(used) == len(labels) else table.take(used), sums[-1]

    @classmethod
    def merge(cls, parts: Sequence["TextTable"], cap: int) -> "TextTable":
        """The table of all the parts' events, within the memory that `cap` allows."""
        parts = [part._within(cap) for part in parts]
        if len(parts) == 1:
            return parts[0]
        labels, positions = unite([part.labels for part in parts])
        codes, floor = np.concatenate(positions), sum(part.floor for part in parts)
        sums = sum_by(codes, np.concatenate([part.sums for part in parts]), len(labels))[:-1]
        slack = np.full(len(labels), floor)  # a part that lacks a value may have evicted up to its floor of it
        if floor:
            slack += np.bincount(codes, np.concatenate([part.slack - part.floor for part in parts]), len(labels))
        return cls(labels, sums, slack, floor, sum([part.evicted for part in parts[1:]], parts[0].evicted))._within(cap)

    def _within(self, cap: int) -> "TextTable":
        """Evict the rarest values until the others fit."""
        max_bytes = max_text_bytes(cap)
        if len(self.labels) <= cap and self.labels.get_total_buffer_size() <= max_bytes:
            return self
        max_counts, lengths = self.sums[:, 0] + self.slack, np.diff(label_offsets(self.labels))
        commonest = np.argsort(-max_counts)
        fitting = min(cap, int(np.searchsorted(lengths[commonest].cumsum(), max_bytes, "right")))
        if fitting == len(self.labels):
            return self
        floor = float(max_counts[commonest[fitting]])
        kept = self.take(np.flatnonzero(max_counts > floor))
        evicted = self.evicted + np.einsum("i,ij->j", (max_counts <= floor).astype(float), self.sums)
        return TextTable(kept.labels, kept.sums, kept.slack, max(floor, self.floor), evicted)

    def take(self, rows: Rows) -> "TextTable":
        """The entries at `rows`. The others are dropped, not evicted."""
        return TextTable(self.labels.take(rows), self.sums.take(rows, 0), self.slack[rows], self.floor, self.evicted)

    def ordered(self) -> "TextTable":
        """The same table with its labels sorted."""
        return self.take(pc.sort_indices(self.labels).to_numpy().astype(np.int64))

    @property
    def nbytes(self) -> int:
        """The bytes of its labels and sums."""
        return labels_nbytes(self.labels) + self.sums.nbytes + self.slack.nbytes
