"""A goal's distribution, as the bars of a histogram."""

import math
from itertools import pairwise

import numpy as np

from streamtar.core.arrays import Floats, Rows
from streamtar.core.goals import Goal
from streamtar.core.spelling import spell

BARS = 16  # about this many


def bars_of(goal: Goal, outcomes: Floats) -> tuple[list[str], Rows]:
    """The labels of a goal's histogram, and the bar that each sampled event is in."""
    if not len(outcomes):
        return [], np.empty(0, np.int64)
    if not goal.direction:
        return list(goal.labels if goal.classes else ("other", *goal.labels)), outcomes.astype(np.int64)
    ordered = np.sort(outcomes)
    values = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    if len(values) <= BARS:
        return [spell(value) for value in values], np.searchsorted(values, outcomes)
    # The outermost hundredth at either end goes into an open bar, and the others get one round width.
    low, high = ordered[len(ordered) // 100], ordered[-1 - len(ordered) // 100]
    low, high = (low, high) if low < high else (values[0], values[-1])
    rough = max((high - low) / BARS, abs(high) * 1e-11, 1e-300)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= 0.8 * rough)
    first, last = math.floor(low / step) + 1, math.ceil(high / step) - 1
    edges = [spell(float(f"{index * step:.14g}")) for index in range(first, max(first, last) + 1)]
    labels = [f"< {edges[0]}", *(f"{start} to {end}" for start, end in pairwise(edges)), f">= {edges[-1]}"]
    return labels, np.clip(np.floor(outcomes / step + 1e-9) - first + 1, 0, len(edges)).astype(np.int64)
