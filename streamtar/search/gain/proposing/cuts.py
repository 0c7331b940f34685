"""Where a number may be cut: near quantiles, more finely in the tails, and always at a round value."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from streamtar.core.arrays import Floats
from streamtar.summary.grid import roundest

Entry = TypeVar("Entry", np.float64, np.int64)

MAX_QUANTILES = 96  # with the cuts in the tails and beside common values, a bin's number still fits in a byte
MIN_QUANTILES = 24  # so every hour of the day has a bin
ROWS_PER_QUANTILE = 10  # finer cuts through a small table fit its noise
MAX_TAIL_HALVINGS = 12  # the outermost quantiles are halved again and again, since causes often sit in a tail
MIN_ROWS_IN_TAIL = 8  # fewer could hardly be significant


def round_cuts(values: Floats, counts: Floats) -> Floats:
    """At most 250 ascending cuts among distinct ascending `values`, which occur `counts` times."""
    below = counts.cumsum()[:-1]  # how many events lie below each gap between neighbouring values
    total = float(counts.sum())
    quantiles = int(min(max(total / ROWS_PER_QUANTILE, MIN_QUANTILES), MAX_QUANTILES))
    if len(values) <= quantiles + 1:
        return roundest(values[:-1].copy(), values[1:].copy())
    step = total / quantiles
    tail = [mark for times in range(MAX_TAIL_HALVINGS, 0, -1) if (mark := step / 2**times) >= MIN_ROWS_IN_TAIL]
    inner = (np.arange(1.5, quantiles - 1) * step).tolist()
    marks = [*tail, *inner, *(total - mark for mark in reversed(tail))]
    # Cut once between each two marks, wherever that is roundest, and on both sides of a value that fills two bins.
    gaps = distinct(below.searchsorted([marks[0] / 2, *marks, (total + marks[-1]) / 2]))
    common = (counts >= 2 * step).nonzero()[0]
    beside = np.concatenate([common[common > 0] - 1, common[common < len(below)]])
    return distinct(
        roundest(values[np.concatenate([gaps[:-1], beside])], values[np.concatenate([gaps[1:], beside + 1])])
    )


def distinct(values: NDArray[Entry]) -> NDArray[Entry]:
    """As `np.unique`, which takes several times as long on a short array."""
    values = np.sort(values)
    return np.concatenate([values[:1], values[1:][values[1:] != values[:-1]]])
