"""The sampled events of two windows, side by side."""

from collections.abc import Sequence

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch
from streamtar.core.conditions import Condition, matches
from streamtar.core.queries import Selection
from streamtar.evidence.evidence import Evidence
from streamtar.evidence.targets import Target
from streamtar.summary.fields import Field


class Comparison:
    """The rows of an earlier window followed by those of a later one. Each must have some."""

    def __init__(self, before: Evidence, after: Evidence) -> None:
        self.before, self.after = self.both = before, after
        self.rows = Batch.concat([before.rows, after.rows])
        self.later = np.arange(len(self.rows)) >= len(before.rows)
        self.sides = ~self.later, self.later  # the rows of each

    def attributes(self, selection: Selection) -> list[Field]:
        """The selected attributes, without the clock's: the hour tells any two windows apart, and says nothing."""
        whole = self.after.whole
        clock = whole.clock_attributes - set(selection.attributes)
        return [field for field in whole.attributes(selection) if field.name not in clock]

    def target(self, values: Floats) -> Target:
        """A target over the rows of both windows."""
        weights, counts = zip(*((side.weights, side.counts) for side in self.both), strict=True)
        return Target(values, np.concatenate(weights), np.concatenate(counts))

    def is_later(self) -> Target:
        """1 for a row of the later window and 0 for the others, with the two windows weighing the same."""
        weights = np.concatenate([side.weights / side.weights.sum() for side in self.both])
        counts = np.concatenate([self.before.counts, self.after.counts])
        return Target(self.later.astype(float), weights * (counts.sum() / 2), counts)

    def shares(self, conditions: Sequence[Condition]) -> list[float]:
        """The share of each window's events that meet the conditions."""
        return [
            min(float(side.weights[matches(conditions, side.rows)].sum() / side.weights.sum()), 1) for side in self.both
        ]
