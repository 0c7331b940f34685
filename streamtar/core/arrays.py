"""The engine's array types, declared once, and the loops that every stage shares."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from streamtar.core.compiling import borrowing
from streamtar.core.compiling import kernel as kernel

Floats: TypeAlias = NDArray[np.float64]  # every number, so whole numbers are exact up to 2**53
Codes: TypeAlias = NDArray[np.int32]  # positions in a list of labels, as in Arrow's dictionaries; -1 is none
Rows: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Labels: TypeAlias = Any  # a pyarrow.StringArray without nulls; pyarrow ships no types
Entry = TypeVar("Entry", bound=np.generic)

HASH_MULTIPLIER = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio, as in Fibonacci hashing


def owned(array: NDArray[Entry]) -> NDArray[Entry]:
    """The array, or a copy if it is a view, which would keep a larger one in memory."""
    return array if array.base is None else array.copy()


@kernel
def group(values: Floats) -> tuple[Codes, Floats]:
    """Number the distinct values in order of first appearance. Returns each row's code, -1 for NaN, and the values."""
    bits = np.int64(4)
    while 1 << bits < 2 * len(values):
        bits += 1
    slots = np.zeros(1 << bits, np.uint32)  # open addressing; a slot holds a code plus one
    codes = np.empty(len(values), np.int32)
    distinct = np.empty(len(values) + 1)
    count, shift, last = 0, np.uint64(64 - bits), np.uint64(len(slots) - 1)
    for row in range(len(values)):
        value = values[row] + 0.0  # minus zero becomes zero
        if value != value:
            codes[row] = -1
            continue
        word = np.float64(value).view(np.uint64)
        slot = ((word ^ (word >> np.uint64(32))) * np.uint64(HASH_MULTIPLIER)) >> shift
        while slots[slot] and distinct[slots[slot]] != value:
            slot = (slot + np.uint64(1)) & last
        if not slots[slot]:
            count += 1
            slots[slot], distinct[count] = count, value
        codes[row] = slots[slot] - 1
    return codes, distinct[1 : count + 1]


@kernel
def sum_by(codes: Codes, terms: Floats, groups: int) -> Floats:
    """Add up the rows of `terms` by code. One extra last row takes those whose code is -1."""
    sums = np.zeros((groups + 1, terms.shape[1]))
    for row in range(len(codes)):
        add_row(sums, np.uint32(codes[row] if codes[row] >= 0 else groups), terms, np.uint64(row))
    return sums


@borrowing
def add_row(sums: Floats, code: np.uint32, terms: Floats, row: np.uint64) -> None:
    """Add one row of `terms` to one of `sums`."""
    if terms.shape[1] == 3:  # one numeric goal: written out, it is nearly twice as quick
        first, second, third = terms[row, 0], terms[row, 1], terms[row, 2]
        sums[code, 0] += first
        sums[code, 1] += second
        sums[code, 2] += third
    else:
        for column in range(terms.shape[1]):
            sums[code, column] += terms[row, column]


@kernel
def recode(codes: Codes, new_codes: Codes) -> Codes:
    """`new_codes[codes]`, but -1 stays -1."""
    recoded = np.empty(len(codes), np.int32)
    for row in range(len(codes)):
        recoded[row] = new_codes[np.uint32(codes[row])] if codes[row] >= 0 else -1
    return recoded


@kernel
def occurring(codes: Codes, groups: int) -> Mask:
    """For each of so many codes, whether it occurs."""
    found = np.zeros(groups + 1, np.bool_)
    for row in range(len(codes)):
        found[np.uint32(codes[row] + 1)] = True
    return found[1:]
