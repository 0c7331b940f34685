"""One-way analysis of variance, on the sums that the tables keep."""

from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Floats, Rows


class Anova(NamedTuple):
    """How much some measures differ between the groups of one field."""

    between: Floats  # by measure: the sum of squares between the groups
    events: float
    groups: int
    count_squares: float  # the sum of the groups' squared counts

    @classmethod
    def of(cls, sums: Floats, columns: Rows) -> "Anova":
        """From a row of sums for each group. `columns` hold the measures' sums."""
        sums = sums.compress(sums[:, 0] > 0, axis=0)
        counts, totals, events = sums[:, :1], sums[:, columns], float(sums[:, 0].sum())
        between = (totals**2 / counts).sum(axis=0) - totals.sum(axis=0) ** 2 / max(events, 1)
        return cls(between, events, len(sums), float((counts**2).sum()))


def total_squares(total: Floats, columns: Rows) -> Floats:
    """Each measure's sum of squares about its mean, from the sums over all events."""
    return np.asarray(total[columns + len(total) // 2] - total[columns] ** 2 / max(total[0], 1))
