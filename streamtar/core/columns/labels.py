"""Lists of distinct texts, in Arrow's arrays."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamtar.core.arrays import Codes, Labels, Mask, occurring, recode
from streamtar.core.narrow import Narrow, wide_codes

NO_LABELS: Labels = pa.nulls(0, pa.string())
MAX_MATCHED_IN_PYTHON = 64  # texts; up to here Python is quicker, since each call of Arrow has much to set up


def unite(lists: Sequence[Labels]) -> tuple[Labels, list[Codes]]:
    """The distinct labels of several lists, and where each list's labels stand among them."""
    if all(labels is lists[0] for labels in lists):
        return lists[0], [np.arange(len(lists[0]), dtype=np.int32)] * len(lists)
    if max(map(len, lists)) <= len(lists[0]) <= MAX_MATCHED_IN_PYTHON:  # later events seldom bring a new text
        places = {label: at for at, label in enumerate(lists[0].to_pylist())}
        with suppress(KeyError):
            moved = [np.array([places[label] for label in labels.to_pylist()], np.int32) for labels in lists[1:]]
            return lists[0], [np.arange(len(lists[0]), dtype=np.int32), *moved]
    encoded = pc.dictionary_encode(pa.concat_arrays(lists))
    positions, ends = encoded.indices.to_numpy().copy(), accumulate(map(len, lists), initial=0)
    return encoded.dictionary, [positions[start:end] for start, end in pairwise(ends)]


def only_used(codes: Narrow, labels: Labels) -> tuple[Narrow, Labels]:
    """The same texts, without the labels that no code names."""
    wide = wide_codes(codes)
    used = occurring(wide, len(labels)).nonzero()[0]
    if len(used) == len(labels):
        return codes, labels
    new_codes = np.empty(len(labels), np.int32)
    new_codes[used] = np.arange(len(used))
    return recode(wide, new_codes), labels.take(used) if len(used) else NO_LABELS


def label_offsets(labels: Labels) -> Codes:
    """Where each label's bytes start in Arrow's buffer of text, and then where the last one's end."""
    return np.frombuffer(labels.buffers()[1], np.int32, len(labels) + 1, 4 * labels.offset)


def first_bytes(labels: Labels) -> NDArray[np.uint8]:
    """Each label's first byte. That of an empty one is arbitrary."""
    text = np.frombuffer(labels.buffers()[2] or b"\0", np.uint8)
    return text.take(label_offsets(labels)[:-1], mode="clip") if len(labels) else text[:0]


def matching(labels: Labels, pattern: str) -> Mask:
    """Which texts contain a regular expression, which Python and Arrow must read alike."""
    if len(labels) <= MAX_MATCHED_IN_PYTHON:
        return np.array(list(map(re.compile(pattern).search, labels.to_pylist())), bool)
    return np.asarray(pc.match_substring_regex(labels, pattern).to_numpy(zero_copy_only=False))


def listed(labels: Labels, wanted: Sequence[str]) -> Mask:
    """Which texts are among the `wanted`, which may be in an Arrow array too."""
    if isinstance(wanted, list) and len(labels) <= MAX_MATCHED_IN_PYTHON:
        return np.array(list(map(set(wanted).__contains__, labels.to_pylist())), bool)
    return np.asarray(pc.is_in(labels, pa.array(wanted, pa.string())).to_numpy(zero_copy_only=False))


def labels_nbytes(labels: Labels) -> int:
    """The bytes of the labels' text and offsets. Unlike Arrow's own count, it ignores how the array was built."""
    if not len(labels):
        return 0
    offsets = label_offsets(labels)
    return offsets.nbytes + int(offsets[-1] - offsets[0])
