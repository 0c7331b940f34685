"""Counts of harmed events whose rate is itself uncertain. They are beta-binomial; variances are of the log odds."""

import math
from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Codes, Floats, Mask, Rows

BURST_ODDS, BURST_VARIANCE = 3.0, 1.0  # of the bursts that even a healthy group has now and then


class Proportions(NamedTuple):
    """Some groups of events, and how many of each were harmed."""

    harmed: Floats
    events: Floats

    def take(self, chosen: Mask | Rows | Codes) -> "Proportions":
        """Some of the groups."""
        return Proportions(self.harmed[chosen], self.events[chosen])

    def excess(self, rates: Floats) -> Floats:
        """How many more were harmed than were due."""
        return np.maximum(self.harmed - self.events * rates, 0)

    def likelihoods(self, rates: Floats, variances: Floats | float) -> Floats:
        """The log likelihood of each count, but for a term that depends on neither argument."""
        from scipy.special import betaln  # slow to import, and only totals need it

        yeses, noes = np.array([rates, 1 - rates]) * events_worth(rates, variances)
        return np.asarray(betaln(yeses + self.harmed, noes + self.events - self.harmed) - betaln(yeses, noes))

    def with_bursts(self, rates: Floats, variances: Floats, chance: float, size: float = math.inf) -> Floats:
        """The same, if each count has that chance of being a burst. An excess beyond `size` gets rare quickly."""
        calm = self.likelihoods(rates, variances)
        burst = self.likelihoods(times_odds(rates, BURST_ODDS), variances + BURST_VARIANCE) - self.excess(rates) / size
        return np.asarray(np.logaddexp(math.log1p(-chance) + calm, math.log(chance) + burst))

    def bound(self, side: int) -> Floats:
        """Each rate, two standard errors up or down. On the arcsine scale, all rates have the same."""
        angles = np.arcsin(np.sqrt((self.harmed + 0.25) / (self.events + 0.5)))
        return np.asarray(np.sin((angles + side / np.sqrt(self.events + 0.5)).clip(0, math.pi / 2)) ** 2)


def times_odds(rates: Floats, factors: Floats | float) -> Floats:
    """Rates whose odds are so many times as great."""
    return rates * factors / (1 + rates * (factors - 1))


def events_worth(rates: Floats, variances: Floats | float) -> Floats:
    """How many events would tell each rate to within that variance."""
    return np.asarray(np.maximum(1 / (variances * rates * (1 - rates)), 1))
