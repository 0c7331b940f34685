"""Where a number may be cut: near quantiles, more finely in the tails, and always at a round value."""

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.summary.grid import roundest

MOST_QUANTILES = 96
FEWEST_QUANTILES = 24
ROWS_A_QUANTILE = 10  # finer cuts through a small table fit its noise
FEWEST_IN_TAIL = 8


def round_cuts(values: Floats, counts: Floats) -> Floats:
    """At most 250 ascending cuts among distinct ascending `values`."""
    below = np.cumsum(counts)[:-1]  # how many events lie below each gap between neighbouring values
    total = float(counts.sum())
    quantiles = int(np.clip(total / ROWS_A_QUANTILE, FEWEST_QUANTILES, MOST_QUANTILES))
    if len(values) <= quantiles + 1:
        return roundest(values[:-1].copy(), values[1:].copy())
    step = total / quantiles
    tail = step / 2.0 ** np.arange(1, 13)
    tail = tail[tail >= FEWEST_IN_TAIL]
    marks = np.concatenate([tail[::-1], (np.arange(1, quantiles - 1) + 0.5) * step, total - tail])
    marks = np.concatenate([[marks[0] / 2], marks, [(total + marks[-1]) / 2]])
    # One cut between each two marks, wherever it is roundest, and one on either side of each common value.
    gaps = np.unique(np.searchsorted(below, marks))
    common = np.flatnonzero(counts >= 2 * step)
    beside = np.concatenate([common - 1, common])
    beside = beside[(beside >= 0) & (beside < len(below))]
    return np.unique(roundest(values[np.append(gaps[:-1], beside)], values[np.append(gaps[1:], beside + 1)]))
