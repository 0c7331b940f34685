"""Sets of sampled rows as bits, 64 to a word, and sums over them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamtar.core.arrays import Floats, Mask, Rows, kernel
from streamtar.core.compiling import compiled_as, inlined

Bits: TypeAlias = NDArray[np.uint64]  # one set or, with two dimensions, a set in each row

WORDS_AT_ONCE = 8  # the tallies of so many words' rows stay in the processor's first cache


def bits_of(mask: Mask) -> Bits:
    """The rows of a mask."""
    packed = np.packbits(mask, bitorder="little")
    packed.resize(len(packed) + -len(packed) % 8, refcheck=False)
    return packed.view(np.uint64)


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


def _population_count() -> Any:
    from numba import types
    from numba.extending import intrinsic

    @intrinsic  # type: ignore[untyped-decorator]
    def count(_typing: Any, _word: Any) -> Any:
        return types.int64(types.uint64), lambda _context, builder, _signature, words: builder.ctpop(words[0])

    return count


@compiled_as(_population_count)
def _count(word: np.uint64) -> int:
    return int(word).bit_count()


@inlined
def _lowest(word: np.uint64) -> int:
    """The place of the lowest bit: how many zeros lie below it."""
    return _count(~word & (word - np.uint64(1)))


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
            rows[filled] = 64 * at + _lowest(word)
            filled += np.uint64(1)
            word &= word - np.uint64(1)
    return rows


def tally(tallies: Floats, bits: Bits) -> Floats:
    """The sum of the tallies of a set's rows."""
    return tally_each(tallies, bits[None])[0, :]


@kernel
def tally_each(tallies: Floats, sets: Bits) -> Floats:
    """The `tally` of each of several sets."""
    totals = np.zeros((len(sets), 4))
    for start in range(0, sets.shape[1], WORDS_AT_ONCE):
        for at in range(len(sets)):
            weight, excess, squares, count = totals[at, 0], totals[at, 1], totals[at, 2], totals[at, 3]
            for place in range(start, min(start + WORDS_AT_ONCE, sets.shape[1])):
                word = sets[at, place]
                while word:
                    row = np.uint64(64 * place + _lowest(word))
                    weight, excess = weight + tallies[row, 0], excess + tallies[row, 1]
                    squares, count = squares + tallies[row, 2], count + tallies[row, 3]
                    word &= word - np.uint64(1)
            totals[at, 0], totals[at, 1], totals[at, 2], totals[at, 3] = weight, excess, squares, count
    return totals


@kernel
def sum_each(values: Floats, sets: Bits) -> Floats:
    """Each set's sum of some values. Each bit of a word has its own sum, so that several are added at once."""
    sums, by_bit = np.zeros(len(sets)), np.zeros(64)
    for at in range(len(sets)):
        for place in range(sets.shape[1]):
            word, its = sets[at, place], values[64 * place : 64 * place + 64]
            for bit in range(len(its)):
                by_bit[bit] += its[bit] if _has(word, bit) else 0.0
        for bit in range(64):
            sums[at] += by_bit[bit]
            by_bit[bit] = 0.0
    return sums


@kernel
def add_to_each(values: Floats, sets: Bits, amounts: Floats) -> None:
    """Add each set's amount to the values of its rows."""
    for place in range(sets.shape[1]):
        its = values[64 * place : 64 * place + 64]
        for at in range(len(sets)):
            word, amount = sets[at, place], amounts[at]
            for bit in range(len(its)):
                its[bit] += amount if _has(word, bit) else 0.0


@inlined
def _has(word: np.uint64, bit: int) -> bool:
    return bool(word >> np.uint64(bit) & np.uint64(1))
