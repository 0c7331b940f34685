"""The binned fields of some rows, and the rows that each rule on them selects."""

from collections.abc import Sequence

import numpy as np

from streamtar.core.arrays import Mask, Rows, kernel
from streamtar.core.columns import SPARSE_RATIO
from streamtar.core.conditions import Condition
from streamtar.search.gain.bits import Bits, bits_of, size_of
from streamtar.search.gain.proposing.bins import MISSING, BinCondition, BinnedField, BinRule, Bins


class RowSets:
    """The binned fields of some rows, and which rows any rule on them selects."""

    def __init__(self, fields: Sequence[BinnedField], rows: int) -> None:
        self.fields, self.rows = fields, rows
        self.bins = np.array([field.bins for field in fields], np.uint8).reshape(len(fields), rows)
        self.everyone = bits_of(np.ones(rows, bool))
        present = [bits_of(field.bins != MISSING) for field in fields]
        self.present = np.array(present, np.uint64).reshape(len(fields), len(self.everyone))  # by field
        self.is_sparse = np.array([size_of(bits) * SPARSE_RATIO <= rows for bits in present], bool)
        self._selected: dict[BinRule, Bits] = {(): self.everyone}
        self._worded: dict[BinCondition, Condition] = {}
        self._subjects = np.unique([field.subject for field in fields], return_inverse=True)[1]

    def of(self, rule: BinRule) -> Bits:
        """The rows that meet every condition."""
        if rule not in self._selected:
            if len(rule) == 1:
                allowed = self.fields[rule[0].field].allowed(rule[0])
                self._selected[rule] = bits_of(_allowed_rows(allowed, self.bins[rule[0].field]))
            else:
                self._selected[rule] = self.of(rule[:-1]) & self.of(rule[-1:])
        return self._selected[rule]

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


@kernel
def _allowed_rows(allowed: Mask, bins: Bins) -> Mask:
    """`allowed[bins]`, without numpy's copy of the bins as 64-bit positions."""
    found = np.empty(len(bins), np.bool_)
    for row in range(len(bins)):
        found[row] = allowed[bins[row]]
    return found
