"""A field's type and use, settled when it is asked about, from everything seen of it so far."""

import re
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from streamtar.core.arrays import Floats, Labels, Mask
from streamtar.core.columns import NO_LABELS, Column
from streamtar.core.conditions import Condition, Has, Interval, Missing, Values
from streamtar.core.items import are_lists, items_of
from streamtar.core.reports import FieldReport
from streamtar.core.spelling import read_number
from streamtar.summary.tables import FieldTable

NA = "NA"
REGION_CODE = r"^([A-Z]{2}|APAC|EMEA|LATAM)$"  # beside these, NA is Namibia or North America
DIGIT_CODE = r"^[0-9]+$"  # digits stay text only with a leading zero or in a 64-bit id
ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|key|index|idx|seq|sequence|serial|offset|row|rownames)$"
    r"|^(unnamed: |column |__index_level_)\d+_*$)|[a-z]I[dD]$"
)
MIN_ID_EVENTS = 20  # fewer values may all differ by chance
MAX_ID_REPEATS = 4  # an identifier may come a few times, as when a request is retried
MAX_ID_REPEATED_SHARE = 0.1  # of the events, those whose identifier comes more than once
MIN_DIGIT_CODE_SHARE = 0.01  # of a field's numbers: with more digit codes beside them, all are codes
MAX_PROBED = 512  # texts that are split to see whether a field has items: enough to show any common word
MIN_SHARING = 3  # values that must share a word: two are as easily listed, unless they are long
LONG_TEXT_WORDS = 5  # from here on, a word reads better than the values that hold it
MIN_SHARING_SHARE = 0.01  # of the values: scraps of random ids repeat less often


@dataclass(frozen=True)
class Attribute:
    """A field's name and type, whether the settings declared that type, and the conditions that suit it."""

    name: str
    type: Literal["number", "category", "timestamp"]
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

    @classmethod
    def of(cls, name: str, table: FieldTable, declared: Literal["number", "category"] | None, cells: Column) -> "Field":
        """Settle a field's type, and whether NA is one of its values, from its table. `cells` are its sampled ones."""
        labels = table.texts.labels if table.texts else NO_LABELS
        na_is_a_value = declared == "category" or (
            _position(labels, NA) >= 0 and _matching(labels, REGION_CODE).sum() > 1
        )
        field = cls(name, declared or "category", declared is not None, table, not na_is_a_value, cells)
        field = field.within(table, cells)
        field = field if declared else replace(field, type=_suggested_type(field.table))
        texts = field._probed_texts()
        has_words = _share_words(texts)
        is_list = 2 * int(are_lists(texts).sum()) > len(texts)
        return replace(field, offers_values=not (is_list or field.identifies_events), offers_items=is_list or has_words)

    def within(self, table: FieldTable, cells: Column) -> "Field":
        """The same field, read the same way, over other events."""
        numbers, texts, missing = table.numbers and table.numbers.ordered(), table.texts, table.missing
        if texts and self.na_is_missing and (na := _position(texts.labels, NA)) >= 0:
            texts, missing = texts.take(np.delete(np.arange(len(texts.labels)), na)), missing + texts.sums[na]
        table = FieldTable(numbers, texts and texts.ordered(), table.instants, missing)
        return replace(self, table=table, sampled=self.clean(cells))

    def clean(self, column: Column) -> Column:
        """Other cells of this field, with NA as missing unless it is one of the field's values."""
        return without_na(column) if self.na_is_missing else column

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
        return column, np.concatenate([*(kind.sums for kind in (numbers, texts) if kind), [self.table.missing]])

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
        if self.type == "timestamp":
            return "it is a timestamp; its hour and weekday are used"
        if not (self.offers_values or self.offers_items):
            return "it only identifies events: hardly any value repeats"
        if np.count_nonzero(self.entries[1][:, 0]) < 2 and not (self.table.texts and self.table.texts.floor):
            return "it has only one value"
        return None

    def report(self) -> FieldReport:
        """The field as `describe` shows it."""
        numbers, texts = self.table.numbers, self.table.texts
        counts = _counts(self.table)
        exact = not (texts and texts.floor)
        readable = counts[self.type] + (counts["number"] if self.type == "category" else 0)
        countable = exact and not (numbers and numbers.level) and not counts["timestamp"]
        return FieldReport(
            self.name,
            self.type,
            missing=round(self.table.missing[0]),
            unreadable=round(sum(counts.values()) - readable),
            distinct=self.entries[0].size - 1 if countable else None,
            exact=exact,
            unused=self.unused,
        )

    def _probed_texts(self) -> Labels:
        """Some of a category's distinct texts, evenly spread. The sample has those that the table had to evict."""
        texts = self.table.texts
        if self.type != "category" or not texts:
            return NO_LABELS
        if texts.floor and (codes := self.sampled.parts()[1].dense_codes()) is not None:
            codes = codes[codes >= 0]
            return self.sampled.labels.take(np.unique(codes[:: len(codes) // MAX_PROBED + 1]))
        return texts.labels.take(np.arange(0, len(texts.labels), len(texts.labels) // MAX_PROBED + 1))

    @cached_property
    def identifies_events(self) -> bool:
        """Whether hardly any value repeats, in a field that is no measurement."""
        numbers, counts = self.table.numbers, _counts(self.table)
        seen = counts["number"] + counts["category"]
        # Measurements do not repeat either, so a number must also be whole and named like an id.
        if seen < MIN_ID_EVENTS or (self.type == "number" and (self.declared or not ID_NAME.search(self.name))):
            return False
        repeats = self.entries[1][:-1, 0]
        if numbers and numbers.level:  # bins hide repeats, which the sample shows
            sampled = self.sampled.parts()[1].dense_numbers()
            cells = np.empty(0) if sampled is None else sampled
            in_sample = np.unique(cells[~np.isnan(cells)], return_counts=True)[1]
            repeats = np.concatenate([in_sample, repeats[len(numbers.edges) :]])
            seen = max(repeats.sum(), 1)
        whole = self.type != "number" or not numbers or bool((numbers.edges == np.floor(numbers.edges)).all())
        few_repeat = repeats[repeats > 1].sum() < MAX_ID_REPEATED_SHARE * seen
        return whole and bool(repeats.max(initial=0) < MAX_ID_REPEATS + 1 and few_repeat)


def without_na(column: Column) -> Column:
    """The same cells, with the text NA as a missing value."""
    return column.without(NA)


def _takes_unlisted_values(condition: Condition) -> bool:
    """Whether a condition holds for a value that no table entry stands for, as `!=` and `is not missing` do."""
    if isinstance(condition, Missing):
        return not condition.missing
    return isinstance(condition, Values) and condition.negated


def _share_words(texts: Labels) -> bool:
    """Whether some word is common to several of these distinct texts, but not to all."""
    items = items_of(texts)
    sharing = np.bincount(items.codes)
    needed = 2 if len(items.codes) >= LONG_TEXT_WORDS * len(texts) else MIN_SHARING
    return bool(((sharing >= max(needed, MIN_SHARING_SHARE * len(texts))) & (sharing < len(texts))).any())


def _counts(table: FieldTable) -> dict[str, float]:
    return {
        "number": table.numbers.sums[:, 0].sum() if table.numbers else 0,
        "category": table.texts.sums[:, 0].sum() + table.texts.evicted[0] if table.texts else 0,
        "timestamp": table.instants,
    }


def _suggested_type(table: FieldTable) -> Literal["number", "category", "timestamp"]:
    counts = _counts(table)
    if counts["timestamp"] > counts["number"] + counts["category"]:
        return "timestamp"
    if counts["number"] <= counts["category"]:
        return "category"
    # Postcodes and long ids show themselves by the few that are no numbers. One stray 007 is not enough.
    codes = table.texts.sums[_matching(table.texts.labels, DIGIT_CODE), 0].sum() if table.texts else 0
    return "category" if codes > MIN_DIGIT_CODE_SHARE * counts["number"] else "number"


def _position(labels: Labels, label: str) -> int:
    return int(pc.index(labels, label).as_py())


def _matching(labels: Labels, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(labels, pattern).to_numpy(zero_copy_only=False))
