"""Events that come in runs are fewer than they seem: neighbours share both their luck and their attributes."""

import math
from collections.abc import Mapping

import numpy as np

from streamtar.core.arrays import Floats, Rows, kernel
from streamtar.core.columns import Column

FEWEST_STRETCHES = 16
LEAKAGE = 1.2  # neighbouring details are not quite independent, so their sum falls short by about this much


class Runs:
    def __init__(self, weights: Floats, excesses: Floats, columns: Mapping[str, Column]) -> None:
        """Events are in order of arrival."""
        self.weights, self.excesses = weights.copy(), excesses.copy()
        products = self.excesses[1:] * self.excesses[:-1]
        likeness = products.mean() if len(products) else 0.0
        alike = products.sum() > 3 * math.sqrt((products * products).sum())
        self.exist = bool(alike) and not any(self._follow(column, likeness) for column in columns.values())
        # Where the stream is sorted by a number, a stretch of it is a range of that number, and no coincidence.
        self.sorted_by = {name for name, column in columns.items() if self.exist and _is_sorted(column)}

    def _follow(self, column: Column, likeness: float) -> bool:
        """Whether the runs are just this attribute's values, as in a table that is grouped by its cause.

        Then a value's events are all about as alike as neighbours are, and the likeness ends where the value does.
        """
        changes = column.changes()
        if changes is None or 2 * np.count_nonzero(changes) > column.size:
            return False
        starts = np.flatnonzero(np.append(True, changes))
        sizes, sums = np.diff(starts, append=column.size), np.add.reduceat(self.excesses, starts)
        squares = np.add.reduceat(self.excesses * self.excesses, starts)
        within = ((sums * sums - squares) / sizes).sum() / (sizes - 1).sum()
        means, pairs = sums / sizes, np.minimum(sizes[1:], sizes[:-1])
        across = (means[1:] * means[:-1] * pairs).sum() / max(pairs.sum(), 1)
        return bool(within > 0.85 * likeness and across < 0.4 * likeness)

    def inflation(self, rows: Rows) -> float:
        """How many times less surprising these events' excess is than it would be if they were shuffled."""
        if not 0 < len(rows) < len(self.weights):
            return 1.0
        as_is, without_rule, shuffled = _variances(self.weights, self.excesses, rows)
        if not without_rule > 0:
            return 1.0
        # Without the rule's own effect, a stream sorted by its cause is not mistaken for luck. But among few runs a
        # search can fit much of the luck itself. As in Student's t, the truth is the logarithmic mean of the two.
        fitted = max(as_is / without_rule - 1, 1e-9)
        return 1 + LEAKAGE * max(without_rule / shuffled * fitted / math.log1p(fitted) - 1, 0)


def _is_sorted(column: Column) -> bool:
    if (numbers := column.dense_numbers()) is None:
        return False
    earlier, later = numbers[:-1], numbers[1:]
    return bool((earlier <= later).all() or (earlier >= later).all())


@kernel
def _variances(weights: Floats, excesses: Floats, rows: Rows) -> tuple[float, float, float]:
    """Of the rows' excess by chance: as outcomes are; without the rows' own effect; and that, if shuffled.

    At each time scale, the outcomes' variation meets that of membership (as Haar details).
    """
    size, members = len(weights), np.zeros(len(weights))
    weight = excess = total = shuffled = 0.0
    for row in rows:
        members[row], weight, excess = 1, weight + weights[row], excess + excesses[row]
    for at in range(size):
        total += weights[at]
    share, outcomes = weight / total, np.empty(size)
    effect, unexplained = excess / (weight * (1 - share)), len(rows) * (1 - len(rows) / size)
    for at in range(size):
        outcomes[at] = excesses[at] - weights[at] * (members[at] - share) * effect
        shuffled += outcomes[at] ** 2
    shuffled *= unexplained / size
    own = (effect * total / size) ** 2  # what a step in membership adds to the outcomes' variation
    variance = fitted = level = finer = 0.0
    span = 1  # events in each of the sums that are left
    while size >= 2 * FEWEST_STRETCHES:
        size, span, finer, level, met = size // 2, 2 * span, level, 0.0, 0.0
        for at in range(size):
            one, other = np.uint64(2 * at), np.uint64(2 * at + 1)
            level += (outcomes[one] - outcomes[other]) ** 2
            met += (members[one] - members[other]) ** 2
            outcomes[at], members[at] = outcomes[one] + outcomes[other], members[one] + members[other]
        level, met = level / (span * size), met / span
        variance, fitted, unexplained = variance + level * met, fitted + own * met * met / size, unexplained - met
    # Scales too long to measure are taken to be like the longest that were.
    variance += max(level, finer) * unexplained
    return variance + fitted + own * unexplained**2 / size, variance, shuffled
