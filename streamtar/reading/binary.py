"""Arrow and Parquet bytes to tables. A body's size is checked before anything is decompressed."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.errors import InputError, StreamtarError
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
        struct.error,
    ) as error:
        raise InputError(f"{what} cannot be read: {str(error)[:200]}") from None


def chunk_rows(fields: int) -> int:
    return max(1, min(CHUNK_ROWS, CHUNK_CELLS // max(1, fields)))


def read_arrow(data: bytes, limits: Limits) -> Any:
    is_file = data.startswith(ARROW_FILE)
    size = cells = 0
    for message in _listed_messages(data) if is_file else pa.ipc.MessageReader.open_stream(data):
        if message.type != "schema":
            more_size, more_cells = _declared_size(message)
            size, cells = size + more_size, cells + more_cells
            limits.check_bytes(size)
            limits.check_cells(cells)
    return _checked((pa.ipc.open_file if is_file else pa.ipc.open_stream)(data).read_all(), limits)


def read_parquet(data: bytes, limits: Limits) -> Any:
    import pyarrow.parquet  # slow to import

    metadata = pyarrow.parquet.read_metadata(pa.BufferReader(data))
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    limits.check_shape(sum(group.num_rows for group in groups))
    parts = [group.column(index) for group in groups for index in range(group.num_columns)]
    limits.check_bytes(sum(part.total_uncompressed_size for part in parts))
    limits.check_cells(sum(part.num_values for part in parts))
    # As dictionaries, a long text that is repeated a million times is held once.
    texts = {part.path_in_schema for part in parts if part.physical_type == "BYTE_ARRAY"}
    texts -= {part.path_in_schema for part in parts if "DELTA" in "".join(part.encodings)}
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data), read_dictionary=list(texts))
    return _checked(file.read(), limits)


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


def _listed_messages(data: bytes) -> Iterator[Any]:
    """The dictionaries and batches that an Arrow file's footer lists."""
    footer = _Flatbuffer(data[-10 - struct.unpack_from("<i", data, len(data) - 10)[0] : -10])
    for slot in (2, 3):
        for at, _, _ in footer.structs(footer.child(footer.follow(0), slot), "<qqq"):
            yield pa.ipc.read_message(pa.py_buffer(data).slice(at))


def _declared_size(message: Any) -> tuple[int, int]:
    """The bytes and values that an Arrow message will unpack to. pyarrow tells neither before it does so."""
    header = _Flatbuffer(message.metadata.to_pybytes())
    batch = header.child(header.follow(0), 2)
    if message.type == "dictionary":
        batch = header.child(batch, 1)
    cells = sum(abs(length) for length, _ in header.structs(header.child(batch, 1), "<qq"))
    buffers = header.structs(header.child(batch, 2), "<qq")
    if not header.child(batch, 3):  # no compression
        return sum(abs(length) for _, length in buffers), cells
    body = message.body
    return sum(max(length, *struct.unpack_from("<q", body, at)) for at, length in buffers if length), cells


class _Flatbuffer:
    """Just enough to follow the slots that Arrow's Message.fbs and File.fbs number."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    def follow(self, at: int) -> int:
        return at + self._read("<I", at)

    def child(self, table: int, slot: int) -> int:
        """Where a table's slot points, or 0 if it is absent."""
        slots, entry = table - self._read("<i", table), 4 + 2 * slot
        offset = self._read("<H", slots + entry) if entry < self._read("<H", slots) else 0
        return offset and self.follow(table + offset)

    def structs(self, vector: int, form: str) -> list[tuple[int, ...]]:
        count = self._read("<I", vector) if vector else 0
        return list(struct.iter_unpack(form, self.data[vector + 4 :][: count * struct.calcsize(form)]))

    def _read(self, form: str, at: int) -> int:
        return int(struct.unpack_from(form, self.data, at)[0])
