"""OTLP's protobuf encoding, read straight into columns.

Protobuf's own library makes a Python object of each message, which costs several times more than learning the events,
and cannot stop before a body of empty messages has taken gigabytes. Here a message is only its bounds in the body.
The format is described at https://protobuf.dev/programming-guides/encoding/.
"""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate
from typing import Any, Self, cast

import numpy as np
import pyarrow as pa

from streamtar.core.arrays import Mask, Rows, kernel
from streamtar.errors import InputError
from streamtar.reading import Limits
from streamtar_service.otlp.messages import Allowance
from streamtar_service.otlp.schema import Message, Resource, Scalar, fields_of

# A field begins with a tag: its number times 8, plus one of these wire types.
VARINT, I64, LEN, I32 = 0, 1, 2, 5
WIRE_TYPES = {Scalar.BOOL: VARINT, Scalar.INTEGER: VARINT, Scalar.FIXED64: I64, Scalar.DOUBLE: I64}  # the rest are LEN
NUMBERS = {Scalar.INTEGER: np.int64, Scalar.FIXED64: np.uint64, Scalar.DOUBLE: np.float64}
MAX_TAG = 127  # `schema` has no field beyond the 15th
MALFORMED = "the body is not OTLP in protobuf: a message is damaged or cut short"


@dataclass(frozen=True, slots=True)
class ProtobufMessages:
    """`Messages` that lie in `body`, each from its start to its end."""

    kind: type[Message]
    body: Any  # an array of bytes
    starts: Rows
    ends: Rows
    allowance: Allowance

    @classmethod
    def decode(cls, bodies: Sequence[bytes], kind: type[Message], allowance: Allowance) -> Self:
        """The one message that each body holds."""
        edges = np.array([0, *accumulate(map(len, bodies))])
        return cls(kind, np.frombuffer(b"".join(bodies), np.uint8), edges[:-1], edges[1:], allowance)

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, positions: Rows) -> Self:
        """The messages at these positions."""
        return replace(self, starts=self.starts[positions], ends=self.ends[positions])

    def scalars(self, name: str) -> Any:
        """A scalar field of each, as an Arrow array."""
        scalar = cast("Scalar", fields_of(self.kind)[name].kind)
        _, contents, ends = self._last(name)
        if scalar is Scalar.BOOL:
            return pa.array(contents != 0)
        if scalar in NUMBERS:
            return pa.array(contents.view(NUMBERS[scalar]))
        offsets, joined = _join(self.body, contents, ends)
        if scalar is Scalar.ID:
            offsets, joined = 2 * offsets, joined.tobytes().hex().encode()
        array = pa.Array.from_buffers(pa.large_binary(), len(self), [None, pa.py_buffer(offsets), pa.py_buffer(joined)])
        if scalar is Scalar.BYTES:
            array = pa.array(map(b64encode, array.to_pylist()), pa.large_binary())
        try:
            return array.cast(pa.large_string())
        except pa.ArrowInvalid:
            raise InputError(f"the body is not OTLP in protobuf: a {name} is not UTF-8") from None

    def child(self, name: str) -> Self:
        """A message field of each."""
        _, starts, ends = self._last(name)
        return self._inside(name, starts, ends)

    def repeated(self, name: str) -> tuple[Self, Rows]:
        """The messages in a repeated field, and the position of the holder of each."""
        where = self.body, self.starts, self.ends, _tag(self.kind, name)
        count = _find_all(*where, np.empty((3, 0), np.int64))
        if count < 0:
            raise InputError(MALFORMED)
        self.allowance.spend(count)
        found = np.empty((3, count), np.int64)
        _find_all(*where, found)
        return self._inside(name, found[1], found[2]), found[0]

    def which(self) -> Rows:
        """The number of the field that each has set, or 0."""
        numbers: Rows = self._last(*fields_of(self.kind))[0] >> 3
        return numbers

    def _last(self, *names: str) -> Any:
        found = np.zeros((3, len(self)), np.int64)
        if not _find_last(self.body, self.starts, self.ends, _wanted(self.kind, names), found):
            raise InputError(MALFORMED)
        return found

    def _inside(self, name: str, starts: Rows, ends: Rows) -> Self:
        return replace(self, kind=cast("type[Message]", fields_of(self.kind)[name].kind), starts=starts, ends=ends)


def warm_up() -> None:
    """Load, or on first use compile, the kernels."""
    attributes, _ = ProtobufMessages.decode([encode(encode(b"key"))], Resource, Allowance(Limits())).repeated(
        "attributes"
    )
    attributes.scalars("key")


def _tag(kind: type[Message], name: str) -> int:
    number, held = fields_of(kind)[name]
    return number << 3 | WIRE_TYPES.get(cast("Scalar", held), LEN)


@cache
def _wanted(kind: type[Message], names: tuple[str, ...]) -> Mask:
    return np.isin(np.arange(MAX_TAG + 1), [_tag(kind, name) for name in names])


@kernel
def _varint(body: Any, at: int, end: int) -> tuple[int, int]:
    """The integer at `at`, seven bits to a byte, and where it ends. That is past `end` if it is not valid."""
    value = shift = 0
    while at < end and shift < 64:
        byte = np.int64(body[at])
        value |= (byte & 0x7F) << shift  # type: ignore[assignment]
        at, shift = at + 1, shift + 7
        if byte < 0x80:
            return value, at
    return 0, end + 1


@kernel
def _field(body: Any, at: int, end: int) -> tuple[int, int, int]:
    """The field at `at`: its tag, its content, and where it ends, which is past `end` if it is not valid.

    The content is a number's 64 bits, or else the position at which the field's bytes start.
    """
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
        for byte in range(8):
            content |= np.int64(body[at + byte]) << 8 * byte  # type: ignore[assignment]
        after = at + 8
    elif wire_type == I32:
        after = at + 4
    return tag, content, after


@kernel
def _find_last(body: Any, starts: Rows, ends: Rows, wanted: Mask, found: Any) -> bool:
    """Write the tag, content and end of each message's last wanted field to `found`. False if one is not valid."""
    for message in range(len(starts)):
        at, end = starts[message], ends[message]
        while at < end:
            tag, content, at = _field(body, at, end)
            if at > end:
                return False
            if tag <= MAX_TAG and wanted[tag]:
                found[0, message], found[1, message], found[2, message] = tag, content, at
    return True


@kernel
def _find_all(body: Any, starts: Rows, ends: Rows, wanted: int, found: Any) -> int:
    """Count the fields with a tag, or give -1 if a message is not valid.

    As far as `found` has room, it gets the message, start and end of each.
    """
    count = 0
    for message in range(len(starts)):
        at, end = starts[message], ends[message]
        while at < end:
            tag, content, at = _field(body, at, end)
            if at > end:
                return -1
            if tag == wanted:
                if count < found.shape[1]:
                    found[0, count], found[1, count], found[2, count] = message, content, at
                count += 1
    return count


@kernel
def _join(body: Any, starts: Rows, ends: Rows) -> tuple[Any, Any]:
    """Some ranges of the body, one after another, as Arrow holds strings: their offsets and their bytes."""
    offsets = np.zeros(len(starts) + 1, np.int64)
    for index in range(len(starts)):
        offsets[index + 1] = offsets[index] + ends[index] - starts[index]
    joined = np.empty(offsets[-1], np.uint8)
    for index in range(len(starts)):
        source, target = body[starts[index] : ends[index]], joined[offsets[index] : offsets[index + 1]]
        for byte in range(len(source)):
            target[byte] = source[byte]
    return offsets, joined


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
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _encode_varint(value >> 7)
