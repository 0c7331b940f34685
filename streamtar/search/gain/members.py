"""Sets of sampled events as bits, and the sums and histograms over them."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamtar.core.arrays import Floats, Mask, Rows, kernel
from streamtar.search.gain.axes import Axis, Bins, Part
from streamtar.search.gain.tallies import EXCESS, ROWS, SQUARES, WEIGHT

Bits: TypeAlias = NDArray[np.uint64]
Pairs: TypeAlias = NDArray[np.complex128]


class Members:
    def __init__(self, axes: Sequence[Axis], tallies: Floats) -> None:
        self.axes, self.tallies = axes, tallies
        self.bins = np.array([axis.bins for axis in axes], np.uint8).reshape(len(axes), len(tallies))
        self.everyone = bits_of(np.ones(len(tallies), bool))
        self.overall = self._filled(self.everyone, np.arange(len(axes)))
        self._of_part: dict[Part, Bits] = {}
        self._totals: dict[tuple[Part, ...], tuple[Floats, float]] = {}

    def of(self, parts: Sequence[Part]) -> Bits:
        bits = self.everyone
        for part in parts:
            if part not in self._of_part:
                self._of_part[part] = _pack(self.bins[part.axis], self.axes[part.axis].allowed(part))
            bits = bits & self._of_part[part]
        return bits

    def tally(self, bits: Bits) -> Floats:
        return _total(self.tallies, bits)[:4]

    def tally_and_spread(self, parts: tuple[Part, ...]) -> tuple[Floats, float]:
        """Also the sum of squares about these events' own mean."""
        if parts not in self._totals:
            total = _total(self.tallies, self.of(parts))
            weight, excess, squares, _, crossed, weights_squared = total.tolist()
            lift = excess / weight
            self._totals[parts] = total[:4], max(squares - lift * (2 * crossed - lift * weights_squared), 0)
        return self._totals[parts]

    def histograms(self, bits: Bits, active: Rows) -> Floats:
        """Active axes by 256 bins by the four sums."""
        if 2 * _size(bits) <= len(self.tallies):
            return self._filled(bits, active)
        histograms = self.overall[active] - self._filled(self.everyone & ~bits, active)  # the others are fewer
        return histograms * (histograms[:, :, ROWS:] > 0)  # rounding must not leave anything in an empty bin

    def _filled(self, bits: Bits, active: Rows) -> Floats:
        # A tally is added as two complex numbers, which moves two of its sums at a time.
        histograms = np.zeros((len(active), 256, 4))
        _fill(histograms.view(complex).reshape(-1), self.bins, self.tallies.view(complex), rows_of(bits), active)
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
def _size(bits: Bits) -> int:
    size = 0
    for word in bits:
        size += _count(word)
    return size


@kernel
def rows_of(bits: Bits) -> Rows:
    rows = np.empty(_size(bits), np.int64)
    filled = np.uint64(0)
    for at in range(len(bits)):
        word = bits[at]
        while word:
            rows[filled] = 64 * at + _count(~word & (word - np.uint64(1)))  # the zeros below the lowest bit
            filled += np.uint64(1)
            word &= word - np.uint64(1)
    return rows


@kernel
def _total(tallies: Floats, bits: Bits) -> Floats:
    """A tally, followed by the sums of weight times excess and of weight squared."""
    w = e = s = we = ww = 0.0
    rows = rows_of(bits)
    for row in rows.view(np.uint64):
        weight, excess = tallies[row, WEIGHT], tallies[row, EXCESS]
        w, e, s = w + weight, e + excess, s + tallies[row, SQUARES]
        we, ww = we + weight * excess, ww + weight * weight
    total = np.empty(6)
    total[0], total[1], total[2], total[3], total[4], total[5] = w, e, s, len(rows), we, ww
    return total


@kernel
def _fill(histograms: Pairs, bins: Bins, tallies: Pairs, rows: Rows, active: Rows) -> None:
    for start in range(0, len(active), 16):  # so many histograms stay in cache
        axes = active[start : start + 16].view(np.uint64)
        for row in rows.view(np.uint64):
            first, second = tallies[row, 0], tallies[row, 1]
            for at in range(len(axes)):
                cell = np.uint64(512 * (start + at) + 2 * np.int64(bins[axes[at], row]))
                histograms[cell] += first
                histograms[cell + np.uint64(1)] += second
