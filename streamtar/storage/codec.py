"""Working objects as bytes, and back. Reading runs no code from the bytes.

A header (magic, format version, CRC-32 and length of the content) leads an LZ4 frame of one MessagePack record.
"""

import struct
import zlib
from collections.abc import Mapping
from typing import Any, TypeVar, cast

import msgspec
import numpy as np
import pyarrow as pa

from streamtar.errors import FormatError
from streamtar.storage.conversion import FORMS, Form
from streamtar.storage.migrations import SCHEMAS, VERSION, migrate

MAGIC = b"streamtar"
HEADER = struct.Struct("<9sHIQ")
MAX_CONTENT = 2**32  # bytes; far beyond any real stream, so a larger claim is damage
MAX_LZ4_RATIO = 256  # LZ4 shrinks nothing more than this

Working = TypeVar("Working")

_ENCODER = msgspec.msgpack.Encoder(enc_hook=np.generic.item)  # counts and sums are often NumPy's scalars


def encode(value: object, forms: Mapping[type, Form] = FORMS) -> bytes:
    """`value` in the newest format. `forms` says how each class is stored; by default, a stream or its settings."""
    return pack(VERSION, _ENCODER.encode(forms[type(value)].store(value)))


def decode(data: bytes, kind: type[Working], forms: Mapping[type, Form] = FORMS) -> Working:
    """The `kind` of object that `data` holds, in any format so far. Anything else is a `FormatError`."""
    form, (version, content) = forms[kind], unpack(data)
    try:
        if form.tag not in SCHEMAS[version]:
            raise ValueError(f"format {version} has no {form.tag} record")
        record = msgspec.msgpack.decode(content, type=SCHEMAS[version][form.tag])
        return cast("Working", form.load(migrate(record, version)))
    except (ValueError, msgspec.DecodeError, pa.ArrowException) as error:
        raise FormatError(f"the bytes are damaged: {error}") from None


def pack(version: int, content: bytes) -> bytes:
    """Compress a record's MessagePack, and put the header before it."""
    packed = pa.compress(content, "lz4")
    return b"".join([HEADER.pack(MAGIC, version, zlib.crc32(packed), len(content)), packed])


def unpack(data: bytes) -> tuple[int, Any]:
    """The format version, and a buffer of the record's MessagePack."""
    if len(data) < HEADER.size or data[: len(MAGIC)] != MAGIC:
        raise FormatError("these bytes were not written by streamtar")
    _, version, checksum, size = HEADER.unpack_from(data)
    check_version(version)
    packed = memoryview(data)[HEADER.size :]
    if zlib.crc32(packed) != checksum:
        raise FormatError("the bytes are damaged: their checksum does not match")
    if size > min(MAX_CONTENT, MAX_LZ4_RATIO * len(data)):
        raise FormatError(f"the bytes are damaged or too large: they claim to hold {size:,} bytes")
    try:
        return version, pa.decompress(packed, size, "lz4")
    except (OSError, pa.ArrowException) as error:
        raise FormatError(f"the bytes are damaged: {error}") from None


def check_version(version: int) -> None:
    """Refuse a format that this code does not know."""
    if version not in SCHEMAS:
        raise FormatError(f"it has format version {version}, and this streamtar reads versions 1 to {VERSION}")
