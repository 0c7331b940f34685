"""Each goal's lowest and highest outcomes, which tell a wild outcome from a merely rare one.

Guarantee: exact, in any order and across any merge. Memory: 34 numbers a goal.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamtar.core.arrays import Floats, Mask

MAX_OUTLIERS = 16  # at either end of a goal; the inner range lies between the outcomes next in line
FENCE_REACH = 3  # a wild outcome lies more than this many inner ranges outside the inner range


@dataclass(frozen=True, slots=True)
class Extremes:
    ends: Floats  # a column a goal, ascending: every outcome, until there are too many, and then both ends

    @classmethod
    def of(cls, outcomes: Floats) -> "Extremes":
        ends = np.sort(outcomes, axis=0)
        if len(ends) > 2 * (MAX_OUTLIERS + 1):
            ends = np.concatenate([ends[: MAX_OUTLIERS + 1], ends[-MAX_OUTLIERS - 1 :]])
        return cls(ends)

    @classmethod
    def merge(cls, parts: Sequence["Extremes"]) -> "Extremes":
        return cls.of(np.concatenate([part.ends for part in parts]))

    def may_be_outlier(self, outcomes: Floats) -> Mask:
        """Which events might be wild. More events only widen the fence, so the others never will be."""
        if len(self.ends) < 2 * (MAX_OUTLIERS + 1):
            return np.ones(len(outcomes), bool)
        low, high = self._fence(MAX_OUTLIERS)
        return np.asarray(((outcomes < low) | (outcomes > high)).any(axis=1))

    def winsorized_range(self, events: int) -> tuple[Floats, Floats]:
        """Each goal's lowest and highest outcome once the wild ones are clipped."""
        low, high = self._fence(min(MAX_OUTLIERS, events // 20))
        lowest, highest = self.ends[0], self.ends[-1]
        varies = high > low  # if nearly all outcomes are equal, the others are the rare failures that users seek
        return np.where(varies, np.maximum(low, lowest), lowest), np.where(varies, np.minimum(high, highest), highest)

    def _fence(self, outside: int) -> tuple[Floats, Floats]:
        low, high = self.ends[outside], self.ends[-1 - outside]
        return low - FENCE_REACH * (high - low), high + FENCE_REACH * (high - low)
