"""What Arrow and Parquet bytes say that they will unpack to.

pyarrow unpacks a whole buffer or page at once, to whatever size its header states, and takes no limit on memory. So
decoding in steps is not enough, and the headers are read here first. pyarrow shows neither kind of header, and
asking it about a damaged Parquet column aborts the process.
"""

import io
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

# Types, encodings and the fields of structs have the numbers that parquet.thrift gives them.
BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY = 6, 7
DELTA_LENGTH_BYTE_ARRAY, DELTA_BYTE_ARRAY = 6, 7
DICTIONARY_PAGE = 2
DATA_PAGES = {0: (5, 2), 3: (8, 4)}  # by page type: the field with its own header, and the encoding's field in that
MIN_PAGE_BYTES = 256  # what any page counts for, which bounds the time that listing them takes


class DeclaredSize(NamedTuple):
    """The bytes and values of an Arrow batch or dictionary, or of a Parquet page."""

    size: int
    cells: int


@dataclass(slots=True)
class ParquetColumn:
    """What the pages of one leaf column show, over all row groups."""

    index: int
    path: str
    top_name: str  # of the table's column that it is part of
    is_text: bool
    is_delta: bool = False
    repeats_bytes: bool = False  # values can copy from a dictionary, or from the value before
    max_page_bytes: int = 0
    max_row_values: int = 1  # more only in a list

    @property
    def max_value_bytes(self) -> int:
        """A bound on one value if the column can unpack to more than its pages, and otherwise 0."""
        return self.max_page_bytes if self.is_text and self.is_delta and self.repeats_bytes else 0

    @property
    def max_row_bytes(self) -> int:
        """The same for one row."""
        return self.max_value_bytes * self.max_row_values


def parquet_columns(data: bytes, check: Callable[[Iterator[DeclaredSize]], None]) -> list[ParquetColumn]:
    """The columns of a Parquet file. `check` is given the pages as they are found, and may raise to stop early."""
    columns: dict[int, ParquetColumn] = {}
    check(_parquet_pages(data, columns))
    return list(columns.values())


def _parquet_pages(data: bytes, columns: dict[int, ParquetColumn]) -> Iterator[DeclaredSize]:
    """A page is unpacked to the size in its own header, whatever the footer says."""
    reader = _Thrift(data)
    footer = reader.fields_at(len(data) - 8 - struct.unpack_from("<I", data, len(data) - 8)[0])
    leaves = [element for element in footer[2][1:] if 1 in element and not element.get(5)]  # typed, and childless
    for group in footer[4]:
        for index, (leaf, chunk) in enumerate(zip(leaves, group[1], strict=True)):
            about, width = chunk[3], abs(leaf[2]) if leaf[1] == FIXED_LEN_BYTE_ARRAY else 0
            path = [name.decode() for name in about[3]]
            column = columns.setdefault(index, ParquetColumn(index, ".".join(path), path[0], leaf[1] == BYTE_ARRAY))
            at, values = about[11] if 0 < about.get(11, 0) < about[9] else about[9], 0
            while values < about[5]:
                header, cells = reader.fields_at(at), 0
                if header[1] in DATA_PAGES:
                    own, encoding = DATA_PAGES[header[1]]
                    cells = abs(header[own][1])
                    column.is_delta |= header[own][encoding] in (DELTA_LENGTH_BYTE_ARRAY, DELTA_BYTE_ARRAY)
                    column.repeats_bytes |= header[own][encoding] == DELTA_BYTE_ARRAY
                column.repeats_bytes |= header[1] == DICTIONARY_PAGE
                size = max(MIN_PAGE_BYTES, header[2], header[3], reader.tell() - at, cells * width)
                column.max_page_bytes = max(column.max_page_bytes, size)
                at, values = reader.tell() + header[3], values + cells
                yield DeclaredSize(size, cells)
            if len(path) > 1:  # every other row of the group takes at least one of the values
                column.max_row_values = max(column.max_row_values, values - group[3] + 1)


def arrow_sizes(data: bytes, is_file: bool) -> Iterator[DeclaredSize]:
    """Yield the size of each batch and dictionary in an Arrow file, or in one or more streams."""
    for message in _listed_messages(data) if is_file else _streamed_messages(data):
        if message.type != "schema":
            yield DeclaredSize(*_declared_size(message))


def _streamed_messages(data: bytes) -> Iterator[Any]:
    source = pa.BufferReader(data)
    while source.tell() < len(data):
        yield from pa.ipc.MessageReader.open_stream(source)


def _listed_messages(data: bytes) -> Iterator[Any]:
    """The dictionaries and batches that an Arrow file's footer lists."""
    footer = _Flatbuffer(data[-10 - struct.unpack_from("<i", data, len(data) - 10)[0] : -10])
    for slot in (2, 3):
        for at, _, _ in footer.structs(footer.child(footer.follow(0), slot), "<qqq"):
            yield pa.ipc.read_message(pa.py_buffer(data).slice(at))


def _declared_size(message: Any) -> tuple[int, int]:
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


class _Thrift:
    """Thrift's compact protocol, with a struct as a dict by field number."""

    def __init__(self, data: bytes) -> None:
        self._data = io.BytesIO(data)
        self.read, self.tell = self._data.read, self._data.tell

    def fields_at(self, start: int) -> dict[int, Any]:
        self._data.seek(start)
        return self.fields()

    def fields(self) -> dict[int, Any]:
        found, number = {}, 0
        while head := self.read(1)[0]:
            number = number + (head >> 4) if head >> 4 else self._value(4)
            found[number] = head & 15 == 1 if head & 15 <= 2 else self._value(head & 15)
        return found

    def _value(self, kind: int) -> Any:
        if 4 <= kind <= 6:
            zigzag = self._unsigned()
            return (zigzag >> 1) ^ -(zigzag & 1)
        if kind == 12:
            return self.fields()
        if kind in (9, 10):
            head = self.read(1)[0]
            return [self._value(head & 15) for _ in range(self._unsigned() if head >> 4 == 15 else head >> 4)]
        return self.read(self._unsigned() if kind == 8 else {1: 1, 2: 1, 3: 1, 7: 8}[kind])

    def _unsigned(self) -> int:
        number = shift = 0
        while (byte := self.read(1)[0]) >= 128:
            number, shift = number | (byte - 128) << shift, shift + 7
        return number | byte << shift
