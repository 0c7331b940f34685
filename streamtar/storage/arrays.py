"""NumPy arrays and Arrow's lists of labels, to the schema's form and back."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamtar.core.arrays import Codes, Floats, Labels, Rows
from streamtar.storage.v2 import ArrayV2, LabelsV2

NARROW = np.dtype("<i2")
MIN_NARROWED = 1024  # cells; on fewer, the attempt costs more than it saves
PEEKED = 4  # cells that are tried first, which rules out most arrays of fractions at no cost
OFFSET = np.dtype("<i4")


def store_array(array: np.ndarray) -> ArrayV2:
    """An array for the encoder. It shares the array's memory where it can."""
    cells = _narrowed(array.ravel())
    return ArrayV2(array.dtype.str, array.shape, cells.dtype.str, cells.data)  # type: ignore[arg-type]


def load_floats(stored: ArrayV2) -> Floats:
    """A fresh float64 array."""
    return _load(stored, "<f8")


def load_codes(stored: ArrayV2) -> Codes:
    """A fresh int32 array."""
    return _load(stored, "<i4")


def load_rows(stored: ArrayV2) -> Rows:
    """A fresh int64 array."""
    return _load(stored, "<i8")


def store_labels(labels: Labels) -> LabelsV2:
    """Labels for the encoder. Of a slice, only its own text is taken."""
    _, offsets, text = labels.buffers()
    ends = np.frombuffer(offsets, OFFSET, len(labels) + 1, OFFSET.itemsize * labels.offset)
    start, end = int(ends[0]), int(ends[-1])
    return LabelsV2((ends - start if start else ends).data, memoryview(text or b"")[start:end])


def load_labels(stored: LabelsV2) -> Labels:
    """Labels in fresh memory, with their offsets and their UTF-8 checked."""
    count = len(np.frombuffer(stored.offsets, OFFSET)) - 1
    if count < 0:
        raise ValueError("a list of labels has no offsets")
    labels = pa.StringArray.from_buffers(count, pa.py_buffer(bytes(stored.offsets)), pa.py_buffer(bytes(stored.text)))
    labels.validate(full=True)
    return labels


def _narrowed(cells: np.ndarray) -> np.ndarray:
    """The cells as int16, if that loses nothing. Most long arrays hold small whole numbers, and pack faster so."""
    if len(cells) < MIN_NARROWED or not all(abs(cell) < 2**15 and cell % 1 == 0 for cell in cells[-PEEKED:].tolist()):
        return cells
    with np.errstate(invalid="ignore"):
        narrow = cells.astype(NARROW)
    return narrow if (narrow == cells).all() else cells


def _load(stored: ArrayV2, dtype: str) -> NDArray[Any]:
    if stored.dtype != dtype or stored.stored_as not in (dtype, NARROW.str):
        raise ValueError(f"an array of {dtype} is stored as {stored.dtype}, in {stored.stored_as}")
    return np.frombuffer(stored.data, stored.stored_as).reshape(stored.shape).astype(dtype)
