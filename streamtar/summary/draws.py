"""Each event's random draw: a hash of its ordinal and its content.

So a replay draws the same sample, while shards, which share ordinals, draw independently.
"""

import zlib

import numpy as np
from numpy.typing import NDArray

from streamtar.core.arrays import Codes, Floats, Rows, kernel
from streamtar.core.columns import Batch

Words = NDArray[np.uint64]


def draws(events: Batch, ordinals: Rows) -> Floats:
    """Uniform in (0, 1]. Fields add up, so neither their order nor an absent one matters."""
    words = np.zeros(len(events), np.uint64)
    for salt, lane in enumerate([ordinals.astype(float), *events.outcomes.T]):
        _stir(words, np.ascontiguousarray(lane), salt)
    for name, column in events.columns.items():
        if column.numbers is not None:
            _stir(words, column.numbers, zlib.crc32(name.encode()))
        if column.codes is not None and len(column.labels):
            _, offsets, text = column.labels.buffers()
            ends = np.frombuffer(offsets, np.int32, len(column.labels) + 1, 4 * column.labels.offset).copy()
            _stir_labels(words, column.codes, ends, np.frombuffer(bytes(text or b""), np.uint8))
    return ((words >> np.uint64(11)).view(np.int64) + 1).astype(np.float64) / 2**53


@kernel
def _mix(word: np.uint64) -> np.uint64:
    """SplitMix64's finaliser."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def _stir(words: Words, values: Floats, salt: int) -> None:
    key = _mix(np.uint64(salt + 1))
    for row in range(len(values)):
        word = _mix(np.float64(values[row] + 0.0).view(np.uint64) ^ key)
        words[row] += word if values[row] == values[row] else np.uint64(0)


@kernel
def _stir_labels(words: Words, codes: Codes, ends: Codes, text: NDArray[np.uint8]) -> None:
    hashes = np.zeros(len(ends), np.uint64)  # the last stays 0, for code -1
    for label in range(len(ends) - 1):
        word = np.uint64(1)
        for at in range(ends[label], ends[label + 1]):
            word = word * np.uint64(257) + np.uint64(text[at])
        hashes[label] = _mix(word)
    for row in range(len(codes)):
        words[row] += hashes[codes[row]]
