"""Many protobuf messages of one kind, read a field at a time.

Protobuf's own library makes a Python object of each message, which costs several times more than learning the events,
and cannot stop before a body of empty messages has taken gigabytes. Here a message is only its bounds in the body.
"""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, Self, cast

import numpy as np
import pyarrow as pa

from streamtar.core.arrays import Codes, Labels, Rows
from streamtar.errors import InputError
from streamtar.reading import Limits, TooLargeError
from streamtar.reading.cells.distinct import Ranges, as_labels
from streamtar_service.otlp.schema import ANY_VALUE, MESSAGES, Scalar
from streamtar_service.otlp.wire import MAX_TAG, UNKNOWN, find_all, find_last

# A message costs a hundred bytes or so once decoded, but an empty one is sent in two. So a body may hold only one for
# every so many bytes of its limit. An attribute with a name of six letters already takes more.
MIN_BYTES_PER_MESSAGE = 16
NUMBERS = {Scalar.INTEGER: pa.int64(), Scalar.DOUBLE: pa.float64()}


class Allowance:
    """Counts the messages in one body, before memory is spent on them."""

    def __init__(self, limits: Limits) -> None:
        self._maximum = limits.max_bytes // MIN_BYTES_PER_MESSAGE
        self._spent = 0

    def spend(self, messages: int) -> None:
        """Raise TooLargeError if that many more are too many."""
        self._spent += messages
        if self._spent > self._maximum:
            raise TooLargeError(
                f"the body holds more than {self._maximum:,} records, attributes and values (max_body_mb); "
                "send smaller batches",
                maximum=self._maximum,
            )


class Messages:
    """Messages of one `kind` in `schema` that lie in `body`, each from its start to its end.

    One walk finds all their fields. It raises InputError if a message is not valid. A field that is absent is zero
    or empty. The `at` of a method gives the positions of the messages to read; by default it reads all.
    """

    def __init__(self, kind: str, body: Any, starts: Rows, ends: Rows, allowance: Allowance) -> None:
        self._fields, self._body, self._allowance = MESSAGES[kind], body, allowance
        self._starts, self._ends, self._slots = starts, ends, _slots(kind)
        width = 1 if kind == ANY_VALUE else len(self._fields)
        self._found, self._counts = np.zeros((width, 2, len(starts)), np.int64), np.zeros(width, np.int64)
        self._tags = np.zeros(len(starts), np.int32)
        if not find_last(body, starts, ends, self._slots, self._found, self._tags, self._counts):
            raise InputError("the body is not OTLP in protobuf: a message is damaged or cut short")

    @classmethod
    def of(cls, bodies: Sequence[bytes], kind: str, allowance: Allowance) -> Self:
        """The one message that each body holds."""
        edges = np.array([0, *accumulate(map(len, bodies))])
        return cls(kind, np.frombuffer(b"".join(bodies), np.uint8), edges[:-1], edges[1:], allowance)

    def __len__(self) -> int:
        return len(self._starts)

    def which(self) -> Codes:
        """The number of the field that each `AnyValue` has set, or 0. No other field of it may be read."""
        return self._tags >> 3

    def integers(self, name: str) -> Rows:
        """A number field of each, as 64 bits with a sign."""
        contents: Rows = self._last(name, None)[0]
        return contents

    def ranges(self, name: str, at: Codes | None = None) -> Ranges:
        """Where a field of text or bytes lies in each."""
        return Ranges.of(self._body, *self._last(name, at).astype(np.int32))

    def scalars(self, name: str, at: Codes | None = None) -> Any:
        """A scalar field of each, as an Arrow array."""
        scalar = self._fields[name].kind
        if scalar is Scalar.BOOL:
            return pa.array(self._last(name, at)[0] != 0)
        if scalar in NUMBERS:
            contents = self._last(name, at)[0]
            return pa.Array.from_buffers(NUMBERS[scalar], len(contents), [None, pa.py_buffer(contents)], 0)
        joined, offsets = self.ranges(name).joined(np.arange(len(self), dtype=np.int32) if at is None else at)
        if scalar is Scalar.BYTES:
            return pa.array([b64encode(joined[start:end]) for start, end in pairwise(offsets.tolist())], pa.string())
        return _checked(name, joined, offsets)

    def child(self, name: str, at: Codes | None = None) -> Self:
        """A message field of each."""
        return self._inside(name, *self._last(name, at))

    def repeated(self, name: str) -> tuple[Self, Rows]:
        """The messages in a repeated field, in order, and for each the position of the message that holds it."""
        tag = self._fields[name].tag
        self._allowance.spend(count := self.count(name))
        holders, starts, ends = find_all(self._body, self._starts, self._ends, tag, count)
        return self._inside(name, starts, ends), holders

    def count(self, name: str) -> int:
        """How many messages a repeated field holds in all."""
        return int(self._counts[self._slots[self._fields[name].tag]])

    def _last(self, name: str, at: Codes | None) -> Any:
        """The content and the end of a field in each."""
        found = self._found[self._slots[self._fields[name].tag]]
        return found if at is None else found.take(at, axis=1)

    def _inside(self, name: str, starts: Rows, ends: Rows) -> Self:
        return type(self)(cast("str", self._fields[name].kind), self._body, starts, ends, self._allowance)


@cache
def _slots(kind: str) -> Rows:
    """For each tag, where its field is kept. The fields of an `AnyValue` exclude one another, so they share a slot."""
    slots = np.full(MAX_TAG + 1, UNKNOWN)
    for slot, declared in enumerate(MESSAGES[kind].values()):
        slots[declared.tag] = 0 if kind == ANY_VALUE else slot
    return slots


def _checked(name: str, joined: Any, offsets: Codes) -> Labels:
    texts = as_labels(joined, offsets)
    if joined.max(initial=0) > 0x7F:  # most are ASCII, which is far quicker to see
        try:
            texts.validate(full=True)
        except pa.ArrowInvalid:
            raise InputError(f"the body is not OTLP: a {name} is not UTF-8") from None
    return texts
