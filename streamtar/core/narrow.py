"""Whole numbers and codes in the narrowest integer type that holds them, which loses nothing.

In a narrow array of numbers, the type's lowest value stands for NaN. Codes keep -1 in every type. Compiled loops
take wide arrays only, so that each is compiled once.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamtar.core.arrays import Codes, Floats, Mask, kernel

Narrow: TypeAlias = NDArray[Any]  # signed integers of 1, 2 or 4 bytes, or floats where none of those will do
NO_NUMBER = {1: -(2**7), 2: -(2**15), 4: -(2**31)}  # by the bytes of an integer type: its lowest value


def narrow_numbers(numbers: Narrow) -> Narrow:
    """The same numbers in the narrowest type. The result depends on the numbers alone, not on their present type."""
    if numbers.itemsize == 1:
        return numbers
    # An integer type's lowest value is its own absolute value, so a missing number is never the largest.
    narrowest = integer_type(largest_whole(numbers) if numbers.itemsize == 8 else int(np.abs(numbers).max(initial=0)))
    if narrowest is None or narrowest == numbers.dtype:
        return numbers
    narrow = np.empty(len(numbers), narrowest)
    return np.fmax(wide_numbers(numbers), NO_NUMBER[narrowest.itemsize], out=narrow, casting="unsafe")


def narrow_codes(codes: Narrow, labels: int) -> Narrow:
    """The same codes in the narrowest type for a list of so many labels."""
    return codes.astype(integer_type(labels), copy=False)


def wide_numbers(numbers: Narrow) -> Floats:
    """The numbers as floats, with NaN where there is none."""
    if numbers.itemsize == 8:
        return numbers
    wide = numbers.astype(np.float64)
    wide[numbers == NO_NUMBER[numbers.itemsize]] = np.nan
    return wide


def wide_codes(codes: Narrow) -> Codes:
    """The codes as compiled loops take them."""
    return codes.astype(np.int32, copy=False)


def has_number(numbers: Narrow) -> Mask:
    """Which entries hold a number."""
    return np.asarray(numbers == numbers if numbers.itemsize == 8 else numbers != NO_NUMBER[numbers.itemsize])


def integer_type(magnitude: float) -> np.dtype[Any] | None:
    """The narrowest integer type that holds this magnitude, if any does."""
    for size, lowest in NO_NUMBER.items():
        if magnitude < -lowest:
            return _INTEGERS[size]
    return None


_INTEGERS = {size: np.dtype(f"i{size}") for size in NO_NUMBER}


@kernel
def largest_whole(numbers: Floats) -> float:
    """The largest magnitude, ignoring NaN, or infinity at the first number that is not whole."""
    largest = 0.0
    for row in range(len(numbers)):
        magnitude = abs(numbers[row])
        if magnitude > np.floor(magnitude):
            return np.inf
        largest = magnitude if magnitude > largest else largest
    return largest
