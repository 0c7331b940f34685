"""A column's cells as small codes, whatever their types."""

import numpy as np

from streamtar.core.arrays import Codes, Floats, group
from streamtar.core.columns import Column


def numbered(column: Column) -> Codes:
    """A number from 0 for each distinct cell, the missing one included."""
    numbers, texts = column.dense_numbers(), column.dense_codes()
    cells: Floats = np.zeros(column.size) if numbers is None else group(numbers)[0].astype(float) + 1
    return group(cells if texts is None else np.where(texts >= 0, -1.0 - texts, cells))[0]
