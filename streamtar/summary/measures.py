"""What every range adds up: a count and, for each measure of the outcome, a sum and a sum of squares.

Sums are taken about a centre near the data, so a large offset costs no precision. Each running average and
variance follows from them, and two sets of sums merge by addition.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.goals import Goal, bore


@dataclass(frozen=True)
class Measures:
    """The measures of a list of goals: each number, each class as 0 or 1, and then up if it is known on arrival.

    A row of sums is the count, then each measure's sum, then each measure's sum of squares.
    """

    goals: tuple[Goal, ...]

    @cached_property
    def shown(self) -> list[int]:
        """Each goal's reported measure: its number, or its best class, with the worse classes before it."""
        return [int(end) - 1 for end in np.cumsum([len(goal.classes or [None]) for goal in self.goals])]

    @cached_property
    def has_up(self) -> bool:
        """Whether an event's up is known on arrival, as it is when every goal has bounds or classes."""
        return all(goal.scale for goal in self.goals)

    @cached_property
    def size(self) -> int:
        """How many measures there are."""
        return self.shown[-1] + 1 + self.has_up

    def of(self, outcomes: Floats) -> list[Floats]:
        """Each measure's values, from an array of events by goals."""
        found: list[Floats] = []
        for goal, values in zip(self.goals, outcomes.T, strict=True):
            found += [values == rank for rank in range(len(goal.classes))] if goal.classes else [values]
        if self.has_up:
            unused = np.zeros(len(self.goals))
            found.append(bore(self.goals, outcomes, unused, unused))
        return found

    def centre(self, outcomes: Floats) -> Floats:
        """Each measure's median: a point to take sums about that no outlier moves."""
        if not len(outcomes):
            return np.zeros(self.size)
        return np.array([np.sort(values)[len(values) // 2] for values in self.of(outcomes)], float)

    def terms(self, outcomes: Floats, centre: Floats) -> Floats:
        """One row of sums for each event: what it adds to every range that it is in."""
        terms = np.ones((len(outcomes), 1 + 2 * self.size))
        for index, values in enumerate(self.of(outcomes)):
            terms[:, 1 + index] = offsets = values - centre[index]
            terms[:, 1 + self.size + index] = offsets * offsets
        return terms


def recentre(sums: Floats, shift: Floats) -> Floats:
    """The same sums about a centre that lies `shift` lower."""
    if not shift.any():
        return sums
    count, first, second = np.split(sums, [1, 1 + len(shift)], axis=-1)
    return np.concatenate([count, first + count * shift, second + shift * (2 * first + count * shift)], axis=-1)


def moments(sums: Floats, centre: Floats) -> tuple[Floats, Floats]:
    """Each measure's mean and variance, for one row of sums or many. An empty row gives the centre and 0."""
    count, first, second = np.split(sums, [1, 1 + len(centre)], axis=-1)
    count = np.where(count > 0, count, 1)
    return centre + first / count, np.maximum(second / count - (first / count) ** 2, 0)
