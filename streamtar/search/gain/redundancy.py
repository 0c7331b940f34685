"""A list of rules in which each says something new."""

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.search.gain.members import Bits, Members, bits_of, most_overlap, rows_of
from streamtar.search.gain.tallies import EXCESS, WEIGHT, noise

MOST_OVERLAP = 0.7  # Jaccard, in the sample: a little under the promised 0.75, to allow for its error
MOST_OVERLAP_OF_KIN = 0.2  # on the same attributes, more is the same rule with its cuts moved
NEWS = 3.0  # standard errors of excess that the listed rules do not account for
MOSTLY_OWN = 0.75
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly over 0 to 1


class Shortlist:
    def __init__(self, members: Members) -> None:
        self.members = members
        # Thinning events in proportion to their weights leaves a uniform sample, in which bits can just be counted.
        self._weights = weights = members.tallies[:, WEIGHT].copy()
        spread = np.arange(len(weights)) * GOLDEN
        heavy = min(weights.max(), 2 * (weights * weights).sum() / weights.sum())  # a few heavier ones do not count
        self._uniform = bits_of((spread - np.floor(spread)) * heavy <= weights)
        self._bits = self._uniform_bits = np.empty((0, len(members.everyone)), np.uint64)
        self._attributes: list[set[str]] = []
        self.forget_effects()

    def forget_effects(self) -> None:
        """From now on, the rules listed so far explain nothing. Later ones still may not overlap them."""
        self._strata = np.zeros(len(self.members.tallies), np.int64)  # each event's first rule, from 1
        self._unlisted = self.members.everyone
        self._tallies: Floats = self.members.tally(self._unlisted)[None]  # by stratum

    def overlaps(self, bits: Bits, attributes: set[str]) -> bool:
        uniform = bits & self._uniform
        # A rare rule may have few events in the uniform part, so all of its events are compared too.
        if most_overlap(uniform, self._uniform_bits) > MOST_OVERLAP or most_overlap(bits, self._bits) > 0.9:
            return True
        kin = [at for at, others in enumerate(self._attributes) if others == attributes]
        return bool(kin) and most_overlap(uniform, self._uniform_bits[kin]) > MOST_OVERLAP_OF_KIN

    def explains(self, bits: Bits, tally: Floats) -> bool:
        """Whether a rule looks good only because its events are also in listed rules, as their shadow."""
        rows = rows_of(bits)
        if not len(rows):
            return False
        weights = np.bincount(self._strata.take(rows), self._weights.take(rows), len(self._tallies))
        lifts = self._tallies[:, EXCESS] / np.maximum(self._tallies[:, WEIGHT], 1e-9)
        expected = tally[WEIGHT] * (weights * lifts).sum() / weights.sum()
        own = tally[EXCESS] - expected
        return bool(own < MOSTLY_OWN * tally[EXCESS] and own < NEWS * np.sqrt(noise(*tally[EXCESS:])))

    def add(self, bits: Bits, attributes: set[str]) -> None:
        self._attributes.append(attributes)
        self._bits = np.vstack([self._bits, bits])
        self._uniform_bits = self._bits & self._uniform
        fresh, self._unlisted = bits & self._unlisted, self._unlisted & ~bits
        self._strata[rows_of(fresh)] = len(self._tallies)
        tally = self.members.tally(fresh)
        self._tallies = np.vstack([self._tallies[0] - tally, self._tallies[1:], tally])
