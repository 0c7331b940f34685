"""The outcome as *harm*, which is higher for worse, on the scales that `explain` searches."""

import numpy as np

from streamtar.core.arrays import Floats, Mask
from streamtar.core.goals import Goal

MIN_SKEW = 1.5  # an outcome is skewed if its upper tail reaches this many times as far from the median as its lower
TAIL_SHARE = 0.005  # of events; the tail is what lies beyond all the others
MAX_CLIPPED = 0.001  # of events at either end, so that no sentinel outweighs everything else
MIN_TAIL_VALUES = 20  # an outcome with fewer distinct values has no tail apart from its mean


def harm_of(goal: Goal, outcomes: Floats, worse: bool = True) -> Floats:
    """Durations and sizes are taken as logarithms, so that a quick route's doubling counts like a slow one's."""
    values = outcomes
    if has_tail(outcomes):
        lowest, low, middle, high, highest = np.quantile(outcomes, [MAX_CLIPPED, 0.01, 0.5, 0.99, 1 - MAX_CLIPPED])
        if lowest >= 0 and high - middle > MIN_SKEW * (middle - low):
            values = np.log(np.maximum(outcomes, np.quantile(outcomes[outcomes > 0], MAX_CLIPPED)))
        elif highest > lowest:
            values = np.clip(outcomes, 2 * lowest - highest, 2 * highest - lowest)
    return values if (goal.direction == "min") == worse else -values


def has_tail(outcomes: Floats) -> bool:
    """Whether the outcome is a measurement, rather than a class or a small count."""
    return len(np.unique(outcomes)) >= MIN_TAIL_VALUES


def tail_of(departures: Floats, weights: Floats, earlier: Mask) -> Floats:
    """How far each event lies into the tail: from 0 for most, to 1 for those that no `earlier` event went beyond.

    It is squared, since the start of the tail is mostly ordinary bad luck.
    """
    order = np.argsort(departures[earlier])
    beyond = 1 - np.cumsum(np.append(0, weights[earlier][order])) / weights[earlier].sum()
    shares = beyond[np.searchsorted(departures[earlier][order], departures)]
    return np.asarray(np.clip(1 - shares / TAIL_SHARE, 0, 1) ** 2)
