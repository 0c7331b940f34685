"""What Arrow and Parquet bytes say that they will unpack to.

pyarrow does not tell this for Arrow before it unpacks. For Parquet it does, but asking it about a damaged
column aborts the process.
"""

import io
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

BYTE_ARRAY, DELTA_ENCODINGS = 6, frozenset({6, 7})  # as parquet.thrift numbers them
LEAST_PAGE = 256  # bytes that any page counts for, which bounds the time that listing them takes
DATA_PAGES = {0: 5, 3: 8}  # a page's type, and the field of its header that begins with the number of values


class DeclaredSize(NamedTuple):
    """An Arrow batch or dictionary, or a page of a Parquet column."""

    size: int
    cells: int
    path: str = ""
    is_text: bool = False
    is_delta: bool = False


def parquet_pages(data: bytes) -> Iterator[DeclaredSize]:
    """A page is unpacked to the size in its own header, whatever the footer says."""
    reader = _Thrift(data)
    footer = reader.fields_at(len(data) - 8 - struct.unpack_from("<I", data, len(data) - 8)[0])
    for about in (column[3] for group in footer[4] for column in group[1]):
        path, is_delta = b".".join(about[3]).decode(), not DELTA_ENCODINGS.isdisjoint(about[2])
        at, remaining = about[11] if 0 < about.get(11, 0) < about[9] else about[9], about[5]
        while remaining > 0:
            header = reader.fields_at(at)
            cells = abs(header[DATA_PAGES[header[1]]][1]) if header[1] in DATA_PAGES else 0
            size = max(LEAST_PAGE, header[2], reader.tell() - at)
            at, remaining = reader.tell() + header[3], remaining - cells
            yield DeclaredSize(size, cells, path, about[1] == BYTE_ARRAY, is_delta)


def arrow_parts(data: bytes, is_file: bool) -> Iterator[DeclaredSize]:
    for message in _listed_messages(data) if is_file else pa.ipc.MessageReader.open_stream(data):
        if message.type != "schema":
            yield DeclaredSize(*_declared_size(message))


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
