"""The kinds of condition, and the events that each selects.

A `Condition` reads one attribute, and a missing value meets none but `Missing`. A `Predicate` may also be `Not`,
which selects every event that its conjunction does not. A condition's fields are its JSON form.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from streamtar.core.arrays import Mask
from streamtar.core.columns import Batch, Column
from streamtar.core.goals import label_of
from streamtar.core.items import holding
from streamtar.core.numerals import as_numbers, as_spelled, is_padded, read_duration
from streamtar.core.spelling import read_day, read_number


class _OnOneAttribute:
    __slots__ = ()
    attribute: str

    @property
    def attributes(self) -> tuple[str, ...]:
        """The fields that the condition reads."""
        return (self.attribute,)


@dataclass(frozen=True, slots=True)
class Interval(_OnOneAttribute):
    """`low <= attribute < high`, where None is an open end."""

    attribute: str
    low: float | None
    high: float | None

    def mask(self, column: Column) -> Mask:
        """Which cells hold a number, or a numeral such as `2.50` or `12 ms`, in the interval."""
        low, high = -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high
        return as_numbers(column).between(low, high)


@dataclass(frozen=True, slots=True)
class Values(_OnOneAttribute):
    """The attribute has one of these values or, if negated, some other value.

    A value that spells a number or a duration also matches that number. So does a day on a time's weekday or date.
    """

    attribute: str
    values: tuple[bool | str, ...]
    negated: bool = False

    @classmethod
    def of(cls, attribute: str, labels: Iterable[str], negated: bool = False) -> "Values":
        """The condition on these texts in its one normal form: distinct, numbers first, in order, booleans as such."""
        truths: dict[str, bool | str] = {"true": True, "false": False}
        return cls(
            attribute, tuple(truths.get(label, label) for label in sorted(set(labels), key=_natural_order)), negated
        )

    @property
    def labels(self) -> list[str]:
        """The values as text."""
        return [label_of(value) for value in self.values]

    @property
    def matched_labels(self) -> list[str]:
        """Every text that counts as one of the values: the labels, and the number of each day that they name."""
        days = (read_day(label, self.attribute) for label in self.labels)
        return [*self.labels, *(str(day) for day in days if day)]

    @property
    def matched_numbers(self) -> list[float]:
        """Every number that counts as one of the values."""
        numbers = (read(label) for label in self.matched_labels for read in (read_number, read_duration))
        return [number for number in numbers if number is not None]

    def as_spelled(self, column: Column) -> Column:
        """Cells as they arrived, read so that a value such as `1.10` matches its own spelling alone."""
        return as_spelled(column) if any(map(is_padded, self.labels)) else column

    def mask(self, column: Column) -> Mask:
        """Which cells hold one of the values or, if negated, another."""
        found = column.is_in(self.matched_labels, self.matched_numbers)
        return column.present() & ~found if self.negated else found


@dataclass(frozen=True, slots=True)
class Has(_OnOneAttribute):
    """The attribute is a list that holds this item, or a text that holds this word. A number holds only itself."""

    attribute: str
    has: str

    @property
    def matched_numbers(self) -> list[float]:
        """The number that the item spells, if any."""
        return [] if (number := read_number(self.has)) is None else [number]

    def mask(self, column: Column) -> Mask:
        """Which cells hold the item."""
        return column.is_in(column.labels.filter(holding(column.labels, self.has)), self.matched_numbers)


@dataclass(frozen=True, slots=True)
class Missing(_OnOneAttribute):
    """The event has no value for the attribute or, if `missing` is false, it has one."""

    attribute: str
    missing: bool = True

    def mask(self, column: Column) -> Mask:
        """Which cells are empty or, if `missing` is false, are not."""
        return ~column.present() if self.missing else column.present()


@dataclass(frozen=True, slots=True)
class Not:
    """The event fails at least one of the conditions in `not_all`, if only by lacking its attribute."""

    not_all: "tuple[Interval | Values | Has | Missing | Not, ...]"

    @property
    def attributes(self) -> tuple[str, ...]:
        """The fields that the conditions read, each once."""
        return tuple(dict.fromkeys(name for condition in self.not_all for name in condition.attributes))


Condition: TypeAlias = Interval | Values | Has | Missing  # what a treatment is made of
Predicate: TypeAlias = Condition | Not  # what `given` is made of


def _natural_order(label: str) -> tuple[bool, float, str]:
    number = read_number(label)
    return number is None, number or 0, label


def matches(conditions: Iterable[Predicate], events: Batch) -> Mask:
    """Which events meet every condition."""
    found = np.ones(len(events), bool)
    for condition in conditions:
        if isinstance(condition, Not):
            found &= ~matches(condition.not_all, events)
        else:
            found &= condition.mask(events.column(condition.attribute))
    return found
