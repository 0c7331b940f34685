"""The ranges of all attributes under one numbering, and which of them a question allows."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from streamtar.core.arrays import Mask
from streamtar.core.conditions import Condition
from streamtar.core.grammar import parse
from streamtar.core.queries import Query
from streamtar.evidence.evidence import Evidence
from streamtar.evidence.ranges import Ranges
from streamtar.summary.fields import Field
from streamtar.summary.tables import FieldTable

Candidate: TypeAlias = tuple[int, ...]  # ascending numbers of ranges, each of another attribute
ALMOST = 1 - 1e-12  # a share or score that equals its limit may fall short of it by rounding


class Pool:
    """Every range of the attributes searched. `usable` marks those that `min_share` and `changes` allow."""

    def __init__(self, evidence: Evidence, query: Query, ranges: Sequence[Ranges]) -> None:
        self.evidence, self.ranges, self.min_count = evidence, ranges, query.min_share * evidence.events * ALMOST
        sizes = [len(of_field) for of_field in ranges]
        self.firsts = np.cumsum([0, *sizes])  # by attribute, and then the end
        self.attributes = np.repeat(np.arange(len(ranges)), sizes)  # by range
        changes = parse(query.changes) if query.changes else ()
        evidence.check(changes)
        self.usable: Mask = np.concatenate([self._usable(of_field, changes) for of_field in ranges])

    def conditions(self, candidate: Candidate) -> tuple[Condition, ...]:
        """The conditions that a candidate's ranges stand for."""
        owners = ((self.attributes[number], number) for number in candidate)
        return tuple(self.ranges[owner].condition(int(number - self.firsts[owner])) for owner, number in owners)

    def admits(self, candidate: Candidate) -> bool:
        """Whether a candidate covers enough events, by the figures that would be reported.

        Tables alone cannot see that two ranges exclude each other, but a sample can.
        """
        if self.min_count:
            return self.evidence.figures(self.conditions(candidate)).count >= self.min_count
        unchecked = len(candidate) == 1 or not self.evidence.has_sample
        return unchecked or bool(self.evidence.mask(self.conditions(candidate)).any())

    def _usable(self, ranges: Ranges, changes: Sequence[Condition]) -> Mask:
        counts = ranges.sums[:, 0]
        usable = np.append((counts > 0) & (counts >= self.min_count) & (counts < self.evidence.events * ALMOST), False)
        for condition in changes:
            if condition.attribute == ranges.field.name:
                cells = ranges.field.entries[0]
                usable[ranges.locate(cells)[~condition.mask(cells)]] = False
        return usable[:-1]  # the spare entry took the cells that are in no range


def as_sampled(evidence: Evidence, fields: Sequence[Field]) -> list[Field]:
    """The same fields with tables that count the sampled events of the context alone, and keep every raw value."""
    counts = evidence.weights[:, None] * (evidence.events / evidence.weights.sum())
    columns = (evidence.rows.column(field.name) for field in fields)
    return [field.within(FieldTable.of(cells, counts, 0), cells) for field, cells in zip(fields, columns, strict=True)]
