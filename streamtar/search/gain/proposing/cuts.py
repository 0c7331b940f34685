"""Where a number may be cut: near quantiles, more finely in the tails, and always at a round value."""

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.summary.grid import roundest

MAX_QUANTILES = 96  # with the cuts in the tails and beside common values, a bin's number still fits in a byte
MIN_QUANTILES = 24  # so every hour of the day has a bin
ROWS_PER_QUANTILE = 10  # finer cuts through a small table fit its noise
MAX_TAIL_HALVINGS = 12  # the outermost quantiles are halved again and again, since causes often sit in a tail
MIN_ROWS_IN_TAIL = 8  # fewer could hardly be significant


def round_cuts(values: Floats, counts: Floats) -> Floats:
    """At most 250 ascending cuts among distinct ascending `values`, which occur `counts` times."""
    below = np.cumsum(counts)[:-1]  # how many events lie below each gap between neighbouring values
    total = float(counts.sum())
    quantiles = int(np.clip(total / ROWS_PER_QUANTILE, MIN_QUANTILES, MAX_QUANTILES))
    if len(values) <= quantiles + 1:
        return roundest(values[:-1].copy(), values[1:].copy())
    step = total / quantiles
    tail = step / 2.0 ** np.arange(1, MAX_TAIL_HALVINGS + 1)
    tail = tail[tail >= MIN_ROWS_IN_TAIL]
    marks = np.concatenate([tail[::-1], (np.arange(1, quantiles - 1) + 0.5) * step, total - tail])
    marks = np.concatenate([[marks[0] / 2], marks, [(total + marks[-1]) / 2]])
    # Cut once between each two marks, wherever that is roundest, and on both sides of a value that fills two bins.
    gaps = np.unique(np.searchsorted(below, marks))
    common = np.flatnonzero(counts >= 2 * step)
    beside = np.concatenate([common - 1, common])
    beside = beside[(beside >= 0) & (beside < len(below))]
    return np.unique(roundest(values[np.append(gaps[:-1], beside)], values[np.append(gaps[1:], beside + 1)]))
