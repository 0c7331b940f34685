"""Sets of sampled events as bits, and the sums and histograms over them."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamtar.arrays import Floats, Mask, Rows, kernel
from streamtar.search.gain.axes import Axis, Bins, Part
from streamtar.search.gain.tallies import EXCESS, WEIGHT

Bits: TypeAlias = NDArray[np.uint64]


class Members:
    def __init__(self, axes: Sequence[Axis], tallies: Floats) -> None:
        self.axes, self.tallies = axes, tallies
        self.bins = np.array([axis.bins for axis in axes], np.uint8).reshape(len(axes), len(tallies))
        self.everyone = bits_of(np.ones(len(tallies), bool))
        self._of_part: dict[Part, Bits] = {}

    def of(self, parts: Sequence[Part]) -> Bits:
        bits = self.everyone
        for part in parts:
            if part not in self._of_part:
                self._of_part[part] = _pack(self.bins[part.axis], self.axes[part.axis].allowed(part))
            bits = bits & self._of_part[part]
        return bits

    def tally(self, bits: Bits) -> Floats:
        return _total(self.tallies, rows_of(bits))

    def tally_and_spread(self, bits: Bits) -> tuple[Floats, float]:
        """Also the sum of squares about these events' own mean."""
        rows = rows_of(bits)
        tally = _total(self.tallies, rows)
        return tally, _spread(self.tallies, rows, tally[EXCESS] / tally[WEIGHT])

    def histograms(self, bits: Bits, active: Rows) -> Floats:
        """Active axes by 256 bins by the four sums."""
        histograms = np.zeros((len(active), 256, 4))
        _fill(histograms, self.bins, self.tallies, rows_of(bits), active)
        return histograms


def bits_of(mask: Mask) -> Bits:
    return _pack(mask.view(np.uint8), np.array([False, True]))


@kernel
def most_overlap(bits: Bits, others: Bits) -> float:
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
def _pack(bins: Bins, allowed: NDArray[np.bool_]) -> Bits:
    bits = np.zeros((len(bins) + 63) // 64, np.uint64)
    for at in range(len(bits)):
        word = np.uint64(0)
        for bit in range(min(64, len(bins) - 64 * at)):
            word |= np.uint64(allowed[bins[np.uint64(64 * at + bit)]]) << np.uint64(bit)
        bits[at] = word
    return bits


@kernel
def rows_of(bits: Bits) -> Rows:
    count = 0
    for word in bits:
        count += _count(word)
    rows = np.empty(count, np.int64)
    filled = 0
    for at in range(len(bits)):
        word = bits[at]
        while word:
            rest = word & (word - np.uint64(1))
            # The lowest bit is a power of two, so its position is a float's exponent.
            rows[filled] = 64 * at + (np.float64(word ^ rest).view(np.int64) >> 52) - 1023
            filled += 1
            word = rest
    return rows


@kernel
def _total(tallies: Floats, rows: Rows) -> Floats:
    w = e = s = 0.0
    for row in rows:
        w, e, s = w + tallies[row, 0], e + tallies[row, 1], s + tallies[row, 2]
    total = np.empty(4)
    total[0], total[1], total[2], total[3] = w, e, s, len(rows)
    return total


@kernel
def _spread(tallies: Floats, rows: Rows, lift: float) -> float:
    spread = 0.0
    for row in rows:
        spread += (tallies[row, EXCESS] - lift * tallies[row, WEIGHT]) ** 2
    return spread


@kernel
def _fill(histograms: Floats, bins: Bins, tallies: Floats, rows: Rows, active: Rows) -> None:
    for start in range(0, len(rows), 1024):  # a stretch of tallies stays in cache while every axis reads it
        for at in range(len(active)):
            histogram, of_row = histograms[at], bins[active[at]]
            for index in range(start, min(start + 1024, len(rows))):
                row = np.uint64(rows[np.uint64(index)])
                w, e, s, r = tallies[row, 0], tallies[row, 1], tallies[row, 2], tallies[row, 3]
                bin_ = of_row[row]
                histogram[bin_, 0] += w
                histogram[bin_, 1] += e
                histogram[bin_, 2] += s
                histogram[bin_, 3] += r
