"""Arrow's own streams and files to tables."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from streamtar.reading.arrow.decoding import ARROW_FILE, check_declared, check_table, refuse_joined, unpacked_bytes
from streamtar.reading.arrow.metadata import arrow_sizes
from streamtar.reading.limits import Limits

SEAM = b"ARROW1ARROW1\0\0"  # one file's end, and the next one's start


def read_arrow(data: bytes, limits: Limits) -> Iterator[Any]:
    """Yield a body's tables: one for a file, and one for each of the streams that follow each other in it."""
    is_file, source = data.startswith(ARROW_FILE), pa.BufferReader(data)
    check_declared(arrow_sizes(data, is_file), limits)
    if is_file:
        yield check_table(open_arrow_file(source).read_all(), limits)
        return
    size = 0
    while source.tell() < len(data):
        table = check_table(pa.ipc.open_stream(source).read_all(), limits)
        if size or source.tell() < len(data):  # several streams share one limit
            size += 1 + sum(unpacked_bytes(chunk) for column in table.columns for chunk in column.chunks)
            limits.check_bytes(size)
        yield table


def open_arrow_file(source: Any) -> Any:
    """A reader of the record batches in a seekable Arrow file."""
    refuse_joined(source, SEAM, "Arrow")
    return pa.ipc.open_file(source)
