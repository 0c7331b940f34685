"""Several fields of few bins as the digits of one byte, so that one addition a row fills all their histograms."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Floats, Mask, Rows, kernel
from streamtar.search.gain.proposing.bins import BINS, OTHER, Bins
from streamtar.search.gain.proposing.vectors import add_tally

MIN_ROWS_PER_CODE = 16  # with fewer, taking a bundle's histogram apart costs about as much as the bundle saves
# Arrays that lie a power of two apart compete for one place in the processor's cache, so each is a little longer.
PADDING, STRIDE = 64, BINS + 1  # after a bundle's rows, and from one histogram to the next
BUNDLES_AT_ONCE = 12  # their histograms stay in the processor's first cache


class Bundles(NamedTuple):
    """Some fields' bins, in bundles. A *code* is a combination of a bundle's bins."""

    codes: Bins  # bundles by rows, and then the padding
    sizes: Rows  # how many codes each bundle has
    bundle_of: Rows  # by field; -1 if it is in none
    bin_of: Bins  # fields by codes

    @classmethod
    def of(cls, fields: Sequence[Bins], wanted: Mask, rows: int) -> "Bundles":
        """Put each `wanted` field into the first bundle that has room for it."""
        codes, sizes = np.zeros((np.count_nonzero(wanted), rows + PADDING), np.uint8), list[int]()
        bundle_of, bin_of = np.full(len(fields), -1), np.zeros((len(fields), BINS), np.uint8)
        room = min(BINS, rows // MIN_ROWS_PER_CODE)
        for at, bins in compress(enumerate(fields), wanted):
            # Counted from OTHER, bytes wrap around, and the bins in use are neighbours.
            lowest = np.uint8((int((bins - np.uint8(OTHER)).min()) + OTHER) % BINS)
            digits = bins - lowest
            base = int(digits.max()) + 1
            bundle = next((one for one, size in enumerate(sizes) if size * base <= room), len(sizes))
            sizes += [1] * (bundle == len(sizes))
            codes[bundle, :rows] += digits * np.uint8(sizes[bundle] % BINS)
            bundle_of[at], bin_of[at] = bundle, np.arange(BINS) // sizes[bundle] % base + lowest
            sizes[bundle] *= base
        return cls(codes[: len(sizes)], np.array(sizes, np.int64), bundle_of, bin_of)


@kernel
def fill_bundled(
    histogram: Floats,
    fields: Rows,
    tallies: Floats,
    rows: Rows,
    codes: Bins,
    sizes: Rows,
    bundle_of: Rows,
    bin_of: Bins,
) -> None:
    """Add some rows to the histogram of each of `fields` that is in a bundle. The last arguments are `Bundles`."""
    slot_of, starts, used = np.zeros(len(sizes), np.int64), np.zeros(len(sizes), np.int64), 0  # slots count from 1
    for field in fields:
        bundle = bundle_of[field]
        if bundle >= 0 and not slot_of[bundle]:
            slot_of[bundle], starts[used] = used + 1, bundle * codes.shape[1]
            used += 1
    flat, joint, passes = codes.reshape(-1), np.zeros((used * STRIDE, 4)), -(-used // BUNDLES_AT_ONCE)
    for done in range(passes):
        first, last = done * used // passes, (done + 1) * used // passes
        its, sums = starts[first:last], joint[first * STRIDE :]
        for row in rows:
            for slot in range(len(its)):
                add_tally(sums, slot * STRIDE + np.int64(flat[np.uint64(its[slot] + row)]), tallies, row)
    for place, field in enumerate(fields):
        bundle = bundle_of[field]
        for code in range(sizes[bundle] if bundle >= 0 else 0):
            add_tally(histogram[place], np.int64(bin_of[field, code]), joint, (slot_of[bundle] - 1) * STRIDE + code)
