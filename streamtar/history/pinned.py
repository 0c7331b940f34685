"""Conditions that are fixed now, to be tested on events that have not come yet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from streamtar.core.arrays import Mask
from streamtar.core.columns import Batch
from streamtar.core.conditions import Condition, Values, matches
from streamtar.core.goals import label_of
from streamtar.core.grammar import parse, to_text
from streamtar.summary.fields import NA, Field, without_na


@dataclass(frozen=True)
class Pinned:
    """A treatment's conditions, with the reading of NA frozen, so that later events cannot change what it selects."""

    text: str  # in the grammar of conditions
    na_is_a_value: tuple[str, ...]  # the attributes in which the text NA is a value; in the others it means missing

    @classmethod
    def of(cls, conditions: Sequence[Condition], fields: Mapping[str, Field]) -> "Pinned":
        """Pin conditions. NA stays a value where a condition names it, or where `fields` now read it as one."""
        named = {c.attribute for c in conditions if isinstance(c, Values) and NA in c.labels}
        known = {c.attribute for c in conditions if c.attribute in fields and not fields[c.attribute].na_is_missing}
        return cls(to_text(map(_as_stored, conditions)), tuple(sorted(named | known)))

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        """The conditions that `text` spells."""
        return parse(self.text)

    def mask(self, events: Batch) -> Mask:
        """Which events meet every condition."""
        columns = {condition.attribute: events.column(condition.attribute) for condition in self.conditions}
        cleaned = {name: cells if name in self.na_is_a_value else without_na(cells) for name, cells in columns.items()}
        return matches(self.conditions, Batch(events.outcomes, events.times, cleaned))


def _as_stored(condition: Condition) -> Condition:
    """Values in the order of their texts, as format 1 has them: a watch's id is a hash of its text."""
    if isinstance(condition, Values):
        return replace(condition, values=tuple(sorted(condition.values, key=label_of)))
    return condition
