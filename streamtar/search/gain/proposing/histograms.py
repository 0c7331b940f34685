"""A target's tallies in each bin of each field, over any set of rows."""

import numpy as np

from streamtar.core.arrays import Floats, Rows, kernel
from streamtar.evidence.targets import Target
from streamtar.search.gain.bits import Bits, rows_of, size_of, tally
from streamtar.search.gain.objective import COUNT, NO_EVENTS, Tally
from streamtar.search.gain.proposing.bins import BINS, MISSING, BinRule, without_each
from streamtar.search.gain.proposing.bundles import fill_bundled
from streamtar.search.gain.proposing.row_sets import RowSets
from streamtar.search.gain.proposing.sparse import fill_sparse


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
            known = [wider for wider in without_each(rule) if wider in self._under]
            wider = min(known, key=lambda one: size_of(self.row_sets.of(one)), default=())
            self._under[rule] = self.of(self.row_sets.of(rule), wider)
        return self._under[rule]

    def of(self, bits: Bits, wider: BinRule = ()) -> Floats:
        """The histogram of any rows that meet the `wider` rule."""
        others = self.row_sets.of(wider) & ~bits
        if size_of(bits) <= size_of(others):
            return self._filled(bits)
        histogram = self._filled(others)
        _take_from(self.under(wider).reshape(-1, 4), histogram.reshape(-1, 4))
        return histogram

    def tally(self, bits: Bits) -> Tally:
        """The tally of any rows."""
        return list(tally(self.tallies, bits).tolist())

    def _filled(self, bits: Bits) -> Floats:
        row_sets, active = self.row_sets, self.active
        histogram = np.zeros((len(active), BINS, 4))
        fill_bundled(histogram, active, self.tallies, rows_of(bits), *row_sets.bundles)
        if len(sparse := row_sets.is_sparse[active].nonzero()[0]):
            missing = fill_sparse(histogram, active, self.tallies, row_sets.mask(bits), *row_sets.cells)[sparse]
            _take_from(np.tile(tally(self.tallies, bits), (len(sparse), 1)), missing)
            histogram[sparse, MISSING] = missing
        return histogram


@kernel
def _take_from(whole: Floats, part: Floats) -> None:
    """Turn the tallies of a part into those of the rest. Rounding leaves nothing where no event is left."""
    for at in range(len(part)):
        if not whole[at, COUNT]:  # as in most bins, since few fields use all of theirs
            continue
        is_left = whole[at, COUNT] - part[at, COUNT] > NO_EVENTS
        for entry in range(4):
            part[at, entry] = whole[at, entry] - part[at, entry] if is_left else 0.0
