"""A field as a short row of bins, so that a condition is a set of bins and a search works on histograms."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamtar.core.arrays import Codes, Floats, Labels, Mask, Rows, kernel, sum_by
from streamtar.core.columns import Column
from streamtar.core.conditions import Condition, Has, Interval, Missing, Values
from streamtar.core.items import items_of
from streamtar.core.spelling import DATE_SUFFIX, spell
from streamtar.evidence.numbering import by_first_appearance, cell_codes
from streamtar.search.gain.objective import COUNT, EXCESS, NO_EVENTS, SQUARES
from streamtar.search.gain.proposing.cuts import ROWS_PER_QUANTILE, distinct, round_cuts
from streamtar.summary.fields import Attribute

Bins: TypeAlias = NDArray[np.uint8]
BINS = 256
EVERY_BIN = np.arange(BINS, dtype=np.uint8)
OTHER, MISSING = 254, 255  # the bins after a field's own: a value that has no bin, and no value at all
# Kinds of binning. Besides INTERVALS, a number field may have CODES (whole numbers, one by one) and WORDS ("timeout").
# A list or a text has one ITEM binning for each of its more telling items.
INTERVALS, CATEGORIES, CODES, WORDS, ITEM = range(5)
BETWEEN, AMONG, BESIDES, ABSENT = range(4)  # forms of condition

KEPT_VALUES = 64  # of a field with more values than bins: this many of the commonest, and as many that stand out
KEPT_ITEMS = 4  # likewise, of a field's items; each costs as much to search as a whole field
MAX_EXTRA_CUTS = 3  # all that `round_cuts` leaves room for
MIN_EVENTS_PER_CODE = 2  # on average; whole numbers that hardly repeat are measurements
MAX_NAMED_CODES = 3  # a range that holds so few scattered codes reads better as a list of them


class BinCondition(NamedTuple):
    """One condition, as bins of one binned field."""

    field: int
    form: int
    bins: tuple[int, ...]  # BETWEEN: the first and the last; AMONG and BESIDES: each value's

    def mask(self, bins: Bins) -> Mask:
        """Which of some rows it selects, given their bins. Comparing bytes is far quicker than looking them up."""
        if self.form == BETWEEN:
            return bins - np.uint8(self.bins[0]) <= self.bins[1] - self.bins[0]  # lower bins wrap around
        first, *others = self.bins if self.form == AMONG else (MISSING, *self.bins)
        found: Mask = bins == first
        for other in others:
            found |= bins == other
        return ~found if self.form == BESIDES else found


BinRule: TypeAlias = tuple[BinCondition, ...]  # in order of field


def without_each(rule: BinRule) -> list[BinRule]:
    """The rule without its first condition, without its second, and so on."""
    return [rule[:at] + rule[at + 1 :] for at in range(len(rule))]


@dataclass(frozen=True)
class BinnedField:
    """One way of sorting a field's cells into bins. Each subclass knows what its bins mean."""

    attribute: str
    kind: int
    bins: Bins  # of each row
    size: int  # how many bins are its own
    choices: int  # how many values or cuts a condition could have named

    @property
    def subject(self) -> str:
        """What a rule may say only one thing about."""
        return self.attribute

    def allowed(self, condition: BinCondition) -> Mask:
        """Which of the 256 bins a condition selects."""
        return condition.mask(EVERY_BIN)

    def condition(self, condition: BinCondition) -> Condition:
        """The same condition on the field's own values."""
        return Missing(self.attribute) if condition.form == ABSENT else self._on_values(condition)

    def log_alternatives(self, condition: BinCondition) -> float:
        """The log of how many conditions of this shape the field offers."""
        if condition.form == BETWEEN:
            return math.log(self.size**2 / 2 if self.has_two_ends(condition) else 2 * max(self.size - 1, 1))
        return 0.0 if condition.form == ABSENT else math.log(2 * math.comb(self.choices, len(condition.bins)))

    def has_two_ends(self, condition: BinCondition) -> bool:
        """Whether an interval is closed both below and above."""
        return condition.bins[0] > 0 and condition.bins[1] < self.size - 1

    def _on_values(self, condition: BinCondition) -> Condition:
        raise NotImplementedError


@dataclass(frozen=True)
class IntervalBins(BinnedField):
    """Numbers, cut into consecutive intervals."""

    cuts: Floats  # where each bin after the first starts
    wholes: Floats | None  # the distinct values, if all are whole numbers

    def _on_values(self, condition: BinCondition) -> Condition:
        first, last = condition.bins
        low, high = (float(self.cuts[at]) if 0 <= at < len(self.cuts) else None for at in (first - 1, last))
        if self.wholes is not None:
            start, end = np.searchsorted(
                self.wholes, [-np.inf if low is None else low, np.inf if high is None else high]
            )
            inside = self.wholes[start:end]
            if len(inside) == 1 or (self.has_two_ends(condition) and 1 < len(inside) <= MAX_NAMED_CODES):
                return _among_wholes(self.attribute, inside.tolist())
        return Interval(self.attribute, low, high)


@dataclass(frozen=True)
class ValueBins(BinnedField):
    """One bin for each value, or for those that are most worth one."""

    picks: Rows  # each bin's position in `numbers` followed by `labels`
    numbers: Floats
    labels: Labels

    def _on_values(self, condition: BinCondition) -> Condition:
        picks, known = self.picks[list(condition.bins)].tolist(), len(self.numbers)
        if self.kind == CODES:
            return _among_wholes(self.attribute, sorted(self.numbers[picks].tolist()))
        labels = (spell(self.numbers[at]) if at < known else str(self.labels[at - known].as_py()) for at in picks)
        return Values.of(self.attribute, labels, negated=condition.form == BESIDES)


@dataclass(frozen=True)
class ItemBins(BinnedField):
    """One bin, for the cells that hold an item."""

    item: str

    @property
    def subject(self) -> str:
        """A rule may name several items of one field."""
        return f"{self.attribute}\0{self.item}"

    def _on_values(self, condition: BinCondition) -> Condition:
        return Has(self.attribute, self.item)


def binnings_of(field: Attribute, column: Column, tallies: Floats, cuts: Sequence[float] = ()) -> list[BinnedField]:
    """Each way of binning a field, over rows that are sampled events or the entries of its table.

    A number is also cut at `cuts`. `tallies` decide which values get a bin, if not all can.
    """
    rows, cells = column.parts()
    if rows is None:
        return _binnings(field, cells, tallies, cuts, tallies)
    found = _binnings(field, cells, tallies.take(rows, 0), cuts, tallies)
    spread = np.full((len(found), column.size), MISSING, np.uint8)
    for bins, binned in zip(spread, found, strict=True):
        bins[rows] = binned.bins
    return [replace(binned, bins=bins) for bins, binned in zip(spread, found, strict=True)]


def _binnings(
    field: Attribute, column: Column, tallies: Floats, cuts: Sequence[float], of_all: Floats
) -> list[BinnedField]:
    """The binnings of some cells. `of_all` has the tallies of the missing ones too."""
    unlisted = np.uint8(MISSING) - column.present().view(np.uint8)  # a value is OTHER until it gets a bin
    numbers = column.dense_numbers()
    found: list[BinnedField] = (
        [*_item_bins(field.name, column, tallies, unlisted, of_all[:, COUNT].sum())] if field.offers_items else []
    )
    if not field.offers_values:
        return found
    if field.type == "category":
        return [_value_bins(field.name, CATEGORIES, numbers, column, tallies, unlisted), *found]
    if numbers is not None:
        found.append(intervals := _interval_bins(field.name, numbers, tallies[:, COUNT], cuts, unlisted))
        wholes = 0 if intervals.wholes is None or field.declared else len(intervals.wholes)
        if 2 < wholes <= of_all[:, COUNT].sum() / MIN_EVENTS_PER_CODE:
            found.append(_value_bins(field.name, CODES, numbers, Column(column.size), tallies, unlisted))
    if column.dense_codes() is not None and not field.declared:
        found.append(_value_bins(field.name, WORDS, None, column, tallies, unlisted))
    return found


def _among_wholes(attribute: str, values: Sequence[float]) -> Condition:
    if values[-1] - values[0] == len(values) - 1:
        return Interval(attribute, values[0], values[-1] + 1)
    return Values.of(attribute, map(spell, values))


def _interval_bins(name: str, numbers: Floats, counts: Floats, extra: Sequence[float], unlisted: Bins) -> IntervalBins:
    known = ~np.isnan(numbers)
    values = numbers[known]
    if (values[1:] > values[:-1]).all():  # the entries of a table
        counts = counts[known]
    else:
        values, repeats = np.unique(values, return_counts=True)
        counts = repeats.astype(float)
    counts = counts * ROWS_PER_QUANTILE if name.endswith(DATE_SUFFIX) else counts  # a change may fall on any day
    cuts = round_cuts(values, counts) if len(values) else values
    cuts = distinct(np.concatenate([cuts, extra[:MAX_EXTRA_CUTS]])) if extra else cuts
    bins = _locate(numbers, np.concatenate([cuts, np.full(BINS - len(cuts), np.inf)]), unlisted)
    whole = (values == np.floor(values)).all() and (values + 1 > values).all()
    return IntervalBins(name, INTERVALS, bins, len(cuts) + 1, len(cuts) + 1, cuts, values if whole else None)


@kernel
def _locate(numbers: Floats, cuts: Floats, unlisted: Bins) -> Bins:
    """A binary search of 256 cuts without branches, which is several times quicker than numpy's."""
    bins = unlisted.copy()
    for row in range(len(numbers)):
        if numbers[row] == numbers[row]:
            at = 0
            for power in range(7, -1, -1):
                at += (cuts[np.uint64(at + (1 << power) - 1)] <= numbers[row]) << power
            bins[row] = at
    return bins


def _value_bins(
    name: str, kind: int, cells: Floats | None, column: Column, tallies: Floats, unlisted: Bins
) -> ValueBins:
    """Bins for the numbers in `cells` and the texts in `column`."""
    codes, numbers = cell_codes(cells, column)
    codes, picks = by_first_appearance(codes, len(numbers) + len(column.labels))
    kept = _most_telling(sum_by(codes, tallies, len(picks))[:-1], OTHER, KEPT_VALUES)
    bin_of = np.full(len(picks), OTHER, np.uint8)
    bin_of[kept] = np.arange(len(kept))
    bins = _look_up(codes, bin_of, unlisted)
    return ValueBins(name, kind, bins, len(kept), len(picks), picks[kept], numbers, column.labels)


@kernel
def _look_up(codes: Codes, bin_of: Bins, unlisted: Bins) -> Bins:
    bins = np.empty(len(codes), np.uint8)
    for row in range(len(codes)):
        bins[row] = bin_of[np.uint32(codes[row])] if codes[row] >= 0 else unlisted[row]
    return bins


def _item_bins(name: str, column: Column, tallies: Floats, unlisted: Bins, events: float) -> Iterator[ItemBins]:
    if (texts := column.dense_codes()) is None:
        return
    codes, firsts = by_first_appearance(texts, len(column.labels))
    items = items_of(column.labels.take(firsts))
    by_item = sum_by(items.codes, sum_by(codes, tallies, len(firsts)).take(items.owners, 0), len(items.names))[:-1]
    # Items that always come together, such as "Windows" and "NT", have equal tallies. The first speaks for them all.
    counts = by_item[:, COUNT]
    useful = np.flatnonzero((counts >= MIN_EVENTS_PER_CODE) & (counts < events - NO_EVENTS))
    useful = useful[np.sort(np.unique(counts[useful] + 1j * by_item[useful, EXCESS], return_index=True)[1])]
    for item in useful[_most_telling(by_item[useful], 3 * KEPT_ITEMS, KEPT_ITEMS)].tolist():
        bin_of = np.full(len(firsts), OTHER, np.uint8)
        bin_of[items.owners[items.codes == item]] = 0
        yield ItemBins(name, ITEM, _look_up(codes, bin_of, unlisted), 1, len(useful), items.names[item].as_py())


def _most_telling(tallies: Floats, room: int, each: int) -> Rows:
    """Which values to keep, commonest first.

    All, if there is `room`. Otherwise `each` of the commonest, of the highest, and of the lowest.
    """
    if len(tallies) <= room:
        return _highest(tallies[:, COUNT], len(tallies))
    common = _highest(tallies[:, COUNT], each)
    usual_square = tallies[:, SQUARES].sum() / tallies[:, COUNT].sum() + np.finfo(float).tiny
    z = tallies[:, EXCESS] / np.sqrt(tallies[:, SQUARES] + usual_square)
    z[common] = np.nan  # which `_highest` passes over
    high = _highest(z, each)
    z[high] = np.nan
    return np.concatenate([common, high, _highest(-z, each)])


def _highest(scores: Floats, count: int) -> Rows:
    """The positions of so many of the highest scores, in descending order."""
    if not count:
        return np.empty(0, np.int64)
    last = -np.sort(-scores)[count - 1]  # sorting values is quick, even beside `np.partition`; sorting positions is not
    above = (scores > last).nonzero()[0]
    tied = (scores == last).nonzero()[0][: count - len(above)]
    return np.concatenate([above[(-scores[above]).argsort(kind="stable")], tied])
