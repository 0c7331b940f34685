"""Arrow and Parquet bytes to tables. A body's size is checked before anything is decompressed."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.errors import InputError, StreamtarError
from streamtar.reading.arrow.metadata import DeclaredSize, arrow_parts, parquet_pages
from streamtar.reading.limits import Limits

ARROW_FILE, ARROW_STREAM, PARQUET = b"ARROW1", b"\xff\xff\xff\xff", b"PAR1"
CHUNK_ROWS = 131_072
CHUNK_CELLS = 2**23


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
        RecursionError,
        struct.error,
    ) as error:
        raise InputError(f"{what} cannot be read: {str(error)[:200]}") from None


def chunk_rows(fields: int) -> int:
    return max(1, min(CHUNK_ROWS, CHUNK_CELLS // max(1, fields)))


def read_arrow(data: bytes, limits: Limits) -> Any:
    is_file = data.startswith(ARROW_FILE)
    _counted(arrow_parts(data, is_file), limits)
    return _checked((pa.ipc.open_file if is_file else pa.ipc.open_stream)(data).read_all(), limits)


def read_parquet(data: bytes, limits: Limits) -> Any:
    import pyarrow.parquet  # slow to import

    limits.check_shape(pyarrow.parquet.read_metadata(pa.BufferReader(data)).num_rows)
    pages = _counted(parquet_pages(data), limits)
    # As dictionaries, a long text that is repeated a million times is held once.
    texts = {page.path for page in pages if page.is_text}
    texts -= {page.path for page in pages if page.is_delta}  # which pyarrow cannot read that way
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data), read_dictionary=list(texts))
    return _checked(file.read(), limits)


def _counted(parts: Iterable[DeclaredSize], limits: Limits) -> list[DeclaredSize]:
    """The parts, unless they add up to more than a body may hold."""
    listed, size, cells = [], 0, 0
    for part in parts:
        size, cells = size + part.size, cells + part.cells
        limits.check_bytes(size)
        limits.check_cells(cells)
        listed.append(part)
    return listed


def _checked(table: Any, limits: Limits) -> Any:
    limits.check_shape(len(table))
    table.validate(full=True)
    limits.check_bytes(sum(_unpacked(chunk) for column in table.columns for chunk in column.chunks))
    return table


def _unpacked(array: Any, in_list: bool = False) -> int:
    """The bytes that reading an array goes through. Views and dictionaries may repeat a long text."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return _unpacked(array.storage, True)
    if pa.types.is_struct(kind):
        return sum(_unpacked(child, in_list) for child in array.flatten())
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.MapType):
        return len(array.values) + _unpacked(array.values, True)
    if pa.types.is_nested(kind) or (pa.types.is_dictionary(kind) and pa.types.is_nested(kind.value_type)):
        raise InputError(f"a column's type is {str(kind)[:80]}; cast it to a plain type, a list or a struct")
    if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):
        return int(_view_lengths(array).sum()) + 4 * len(array)
    if not pa.types.is_dictionary(kind):
        return int(array.nbytes)
    size = _unpacked(array.dictionary) + int(array.indices.nbytes)
    if in_list and kind.value_type.num_buffers != 2 and size < 2**31:  # its values vary in length
        lengths = pc.binary_length(array.dictionary.cast(pa.large_binary()))
        size += pc.sum(lengths.take(array.indices)).as_py() or 0
    return size


def _view_lengths(array: Any) -> Any:
    lengths = np.frombuffer(array.buffers()[1] or b"", np.uint32)[4 * array.offset :: 4][: len(array)]
    return lengths[np.asarray(array.is_valid())] if array.null_count else lengths
