"""Percentiles of weighted values."""

from collections.abc import Sequence

import numpy as np

from streamtar.core.arrays import Floats, Mask

ROUNDING = 1e-12  # of the total weight, so that a rank that is exactly reached counts as reached


class Percentiles:
    """Sorts some values once, to give the percentiles of any subset of them.

    A percentile is the lowest value that so many percent of the events do not exceed.

    >>> Percentiles(np.array([30.0, 10, 20]), np.array([1.0, 5, 4])).at([50, 95])
    [10.0, 30.0]
    """

    def __init__(self, values: Floats, weights: Floats) -> None:
        self._order = np.argsort(values)
        self._values, self._weights = values[self._order], weights[self._order]

    def at(self, percents: Sequence[float], inside: Mask | None = None) -> list[float]:
        """The percentiles of the rows `inside`, or of all. Empty if there are no such rows."""
        rows = np.arange(len(self._order)) if inside is None else inside.take(self._order).nonzero()[0]
        reached = self._weights.take(rows).cumsum()
        if not len(reached):
            return []
        found = np.searchsorted(reached, reached[-1] * (np.array(percents) / 100 - ROUNDING))
        return list(self._values[rows[found]].tolist())
