"""OTLP's protobuf encoding, read straight into columns.

Protobuf's own library makes a Python object of each message, which costs several times more than learning the events,
and cannot stop before a body of empty messages has taken gigabytes. Here a message is only its bounds in the body.
The format is described at https://protobuf.dev/programming-guides/encoding/.
"""

from base64 import b64encode
from binascii import hexlify
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import Any, Self, cast

import numpy as np
import pyarrow as pa

from streamtar.core.arrays import Rows, kernel
from streamtar.core.settings import Settings
from streamtar.errors import InputError
from streamtar.reading import Limits
from streamtar.reading.fields import RawBatch
from streamtar.reading.roles import Roles
from streamtar_service.otlp.attributes import Flattener
from streamtar_service.otlp.messages import Allowance
from streamtar_service.otlp.schema import AnyValue, Message, Resource, Scalar, fields_of

# A field begins with a tag: its number times 8, plus one of these wire types.
VARINT, I64, LEN, I32 = 0, 1, 2, 5
WIRE_TYPES = {Scalar.BOOL: VARINT, Scalar.INTEGER: VARINT, Scalar.FIXED64: I64, Scalar.DOUBLE: I64}  # the rest are LEN
NUMBERS = {Scalar.INTEGER: pa.int64(), Scalar.FIXED64: pa.uint64(), Scalar.DOUBLE: pa.float64()}
MAX_TAG = 127  # `schema` has no field beyond the 15th
UNKNOWN = -1  # the slot of a tag that `schema` lacks
MALFORMED = "the body is not OTLP in protobuf: a message is damaged or cut short"


@dataclass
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
        return type(self)(self.kind, self.body, self.starts.take(positions), self.ends.take(positions), self.allowance)

    def scalars(self, name: str) -> Any:
        """A scalar field of each, as an Arrow array."""
        scalar = cast("Scalar", fields_of(self.kind)[name].kind)
        contents, ends = self._last(name)
        if scalar is Scalar.BOOL:
            return pa.array(contents != 0)
        if scalar in NUMBERS:
            return pa.Array.from_buffers(NUMBERS[scalar], len(self), [None, pa.py_buffer(contents)])
        offsets, joined = _join(self.body, contents, ends)
        if scalar is Scalar.BYTES:
            return pa.array([b64encode(joined[start:end]) for start, end in pairwise(offsets.tolist())], pa.string())
        if scalar is Scalar.ID:
            offsets, joined = 2 * offsets, hexlify(joined)
        try:
            array = pa.StringArray.from_buffers(len(self), pa.py_buffer(offsets), pa.py_buffer(joined))
            array.validate(full=True)
        except pa.ArrowInvalid:
            raise InputError(f"the body is not OTLP in protobuf: a {name} is not UTF-8") from None
        return array

    def child(self, name: str) -> Self:
        """A message field of each."""
        return self._inside(name, *self._last(name))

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
        return self._find(())[1] >> 3

    def _last(self, name: str) -> Any:
        """The content and the end of a field in each."""
        if self.kind is AnyValue:  # which has just one field set
            return self._find((name,))[0][0]
        return self._every_field[self.kind.__struct_fields__.index(name)]

    @cached_property
    def _every_field(self) -> Any:
        """Found in one pass, since a record's attributes lie in the way of each."""
        return self._find(self.kind.__struct_fields__)[0]

    def _find(self, names: tuple[str, ...]) -> tuple[Any, Rows]:
        found, tags = np.zeros((len(names), 2, len(self)), np.int64), np.zeros(len(self), np.int64)
        if not _find_last(self.body, self.starts, self.ends, _slots(self.kind, names), found, tags):
            raise InputError(MALFORMED)
        return found, tags

    def _inside(self, name: str, starts: Rows, ends: Rows) -> Self:
        kind = cast("type[Message]", fields_of(self.kind)[name].kind)
        return type(self)(kind, self.body, starts, ends, self.allowance)


def warm_up() -> None:
    """Load, or on first use compile, the kernels that read a request."""
    resource = ProtobufMessages.decode([encode(encode(b"key", encode(b"value")))], Resource, Allowance(Limits()))
    Flattener(RawBatch(1, Roles(Settings.without_goal()), Limits()), reserved=()).add_own(resource)


def _tag(kind: type[Message], name: str) -> int:
    number, held = fields_of(kind)[name]
    return number << 3 | WIRE_TYPES.get(cast("Scalar", held), LEN)


@cache
def _slots(kind: type[Message], names: tuple[str, ...]) -> Rows:
    """For each tag, its field's position in `names`. Another field of the class gets the position after the last."""
    slots = np.full(MAX_TAG + 1, UNKNOWN)
    for name in fields_of(kind):
        slots[_tag(kind, name)] = names.index(name) if name in names else len(names)
    return slots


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
def _find_last(body: Any, starts: Rows, ends: Rows, slots: Rows, found: Any, tags: Rows) -> bool:
    """Write each field's content and end to its slot in `found`, and each message's last known tag to `tags`.

    A field that is repeated counts as its last. False if a message is not valid.
    """
    for message in range(len(starts)):
        at, end = starts[message], ends[message]
        while at < end:
            tag, content, at = _field(body, at, end)
            if at > end:
                return False
            slot = slots[tag] if tag <= MAX_TAG else UNKNOWN
            if slot != UNKNOWN:
                tags[message] = tag
                if slot < len(found):
                    found[slot, 0, message], found[slot, 1, message] = content, at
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
    offsets = np.zeros(len(starts) + 1, np.int32)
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
