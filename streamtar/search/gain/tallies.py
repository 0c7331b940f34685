"""What the search adds up over a set of events, and what follows from those four sums."""

import numpy as np

from streamtar.core.arrays import Floats, kernel

# With w an event's weight and y its target less the baseline, the sums of: w, w * y, (w * y) ** 2, and 1.
WEIGHT, EXCESS, SQUARES, ROWS = range(4)
DOUBT = 4  # a handful of events that happen to agree still have noise: this many imaginary ones at the baseline


def tallies_of(targets: Floats, weights: Floats) -> Floats:
    """One row for each event."""
    excess = weights * (targets - (weights * targets).sum() / weights.sum())
    return np.column_stack([weights, excess, excess * excess, np.ones(len(weights))])


@kernel
def noise(excess: float, squares: float, rows: float) -> float:
    """The variance of `excess - lift * weight / 2`, which is how chance moves a set's score."""
    return max(squares - 0.75 * excess * excess / (rows + DOUBT), 0.0)
