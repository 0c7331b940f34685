"""Sets of sampled rows as bits, and a target's tallies and histograms over them."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamtar.core.arrays import Floats, Mask, Rows, kernel
from streamtar.core.conditions import Condition
from streamtar.evidence.targets import Target
from streamtar.search.gain.objective import COUNT, NO_EVENTS, tallies_of
from streamtar.search.gain.proposing.bins import BINS, BinCondition, BinnedField, BinRule, Bins

Bits: TypeAlias = NDArray[np.uint64]
Pairs: TypeAlias = NDArray[np.complex128]

FIELDS_AT_ONCE = 16  # this many histograms stay in the processor's cache


class RowSets:
    """The binned fields of some rows, and which rows any rule on them selects."""

    def __init__(self, fields: Sequence[BinnedField], rows: int) -> None:
        self.fields, self.rows = fields, rows
        self.bins = np.array([field.bins for field in fields], np.uint8).reshape(len(fields), rows)
        self.everyone = bits_of(np.ones(rows, bool))
        self._selected: dict[BinCondition, Bits] = {}
        self._worded: dict[BinCondition, Condition] = {}
        self._subjects = np.unique([field.subject for field in fields], return_inverse=True)[1]

    def of(self, rule: BinRule) -> Bits:
        """The rows that meet every condition."""
        bits = self.everyone
        for condition in rule:
            if condition not in self._selected:
                allowed = self.fields[condition.field].allowed(condition)
                self._selected[condition] = bits_of(allowed.take(self.bins[condition.field]))
            bits = bits & self._selected[condition]
        return bits

    def may_join(self, rule: BinRule, fields: Rows) -> Mask:
        """Which of `fields` could add a condition to a rule, which has one condition on each subject."""
        used = self._subjects[[condition.field for condition in rule]]
        return np.asarray((self._subjects[fields, None] != used).all(axis=1))

    def mask(self, bits: Bits) -> Mask:
        """The same rows as a mask."""
        return np.unpackbits(bits.view(np.uint8), count=self.rows, bitorder="little").view(bool)

    def conditions(self, rule: BinRule) -> tuple[Condition, ...]:
        """The same rule on the fields' own values."""
        for condition in rule:
            if condition not in self._worded:
                self._worded[condition] = self.fields[condition.field].condition(condition)
        return tuple(self._worded[condition] for condition in rule)


class Histograms:
    """One target's tallies over sets of rows. A histogram is an array of `active` fields by 256 bins by four sums."""

    def __init__(self, row_sets: RowSets, target: Target, active: Rows) -> None:
        self.row_sets, self.tallies, self.active = row_sets, tallies_of(target), active
        self._under: dict[BinRule, Floats] = {(): self._filled(row_sets.everyone)}

    def narrow(self, places: Rows) -> None:
        """Keep only the active fields at `places`."""
        self.active, self._under = self.active[places], {(): self._under[()][places]}

    def under(self, rule: BinRule) -> Floats:
        """The histogram of the rows that meet a rule."""
        if rule not in self._under:
            self._under[rule] = self.of(self.row_sets.of(rule))
        return self._under[rule]

    def of(self, bits: Bits) -> Floats:
        """The histogram of any rows."""
        if 2 * size_of(bits) <= self.row_sets.rows:
            return self._filled(bits)
        histogram = self._under[()] - self._filled(self.row_sets.everyone & ~bits)  # the other rows are fewer
        return histogram * (histogram[:, :, COUNT:] > NO_EVENTS)  # rounding must leave nothing in an empty bin

    def tally(self, bits: Bits) -> Floats:
        """The tally of any rows."""
        return tally(self.tallies, bits)

    def _filled(self, bits: Bits) -> Floats:
        histogram = np.zeros((len(self.active), BINS, 4))
        # Viewed as two complex numbers, a tally is added two sums at a time.
        cells, tallies = histogram.view(complex).reshape(-1), self.tallies.view(complex)
        _fill(cells, self.row_sets.bins, tallies, rows_of(bits), self.active)
        return histogram


def bits_of(mask: Mask) -> Bits:
    """The rows of a mask, 64 to a word."""
    packed = np.packbits(mask, bitorder="little")
    return np.concatenate([packed, np.zeros(-len(packed) % 8, np.uint8)]).view(np.uint64)


@kernel
def max_overlap(bits: Bits, others: Bits) -> float:
    """The greatest Jaccard index of one set with any of several."""
    most = 0.0
    for other in range(len(others)):
        both = either = 0
        for at in range(len(bits)):
            both += _count(bits[at] & others[other, at])
            either += _count(bits[at] | others[other, at])
        most = max(most, both / max(either, 1))
    return most


@kernel
def _count(word: np.uint64) -> int:
    count = 0
    while word:  # the compiler turns this loop into one instruction
        word &= word - np.uint64(1)
        count += 1
    return count


@kernel
def size_of(bits: Bits) -> int:
    """How many rows a set has."""
    size = 0
    for word in bits:
        size += _count(word)
    return size


@kernel
def rows_of(bits: Bits) -> Rows:
    """The rows of a set, ascending."""
    rows = np.empty(size_of(bits), np.int64)
    filled = np.uint64(0)
    for at in range(len(bits)):
        word = bits[at]
        while word:
            rows[filled] = 64 * at + _count(~word & (word - np.uint64(1)))  # the zeros below the lowest bit
            filled += np.uint64(1)
            word &= word - np.uint64(1)
    return rows


@kernel
def tally(tallies: Floats, bits: Bits) -> Floats:
    """The sum of the tallies of a set's rows."""
    weight = excess = squares = count = 0.0
    for row in rows_of(bits).view(np.uint64):
        weight, excess = weight + tallies[row, 0], excess + tallies[row, 1]
        squares, count = squares + tallies[row, 2], count + tallies[row, 3]
    total = np.empty(4)
    total[0], total[1], total[2], total[3] = weight, excess, squares, count
    return total


@kernel
def _fill(histograms: Pairs, bins: Bins, tallies: Pairs, rows: Rows, active: Rows) -> None:
    for start in range(0, len(active), FIELDS_AT_ONCE):
        fields = active[start : start + FIELDS_AT_ONCE].view(np.uint64)
        for row in rows.view(np.uint64):
            first, second = tallies[row, 0], tallies[row, 1]
            for at in range(len(fields)):
                cell = np.uint64(2 * BINS * (start + at) + 2 * np.int64(bins[fields[at], row]))
                histograms[cell] += first
                histograms[cell + np.uint64(1)] += second
