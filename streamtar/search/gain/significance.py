"""Whether chance could explain a rule's excess, allowing for all the rules that could have been found.

The test is a Chernoff bound on the events' own outcomes, so it holds for skewed and rare ones, where z and t tests
do not. Bonferroni's correction covers the search.
"""

import math
from collections.abc import Sequence

import numpy as np

from streamtar.core.arrays import Floats, kernel

ALPHA = 0.003  # for one poll. The bound and the correction are both loose, and that slack covers repeated polls.
STEPS = 64  # the middle of the outcomes is kept in this many groups, and the tails ever more finely


def threshold(log_alternatives: Sequence[float], attributes: int) -> float:
    """The surprise that a rule needs, given the log of the alternatives to each of its conditions."""
    size = len(log_alternatives)
    # Rules of each size get half of what is left of ALPHA.
    return sum(log_alternatives) + math.log(math.comb(max(attributes, size), size) * 2**size / ALPHA)


class Chance:
    """What sums of randomly chosen events can reach. Each event adds a term, and all terms add up to zero."""

    def __init__(self, terms: Floats, counts: Floats) -> None:
        self.terms, self.counts = terms, counts
        self.events, self.squares = float(counts.sum()), float((counts * terms * terms).sum())

    @classmethod
    def of(cls, terms: Floats, weights: Floats | None = None) -> "Chance":
        order = np.arange(0) if weights is None else np.argsort(terms)
        terms, weights = (np.sort(terms), np.ones(len(terms))) if weights is None else (terms[order], weights[order])
        tail = np.geomspace(1, max(len(terms) / 8, 1), 32).astype(int)
        starts = np.concatenate([np.arange(STEPS) * len(terms) // STEPS, tail, len(terms) - tail])
        starts = np.unique(starts[starts < len(terms)])
        counts = np.add.reduceat(weights, starts)
        return cls(np.add.reduceat(terms * weights, starts) / counts, counts)

    @classmethod
    def at_worst(cls, events: float, variance: float, highest: float) -> "Chance":
        """The most dangerous outcomes that have a given variance and highest term (Bennett's case)."""
        share = variance / (variance + highest**2)
        return cls(np.array([highest, -variance / highest]), events * np.array([share, 1 - share]))

    def is_surprised(self, excess: float, events: float, needed: float) -> bool:
        """Whether that many events reach that excess with a probability under exp(-needed)."""
        if not self.may_be_surprised(excess, events, needed):
            return False
        tilt = excess / self._variance(events)  # the best one if outcomes were normal
        return _reaches(self.terms, self.counts, events / self.events, excess, tilt, needed)

    def may_be_surprised(self, excess: float, events: float, needed: float) -> bool:
        """A quick screen: whether normal outcomes would give half the surprise."""
        variance = self._variance(events)
        return bool(excess > 0 and variance > 0 and excess * excess >= needed * variance)

    def _variance(self, events: float) -> float:
        share = events / self.events
        return share * (1 - share) * self.squares


@kernel
def _reaches(terms: Floats, counts: Floats, share: float, excess: float, guess: float, needed: float) -> bool:
    """Whether Chernoff's exponent reaches `needed` at any tilt, each event being chosen with probability `share`."""
    low, tilt, high = guess / 4096, guess, guess * 16
    for _ in range(12):
        exponent, slope = tilt * excess, excess
        for at in range(len(terms)):
            x = tilt * terms[at]
            chosen, passed = share * math.exp(min(x, 0.0)), (1 - share) * math.exp(min(-x, 0.0))
            exponent -= counts[at] * (math.log(chosen + passed) + max(x, 0.0) - share * x)
            slope -= counts[at] * terms[at] * (chosen / (chosen + passed) - share)
        if exponent >= needed:
            return True
        low, high = (tilt, high) if slope > 0 else (low, tilt)
        tilt = math.sqrt(low * high)
    return False
