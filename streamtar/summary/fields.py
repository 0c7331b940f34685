"""A field's type and use, settled when it is asked about, from everything seen of it so far."""

import re
import sys
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from streamtar.core.arrays import Floats, Labels
from streamtar.core.columns import NO_LABELS, Column, matching
from streamtar.core.conditions import Condition, Has, Interval, Missing, Values
from streamtar.core.numerals import PADDED, as_numbers, as_spelled, read_numerals
from streamtar.core.reports import FieldReport
from streamtar.core.spelling import NA, read_number
from streamtar.summary.inference import FieldType, counts_of, type_of
from streamtar.summary.numbers import NumberTable
from streamtar.summary.probe import Probe
from streamtar.summary.tables import FieldTable
from streamtar.summary.texts import TextTable

ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|key|index|idx|seq|sequence|serial|offset|row|rownames)$"
    r"|^(unnamed: |column |__index_level_)\d+_*$)|[a-z]I[dD]$"
)
MIN_ID_EVENTS = 20  # fewer values may all differ by chance
MAX_ID_REPEATS = 4  # an identifier may come a few times, as when a request is retried
MAX_ID_REPEATED_SHARE = 0.1  # of the events, those whose identifier comes more than once


@dataclass(frozen=True)
class Attribute:
    """A field's name and type, whether the settings declared that type, and the conditions that suit it."""

    name: str
    type: FieldType
    declared: bool
    _: KW_ONLY
    offers_values: bool = True  # `=`, `in` and intervals; false for lists and identifiers
    offers_items: bool = False  # `has`: for lists, and for texts whose words say more than whole values do


@dataclass(frozen=True)
class Field(Attribute):
    """An attribute with its table and its sampled cells, both read as its type demands."""

    table: FieldTable  # in order of value; a missing NA has moved to `missing`
    na_is_missing: bool
    sampled: Column
    _: KW_ONLY
    is_spelled: bool = False  # its fractions are texts, as the versions 1.1 and 1.10 are
    has_durations: bool = False  # some cells are texts with a unit, which count as seconds
    has_texts: bool = False  # some cell was sent as a text that is no number, if only NA
    has_paths: bool = False  # most texts are paths, which share routes
    drops_na: bool = False  # some cell was the text NA, and is missing
    source: str | None = None  # the field that it is derived from at question time
    is_stored: bool = True  # the summary has a table under its name
    day_first: bool | None = None  # how its source's dates are read
    from_sample: bool = False  # its table was tallied from the sample
    estimated: bool = False  # and that sample lacks some events
    set_aside: str | None = None  # why it is in no treatment, if its own values do not say

    @classmethod
    def of(cls, name: str, table: FieldTable, declared: Literal["number", "category"] | None, cells: Column) -> "Field":
        """Settle a field's type, and what its NA and its numerals mean. `cells` are its sampled ones."""
        table = _ordered(table)
        probe, numbers = Probe.of(table, cells), table.numbers
        labels, kind = table.texts.labels if table.texts else NO_LABELS, declared or type_of(name, table, probe)
        is_category, is_list = kind == "category", kind == "category" and 2 * probe.lists > len(probe.texts)
        may_be_spelled = is_category and not declared and not (numbers and numbers.level)
        # Versions have fractions.
        na_is_a_value = is_category and bool(declared or probe.has_words or (numbers and (numbers.edges % 1).any()))
        field = cls(
            name,
            kind,
            declared is not None,
            table,
            not na_is_a_value,
            cells,
            offers_values=not is_list,
            offers_items=is_list or (is_category and probe.share_words),
            is_spelled=may_be_spelled
            and bool(probe.padded if probe.texts is labels else matching(labels, PADDED).any()),
            has_durations=kind != "timestamp" and probe.numerals > probe.padded,
            has_texts=len(probe.texts) > probe.padded,
            has_paths=is_category and probe.share_routes,
            drops_na=not na_is_a_value and _position(labels, NA) >= 0,
        )._reading(table, cells)
        return replace(field, offers_values=False) if field.identifies_events else field

    def within(self, table: FieldTable, cells: Column) -> "Field":
        """The same field, read the same way, over other events."""
        return self._reading(_ordered(table), cells)

    def _reading(self, table: FieldTable, cells: Column) -> "Field":
        """As `within`, for a table that is in order."""
        if (texts := table.texts) and self.na_is_missing and (na := _position(texts.labels, NA)) >= 0:
            others = texts.take(np.delete(np.arange(len(texts.labels)), na))
            table = replace(table, texts=others, missing=table.missing + texts.sums[na])
        if self.type == "number" or self.is_spelled:
            read = _with_spelled_fractions(table) if self.is_spelled else _with_numerals_as_numbers(table)
            table = table if read is table else _ordered(read)
        cells = self.clean(cells)
        return self if table is self.table and cells is self.sampled else replace(self, table=table, sampled=cells)

    def clean(self, column: Column) -> Column:
        """Other cells of this field, with NA and the numerals read as they are here."""
        column = without_na(column) if self.na_is_missing else column
        return as_numbers(column) if self.type == "number" else as_spelled(column) if self.is_spelled else column

    @cached_property
    def entries(self) -> tuple[Column, Floats]:
        """The table as a column with a cell for each bin, each text and the missing, and those cells' sums."""
        numbers, texts = self.table.numbers, self.table.texts
        edges, labels = numbers.edges if numbers else np.empty(0), texts.labels if texts else NO_LABELS
        column = Column(
            len(edges) + len(labels) + 1,
            np.concatenate([edges, np.full(len(labels) + 1, np.nan)]) if len(edges) else None,
            np.concatenate([np.full(len(edges), -1), np.arange(len(labels)), [-1]], dtype=np.int32)
            if len(labels)
            else None,
            labels,
        )
        return column, self.entry_sums()

    def entry_sums(self) -> Floats:
        """The sums of `entries` alone, which are quicker to make, and are not kept."""
        table = self.table
        return np.concatenate([*(kind.sums for kind in (table.numbers, table.texts) if kind), table.missing[None]])

    @property
    def size(self) -> int:
        """How many bins and texts its table has."""
        numbers, texts = self.table.numbers, self.table.texts
        return (len(numbers.edges) if numbers else 0) + (len(texts.labels) if texts else 0)

    def sums(self, condition: Condition) -> Floats:
        """The table's sums over the events that meet a condition. See `is_exact`."""
        column, sums = self.entries
        found: Floats = np.einsum("i,ij->j", condition.mask(column).astype(float), sums)
        if self.table.texts and _takes_unlisted_values(condition):
            return found + self.table.texts.evicted
        return found

    def is_exact(self, condition: Condition) -> bool:
        """Whether `sums` counts exactly the events that meet a condition."""
        numbers, texts = self.table.numbers, self.table.texts
        if self.estimated or (self.has_durations and texts and texts.floor):
            return False
        if self.table.instants and _takes_unlisted_values(condition):
            return False  # timestamps are counted, but their outcomes are not added up
        if isinstance(condition, Missing):
            return True
        if isinstance(condition, Interval):
            return not numbers or (numbers.splits_at(condition.low) and numbers.splits_at(condition.high))
        if numbers and numbers.level and condition.matched_numbers:
            return False
        if not (texts and texts.floor):
            return True
        if isinstance(condition, Has):
            return False  # any evicted text may have held the item
        # Where numbers are held as numbers, no text spells one, so none can have been evicted.
        labels = (label for label in condition.labels if not numbers or read_number(label) is None)
        return all((at := _position(texts.labels, label)) >= 0 and not texts.slack[at] for label in labels)

    @property
    def is_whole(self) -> bool:
        """Whether the field is a number, and every number seen was whole. False once bins hide the values."""
        numbers = self.table.numbers
        if self.type != "number" or not numbers or numbers.level or not len(numbers.edges):
            return False
        return bool((numbers.edges == np.floor(numbers.edges)).all())

    @property
    def span(self) -> tuple[float, float]:
        """The lower edges of the first and the last bin: for a whole field, its lowest and highest value."""
        edges = self.entries[0].dense_numbers()
        return (-np.inf, np.inf) if edges is None else (float(edges[0]), float(np.nanmax(edges)))

    @cached_property
    def unused(self) -> str | None:
        """Why the field can be in no treatment, or None if it can."""
        if self.set_aside:
            return self.set_aside
        if self.type == "timestamp":
            return "it is a timestamp; its hour and weekday are used"
        if not (self.offers_values or self.offers_items):
            return "it only identifies events: hardly any value repeats"
        numbers, texts = self.table.numbers, self.table.texts
        values = sum(np.count_nonzero(kind.sums[:, 0]) for kind in (numbers, texts) if kind)
        if values + bool(self.table.missing[0]) < 2 and not (texts and texts.floor):
            return "it has only one value"
        return None

    def report(self) -> FieldReport:
        """The field as `describe` shows it."""
        numbers, texts = self.table.numbers, self.table.texts
        counts = counts_of(self.table)
        exact = not (texts and texts.floor) and not self.estimated
        readable = counts[self.type] + (counts["number"] if self.type == "category" else 0)
        if self.type == "timestamp" and not self.table.instants:  # its numbers or texts are times
            readable = max(counts.values())
        countable = exact and not (numbers and numbers.level) and not counts["timestamp"]
        return FieldReport(
            self.name,
            self.type,
            missing=round(self.table.missing[0]),
            unreadable=round(sum(counts.values()) - readable),
            distinct=self.size if countable else None,
            exact=exact,
            unused=self.unused,
        )

    @cached_property
    def identifies_events(self) -> bool:
        """Whether hardly any value repeats, in a field that is no measurement."""
        # Measurements do not repeat either, so a number must also be whole and named like an id.
        if self.type == "number" and (self.declared or not ID_NAME.search(self.name)):
            return False
        numbers, counts, repeats = self.table.numbers, counts_of(self.table), self.entry_sums()[:-1, 0]
        if (seen := counts["number"] + counts["category"]) < MIN_ID_EVENTS:
            return False
        if numbers and numbers.level:  # bins hide repeats, which the sample shows
            sampled = self.sampled.parts()[1].dense_numbers()
            cells = np.empty(0) if sampled is None else sampled
            in_sample = np.unique(cells[~np.isnan(cells)], return_counts=True)[1]
            repeats = np.concatenate([in_sample, repeats[len(numbers.edges) :]])
            seen = max(repeats.sum(), 1)
        if repeats.max(initial=0) >= MAX_ID_REPEATS + 1 or repeats[repeats > 1].sum() >= MAX_ID_REPEATED_SHARE * seen:
            return False
        return self.type != "number" or not numbers or bool((numbers.edges == np.floor(numbers.edges)).all())


def without_na(column: Column) -> Column:
    """The same cells, with the text NA as a missing value."""
    return column.without(NA)


def _takes_unlisted_values(condition: Condition) -> bool:
    """Whether a condition holds for a value that no table entry stands for, as `!=` and `is not missing` do."""
    if isinstance(condition, Missing):
        return not condition.missing
    return isinstance(condition, Values) and condition.negated


def _ordered(table: FieldTable) -> FieldTable:
    numbers, texts = table.numbers, table.texts
    return FieldTable(numbers and numbers.ordered(), texts and texts.ordered(), table.instants, table.missing)


def _with_numerals_as_numbers(table: FieldTable) -> FieldTable:
    numbers, texts = table.numbers, table.texts
    if not texts or np.isnan(values := read_numerals(texts.labels)).all():
        return table
    parts = [NumberTable.of(values, texts.sums, 0)[0], *([numbers] if numbers else [])]
    numbers = NumberTable.merge(parts, sys.maxsize)
    return replace(table, numbers=numbers, texts=texts.take(np.flatnonzero(np.isnan(values))))


def _with_spelled_fractions(table: FieldTable) -> FieldTable:
    if not (numbers := table.numbers):
        return table
    cells = as_spelled(Column(len(numbers.edges), numbers.edges))
    spelled = FieldTable.of(cells, numbers.sums, numbers.level)
    parts = [texts for texts in (table.texts, spelled.texts) if texts]
    texts = TextTable.merge(parts, sys.maxsize) if parts else None
    return replace(table, numbers=spelled.numbers, texts=texts)


def _position(labels: Labels, label: str) -> int:
    return int(pc.index(labels, label).as_py()) if len(labels) else -1
