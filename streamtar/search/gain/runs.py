"""Events that come in runs are fewer than they seem: neighbours share both their luck and their attributes."""

import math
from collections.abc import Iterable

import numpy as np

from streamtar.arrays import Floats, Rows, kernel
from streamtar.columns import Column

FEWEST_STRETCHES = 16


class Runs:
    def __init__(self, weights: Floats, excesses: Floats, columns: Iterable[Column]) -> None:
        """Events are in order of arrival."""
        self.weights, self.excesses = weights.copy(), excesses.copy()
        products = self.excesses[1:] * self.excesses[:-1]
        alike = products.sum() > 3 * math.sqrt((products * products).sum())
        self.exist = bool(alike) and not any(self._follow(column, products.mean()) for column in columns)

    def _follow(self, column: Column, likeness: float) -> bool:
        """Whether the runs are just this attribute's values, as in a table that is grouped by its cause.

        Then a value's events are all about as alike as neighbours are, and the likeness ends where the value does.
        """
        cells = column.codes if column.numbers is None else column.numbers
        if cells is None or 2 * np.count_nonzero(changes := cells[1:] != cells[:-1]) > len(cells):
            return False
        starts = np.flatnonzero(np.append(True, changes))
        sizes, sums = np.diff(starts, append=len(cells)), np.add.reduceat(self.excesses, starts)
        squares = np.add.reduceat(self.excesses * self.excesses, starts)
        within = ((sums * sums - squares) / sizes).sum() / (sizes - 1).sum()
        means, pairs = sums / sizes, np.minimum(sizes[1:], sizes[:-1])
        across = (means[1:] * means[:-1] * pairs).sum() / max(pairs.sum(), 1)
        return bool(within > 0.85 * likeness and across < 0.4 * likeness)

    def inflation(self, rows: Rows) -> float:
        """How many times the variance of these events' excess exceeds what it would be if they were shuffled.

        At each time scale, the outcomes' variation meets that of the rule's membership (as Haar details).
        """
        if not 0 < len(rows) < len(self.weights):
            return 1.0
        return max(_inflation(self.weights, self.excesses, rows), 1.0)


@kernel
def _inflation(weights: Floats, excesses: Floats, rows: Rows) -> float:
    size, members = len(weights), np.zeros(len(weights))
    weight = excess = total = shuffled = 0.0
    for row in rows:
        members[row], weight, excess = 1, weight + weights[row], excess + excesses[row]
    for at in range(size):
        total += weights[at]
    # Take out the rule's own effect, so that a stream sorted by its cause is not mistaken for luck.
    share, outcomes = weight / total, np.empty(size)
    effect, unexplained = excess / (weight * (1 - share)), len(rows) * (1 - len(rows) / size)
    for at in range(size):
        outcomes[at] = excesses[at] - weights[at] * (members[at] - share) * effect
        shuffled += outcomes[at] ** 2
    shuffled *= unexplained / size
    variance = level = finer = 0.0
    span = 1  # events in each of the sums that are left
    while size >= 2 * FEWEST_STRETCHES:
        size, span, finer, level, met = size // 2, 2 * span, level, 0.0, 0.0
        for at in range(size):
            one, other = np.uint64(2 * at), np.uint64(2 * at + 1)
            level += (outcomes[one] - outcomes[other]) ** 2
            met += (members[one] - members[other]) ** 2
            outcomes[at], members[at] = outcomes[one] + outcomes[other], members[one] + members[other]
        level /= span * size
        variance += level * met / span
        unexplained -= met / span
    # Scales too long to measure are taken to be like the longest that were.
    return (variance + max(level, finer) * unexplained) / shuffled if shuffled else 1.0
