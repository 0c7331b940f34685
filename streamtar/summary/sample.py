"""A weighted sample of whole events, by priority sampling (Duffield, Lund and Thorup).

An event's priority is its importance over a uniform draw, and the sample is all events above a threshold.
Guarantee: with `weights`, any subset's count and sums are unbiased, also across merges.
Memory: at most `size` events, and fewer if they would pass `max_bytes`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streamtar.core.arrays import Floats, Rows
from streamtar.core.columns import Batch
from streamtar.summary.draws import draws


@dataclass(frozen=True)
class Sample:
    events: Batch  # in order of arrival
    ordinals: Rows  # -1 for an event that was merged in from another stream
    importances: Floats
    priorities: Floats
    threshold: float  # 0 while no event has been left out

    @classmethod
    def of(cls, events: Batch, first: int, importances: Floats) -> "Sample":
        ordinals = np.arange(first, first + len(events))
        return cls(events, ordinals, importances, importances / draws(events, ordinals), 0.0)

    @classmethod
    def empty(cls, goals: int, threshold: float = 0.0) -> "Sample":
        return cls(Batch.empty(goals), np.empty(0, np.int64), np.empty(0), np.empty(0), threshold)

    @classmethod
    def merge(cls, parts: Sequence["Sample"], size: int, max_bytes: int) -> "Sample":
        threshold = max(part.threshold for part in parts)
        rivals = np.concatenate([part.priorities[part.priorities > threshold] for part in parts])
        model = max(parts, key=len)  # its bytes an event are the first guess at how many will fit
        while True:
            size = min(size, int(0.98 * max_bytes * len(model) / max(model.nbytes, 1)))
            if len(rivals) > size:
                threshold = float(np.partition(rivals, -size - 1)[-size - 1])
            model = cls._joined([part.above(threshold) for part in parts])
            if model.nbytes <= max_bytes:
                return model

    @classmethod
    def levelled(cls, parts: Sequence["Sample"], size: int) -> list["Sample"]:
        """The same samples with the same weights, rescaled so that a merge thins only those that are too dense.

        A plain merge thins all to the sparsest, so one late event in an old slice would empty a recent window.
        """
        priorities = np.concatenate([part.priorities for part in parts])
        level = float(np.partition(priorities, -size - 1)[-size - 1]) if len(priorities) > size else 1.0
        return [part if part.threshold <= level else part._scaled(level / part.threshold) for part in parts]

    def _scaled(self, by: float) -> "Sample":
        return Sample(self.events, self.ordinals, self.importances * by, self.priorities * by, self.threshold * by)

    @classmethod
    def _joined(cls, parts: Sequence["Sample"]) -> "Sample":
        parts = [part for part in parts if len(part)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        return cls(
            Batch.concat([part.events for part in parts]),
            np.concatenate([part.ordinals for part in parts]),
            np.concatenate([part.importances for part in parts]),
            np.concatenate([part.priorities for part in parts]),
            parts[0].threshold,
        )

    def above(self, threshold: float) -> "Sample":
        """The smaller sample that a threshold at least as high leaves."""
        return replace(self.take(np.flatnonzero(self.priorities > threshold)), threshold=threshold)

    def __len__(self) -> int:
        return len(self.ordinals)

    def take(self, rows: Rows) -> "Sample":
        """The events at `rows`, which ascend."""
        if len(rows) == len(self):
            return self
        events = self.events.take(rows).compact()
        return Sample(events, self.ordinals[rows], self.importances[rows], self.priorities[rows], self.threshold)

    @property
    def weights(self) -> Floats:
        """How many of the stream's events each one stands for."""
        return np.maximum(1, self.threshold / self.importances)

    @cached_property
    def nbytes(self) -> int:
        return self.events.nbytes + 24 * len(self)
