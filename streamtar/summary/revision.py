"""Removes fields from events and summaries, or rewrites their values. Every other figure stays as it was."""

import sys
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.core.columns import NO_LABELS, Batch, Column
from streamtar.core.settings import Settings
from streamtar.core.spelling import spell
from streamtar.summary.sample import Sample
from streamtar.summary.summary import MAX_BINS, MAX_CATEGORIES, Summary
from streamtar.summary.tables import FieldTable
from streamtar.summary.texts import TextTable


@dataclass(frozen=True, slots=True)
class Rewrite:
    """What becomes of one field's values."""

    text: Callable[[str], str | float | None]  # None makes the cell missing
    spells_numbers: bool = False  # numbers become their texts

    def column(self, column: Column) -> Column:
        """The rewritten cells, with no trace of the old ones."""
        rows, cells = column.compact().parts()
        numbers, codes = cells.dense_numbers(), cells.dense_codes()
        numbers = np.full(cells.size, np.nan) if numbers is None else numbers
        codes = np.full(cells.size, -1) if codes is None else codes.copy()
        values = [self.text(label) for label in cells.labels.to_pylist()]
        if self.spells_numbers:
            given = ~np.isnan(numbers)
            distinct, places = np.unique(numbers[given], return_inverse=True)
            codes[given], numbers = len(values) + places, np.full(cells.size, np.nan)
            values += map(spell, distinct.tolist())
        values.append(None)  # for the code -1
        texts = pc.dictionary_encode(pa.array([x if isinstance(x, str) else None for x in values], pa.string()))
        numbers = np.fmax(numbers, np.array([x if isinstance(x, float) else np.nan for x in values])[codes])
        codes = texts.indices.fill_null(-1).to_numpy()[codes]
        rewritten = Column(cells.size, numbers, codes, texts.dictionary, cells.dense_instants())
        return rewritten.at(rows, column.size).compact()

    def table(self, table: FieldTable) -> FieldTable:
        """The table of the rewritten cells. Numbers that were binned have no texts, so they count as evicted."""
        numbers, texts, nothing = table.numbers, table.texts, np.zeros_like(table.missing)
        parts = [FieldTable(None if self.spells_numbers else numbers, None, table.instants, table.missing)]
        floor, evicted = (texts.floor, texts.evicted) if texts else (0.0, nothing)
        if texts:
            entries = Column(len(texts.labels), codes=np.arange(len(texts.labels), dtype=np.int32), labels=texts.labels)
            parts.append(FieldTable.of(self.column(entries), texts.sums, 0))
        if numbers and self.spells_numbers and numbers.level:
            floor, evicted = floor + float(numbers.sums[:, 0].max()), evicted + numbers.sums.sum(axis=0)
        elif numbers and self.spells_numbers:
            parts.append(FieldTable.of(self.column(Column(len(numbers.edges), numbers.edges)), numbers.sums, 0))
        if floor:
            lost = TextTable(NO_LABELS, np.empty((0, len(nothing))), np.empty(0), floor, evicted)
            parts.append(FieldTable(None, lost, 0.0, nothing))
        return FieldTable.merge([FieldTable.merge(parts, MAX_BINS, sys.maxsize)], MAX_BINS, MAX_CATEGORIES)


@dataclass(frozen=True, slots=True)
class Revision:
    """Which fields to remove and to rewrite, and the settings that hold from then on."""

    settings: Settings
    removed: Set[str]
    rewrites: Mapping[str, Rewrite] = field(default_factory=dict)

    def batch(self, events: Batch) -> Batch:
        """The same events, revised."""
        kept = events.stored.without(self.removed)
        kept = kept.updated({name: self.rewrites[name].column(kept[name]) for name in self.rewrites if name in kept})
        blank = {name for name, cells in kept.loose.items() if cells.is_blank}
        return replace(events, columns=kept.without(blank).plain())

    def sample(self, sample: Sample) -> Sample:
        """The same sample, revised. Its events keep their priorities, so it stays unbiased."""
        return replace(sample, events=self.batch(sample.events).packed())

    def summary(self, summary: Summary) -> Summary:
        """The same summary, revised."""
        kept = summary.tables.stored.without(self.removed)
        kept = kept.updated({name: self.rewrites[name].table(kept[name]) for name in self.rewrites if name in kept})
        return replace(
            summary,
            settings=self.settings,
            tables=replace(summary.tables, fields=kept.plain()),
            held=self.batch(summary.held),
            sample=self.sample(summary.sample),
        )
