"""Conditions that are fixed now, to be tested on events that have not come yet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streamtar.core.arrays import Mask
from streamtar.core.columns import Batch, Column
from streamtar.core.conditions import Condition, Values
from streamtar.core.derived import column_of, sources_of
from streamtar.core.goals import label_of
from streamtar.core.grammar import parse, to_text
from streamtar.core.numerals import as_numbers
from streamtar.core.spelling import NA
from streamtar.summary.fields import Field, without_na


@dataclass(frozen=True)
class Pinned:
    """A treatment's conditions, with their fields' reading frozen, so that later events cannot change them."""

    text: str  # in the grammar of conditions
    # The attributes whose texts stand as they are spelled. In the others NA is missing, and 2.50 is the number 2.5.
    na_is_a_value: tuple[str, ...]
    day_first: bool | None = None  # how dates such as 03/04/2024 are read

    @classmethod
    def of(cls, conditions: Sequence[Condition], fields: Mapping[str, Field]) -> "Pinned":
        """Pin conditions. NA stays a value where a condition names it, or where `fields` now read it as one."""
        named = {c.attribute for c in conditions if isinstance(c, Values) and NA in c.labels}
        used = [fields[c.attribute] for c in conditions if c.attribute in fields]
        known = {f.name for f in used if not f.na_is_missing}
        day_first = next((field.day_first for field in used if field.day_first is not None), None)
        return cls(stored_text(conditions), tuple(sorted(named | known)), day_first)

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        """The conditions that `text` spells."""
        return parse(self.text)

    def mask(self, events: Batch) -> Mask:
        """Which events meet every condition."""
        found = np.ones(len(events), bool)
        for condition in self.conditions:
            found &= condition.mask(self._cells(condition, events))
        return found

    @cached_property
    def fields(self) -> set[str]:
        """All that `mask` may look at."""
        return {name for condition in self.conditions for name in sources_of(condition.attribute)}

    def _cells(self, condition: Condition, events: Batch) -> Column:
        cells = column_of(events, condition.attribute, self.day_first)
        if condition.attribute not in self.na_is_a_value:
            return as_numbers(without_na(cells)) if isinstance(condition, Values) else without_na(cells)
        return condition.as_spelled(cells) if isinstance(condition, Values) else cells


def stored_text(conditions: Sequence[Condition]) -> str:
    """The text under which conditions are pinned."""
    return to_text(map(_as_stored, conditions))


def _as_stored(condition: Condition) -> Condition:
    """Values in the order of their texts, as format 1 has them: a watch's id is a hash of its text."""
    if isinstance(condition, Values):
        return replace(condition, values=tuple(sorted(condition.values, key=label_of)))
    return condition
