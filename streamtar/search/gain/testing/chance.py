"""Whether chance could explain a rule's excess, allowing for all the rules that could have been found.

Evidence is measured as *surprise*: minus the log of the probability that a random set of events does as well. The test
is a Chernoff bound on the events' own values, so it holds for skewed and rare ones, where z and t tests do not.
Bonferroni's correction covers the search.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamtar.core.arrays import Codes, Floats, Mask, kernel
from streamtar.evidence.targets import Target

ALPHA = 0.003  # for one poll. The bound and the correction are both loose, and that slack covers repeated polls.
# Terms are grouped by the leading bits of their float32 form: the sign, the exponent, and two bits more.
DROPPED_BITS = 21
BUCKETS = 2 ** (32 - DROPPED_BITS)
TILT_RANGE = (1 / 4096, 16)  # around the tilt that is best for normal values; a heavy tail needs a far smaller one
TILT_STEPS = 12  # of bisection, which finds the best tilt to within 0.3%


def needed_surprise(log_alternatives: Sequence[float], attributes: int) -> float:
    """The surprise that makes a rule significant, given the log of the alternatives to each of its conditions."""
    size = len(log_alternatives)
    # Rules of one condition get half of ALPHA, rules of two a quarter, and so on.
    return sum(log_alternatives) + math.log(math.comb(max(attributes, size), size) * 2**size / ALPHA)


@dataclass(frozen=True, slots=True)
class Draw:
    """A random set like a rule's. Each event of a kind is chosen with that kind's share, and adds its term."""

    terms: Floats
    counts: Floats
    shares: Floats

    @property
    def variance(self) -> float:
        """The variance of the sum of the chosen terms."""
        return float((self.counts * self.shares * (1 - self.shares) * self.terms**2).sum())

    def surprise(self, excess: float) -> float:
        """A lower bound on the surprise of the set's sum beating its expectation by `excess`."""
        variance = self.variance
        if not (excess > 0 and variance > 0):
            return 0.0
        return _chernoff(self.terms, self.counts, self.shares, excess, excess / variance)


class NullModel:
    """What a target's rows would give if they were dealt out at random, within `strata`.

    Strata keep like with like. Inside a rule that is already listed, the outcome often varies far more than elsewhere.
    """

    def __init__(self, target: Target, strata: Codes | None = None) -> None:
        self._target = target
        self._strata = np.zeros(len(target.values), np.int32) if strata is None else strata
        self._sizes = np.bincount(self._strata, target.counts)
        self._means = np.bincount(self._strata, target.excesses) / np.maximum(self._sizes, np.finfo(float).tiny)
        terms = target.excesses / target.counts - self._means.take(self._strata)
        scaled = (terms / (np.abs(terms).max() or 1)).astype(np.float32)
        buckets = (scaled.view(np.uint32) >> DROPPED_BITS) + self._strata * np.int64(BUCKETS)
        counts = np.bincount(buckets, target.counts).astype(float, copy=False)
        used = np.flatnonzero(counts)
        self._counts, self._stratum_of = counts[used], used // BUCKETS
        self._terms = np.bincount(buckets, terms * target.counts)[used] / self._counts

    def surprise(self, inside: Mask, side: int) -> float:
        """The surprise of the rows `inside` on one side, beside random sets as large in each stratum."""
        rows = np.flatnonzero(inside)
        chosen = np.bincount(self._strata.take(rows), self._target.counts.take(rows), len(self._sizes))
        excess = float(self._target.excesses.take(rows).sum() - (chosen * self._means).sum())
        shares = np.minimum(chosen[self._stratum_of] / self._sizes[self._stratum_of], 1)
        return Draw(side * self._terms, self._counts, shares).surprise(side * excess)

    def draw_of(self, share: float, side: int) -> Draw:
        """A random set with that share of all events."""
        return Draw(side * self._terms, self._counts, np.full(len(self._terms), min(share, 1.0)))


def worst_case_draw(events: float, share: float, variance: float, highest: float) -> Draw:
    """A draw from the most dangerous values that have a given variance and highest deviation (Bennett's case)."""
    high = variance / (variance + highest**2)
    return Draw(np.array([highest, -variance / highest]), events * np.array([high, 1 - high]), np.full(2, share))


@kernel
def _chernoff(terms: Floats, counts: Floats, shares: Floats, excess: float, guess: float) -> float:
    """Chernoff's exponent, at the best tilt."""
    best = 0.0
    low, tilt, high = guess * TILT_RANGE[0], guess, guess * TILT_RANGE[1]
    for _ in range(TILT_STEPS):
        exponent, slope = tilt * excess, excess
        for at in range(len(terms)):
            x, share = tilt * terms[at], shares[at]
            if 0 < share < 1:
                chosen, passed = share * math.exp(min(x, 0.0)), (1 - share) * math.exp(min(-x, 0.0))
                exponent -= counts[at] * (math.log(chosen + passed) + max(x, 0.0) - share * x)
                slope -= counts[at] * terms[at] * (chosen / (chosen + passed) - share)
        best = max(best, exponent)
        low, high = (tilt, high) if slope > 0 else (low, tilt)
        tilt = math.sqrt(low * high)
    return best
