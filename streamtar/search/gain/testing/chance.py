"""Whether chance could explain a rule's excess, allowing for all the rules that could have been found.

Evidence is measured as *surprise*: minus the log of the probability that a random set of events does as well. The test
is a Chernoff bound on the events' own values, so it holds for skewed and rare ones, where z and t tests do not.
Bonferroni's correction covers the search.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamtar.core.arrays import Codes, Floats, Mask, Rows, kernel
from streamtar.evidence.targets import Target
from streamtar.search.gain.bits import bits_of, rows_of
from streamtar.search.gain.objective import COUNT, EXCESS

ALPHA = 0.003  # for one poll. The bound and the correction are both loose, and that slack covers repeated polls.
TINY = np.finfo(np.float64).tiny
# Terms are grouped by the leading bits of their float32 form: the sign, the exponent, and two bits more.
DROPPED_BITS = 21
BUCKETS = 2 ** (32 - DROPPED_BITS)
TILT_RANGE = (1 / 4096, 16)  # around the tilt that is best for normal values; a heavy tail needs a far smaller one
MAX_TILT_STEPS = 12  # enough for bisection alone to find the best tilt to within 0.3%
TOLERANCE = 1e-4  # of a surprise; no further step is taken for less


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
        self._tallies = target.tallies
        self._strata = np.zeros(len(target.values), np.int32) if strata is None else strata
        self._sizes, excesses = _by_stratum(
            self._tallies, self._strata, np.arange(len(self._strata)), int(self._strata.max()) + 1
        )
        self._means = excesses / np.maximum(self._sizes, np.finfo(float).tiny)
        counts, sums = _by_bucket(self._tallies, self._strata, self._means)
        used = np.flatnonzero(counts > 0)
        self._counts, self._stratum_of, self._terms = counts[used], used // BUCKETS, sums[used] / counts[used]
        self.squares = float((self._counts * self._terms**2).sum())  # of every event's term

    def surprise(self, inside: Mask, side: int) -> float:
        """The surprise of the rows `inside` on one side, beside random sets as large in each stratum."""
        chosen, excesses = _by_stratum(self._tallies, self._strata, rows_of(bits_of(inside)), len(self._sizes))
        excess = float((excesses - chosen * self._means).sum())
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
def _by_stratum(tallies: Floats, strata: Codes, rows: Rows, size: int) -> tuple[Floats, Floats]:
    """Some rows' observed events and excess in each stratum."""
    counts, excesses = np.zeros(size), np.zeros(size)
    for at in range(len(rows)):
        row = np.uint64(rows[at])
        counts[np.uint32(strata[row])] += tallies[row, COUNT]
        excesses[np.uint32(strata[row])] += tallies[row, EXCESS]
    return counts, excesses


@kernel
def _by_bucket(tallies: Floats, strata: Codes, means: Floats) -> tuple[Floats, Floats]:
    """The events in each stratum's buckets, and the sum of their terms: each one's excess over its stratum's mean."""
    terms, largest = np.empty(len(strata)), TINY
    for row in range(len(strata)):
        terms[row] = tallies[row, EXCESS] / tallies[row, COUNT] - means[np.uint32(strata[row])]
        largest = max(largest, abs(terms[row]))
    counts, sums = np.zeros(len(means) * BUCKETS), np.zeros(len(means) * BUCKETS)
    for row in range(len(strata)):
        leading = np.float32(terms[row] / largest).view(np.uint32) >> DROPPED_BITS
        bucket = np.uint64(strata[row] * BUCKETS + leading)
        counts[bucket] += tallies[row, COUNT]
        sums[bucket] += tallies[row, COUNT] * terms[row]
    return counts, sums


@kernel
def _chernoff(terms: Floats, counts: Floats, shares: Floats, excess: float, guess: float) -> float:
    """Chernoff's exponent, at the best tilt. Newton's method finds that, or bisection where a step overshoots."""
    best = 0.0
    low, tilt, high = guess * TILT_RANGE[0], guess, guess * TILT_RANGE[1]
    for _ in range(MAX_TILT_STEPS):
        exponent, slope, curvature = tilt * excess, excess, 0.0
        for at in range(len(terms)):
            x, share = tilt * terms[at], shares[at]
            if 0 < share < 1:
                small = math.exp(-abs(x))
                chosen, passed = (share, (1 - share) * small) if x > 0 else (share * small, 1 - share)
                tilted = chosen / (chosen + passed)  # the chance of being chosen, under the tilt
                exponent -= counts[at] * (math.log(chosen + passed) + max(x, 0.0) - share * x)
                slope -= counts[at] * terms[at] * (tilted - share)
                curvature += counts[at] * np.square(terms[at]) * tilted * (1 - tilted)
        best, step = max(best, exponent), slope / curvature
        if slope * step < TOLERANCE * exponent:
            break
        low, high = (tilt, high) if slope > 0 else (low, tilt)
        tilt = tilt + step if low < tilt + step < high else math.sqrt(low * high)
    return best
