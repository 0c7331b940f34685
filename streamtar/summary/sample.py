"""A weighted sample of whole events, by priority sampling (Duffield, Lund and Thorup).

Guarantee: with `weights`, any subset's count and sums are unbiased, also across merges.
Memory: at most `size` events, and fewer if their cells would pass `max_bytes`. Absent fields cost nothing.

An event's priority is its importance over a uniform draw, and the sample is all events above a threshold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streamtar.core.arrays import Floats, Rows
from streamtar.core.columns import Batch
from streamtar.summary.draws import draws

FILL_SHARE = 0.98  # a sample that is too large aims a little below its budget, so that one cut is usually enough


@dataclass(frozen=True)
class Sample:
    """The sampled events, and for each the numbers that decide whether it stays."""

    events: Batch  # in order of arrival
    ordinals: Rows  # -1 for an event that was merged in from another stream
    importances: Floats
    priorities: Floats
    threshold: float  # 0 while no event has been left out

    @classmethod
    def of(cls, events: Batch, first: float, importances: Floats) -> "Sample":
        """All of the events, which are numbered from the ordinal `first`. A row of many is that much more important."""
        ordinals = events.ordinals(first)
        if events.counts is not None:
            importances = importances * np.maximum(events.counts, 1)
        return cls(events.packed(), ordinals, importances, importances / draws(events, ordinals), 0.0)

    @classmethod
    def empty(cls, goals: int, threshold: float = 0.0) -> "Sample":
        """No events. With an infinite threshold, none can ever enter."""
        return cls(Batch.empty(goals), np.empty(0, np.int64), np.empty(0), np.empty(0), threshold)

    @classmethod
    def merge(cls, parts: Sequence["Sample"], size: int, max_bytes: int) -> "Sample":
        """The events of highest priority among all parts: at most `size` of them, in at most `max_bytes`."""
        threshold = max(part.threshold for part in parts)
        while True:
            rivals = np.concatenate([part.priorities[part.priorities > threshold] for part in parts])
            if len(rivals) > size:
                threshold = _highest_left_out(rivals, size)
            merged = cls._joined([part._loosely_above(threshold) for part in parts])
            if merged.nbytes <= max_bytes:
                return merged
            parts, size = [merged], int(FILL_SHARE * len(merged) * max_bytes / merged.nbytes)

    @classmethod
    def levelled(cls, parts: Sequence["Sample"], size: int) -> list["Sample"]:
        """The same samples with the same weights, rescaled so that a merge thins only those that are too dense.

        A plain merge thins all to the sparsest, so one late event in an old slice would empty a recent window.
        """
        priorities = np.concatenate([part.priorities for part in parts])
        level = _highest_left_out(priorities, size) if len(priorities) > size else 1.0
        return [part if part.threshold <= level else part._scaled(level / part.threshold) for part in parts]

    def _scaled(self, by: float) -> "Sample":
        return Sample(self.events, self.ordinals, self.importances * by, self.priorities * by, self.threshold * by)

    @classmethod
    def _joined(cls, parts: Sequence["Sample"]) -> "Sample":
        parts = [part for part in parts if len(part)] or parts[:1]
        if len(parts) == 1:
            return parts[0]._packed()
        return cls(
            Batch.concat([part.events for part in parts]).packed(),
            np.concatenate([part.ordinals for part in parts]),
            np.concatenate([part.importances for part in parts]),
            np.concatenate([part.priorities for part in parts]),
            parts[0].threshold,
        )

    def above(self, threshold: float) -> "Sample":
        """The smaller sample that a threshold at least as high leaves."""
        return self._loosely_above(threshold)._packed()

    def _loosely_above(self, threshold: float) -> "Sample":
        """As `above`, but not yet packed, for a sample that is about to be joined to others."""
        return replace(self._at(np.flatnonzero(self.priorities > threshold)), threshold=threshold)

    def take(self, rows: Rows) -> "Sample":
        """The events at `rows`, which ascend."""
        return self._at(rows)._packed()

    def _at(self, rows: Rows) -> "Sample":
        if len(rows) == len(self):
            return self
        events = self.events.take(rows)
        return Sample(events, self.ordinals[rows], self.importances[rows], self.priorities[rows], self.threshold)

    def _packed(self) -> "Sample":
        return replace(self, events=self.events.packed())

    def __len__(self) -> int:
        return len(self.ordinals)

    @property
    def weights(self) -> Floats:
        """How many of the stream's events each row stands for: its own, and those of the rows left out."""
        weights = np.maximum(1, self.threshold / self.importances)
        return weights if self.events.counts is None else weights * self.events.counts

    @cached_property
    def nbytes(self) -> int:
        """Its bytes when packed. Budgets go by this, so they depend neither on batch sizes nor on a restart."""
        return self.events.packed().nbytes + self.ordinals.nbytes + self.importances.nbytes + self.priorities.nbytes


def _highest_left_out(priorities: Floats, size: int) -> float:
    """The threshold that leaves `size` events above it."""
    return float(np.partition(priorities, -size - 1)[-size - 1])
