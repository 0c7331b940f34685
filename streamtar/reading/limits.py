"""How much one body may hold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from streamtar.errors import InputError, LimitError

Result = TypeVar("Result")


class TooLargeError(LimitError):
    """A body has too many bytes, as sent or once it is decompressed."""


class UnsupportedTypeError(InputError):
    """A body's content type, charset or encoding is none that can be read."""


@dataclass(frozen=True, slots=True)
class Limits:
    """A body past one of the first four is refused. The last two cost at most a row."""

    max_bytes: int = 64 * 2**20  # also once inflated, and for the columns of Arrow and Parquet
    max_rows: int = 2_000_000
    max_fields: int = 2_000
    max_cells: int = 50_000_000  # rows times fields, since columns are dense however sparse the events
    max_depth: int = 32  # a row with objects nested deeper is skipped
    max_value_length: int = 1_024  # longer text is cut short

    def check_bytes(self, size: int) -> None:
        if size > self.max_bytes:
            raise TooLargeError(
                f"the body holds more than {self.max_bytes:,} bytes (max_bytes, counted after "
                "decompression); send smaller batches"
            )

    def check_shape(self, rows: int, fields: int = 0) -> None:
        if rows > self.max_rows:
            raise LimitError(f"more than {self.max_rows:,} rows (max_rows); send smaller batches")
        if fields > self.max_fields:
            raise LimitError(f"more than {self.max_fields:,} fields (max_fields); ignore objects whose keys are data")
        self.check_cells(rows * fields)

    def check_cells(self, cells: int) -> None:
        if cells > self.max_cells:
            raise LimitError(
                f"rows times fields make more than {self.max_cells:,} cells (max_cells); send smaller batches"
            )


DEFAULT_LIMITS = Limits()
CHUNK_LIMITS = Limits(max_bytes=2**28, max_rows=2**28, max_fields=100_000)  # for each chunk of a file or frame


def within_limits(read: Callable[[int, int], Result], start: int, end: int) -> Iterator[Result]:
    """Read some rows, in halves if together they have too many fields or cells."""
    try:
        parts = [read(start, end)] if end > start else []
    except LimitError:
        if end - start == 1:
            raise
        parts = None
    if parts is None:
        yield from within_limits(read, start, (start + end) // 2)
        yield from within_limits(read, (start + end) // 2, end)
    else:
        yield from parts
