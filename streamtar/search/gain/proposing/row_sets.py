"""The binned fields of some rows, and the rows that each rule on them selects."""

from collections.abc import Sequence

import numpy as np

from streamtar.core.arrays import Mask
from streamtar.core.columns import SPARSE_RATIO
from streamtar.core.conditions import Condition
from streamtar.search.gain.bits import Bits, bits_of
from streamtar.search.gain.proposing.bins import MISSING, BinCondition, BinnedField, BinRule
from streamtar.search.gain.proposing.bundles import Bundles
from streamtar.search.gain.proposing.sparse import Cells


class RowSets:
    """The binned fields of some rows, and which rows any rule on them selects."""

    def __init__(self, fields: Sequence[BinnedField], rows: int) -> None:
        self.fields, self.rows = fields, rows
        self.bins = np.array([field.bins for field in fields], np.uint8).reshape(len(fields), rows)
        self.everyone = bits_of(np.ones(rows, bool))
        self.is_sparse = np.array(
            [np.count_nonzero(bins != MISSING) * SPARSE_RATIO <= rows for bins in self.bins], bool
        )
        self.cells = Cells.of(list(self.bins), self.is_sparse)
        self.bundles = Bundles.of(list(self.bins), ~self.is_sparse, rows)
        self._selected: dict[BinRule, Bits] = {(): self.everyone}
        self._worded: dict[BinCondition, Condition] = {}

    def of(self, rule: BinRule) -> Bits:
        """The rows that meet every condition."""
        if rule not in self._selected:
            if len(rule) == 1:
                self._selected[rule] = bits_of(rule[0].mask(self.bins[rule[0].field]))
            else:
                self._selected[rule] = self.of(rule[:-1]) & self.of(rule[-1:])
        return self._selected[rule]

    def mask(self, bits: Bits) -> Mask:
        """The same rows as a mask."""
        return np.unpackbits(bits.view(np.uint8), count=self.rows, bitorder="little").view(bool)

    def conditions(self, rule: BinRule) -> tuple[Condition, ...]:
        """The same rule on the fields' own values."""
        for condition in rule:
            if condition not in self._worded:
                self._worded[condition] = self.fields[condition.field].condition(condition)
        return tuple(self._worded[condition] for condition in rule)
