"""Outcomes that are conditions: which events meet one, and which fields define it."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from streamtar.core.arrays import Mask
from streamtar.core.columns import Column
from streamtar.core.conditions import Condition, Missing, Not, Predicate, Values
from streamtar.core.spelling import NA


def meets(predicates: Sequence[Predicate], columns: Mapping[str, Column], size: int) -> Mask:
    """Which of `size` events meet every predicate. An object, such as `error`, is missing if all its fields are."""
    found = np.ones(size, bool)
    for one in predicates:
        if isinstance(one, Not):
            found &= ~meets(one.not_all, columns, size)
        elif isinstance(one, Missing):
            present = np.zeros(size, bool)
            for name in covered_by([one.attribute], columns):
                present |= columns[name].without(NA).present()
            found &= present != one.missing
        else:
            column = columns.get(one.attribute) or Column(size)
            column = one.as_spelled(column) if isinstance(one, Values) else column
            found &= one.mask(column if isinstance(one, Values) and NA in one.labels else column.without(NA))
    return found


def conditions_in(predicates: Iterable[Predicate]) -> Iterator[Condition]:
    """Yield every condition, also those inside `not (…)`."""
    for one in predicates:
        yield from conditions_in(one.not_all) if isinstance(one, Not) else [one]


def covered_by(parents: Collection[str], names: Iterable[str]) -> list[str]:
    """Those of `names` that are one of `parents`, or are nested in one.

    >>> covered_by(["error"], ["error.code", "errors", "error"])
    ['error.code', 'error']
    """
    prefixes = tuple(f"{parent}." for parent in parents)
    return [name for name in names if name in parents or name.startswith(prefixes)]
