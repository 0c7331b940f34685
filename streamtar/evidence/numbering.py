"""A column's cells as small codes, whatever their types."""

import numpy as np

from streamtar.core.arrays import Codes, Floats, Rows, group, kernel
from streamtar.core.columns import Column


def numbered(column: Column) -> Codes:
    """A number from 0 for each distinct cell, the missing one included."""
    codes, numbers = cell_codes(column.dense_numbers(), column)
    return by_first_appearance(codes + 1, len(numbers) + len(column.labels) + 1)[0]


def cell_codes(cells: Floats | None, column: Column) -> tuple[Codes, Floats]:
    """The position of each number in `cells` or text in `column` among the distinct numbers followed by the labels.

    A missing cell has -1. The distinct numbers are returned too.
    """
    texts = column.dense_codes()
    if cells is None:
        return np.full(column.size, -1, np.int32) if texts is None else texts, np.empty(0)
    codes, numbers = group(cells)
    return codes if texts is None else np.where(texts >= 0, texts + len(numbers), codes), numbers


@kernel
def by_first_appearance(codes: Codes, size: int) -> tuple[Codes, Rows]:
    """Renumber codes below `size` as they first appear, since the order of labels depends on where batches were cut.

    Returns the new codes, in which -1 stays -1, and the old code of each.
    """
    new_of, olds = np.full(size, -1, np.int32), np.empty(size, np.int64)
    renumbered, count = np.empty(len(codes), np.int32), 0
    for row in range(len(codes)):
        code = codes[row]
        if code >= 0 and new_of[code] < 0:
            new_of[code], olds[count] = count, code
            count += 1
        renumbered[row] = new_of[code] if code >= 0 else -1
    return renumbered, olds[:count]
