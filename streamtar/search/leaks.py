"""Attributes that nearly determine a goal. Each is the real cause, or else a leak: the outcome by another name."""

from collections.abc import Collection, Sequence

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.grammar import quoted
from streamtar.core.reports import Leak
from streamtar.evidence.evidence import Evidence
from streamtar.evidence.variance import Anova, total_squares
from streamtar.summary.fields import Field

NEARLY_ALL = 0.7  # of a goal's variance
MAX_LEAKY_RULES = 3  # a leak could fill any list with finer and finer bands of itself
EVENTS_PER_GROUP = 8  # neighbouring numbers are joined into groups of about this size
MIN_EVENTS_PER_GROUP = 3  # with fewer on average, a field explains most of anything
MIN_TALLIED = 0.9  # of events; a table that has evicted more says too little


class LeakBudget:
    """Lets the first few rules use a leak. The rest of the list is sought without any."""

    def __init__(self, leaks: Collection[str]) -> None:
        self._leaks, self._left = frozenset(leaks), MAX_LEAKY_RULES

    @property
    def banned(self) -> frozenset[str]:
        """The attributes that the next rule may not use."""
        return frozenset() if self._left > 0 else self._leaks

    def spend(self, attributes: Collection[str]) -> None:
        """Count a listed rule on these attributes."""
        self._left -= not self._leaks.isdisjoint(attributes)


def find_leaks(evidence: Evidence, attributes: Sequence[Field]) -> dict[str, Leak]:
    """By name, each attribute that nearly determines a goal among the evidence's events."""
    total, fields = evidence.observed
    columns, leaks = 1 + np.array(evidence.measures.shown), {}
    squares = total_squares(total, columns)
    for attribute in attributes:
        anova = Anova.of(_groups(fields[attribute.name]), columns)
        if anova.events < max(MIN_EVENTS_PER_GROUP * anova.groups, MIN_TALLIED * total[0]):
            continue
        left = np.divide(squares - anova.between, squares, out=np.ones_like(squares), where=squares > 0)
        explained = 1 - left * (anova.events - 1) / (anova.events - anova.groups)  # adjusted R squared
        if explained.max() >= NEARLY_ALL:
            name, goal = attribute.name, evidence.summary.goals[int(explained.argmax())]
            share = min(float(explained.max()), 1.0)
            note = (
                f"{quoted(name)} nearly determines {quoted(goal)} ({share:.0%} of its variance). It may be the "
                f"cause, or a leak that is only known afterwards; if so, ask again with exclude={name}."
            )
            leaks[name] = Leak(name, goal, share, note)
    return leaks


def _groups(field: Field) -> Floats:
    sums, numbers = field.entries[1], field.table.numbers
    if not (numbers and len(numbers.edges) and field.type == "number"):
        return sums
    step = int(np.ceil(EVENTS_PER_GROUP * len(numbers.edges) / numbers.sums[:, 0].sum()))
    joined = np.add.reduceat(numbers.sums, np.arange(0, len(numbers.edges), step)) if step > 1 else numbers.sums
    return np.concatenate([joined, sums[len(numbers.edges) :]])
