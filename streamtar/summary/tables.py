"""The range tables: for every field, the outcome's sums by number bin, by text value, and where it is missing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamtar.core.arrays import Floats, sum_by
from streamtar.core.columns import Column
from streamtar.summary.measures import recentre
from streamtar.summary.numbers import NumberTable
from streamtar.summary.texts import TextTable


@dataclass(frozen=True, slots=True)
class FieldTable:
    """A field keeps a tally for each lane, so that its type can be settled when it is asked about."""

    numbers: NumberTable | None
    texts: TextTable | None
    instants: float  # a count only: a timestamp is no attribute
    missing: Floats

    @classmethod
    def of(cls, column: Column, terms: Floats, level: int) -> "FieldTable":
        numbers, texts, instants, rests = None, None, 0.0, []
        if column.numbers is not None:
            numbers, rest = NumberTable.of(column.numbers, terms, level)
            rests.append(rest)
        if column.codes is not None:
            texts, rest = TextTable.of(column.codes, column.labels, terms)
            rests.append(rest)
        if column.instants is not None:
            instants = float(terms[:, 0].sum(where=~np.isnan(column.instants)))
        if len(rests) != 1 or instants:
            rests = [sum_by(column.present().astype(np.int32), terms, 2)[0]]
        return cls(numbers, texts, instants, rests[0].copy())

    @classmethod
    def merge(cls, parts: Sequence["FieldTable"], bins: int, categories: int) -> "FieldTable":
        numbers = [part.numbers for part in parts if part.numbers]
        texts = [part.texts for part in parts if part.texts]
        return cls(
            NumberTable.merge(numbers, bins) if numbers else None,
            TextTable.merge(texts, categories) if texts else None,
            sum(part.instants for part in parts),
            sum((part.missing for part in parts[1:]), parts[0].missing),
        )

    def shifted(self, shift: Floats) -> "FieldTable":
        numbers, texts = self.numbers, self.texts
        return FieldTable(
            numbers and replace(numbers, sums=recentre(numbers.sums, shift)),
            texts and replace(texts, sums=recentre(texts.sums, shift), evicted=recentre(texts.evicted, shift)),
            self.instants,
            recentre(self.missing, shift),
        )


@dataclass(frozen=True, slots=True)
class Tables:
    centre: Floats
    total: Floats  # the sums over all events
    fields: dict[str, FieldTable]

    @classmethod
    def of(cls, columns: Mapping[str, Column], terms: Floats, centre: Floats, like: "Tables | None") -> "Tables":
        """Tally events. Numbers go straight to the levels of `like`, the tables that these will join."""
        levels = {name: f.numbers.level for name, f in like.fields.items() if f.numbers} if like else {}
        fields = {name: FieldTable.of(column, terms, levels.get(name, 0)) for name, column in columns.items()}
        return cls(centre, np.array([sums.sum() for sums in terms.T]), fields)

    @classmethod
    def merge(cls, parts: Sequence["Tables"], bins: int, categories: int) -> "Tables":
        centre = max(parts, key=lambda part: part.total[0]).centre
        parts = [part.about(centre) for part in parts if part.total[0]] or parts[:1]
        absent = [FieldTable(None, None, 0.0, part.total) for part in parts]
        fields = {
            name: FieldTable.merge(
                [part.fields.get(name, blank) for part, blank in zip(parts, absent, strict=True)],
                bins,
                categories,
            )
            for name in sorted(set().union(*(part.fields for part in parts)))
        }
        return cls(centre, np.sum([part.total for part in parts], axis=0), fields)

    def about(self, centre: Floats) -> "Tables":
        shift = self.centre - centre
        if not shift.any():
            return self
        fields = {name: table.shifted(shift) for name, table in self.fields.items()}
        return Tables(centre, recentre(self.total, shift), fields)

    @property
    def nbytes(self) -> int:
        return sum(lane.nbytes for table in self.fields.values() for lane in (table.numbers, table.texts) if lane)
