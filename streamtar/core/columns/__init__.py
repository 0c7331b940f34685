"""Typed columns: the one form in which events reach the engine, whatever they were sent as.

Time and memory follow the cells that are present. No other package knows how a column stores them. Arrays are never
written to once they are in a column.
"""

from streamtar.core.columns.batch import Batch
from streamtar.core.columns.column import EVERY_ROW, SPARSE_RATIO, Column, StoredRows
from streamtar.core.columns.labels import NO_LABELS, first_bytes, label_offsets, labels_nbytes, matching, unite

__all__ = [
    "EVERY_ROW",
    "NO_LABELS",
    "SPARSE_RATIO",
    "Batch",
    "Column",
    "StoredRows",
    "first_bytes",
    "label_offsets",
    "labels_nbytes",
    "matching",
    "unite",
]
