"""What both encodings are decoded to: many messages of one class, read a field at a time."""

from typing import Any, Protocol, Self

from streamtar.core.arrays import Rows
from streamtar.reading import Limits, TooLargeError

# A message costs a hundred bytes or so once decoded, but an empty one is sent in two. So a body may hold only one for
# every so many bytes of its limit. An attribute with a name of six letters already takes more.
MIN_BYTES_PER_MESSAGE = 16


class Messages(Protocol):
    """Messages of one class of `schema`. Reading a field that is not valid raises InputError."""

    def __len__(self) -> int: ...

    def take(self, positions: Rows) -> Self:
        """The messages at these positions."""

    def scalars(self, name: str) -> Any:
        """A scalar field of each, as an Arrow array. Where it is absent, it is zero or empty."""

    def child(self, name: str) -> Self:
        """A message field of each. Where it is absent, it is an empty message."""

    def repeated(self, name: str) -> tuple[Self, Rows]:
        """The messages in a repeated field, in order, and for each the position of the message that holds it."""

    def which(self) -> Rows:
        """The number of the field that each has set, or 0, for a class whose fields exclude one another."""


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
