"""A list of rules in which each says something new."""

import numpy as np

from streamtar.arrays import Floats, sum_by
from streamtar.search.gain.members import Bits, Members, overlaps, rows_of
from streamtar.search.gain.tallies import EXCESS, WEIGHT, noise

MOST_OVERLAP = 0.7  # Jaccard, in the sample: a little under the promised 0.75, to allow for its error
NEWS = 3.0  # standard errors of excess that the listed rules do not account for
MOSTLY_OWN = 0.75


class Shortlist:
    def __init__(self, members: Members) -> None:
        self.members = members
        self._bits = np.empty((0, len(members.everyone)), np.uint64)
        self._weights: list[float] = []
        self.forget_effects()

    def forget_effects(self) -> None:
        """From now on, the rules listed so far explain nothing. Later ones still may not overlap them."""
        self._strata = np.zeros(len(self.members.tallies), np.int32)  # each event's first rule, from 1
        self._lifts: Floats = np.zeros(1)

    def overlaps(self, bits: Bits) -> bool:
        rough = overlaps(bits, self._bits)
        if rough.max(initial=0) > 0.95:
            return True
        suspects = np.flatnonzero(rough > 0.3).tolist()
        own = self.members.tally(bits)[WEIGHT] if suspects else 0.0
        for at in suspects:
            both = self.members.tally(bits & self._bits[at])[WEIGHT]
            if both > MOST_OVERLAP * (own + self._weights[at] - both):
                return True
        return False

    def explains(self, bits: Bits, tally: Floats) -> bool:
        """Whether a rule looks good only because its events are also in listed rules, as their shadow."""
        rows = rows_of(bits)
        if not len(rows):
            return False
        weights = self.members.tallies[:, WEIGHT][rows]
        expected = tally[WEIGHT] * (weights * self._lifts.take(self._strata[rows])).sum() / weights.sum()
        own = tally[EXCESS] - expected
        return bool(own < MOSTLY_OWN * tally[EXCESS] and own < NEWS * np.sqrt(noise(*tally[EXCESS:])))

    def add(self, bits: Bits) -> None:
        self._bits = np.vstack([self._bits, bits])
        self._weights.append(self.members.tally(bits)[WEIGHT])
        rows = rows_of(bits)
        self._strata[rows[self._strata[rows] == 0]] = len(self._lifts)
        sums = sum_by(self._strata, self.members.tallies, len(self._lifts))
        self._lifts = sums[:, EXCESS] / np.maximum(sums[:, WEIGHT], 1e-300)
