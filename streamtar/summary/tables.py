"""The range tables: for every field, the outcome's sums by number bin, by text value, and where it is missing.

Guarantee: each field's entries, with what it evicted, add up to the sums of all events but those with a timestamp.
Memory: that of a `NumberTable` and a `TextTable` a field, and about `MAX_BINS_IN_ALL` bins among the finely binned.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.columns import Column
from streamtar.summary.measures import recentre
from streamtar.summary.numbers import NumberTable
from streamtar.summary.texts import TextTable

MAX_BINS_IN_ALL = 2**19  # 16 MB with one goal. Past 128 fields of full size, all such fields get coarser grids
MIN_BINS = 256  # a field may always have this many, and one that needs no more leaves its share to the others


@dataclass(frozen=True, slots=True)
class FieldTable:
    """One field's sums. Numbers and texts are tallied apart, so that its type can be settled when it is asked about."""

    numbers: NumberTable | None
    texts: TextTable | None
    instants: float  # a count only: a timestamp is no attribute
    missing: Floats

    @classmethod
    def of(cls, column: Column, terms: Floats, level: int, total: Floats | None = None) -> "FieldTable":
        """Add up each event's row of `terms` by its cell, with numbers binned at the grid's `level`.

        `total` is the sum of all rows of `terms`. Given it, a sparse column costs only as much as its cells.
        """
        rows, cells = column.compact().parts()
        if rows is None:
            return cls._of_dense(cells, terms, level)
        stored = terms.take(rows, 0)
        table = cls._of_dense(cells, stored, level)
        missing = (terms.sum(axis=0) if total is None else total) - np.einsum("ij->j", stored)
        return cls(table.numbers, table.texts, table.instants, missing)

    @classmethod
    def _of_dense(cls, cells: Column, terms: Floats, level: int) -> "FieldTable":
        numbers, texts, instants, rests = None, None, 0.0, []
        if (values := cells.dense_numbers()) is not None:
            numbers, rest = NumberTable.of(values, terms, level)
            rests.append(rest)
        if (codes := cells.dense_codes()) is not None:
            texts, rest = TextTable.of(codes, cells.labels, terms)
            rests.append(rest)
        if (timestamps := cells.dense_instants()) is not None:
            instants = float(terms[:, 0].sum(where=~np.isnan(timestamps)))
        if len(rests) != 1 or instants:  # with cells of several kinds, no one table's rest is the missing cells
            absent = terms.take(np.flatnonzero(~cells.present()), 0)
            rests = [np.einsum("ij->j", absent)]
        return cls(numbers, texts, instants, rests[0].copy())

    @classmethod
    def merge(cls, parts: Sequence["FieldTable"], bins: int, categories: int) -> "FieldTable":
        """The table of all the parts' events, with at most so many bins and texts. The parts share one centre."""
        numbers = [part.numbers for part in parts if part.numbers]
        texts = [part.texts for part in parts if part.texts]
        return cls(
            NumberTable.merge(numbers, bins) if numbers else None,
            TextTable.merge(texts, categories) if texts else None,
            sum([part.instants for part in parts]),
            sum([part.missing for part in parts[1:]], parts[0].missing),
        )

    def shifted(self, shift: Floats) -> "FieldTable":
        """The same table with its sums taken about a centre that lies `shift` lower."""
        numbers, texts = self.numbers, self.texts
        return FieldTable(
            numbers and replace(numbers, sums=recentre(numbers.sums, shift)),
            texts and replace(texts, sums=recentre(texts.sums, shift), evicted=recentre(texts.evicted, shift)),
            self.instants,
            recentre(self.missing, shift),
        )


@dataclass(frozen=True, slots=True)
class Tables:
    """Every field's table over the same events. A row of sums is laid out as `Measures` says."""

    centre: Floats  # by measure: what the sums are taken about
    total: Floats  # the sums over all events
    fields: dict[str, FieldTable]

    @classmethod
    def of(cls, columns: Mapping[str, Column], terms: Floats, centre: Floats, like: "Tables | None") -> "Tables":
        """Tally events. Numbers go straight to the levels of `like`, the tables that these will join."""
        levels = {name: f.numbers.level for name, f in like.fields.items() if f.numbers} if like else {}
        total = np.array([sums.sum() for sums in terms.T])
        fields = {name: FieldTable.of(column, terms, levels.get(name, 0), total) for name, column in columns.items()}
        return cls(centre, total, fields)

    @classmethod
    def merge(cls, parts: Sequence["Tables"], bins: int, categories: int) -> "Tables":
        """The tables of all the parts' events, with at most so many bins and texts a field."""
        centre = max(parts, key=lambda part: part.total[0]).centre
        parts = [part.about(centre) for part in parts if part.total[0]] or parts[:1]
        absent = [(part.fields, FieldTable(None, None, 0.0, part.total)) for part in parts]
        fields = {
            name: FieldTable.merge([own.get(name, blank) for own, blank in absent], bins, categories)
            for name in sorted(set().union(*(part.fields for part in parts)))
        }
        # A field that once needed many bins always will, so this share only falls, whatever the order of events.
        fine = [
            name for name, f in fields.items() if f.numbers and (f.numbers.level or len(f.numbers.edges) > MIN_BINS)
        ]
        if (share := max(MIN_BINS, MAX_BINS_IN_ALL // max(len(fine), 1))) < bins:
            fields |= {name: FieldTable.merge([fields[name]], share, categories) for name in fine}
        return cls(centre, np.sum([part.total for part in parts], axis=0), fields)

    def about(self, centre: Floats) -> "Tables":
        """The same tables with their sums taken about another centre."""
        shift = self.centre - centre
        if not shift.any():
            return self
        fields = {name: table.shifted(shift) for name, table in self.fields.items()}
        return Tables(centre, recentre(self.total, shift), fields)

    @property
    def nbytes(self) -> int:
        """The bytes of all bins and texts."""
        return sum(kind.nbytes for table in self.fields.values() for kind in (table.numbers, table.texts) if kind)
