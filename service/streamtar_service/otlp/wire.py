"""Protobuf's wire format, as https://protobuf.dev/programming-guides/encoding/ describes it.

The loops take messages as their bounds in `body`. Whatever the bytes are, they read only within those, and give only
bounds that lie within those.
"""

from typing import Any

import numpy as np

from streamtar.core.arrays import Codes, Rows, kernel
from streamtar.core.compiling import borrowing
from streamtar.reading.cells.distinct import word_at

# A field begins with a tag: its number times 8, plus one of these wire types.
VARINT, I64, LEN, I32 = 0, 1, 2, 5
MAX_TAG = 127  # the last of one byte; no field beyond it is read
MORE = 0x80  # set in every byte of a varint but its last
UNKNOWN = -1  # the slot of a tag that is skipped


@borrowing
def _varint(body: Any, at: int, end: int) -> tuple[int, int]:
    """The integer at `at`, seven bits to a byte, and where it ends. That is past `end` if it is not valid."""
    value = shift = 0
    while at < end and shift < 64:
        byte = np.int64(body[np.uint64(at)])
        value |= (byte & (MORE - 1)) << shift  # type: ignore[assignment]
        at, shift = at + 1, shift + 7
        if byte < MORE:
            return value, at
    return 0, end + 1


@borrowing
def _field(body: Any, at: int, end: int) -> tuple[int, int, int]:
    """The field at `at`: its tag, its content, and where it ends, which is past `end` if it is not valid.

    The content is a number's 64 bits, or else the position at which the field's bytes start.
    """
    if at + 2 <= end:  # most have a tag and a size of one byte each
        first, second = np.int64(body[np.uint64(at)]), np.int64(body[np.uint64(at + 1)])  # unsigned is quicker
        if first & (MORE | 7) == LEN and first >= 8 and second < MORE:
            return first, at + 2, at + 2 + second  # type: ignore[return-value]
    tag, at = _varint(body, at, end)
    wire_type, content, after = tag & 7, 0, end + 1
    if tag < 8:  # no field has the number 0
        return 0, 0, after
    if wire_type == LEN:
        size, content = _varint(body, at, end)
        if 0 <= size <= end - content:
            after = content + size
    elif wire_type == VARINT:
        content, after = _varint(body, at, end)
    elif wire_type == I64 and at + 8 <= end:
        content, after = np.uint64(word_at(body, at)).view(np.int64), at + 8  # type: ignore[assignment]
    elif wire_type == I32:
        after = at + 4
    return tag, content, after


@kernel
def find_last(body: Any, starts: Rows, ends: Rows, slots: Rows, found: Any, tags: Codes, counts: Rows) -> bool:
    """Find the fields whose tags have a slot. False if a message is not valid.

    `found` gets the content and end of each message's last field in each slot, `tags` each message's last such tag,
    and `counts` how many fields each slot had in all.
    """
    for message in range(len(starts)):
        at, end = starts[message], ends[message]
        while at < end:
            tag, content, at = _field(body, at, end)
            if at > end:
                return False
            if tag <= MAX_TAG and slots[tag] != UNKNOWN:
                slot = np.uint64(slots[tag])
                found[slot, 0, message], found[slot, 1, message], tags[message] = content, at, tag
                counts[slot] += 1
    return True


@kernel
def find_all(body: Any, starts: Rows, ends: Rows, wanted: int, count: int) -> Any:
    """The message, start and end of each field with a tag. `find_last` must have checked and counted them."""
    found, index = np.empty((3, count), np.int64), 0
    for message in range(len(starts)):
        at, end = starts[message], ends[message]
        while at < end:
            tag, content, at = _field(body, at, end)
            if tag == wanted and index < count:
                found[0, index], found[1, index], found[2, index] = message, content, at
                index += 1
    return found


def encode(*fields: int | bytes) -> bytes:
    """A message with these fields, numbered from 1: integers that are not negative, and bytes.

    >>> encode(150, b"hi").hex(" ")
    '08 96 01 12 02 68 69'
    """
    return b"".join(
        _encode_varint(number << 3 | VARINT) + _encode_varint(field)
        if isinstance(field, int)
        else _encode_varint(number << 3 | LEN) + _encode_varint(len(field)) + field
        for number, field in enumerate(fields, 1)
    )


def _encode_varint(value: int) -> bytes:
    return bytes([value]) if value < MORE else bytes([value % MORE | MORE]) + _encode_varint(value >> 7)
