"""A target's tallies in each bin of each field, over any set of rows."""

import numpy as np

from streamtar.core.arrays import Floats, Rows, kernel
from streamtar.evidence.targets import Target
from streamtar.search.gain.bits import Bits, rows_of, size_of, tally
from streamtar.search.gain.objective import COUNT, NO_EVENTS
from streamtar.search.gain.proposing.bins import BINS, MISSING, BinRule, Bins
from streamtar.search.gain.proposing.row_sets import RowSets
from streamtar.search.gain.proposing.vectors import add_tally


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
        return _less(self._under[()], self._filled(self.row_sets.everyone & ~bits))  # the other rows are fewer

    def tally(self, bits: Bits) -> Floats:
        """The tally of any rows."""
        return tally(self.tallies, bits)

    def _filled(self, bits: Bits) -> Floats:
        row_sets, active = self.row_sets, self.active
        histogram, is_sparse = np.zeros((len(active) + 1, BINS, 4)), row_sets.is_sparse[active]
        _fill(histogram, (~is_sparse).nonzero()[0], active, row_sets.bins, self.tallies, rows_of(bits))
        if len(sparse := is_sparse.nonzero()[0]):  # only their values are visited, and the other rows are missing
            for at, present in enumerate(row_sets.present[active[sparse]] & bits):
                _fill(histogram, sparse[at : at + 1], active, row_sets.bins, self.tallies, rows_of(present))
            histogram[sparse, MISSING] = _less(self.tally(bits), np.einsum("fbs->fs", histogram)[sparse])
        return histogram[:-1]


def _less(whole: Floats, part: Floats) -> Floats:
    """The difference of two arrays of tallies. Rounding leaves nothing where no event is left."""
    rest = whole - part
    rest[rest[..., COUNT] <= NO_EVENTS] = 0
    return rest


@kernel
def _fill(histogram: Floats, places: Rows, active: Rows, bins: Bins, tallies: Floats, rows: Rows) -> None:
    """Add some rows to the histograms at `places`, which belong to the `active` fields at the same places.

    It fills four at a time, so that rows in one bin need not wait for each other. The last histogram is a spare, which
    makes up the last four.
    """
    for start in range(0, len(places), 4):
        four, fields = np.full(4, len(active)), np.full(4, active[places[start]])
        for at in range(min(4, len(places) - start)):
            four[at], fields[at] = places[start + at], active[places[start + at]]
        first, second, third, fourth = four[0] * BINS, four[1] * BINS, four[2] * BINS, four[3] * BINS
        of_first, of_second, of_third, of_fourth = bins[fields[0]], bins[fields[1]], bins[fields[2]], bins[fields[3]]
        for row in rows.view(np.uint64):
            add_tally(histogram, first + of_first[row], tallies, row)
            add_tally(histogram, second + of_second[row], tallies, row)
            add_tally(histogram, third + of_third[row], tallies, row)
            add_tally(histogram, fourth + of_fourth[row], tallies, row)
