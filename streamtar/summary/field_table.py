"""One field's table: the outcome's sums by number bin, by text value, and where the field is missing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.columns import Column
from streamtar.summary.measures import recentre
from streamtar.summary.numbers import NumberTable
from streamtar.summary.texts import TextTable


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
