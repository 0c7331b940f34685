"""What the search over the sample seeks to raise."""

import numpy as np

from streamtar.core.arrays import Floats, Mask
from streamtar.core.goals import bore
from streamtar.evidence.evidence import Evidence
from streamtar.summary.extremes import FENCE_REACH

TAIL = 0.001  # of events, at either end
ABSURD = 1000  # times the range of the others
UNUSUAL = 5  # standard deviations


def up_of(evidence: Evidence) -> tuple[Floats, bool]:
    """Each sampled event's up, and whether the tables agree with it.

    They do not if sentinels, such as 1e9 for a timeout, are too many to hold outside them. Those are clipped here.
    """
    outcomes, weights = evidence.rows.outcomes, evidence.weights
    lows, highs = (ends.copy() for ends in evidence.extremes(winsorized=True))
    for at, values in enumerate(outcomes.T):
        middle = np.sort(values[:: len(values) // 256 + 1])
        if highs[at] - lows[at] > ABSURD * (middle[-1 - len(middle) // 4] - middle[len(middle) // 4]):
            order = np.argsort(values)
            shares = np.cumsum(weights[order]) / weights.sum()
            low, high = values[order[np.searchsorted(shares, [TAIL, 1 - TAIL])]]
            if 0 < ABSURD * (high - low) < highs[at] - lows[at]:
                lows[at], highs[at] = (
                    max(lows[at], low - FENCE_REACH * (high - low)),
                    min(highs[at], high + FENCE_REACH * (high - low)),
                )
    return bore(evidence.goals, outcomes, lows, highs), np.array_equal(
        [lows, highs], evidence.extremes(winsorized=True)
    )


def unusually_high(targets: Floats, weights: Floats) -> Mask:
    gaps = targets - np.average(targets, weights=weights)
    return np.asarray(gaps > UNUSUAL * np.sqrt(np.average(gaps * gaps, weights=weights)))
