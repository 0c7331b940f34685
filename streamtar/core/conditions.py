"""The three kinds of condition, and the events that each selects. A missing value matches only `Missing`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.core.arrays import Mask
from streamtar.core.columns import Batch, Column
from streamtar.core.goals import label_of
from streamtar.core.spelling import read_number


@dataclass(frozen=True, slots=True)
class Interval:
    """`low <= attribute < high`, where None is an open end."""

    attribute: str
    low: float | None
    high: float | None

    def mask(self, column: Column) -> Mask:
        if column.numbers is None:
            return np.zeros(column.size, bool)
        low, high = -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high
        return (column.numbers >= low) & (column.numbers < high)


@dataclass(frozen=True, slots=True)
class Values:
    """The attribute has one of these values or, if negated, some other value."""

    attribute: str
    values: tuple[bool | str, ...]
    negated: bool = False

    @classmethod
    def of(cls, attribute: str, labels: Iterable[str], negated: bool = False) -> "Values":
        truths: dict[str, bool | str] = {"true": True, "false": False}
        return cls(attribute, tuple(truths.get(label, label) for label in sorted(set(labels))), negated)

    @property
    def labels(self) -> list[str]:
        return [label_of(value) for value in self.values]

    def mask(self, column: Column) -> Mask:
        found = np.zeros(column.size, bool)
        if column.codes is not None:
            listed = pc.is_in(column.labels, pa.array(self.labels, pa.string())).to_numpy(zero_copy_only=False)
            found |= np.append(listed, False)[column.codes]
        if column.numbers is not None:
            found |= np.isin(column.numbers, [n for n in map(read_number, self.labels) if n is not None])
        return column.present() & ~found if self.negated else found


@dataclass(frozen=True, slots=True)
class Missing:
    """The event has no value for the attribute."""

    attribute: str
    missing: Literal[True] = True

    def mask(self, column: Column) -> Mask:
        return ~column.present()


Condition: TypeAlias = Interval | Values | Missing


def matches(conditions: Iterable[Condition], events: Batch) -> Mask:
    """Which events meet every condition."""
    found = np.ones(len(events), bool)
    for condition in conditions:
        found &= condition.mask(events.column(condition.attribute))
    return found
