"""What a feature's value is to the classifier: a number, a word, or missing."""

import math
from collections.abc import Hashable, Iterable
from decimal import Decimal
from typing import Any, TypeAlias

import narwhals
import numpy as np

from streamtar.core.arrays import Floats
from streamtar.reading.cells import plain

MAX_MAGNITUDE = 1e100  # squares stay finite below it; anything larger counts as missing
# A number's key is its feature's name with NUMBER, and a word's is that name with the word.
Key: TypeAlias = tuple[Hashable, str | bool | None]
NUMBER = None


def cells_of(pairs: Iterable[tuple[Hashable, Any]]) -> tuple[list[Key | None], list[float]]:
    """Each value's key, or None if it is missing, and its number, or NaN."""
    keys: list[Key | None] = []
    numbers: list[float] = []
    for name, value in pairs:
        if (kind := type(value)) is not float and kind is not int and kind is not str:
            kind = type(value := float(value) if kind is Decimal else plain(value))
        if kind is float or kind is int:
            keys.append((name, NUMBER) if (known := -MAX_MAGNITUDE < value < MAX_MAGNITUDE) else None)
            numbers.append(value if known else math.nan)
        else:
            keys.append(None if value is None else (name, value if kind is bool else str(value)))
            numbers.append(math.nan)
    return keys, numbers


class Frame:
    """A frame's numeric columns as one matrix, and its other columns as lists."""

    def __init__(self, native: Any) -> None:
        self.frame = frame = narwhals.from_native(native, eager_only=True)
        self.keys: list[Key] = []
        self.others: dict[Hashable, list[Any]] = {}
        columns: list[Floats] = []
        for name, series in zip(frame.columns, frame.iter_columns(), strict=True):
            if series.dtype.is_numeric():
                self.keys.append((name, NUMBER))
                columns.append(series.cast(narwhals.Float64).to_numpy())
            else:
                self.others[name] = series.to_list()
        self.numbers = np.ascontiguousarray(np.array(columns, float).reshape(len(columns), len(frame)).T)
        self.numbers[~(np.abs(self.numbers) < MAX_MAGNITUDE)] = np.nan

    def __len__(self) -> int:
        return len(self.numbers)
