"""The distinct texts of an array, against a dict."""

import random

import numpy as np
import pyarrow as pa
import pytest

from streamtar.core.arrays import HASH_MULTIPLIER
from streamtar.reading.cells.distinct import Ranges, as_labels


def numbered(texts):
    seen = {}
    return [seen.setdefault(text, len(seen)) if text else -1 for text in texts], list(seen)


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()])
@pytest.mark.parametrize("longest", [0, 3, 12, 13, 40])
def test_texts_are_numbered_as_a_dict_numbers_them(kind, longest):
    draw = random.Random(longest)
    texts = ["".join(draw.choices("a\0b", [12, 1, 1], k=draw.randint(0, longest))) for _ in range(2000)]
    texts = [None if draw.random() < 0.1 else text for text in texts]
    for start in (0, 7, len(texts)):
        ranges = Ranges.in_array(pa.array(texts, kind)[start:])
        codes, firsts = ranges.distinct()
        assert (codes.tolist(), as_labels(*ranges.joined(firsts)).to_pylist()) == numbered(texts[start:])


def test_the_bytes_under_a_null_are_not_read():
    _, offsets, text = pa.array(["secret", "b"]).buffers()
    ranges = Ranges.in_array(pa.Array.from_buffers(pa.string(), 2, [pa.py_buffer(b"\2"), offsets, text]))
    assert ranges.distinct()[0].tolist() == [-1, 0]


def test_texts_with_one_hash_stay_apart():
    def colliding(last):
        mixed = (last ^ last >> 32) * HASH_MULTIPLIER % 2**64
        return [mixed ^ mixed >> 32, last]  # the first word cancels the last

    text = np.array([colliding(last) for last in (1, 2, 1)], np.uint64).view(np.uint8).ravel()
    assert Ranges.packed(text, np.arange(0, 49, 16, np.int32)).distinct()[0].tolist() == [0, 1, 0]
