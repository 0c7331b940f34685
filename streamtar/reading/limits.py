"""How much one body may hold, and how much of it is decoded at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from streamtar.errors import InputError, LimitError, TooManyEventsError

Result = TypeVar("Result")


STEP_BYTES = 2**22  # of text that becomes Python objects at once, which can take 30 times as much
MAX_ROW_BYTES = 2**22  # for a row of a table or a line of a log; far more than any stack trace
MAX_ROW_VALUES = 1_000_000  # in one row's lists and objects, since a row cannot be decoded in steps
MAX_NAME_LENGTH = 512  # a longer key is data, and would be stored with every summary
MAX_PARTS = 10_000  # Arrow streams in one body; each has a fixed cost, however few its rows
MAX_QUOTED = 12  # names that an error lists


class TooLargeError(LimitError):
    """A body has too many bytes, as sent or once it is decompressed."""


class UnsupportedTypeError(InputError):
    """A body's content type, charset or encoding is none that can be read."""


@dataclass(frozen=True, slots=True)
class Limits:
    """Bounds on what one body may cost. Past one of the first four it is refused; the next two cost at most a row."""

    max_bytes: int = 64 * 2**20  # also once inflated, and for the columns of Arrow and Parquet
    max_rows: int = 2_000_000
    max_fields: int = 2_000
    max_cells: int = 50_000_000  # rows times fields, since parsers and name clashes may need a cell for each
    max_depth: int = 32  # a row with objects nested deeper is skipped
    max_value_length: int = 1_024  # longer text is cut short
    per_chunk: bool = False  # they bound each chunk of a file or frame, whose whole may be of any size
    thins_fields: bool = False  # past `max_fields` the rarest go, and a sparse field counts only as its cells

    def check_bytes(self, size: int) -> None:
        """Raise TooLargeError if `size` is past `max_bytes`."""
        if size > self.max_bytes and self.per_chunk:
            raise TooLargeError(
                f"one row, JSON object or snappy block holds more than {self.max_bytes:,} bytes; write a row a line"
            )
        if size > self.max_bytes:
            raise TooLargeError(
                f"the body holds more than {self.max_bytes:,} bytes (max_bytes, counted after "
                "decompression); send smaller batches"
            )

    def check_shape(self, rows: int, fields: int = 0) -> None:
        """Raise LimitError if the rows, the fields or their product are too many."""
        if rows > self.max_rows:
            raise TooManyEventsError(f"more than {self.max_rows:,} rows (max_rows); send smaller batches")
        if fields > self.max_fields:
            raise LimitError(f"more than {self.max_fields:,} fields (max_fields); ignore objects whose keys are data")
        self.check_cells(rows * fields)

    def check_parts(self, parts: int) -> None:
        """Raise LimitError if a body falls into too many parts."""
        if parts > MAX_PARTS:
            raise LimitError(f"more than {MAX_PARTS:,} streams in one body; send smaller batches")

    def check_cells(self, cells: int) -> None:
        """Raise LimitError if `cells` is past `max_cells`."""
        if cells > self.max_cells:
            raise TooManyEventsError(
                f"rows times fields make more than {self.max_cells:,} cells (max_cells); send smaller batches"
            )


DEFAULT_LIMITS = Limits()
CHUNK_LIMITS = Limits(max_bytes=2**28, max_rows=2**28, max_fields=100_000, per_chunk=True)  # for the user's own data


def quoted(names: Sequence[str]) -> str:
    """The first few names, for an error message."""
    return ", ".join(repr(name[:40]) for name in names[:MAX_QUOTED]) + ", …" * (len(names) > MAX_QUOTED)


def within_limits(read: Callable[[int, int], Result], start: int, end: int) -> Iterator[Result]:
    """Yield `read(start, end)`, or the same for halves of those rows if they have too many fields or cells."""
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
