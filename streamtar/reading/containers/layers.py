"""Takes the layers off a body or a file, outermost first, until a format's own bytes are left."""

import io
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from typing import Any

from streamtar.errors import InputError, LimitError
from streamtar.reading.containers.compression import declared_codec, decompress, find_codec
from streamtar.reading.containers.streams import BlockReader, PeekableStream
from streamtar.reading.limits import CHUNK_LIMITS, Limits

ZIP = (b"PK\x03\x04", b"PK\x05\x06")  # the second is an empty archive
ZIP_ENTRY = b"PK\x01\x02"
MAX_ZIP_ENTRIES = 10_000  # in a body; listing one takes ten times its bytes
MAX_LAYERS = 3  # a workbook, zipped, and sent with gzip. An archive can be made to hold itself.
TOO_MANY_LAYERS = f"the data is compressed or archived more than {MAX_LAYERS} times over"


def unwrap_body(data: bytes, content_encoding: str | None, goals: Collection[str], limits: Limits) -> bytes:
    """The innermost bytes of a body. `max_bytes` holds at every layer."""
    declared = declared_codec(content_encoding)
    for _ in range(MAX_LAYERS + 1):
        limits.check_bytes(len(data))
        if data and (codec := find_codec(data, declared)):
            blocks = decompress(io.BytesIO(data), codec, limits)
        elif data.startswith(ZIP):
            if data.count(ZIP_ENTRY) > MAX_ZIP_ENTRIES:
                raise LimitError(f"the zip archive holds more than {MAX_ZIP_ENTRIES:,} files; send one table")
            blocks = _unzip(io.BytesIO(data), goals, limits)
        else:
            return data
        content, declared = io.BytesIO(), None
        for block in blocks:
            content.write(block)
            limits.check_bytes(content.tell())
        data = content.getvalue()
    raise InputError(TOO_MANY_LAYERS)


def unwrap_stream(stream: PeekableStream, name: str, goals: Collection[str], stack: ExitStack) -> PeekableStream:
    """The innermost bytes of a file, as a stream. Its `name` is the only sign of a raw snappy block."""
    declared = "snappy" if name.endswith(".snappy") and stream.head and not stream.head.startswith(b"PAR1") else None
    for _ in range(MAX_LAYERS + 1):
        if codec := find_codec(stream.head, declared):
            blocks = decompress(stream, codec, CHUNK_LIMITS)
        elif stream.head.startswith(ZIP):
            blocks = _unzip(stream.on_disk(stack), goals, CHUNK_LIMITS)
        else:
            return stream
        stream, declared = PeekableStream(BlockReader(blocks)), None
    raise InputError(TOO_MANY_LAYERS)


def _unzip(file: Any, goals: Collection[str], limits: Limits) -> Iterator[bytes]:
    from streamtar.reading.containers.archives import unzip  # late, so that other input need not load zipfile

    return unzip(file, goals, limits)
