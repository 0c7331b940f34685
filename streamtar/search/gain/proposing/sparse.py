"""Fields that few rows have, as lists of their cells, so that a histogram visits only those."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Floats, Mask, Rows, kernel
from streamtar.search.gain.proposing.bins import BINS, MISSING, Bins
from streamtar.search.gain.proposing.vectors import add_tally


class Cells(NamedTuple):
    """Some fields' cells that are not missing, field after field."""

    starts: Rows  # by field, and then where the last one ends
    rows: Rows
    bins: Bins

    @classmethod
    def of(cls, fields: Sequence[Bins], wanted: Mask) -> "Cells":
        """List the cells of each `wanted` field."""
        none = np.empty(0, np.uint8)
        listed = [none, *(bins if is_wanted else none for bins, is_wanted in zip(fields, wanted, strict=True))]
        rows = [(bins != MISSING).nonzero()[0] for bins in listed]
        bins = np.concatenate([bins[its] for bins, its in zip(listed, rows, strict=True)])
        return cls(np.cumsum(list(map(len, rows))), np.concatenate(rows), bins)


@kernel
def fill_sparse(
    histogram: Floats, fields: Rows, tallies: Floats, inside: Mask, starts: Rows, rows: Rows, bins: Bins
) -> Floats:
    """Add the cells `inside` to the histogram of each of `fields`, and tally them. The last arguments are `Cells`."""
    totals, chosen = np.zeros((len(fields), 4)), np.empty(len(inside) + 1, np.uint64)
    for place, field in enumerate(fields):
        count = 0
        for cell in range(starts[field], starts[field + 1]):  # picked out first, since a branch would often be missed
            chosen[count] = cell
            count += int(inside[np.uint64(rows[cell])])
        for cell in chosen[:count]:
            add_tally(histogram, place * BINS + np.int64(bins[cell]), tallies, rows[cell])
            add_tally(totals, place, tallies, rows[cell])
    return totals
