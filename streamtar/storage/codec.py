"""The byte format of everything that is stored or exported.

A header (magic, format version, CRC-32 and length of the content) leads an LZ4 frame of MessagePack.
Dataclasses are maps, and arrays are their little-endian bytes. Reading runs no code from the bytes.
"""

import struct
import zlib
from typing import Any, TypeVar, get_origin

import msgspec
import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from streamtar.errors import FormatError

MAGIC = b"streamtar"
VERSION = 1
HEADER = struct.Struct("<9sHIQ")
DTYPES = {np.dtype(name).str for name in ("<f8", "<i8", "<i4")}
NARROW = "<i2"
LABELS = 1  # MessagePack's extension code for a list of labels

Stored = TypeVar("Stored")


def encode(value: object) -> bytes:
    content = msgspec.msgpack.encode(value, enc_hook=_lower)
    packed = pa.compress(content, "lz4")
    return b"".join([HEADER.pack(MAGIC, VERSION, zlib.crc32(packed), len(content)), packed])


def decode(data: bytes, kind: type[Stored], max_bytes: int = 2**32) -> Stored:
    if len(data) < HEADER.size or data[: len(MAGIC)] != MAGIC:
        raise FormatError("these bytes were not written by streamtar")
    _, version, checksum, size = HEADER.unpack_from(data)
    if version != VERSION:
        raise FormatError(f"the bytes have format version {version}, and this streamtar reads version {VERSION}")
    packed = memoryview(data)[HEADER.size :]
    if zlib.crc32(packed) != checksum:
        raise FormatError("the bytes are damaged: their checksum does not match")
    if size > min(max_bytes, 256 * len(data)):  # LZ4 shrinks nothing more than that
        raise FormatError(f"the bytes are damaged or too large: they claim to hold {size:,} bytes")
    try:
        content = pa.decompress(packed, size, "lz4")
        return msgspec.msgpack.decode(content, type=kind, dec_hook=_raise, ext_hook=_read_labels)
    except (ValueError, OSError, msgspec.DecodeError, pa.ArrowException) as error:
        raise FormatError(f"the bytes are damaged: {error}") from None


def _lower(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        cells = _narrowed(np.ascontiguousarray(value).reshape(-1))
        return value.dtype.str, value.shape, cells.dtype.str, cells.data
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, np.generic):
        return value.item()
    _, offsets, text = value.buffers()
    ends = np.frombuffer(offsets, "<i4", len(value) + 1, 4 * value.offset)
    parts = [struct.pack("<i", len(value)), ends - ends[0], memoryview(text or b"")[ends[0] : ends[-1]]]
    return msgspec.msgpack.Ext(LABELS, b"".join(parts))


def _narrowed(cells: np.ndarray) -> np.ndarray:
    """Most long arrays hold small whole numbers, and a quarter of the bytes takes a quarter of the time to pack."""
    if len(cells) < 1024 or not all(abs(cell) < 2**15 and cell % 1 == 0 for cell in cells[-4:].tolist()):
        return cells
    with np.errstate(invalid="ignore"):
        narrow = cells.astype(NARROW)
    return narrow if (narrow == cells).all() else cells


def _raise(kind: Any, value: Any) -> Any:
    if (get_origin(kind) or kind) is not np.ndarray:
        return kind.model_validate(value)
    dtype, shape, stored_as, content = value
    if dtype not in DTYPES or stored_as not in (dtype, NARROW):
        raise ValueError(f"unknown array type {dtype!r}")
    return np.frombuffer(content, stored_as).reshape(shape).astype(dtype)


def _read_labels(_: int, content: memoryview) -> Any:
    count = int.from_bytes(content[:4], "little")
    offsets, text = bytes(content[4 : 8 + 4 * count]), bytes(content[8 + 4 * count :])
    labels = pa.StringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(text))
    labels.validate(full=True)
    return labels
