"""Each goal's lowest and highest outcomes, which tell an outlier from an outcome that is merely rare.

Guarantee: exact, in any order and across any merge.
Memory: at most `MAX_ENDS` numbers a goal.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamtar.core.arrays import Floats, Mask

MAX_OUTLIERS = 16  # at either end of a goal: more than this many are a mode of the data, not accidents
MAX_ENDS = 2 * (MAX_OUTLIERS + 1)  # the possible outliers, and the two outcomes that bound the inner range
EVENTS_PER_OUTLIER = 20  # in a short stream, at most 5% of the events at either end are outliers
FENCE_REACH = 3  # an outlier lies more than this many inner ranges outside the inner range, as in Tukey's far fence


@dataclass(frozen=True, slots=True)
class Extremes:
    """Both ends of each goal's sorted outcomes. The *inner range* is what is left without the possible outliers."""

    ends: Floats  # a column a goal, ascending: every outcome, until there are too many, and then both ends

    @classmethod
    def of(cls, outcomes: Floats, counts: Floats | None = None) -> "Extremes":
        """The extremes of an array of rows by goals. A row is one event, or as many as its entry in `counts`."""
        if counts is not None:  # write out the rows at either end, as far as they can matter
            order = np.argsort(outcomes, axis=0)
            rows = np.union1d(order[: MAX_ENDS // 2], order[-MAX_ENDS // 2 :])
            outcomes = outcomes[rows].repeat(np.ceil(np.minimum(counts[rows], MAX_ENDS)).astype(int), axis=0)
        ends = np.sort(outcomes, axis=0)
        if len(ends) > MAX_ENDS:
            ends = np.concatenate([ends[: MAX_ENDS // 2], ends[-MAX_ENDS // 2 :]])
        return cls(ends)

    @classmethod
    def merge(cls, parts: Sequence["Extremes"]) -> "Extremes":
        """The extremes of all the parts' events together."""
        return cls.of(np.concatenate([part.ends for part in parts]))

    def may_be_outlier(self, outcomes: Floats) -> Mask:
        """Which events might be outliers. More events only widen the fence, so the others never will be."""
        if len(self.ends) < MAX_ENDS:
            return np.ones(len(outcomes), bool)
        low, high = self._fence(MAX_OUTLIERS)
        return np.asarray(((outcomes < low) | (outcomes > high)).any(axis=1))

    def winsorized_range(self, events: float) -> tuple[Floats, Floats]:
        """Each goal's lowest and highest outcome once the outliers among so many events are clipped to the fence."""
        low, high = self._fence(min(MAX_OUTLIERS, int(events // EVENTS_PER_OUTLIER)))
        lowest, highest = self.ends[0], self.ends[-1]
        varies = high > low  # if nearly all outcomes are equal, the others are the rare failures that users seek
        return np.where(varies, np.maximum(low, lowest), lowest), np.where(varies, np.minimum(high, highest), highest)

    def _fence(self, outside: int) -> tuple[Floats, Floats]:
        low, high = self.ends[outside], self.ends[-1 - outside]
        return low - FENCE_REACH * (high - low), high + FENCE_REACH * (high - low)
