"""OTLP's JSON encoding. It has ids in hex, enums as integers, and 64-bit integers as either strings or numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import Any, Self, cast

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import astuple

from streamtar.core.arrays import Rows
from streamtar.errors import InputError
from streamtar_service.otlp.messages import Allowance
from streamtar_service.otlp.schema import AnyValue, Message, Scalar, fields_of

# Each scalar's Arrow type, and its value where it is absent. The rest are text.
TYPES = {
    Scalar.BOOL: (pa.bool_(), False),
    Scalar.INTEGER: (pa.int64(), 0),
    Scalar.FIXED64: (pa.uint64(), 0),
    Scalar.DOUBLE: (pa.float64(), 0.0),
}


@dataclass(frozen=True, slots=True)
class JsonMessages:
    """`Messages` that were decoded into the classes of `schema`."""

    kind: type[Message]
    items: list[Any]  # of an `AnyValue`, just the field that it has set
    numbers: Rows | None = None  # of those fields

    @classmethod
    def decode(cls, bodies: Sequence[bytes], kind: type[Message], allowance: Allowance) -> Self:
        """The one message that each body holds."""
        allowance.spend(sum(body.count(b"{") for body in bodies))
        try:
            return cls(kind, [msgspec.json.decode(body or b"{}", type=kind, strict=False) for body in bodies])
        except (ValueError, RecursionError) as error:
            raise InputError(f"the body is not OTLP in JSON: {error}") from None

    def __len__(self) -> int:
        return len(self.items)

    def take(self, positions: Rows) -> Self:
        """The messages at these positions."""
        items, numbers = self.items, None if self.numbers is None else self.numbers.take(positions)
        return type(self)(self.kind, [items[at] for at in positions.tolist()], numbers)

    def scalars(self, name: str) -> Any:
        """A scalar field of each, as an Arrow array."""
        arrow_type, default = TYPES.get(cast("Scalar", fields_of(self.kind)[name].kind), (pa.string(), ""))
        try:
            array = pa.array(self.items if self.kind is AnyValue else list(self._each(name)), arrow_type)
        except OverflowError:
            raise InputError(f"the body is not OTLP in JSON: {name} is out of range") from None
        return array.fill_null(default) if array.null_count else array

    def child(self, name: str) -> Self:
        """A message field of each."""
        return self._inside(name, self._each(name))

    def repeated(self, name: str) -> tuple[Self, Rows]:
        """The messages in a repeated field, and the position of the holder of each."""
        lists = [items or () for items in self._each(name)]
        holders = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), np.int64, len(lists)))
        return self._inside(name, chain.from_iterable(lists)), holders

    def which(self) -> Rows:
        """The number of the field that each has set, or 0."""
        assert self.numbers is not None
        return self.numbers

    def _each(self, name: str) -> Iterable[Any]:
        return self.items if self.kind is AnyValue else map(attrgetter(name), self.items)

    def _inside(self, name: str, messages: Iterable[Any]) -> Self:
        kind = cast("type[Message]", fields_of(self.kind)[name].kind)
        if kind is AnyValue:
            return type(self)(kind, *_set_fields(messages))
        empty = kind()
        return type(self)(kind, [empty if message is None else message for message in messages])


def _set_fields(values: Iterable[AnyValue | None]) -> tuple[list[Any], Rows]:
    """The field that each value has set, and its number or 0.

    A request's objects overflow the processor's cache, so one visit to each is far quicker than one for each field.
    """
    contents, numbers = [], bytearray()
    for value in values:
        content, number = None, 0
        if value is not None:
            content, number = value.string_value, 1
            if content is None:
                for number, content in enumerate(astuple(value), 1):  # noqa: B007
                    if content is not None:
                        break
        contents.append(content)
        numbers.append(0 if content is None else number)
    return contents, np.frombuffer(numbers, np.uint8).astype(np.int64)
