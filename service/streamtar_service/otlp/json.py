"""OTLP's JSON encoding. It has ids in hex, enums as integers, and 64-bit integers as either strings or numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, compress, repeat
from operator import attrgetter, is_
from typing import Any, Self, cast

import msgspec
import numpy as np
import pyarrow as pa

from streamtar.core.arrays import Rows
from streamtar.errors import InputError
from streamtar_service.otlp.messages import Allowance
from streamtar_service.otlp.schema import Message, Scalar, fields_of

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
    items: list[Any]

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
        items = self.items
        return type(self)(self.kind, [items[at] for at in positions.tolist()])

    def scalars(self, name: str) -> Any:
        """A scalar field of each, as an Arrow array."""
        arrow_type, default = TYPES.get(cast("Scalar", fields_of(self.kind)[name].kind), (pa.string(), ""))
        try:
            array = pa.array(self._each(name), arrow_type)
        except OverflowError:
            raise InputError(f"the body is not OTLP in JSON: {name} is out of range") from None
        return array.fill_null(default) if array.null_count else array

    def child(self, name: str) -> Self:
        """A message field of each."""
        kind = self._kind_of(name)
        empty = kind()
        return type(self)(kind, [empty if item is None else item for item in map(attrgetter(name), self.items)])

    def repeated(self, name: str) -> tuple[Self, Rows]:
        """The messages in a repeated field, and the position of the holder of each."""
        lists = [items or () for items in self._each(name)]
        holders = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), np.int64, len(lists)))
        return type(self)(self._kind_of(name), list(chain.from_iterable(lists))), holders

    def which(self) -> Rows:
        """The number of the field that each has set, or 0."""
        numbers = np.zeros(len(self), np.int64)
        positions, unknown = np.arange(len(self)), self.items
        for name, declared in fields_of(self.kind).items():
            if not unknown:
                break
            is_unset = bytes(map(is_, map(attrgetter(name), unknown), repeat(None)))  # far quicker than NumPy's own
            mask = np.frombuffer(is_unset, bool)
            numbers[positions[~mask]] = declared.number
            positions, unknown = positions[mask], list(compress(unknown, is_unset))
        return numbers

    def _each(self, name: str) -> list[Any]:
        return list(map(attrgetter(name), self.items))

    def _kind_of(self, name: str) -> type[Message]:
        return cast("type[Message]", fields_of(self.kind)[name].kind)
