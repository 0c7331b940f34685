"""Each event's random draw: a hash of its ordinal and its content.

So a replay draws the same sample, while shards, which share ordinals, draw independently.
"""

import zlib

import numpy as np
from numpy.typing import NDArray

from streamtar.core.arrays import Codes, Floats, Labels, Rows, kernel
from streamtar.core.columns import EVERY_ROW, Batch, StoredRows, label_offsets
from streamtar.core.compiling import inlined
from streamtar.core.narrow import wide_codes

Words = NDArray[np.uint64]
FLOAT_BITS = 53  # of a hash's 64, as many as a float holds exactly


def draws(events: Batch, ordinals: Rows) -> Floats:
    """A number for each event, uniform in (0, 1].

    The hashes of an event's cells are added up, so neither the order of fields nor an absent one matters.
    """
    hashes = np.zeros(len(events), np.uint64)
    for salt, values in enumerate([ordinals.astype(float), *events.outcomes.T]):
        _add_numbers(hashes, EVERY_ROW, np.ascontiguousarray(values), salt)
    for name, column in events.stored.loose.items():
        stored, cells = column.parts()
        rows = EVERY_ROW if stored is None else stored
        if (numbers := cells.dense_numbers()) is not None:
            _add_numbers(hashes, rows, numbers, zlib.crc32(name.encode()))
        if (codes := cells.dense_codes()) is not None and len(cells.labels):
            _add_texts(hashes, rows, codes, *_bytes_of(cells.labels))
    for runs in (pool.runs for pool in events.stored.pools):
        if runs.labels is None:
            salts = np.array([zlib.crc32(name.encode()) for name in runs.names])
            _add_runs(hashes, runs.starts, runs.payload, runs.values.astype(float, copy=False), salts)
        elif len(runs.labels):
            _add_texts(hashes, runs.payload, wide_codes(runs.values), *_bytes_of(runs.labels))
    return ((hashes >> np.uint64(64 - FLOAT_BITS)).view(np.int64) + 1).astype(np.float64) / float(2**FLOAT_BITS)


def _bytes_of(labels: Labels) -> tuple[Codes, NDArray[np.uint8]]:
    return label_offsets(labels).copy(), np.frombuffer(bytes(labels.buffers()[2] or b""), np.uint8)


@inlined
def _mix(word: np.uint64) -> np.uint64:
    """SplitMix64's finaliser."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def _add_numbers(hashes: Words, rows: StoredRows, numbers: Floats, salt: int) -> None:
    key = _mix(np.uint64(salt + 1))
    for cell in range(len(numbers)):
        word = _mix(np.float64(numbers[cell] + 0.0).view(np.uint64) ^ key)  # adding 0 turns minus zero into zero
        hashes[rows[cell] if len(rows) else cell] += word if numbers[cell] == numbers[cell] else np.uint64(0)


@kernel
def _add_runs(hashes: Words, starts: Rows, rows: StoredRows, numbers: Floats, salts: Rows) -> None:
    for at in range(len(salts)):
        _add_numbers(hashes, rows[starts[at] : starts[at + 1]], numbers[starts[at] : starts[at + 1]], salts[at])


@kernel
def _add_texts(hashes: Words, rows: StoredRows, codes: Codes, offsets: Codes, text: NDArray[np.uint8]) -> None:
    by_label = np.zeros(len(offsets), np.uint64)  # the last stays 0, for code -1
    for label in range(len(offsets) - 1):
        word = np.uint64(1)
        for at in range(offsets[label], offsets[label + 1]):
            word = word * np.uint64(257) + np.uint64(text[np.uint32(at)])  # the bytes as digits, in a prime base
        by_label[label] = _mix(word)
    for cell in range(len(codes)):
        hashes[rows[cell] if len(rows) else cell] += by_label[codes[cell]]
