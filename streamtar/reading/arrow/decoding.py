"""What Arrow and Parquet share: errors, the size of a chunk, and the limits on a decoded table."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.errors import InputError, StreamtarError
from streamtar.reading.arrow.metadata import DeclaredSize
from streamtar.reading.limits import Limits

ARROW_FILE, ARROW_STREAM, PARQUET = b"ARROW1", b"\xff\xff\xff\xff", b"PAR1"
CHUNK_ROWS = 131_072  # enough to hide the fixed cost of each column's calls
CHUNK_CELLS = 2**23  # 64 MB of numbers, which wide tables reach first
SCANNED_BYTES = 2**22  # at a time, in the search for a second file


@contextmanager
def refusing(what: str) -> Iterator[None]:
    """Turn what Arrow raises about damaged or strange data into an InputError."""
    try:
        yield
    except StreamtarError:
        raise
    except (
        pa.ArrowException,
        OSError,
        ValueError,
        OverflowError,
        LookupError,
        TypeError,
        AttributeError,  # a damaged footer can hold any type in any field
        RecursionError,
        struct.error,
    ) as error:
        raise InputError(f"{what} cannot be read: {str(error)[:200]}") from None


def chunk_rows(fields: int, cells: int | None = None) -> int:
    """How many rows of a table with so many fields are read at once, to stay within so many `cells`."""
    return max(1, min(CHUNK_ROWS, (cells or CHUNK_CELLS) // max(1, fields)))


def refuse_joined(source: Any, seam: bytes, what: str) -> None:
    """Refuse files that were joined end to end. The last one's index would be applied to the first one's rows."""
    source.seek(0)
    tail = b""
    while block := source.read(SCANNED_BYTES):
        if seam in block or seam in tail + block[: len(seam)]:
            raise InputError(f"several {what} files were joined end to end; give each on its own")
        tail = block[-len(seam) :]
    source.seek(0)


def check_declared(parts: Iterable[DeclaredSize], limits: Limits) -> None:
    """Raise as soon as the parts of a body add up to more than it may hold."""
    size = cells = 0
    for part in parts:
        size, cells = size + part.size, cells + part.cells
        limits.check_bytes(size)
        limits.check_cells(cells)


def check_table(table: Any, limits: Limits) -> Any:
    """Return a table, unless it is damaged or past the limits."""
    limits.check_shape(len(table))
    table.validate(full=True)
    limits.check_bytes(sum(unpacked_bytes(chunk) for column in table.columns for chunk in column.chunks))
    return table


def unpacked_bytes(array: Any, in_list: bool = False) -> int:
    """The bytes that reading an array goes through. Views and dictionaries may repeat a long text."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return unpacked_bytes(array.storage, True)
    if pa.types.is_struct(kind):
        return sum(unpacked_bytes(child, in_list) for child in array.flatten())
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.MapType):
        return len(array.values) + unpacked_bytes(array.values, True)
    if pa.types.is_nested(kind) or (pa.types.is_dictionary(kind) and pa.types.is_nested(kind.value_type)):
        raise InputError(f"a column's type is {str(kind)[:80]}; cast it to a plain type, a list or a struct")
    if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):
        return int(_view_lengths(array).sum()) + 4 * len(array)
    if not pa.types.is_dictionary(kind):
        return int(array.nbytes)
    size = unpacked_bytes(array.dictionary) + int(array.indices.nbytes)
    if in_list and kind.value_type.num_buffers != 2 and size < 2**31:  # its values vary in length
        lengths = pc.binary_length(array.dictionary.cast(pa.large_binary()))
        size += pc.sum(lengths.take(array.indices)).as_py() or 0
    return size


def _view_lengths(array: Any) -> Any:
    lengths = np.frombuffer(array.buffers()[1] or b"", np.uint32)[4 * array.offset :: 4][: len(array)]
    return lengths[np.asarray(array.is_valid())] if array.null_count else lengths
