"""What a search seeks to raise."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamtar.core.arrays import Floats, Mask, kernel
from streamtar.core.goals import bore
from streamtar.evidence.evidence import Evidence, unseen_per_event
from streamtar.summary.extremes import FENCE_REACH

SENTINEL_SHARE = 0.001  # of events, at either end; more than this is a real part of the distribution
SENTINEL_DISTANCE = 1000  # times the range of the other outcomes, which no honest tail reaches
QUICK_ROWS = 256  # enough to estimate quartiles, and so to skip a full sort where there is no sentinel


@dataclass(frozen=True)
class Target:
    """A value for each row, in order of arrival.

    A row holds `counts` observed events, usually one. With those that sampling left out, it stands for `weights`.
    """

    values: Floats
    weights: Floats
    counts: Floats

    def with_values(self, values: Floats) -> "Target":
        """Another target over the same rows."""
        return Target(values, self.weights, self.counts)

    def take(self, chosen: Mask) -> "Target":
        """The same target over some of the rows."""
        return Target(self.values[chosen], self.weights[chosen], self.counts[chosen])

    def mean_and_variance(self, chosen: Mask) -> tuple[float, float]:
        """The mean value of some rows, and the variance of that mean. Without any, they are 0 and infinite."""
        if not chosen.any():
            return 0.0, math.inf
        part = self.take(chosen)
        return float(part.values[0] - part.deviations[0]), float((part.excesses**2 / part.counts).sum()) / part.total**2

    @cached_property
    def total(self) -> float:
        """How many events the rows stand for."""
        return float(self.weights.sum())

    @cached_property
    def deviations(self) -> Floats:
        """Each value less the weighted mean."""
        return self.values - float(np.einsum("i,i", self.weights, self.values)) / self.total

    @cached_property
    def excesses(self) -> Floats:
        """Each row's weighted deviation. They add up to zero."""
        return self.weights * self.deviations

    @cached_property
    def tallies(self) -> Floats:
        """For each row: its weight, its excess, each observed event's squared excess, and its observed events."""
        return _tallies(*map(np.ascontiguousarray, (self.weights, self.excesses, self.counts)))

    @cached_property
    def variance(self) -> float:
        """The weighted variance of the values."""
        return float(np.einsum("i,i", self.excesses, self.deviations)) / self.total

    @cached_property
    def unseen(self) -> float:
        """How many events were left out of the sample for each ordinary one that is in it."""
        return unseen_per_event(self.weights, self.counts)


@kernel
def _tallies(weights: Floats, excesses: Floats, counts: Floats) -> Floats:
    tallies = np.empty((len(weights), 4))
    for row in range(len(weights)):
        tallies[row, 0], tallies[row, 1] = weights[row], excesses[row]
        tallies[row, 2], tallies[row, 3] = np.square(excesses[row]) / counts[row], counts[row]
    return tallies


def up_target(evidence: Evidence) -> tuple[Target, bool]:
    """Each sampled event's up, with outliers clipped, and whether the tables agree with it.

    They do not if sentinels, such as 1e9 for a timeout, are too many to be held outside them. Those are clipped here.
    """
    outcomes, weights, winsorized = evidence.rows.outcomes, evidence.weights, evidence.extremes(winsorized=True)
    goals = zip(outcomes.T, *winsorized, strict=True)
    lows, highs = np.array([_without_sentinels(values, weights, low, high) for values, low, high in goals]).T
    up = bore(evidence.goals, outcomes, lows, highs)
    target = Target(up, weights * (evidence.events / weights.sum()), evidence.counts)
    return target, np.array_equal([lows, highs], winsorized)


def _without_sentinels(values: Floats, weights: Floats, low: float, high: float) -> tuple[float, float]:
    few = np.sort(values[:: len(values) // QUICK_ROWS + 1])
    if high - low <= SENTINEL_DISTANCE * (few[-1 - len(few) // 4] - few[len(few) // 4]):
        return low, high
    order = np.argsort(values)
    shares = np.cumsum(weights[order]) / weights.sum()
    inner_low, inner_high = values[order[np.searchsorted(shares, [SENTINEL_SHARE, 1 - SENTINEL_SHARE])]]
    inner = inner_high - inner_low
    if not 0 < SENTINEL_DISTANCE * inner < high - low:
        return low, high
    return max(low, inner_low - FENCE_REACH * inner), min(high, inner_high + FENCE_REACH * inner)
