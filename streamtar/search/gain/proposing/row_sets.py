"""The rows that each rule selects, and a target's histograms over them."""

from collections.abc import Sequence

import numpy as np

from streamtar.core.arrays import Floats, Mask, Rows, kernel
from streamtar.core.conditions import Condition
from streamtar.evidence.targets import Target
from streamtar.search.gain.bits import Bits, bits_of, rows_of, size_of, tally
from streamtar.search.gain.objective import COUNT, NO_EVENTS
from streamtar.search.gain.proposing.bins import BINS, BinCondition, BinnedField, BinRule, Bins
from streamtar.search.gain.proposing.vectors import add_tally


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
                self._selected[condition] = bits_of(_allowed_rows(allowed, self.bins[condition.field]))
            bits = bits & self._selected[condition]
        return bits

    def may_join(self, rule: BinRule, fields: Rows) -> Mask:
        """Which of `fields` could add a condition to a rule, which has one condition on each subject."""
        free, subjects = np.ones(len(fields), bool), self._subjects[fields]
        for condition in rule:
            free &= subjects != self._subjects[condition.field]
        return free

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
        self.row_sets, self.target, self.tallies, self.active = row_sets, target, target.tallies, active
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
        histogram[histogram[:, :, COUNT] <= NO_EVENTS] = 0  # rounding must leave nothing in an empty bin
        return histogram

    def tally(self, bits: Bits) -> Floats:
        """The tally of any rows."""
        return tally(self.tallies, bits)

    def _filled(self, bits: Bits) -> Floats:
        histogram = np.zeros((len(self.active) + -len(self.active) % 4, BINS, 4))  # see `_fill`
        _fill(histogram, self.row_sets.bins, self.tallies, rows_of(bits), self.active)
        return histogram[: len(self.active)]


@kernel
def _allowed_rows(allowed: Mask, bins: Bins) -> Mask:
    """`allowed[bins]`, without numpy's copy of the bins as 64-bit positions."""
    found = np.empty(len(bins), np.bool_)
    for row in range(len(bins)):
        found[row] = allowed[bins[row]]
    return found


@kernel
def _fill(histogram: Floats, bins: Bins, tallies: Floats, rows: Rows, active: Rows) -> None:
    """Four fields at a time, so that neighbouring rows in one bin need not wait for each other's sums."""
    last = len(active) - 1
    for at in range(0, len(active), 4):
        first, second = bins[active[at]], bins[active[min(at + 1, last)]]
        third, fourth = bins[active[min(at + 2, last)]], bins[active[min(at + 3, last)]]
        for row in rows.view(np.uint64):
            add_tally(histogram, at * BINS + first[row], tallies, row)
            add_tally(histogram, (at + 1) * BINS + second[row], tallies, row)
            add_tally(histogram, (at + 2) * BINS + third[row], tallies, row)
            add_tally(histogram, (at + 3) * BINS + fourth[row], tallies, row)
