"""Parquet to tables, in steps small enough that no encoding can fill the memory."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

import pyarrow as pa

from streamtar.errors import InputError
from streamtar.reading.arrow.decoding import check_declared, check_table, chunk_rows, refuse_joined, unpacked_bytes
from streamtar.reading.arrow.metadata import ParquetColumn, parquet_columns
from streamtar.reading.limits import DEFAULT_LIMITS, Limits

SEAM = b"PAR1PAR1\x15"  # one file's end, the next one's start, and the first byte of a page header
FIRST_STEP_ROWS = 16  # of a file, before the size of its rows is known
STEP_GROWTH = 8  # at most, from one step of a file to the next
JOINED_STEPS = 256  # at a time, since a small array takes more memory than its values
BUFFER_BYTES = 2**16  # for each column of a file, which is otherwise read a row group at a time


def read_parquet(data: bytes, limits: Limits) -> Any:
    """A body as one table, or a LimitError before it takes much more memory than `max_bytes`."""
    refuse_joined(pa.BufferReader(data), SEAM, "Parquet")
    limits.check_shape(_open(pa.BufferReader(data)).metadata.num_rows)
    columns = parquet_columns(data, lambda sizes: check_declared(sizes, limits))
    # As dictionaries, a long text that is repeated a million times is held once. Delta encodings forbid that.
    texts = {column.path for column in columns if column.is_text} - {c.path for c in columns if c.is_delta}
    file = _open(pa.BufferReader(data), read_dictionary=list(texts))
    if not any(column.max_value_bytes for column in columns):
        return check_table(file.read(), limits)
    arrays, names, size = [], [], 0
    for _, group in groupby(columns, lambda column: column.top_name):
        table, size = _read_in_steps(file, list(group), size, limits)
        arrays += table.columns
        names += table.column_names
    return check_table(pa.Table.from_arrays(arrays, names), limits)


def stream_parquet(source: Any) -> Iterator[tuple[Any, float]]:
    """Yield a seekable file's record batches, each with the share of the rows that has been read."""
    refuse_joined(source, SEAM, "Parquet")
    file = _open(source, pre_buffer=False, buffer_size=BUFFER_BYTES)
    max_rows, done = chunk_rows(file.metadata.num_columns), 0
    for batch in file.iter_batches(min(FIRST_STEP_ROWS, max_rows)):
        fitting = len(batch) * DEFAULT_LIMITS.max_bytes // max(1, batch.nbytes)
        done += len(batch)
        file.reader.set_batch_size(max(1, min(STEP_GROWTH * done, fitting, max_rows // 2)))
        yield batch, done / max(1, file.metadata.num_rows)


def _open(source: Any, **options: Any) -> Any:
    import pyarrow.parquet  # slow to import

    return pyarrow.parquet.ParquetFile(source, page_checksum_verification=True, **options)


def _read_in_steps(file: Any, columns: list[ParquetColumn], size: int, limits: Limits) -> tuple[Any, int]:
    """One top-level field, made of `columns`, and `size` with its bytes added."""
    max_row_bytes = sum(column.max_row_bytes for column in columns)
    if max_row_bytes > limits.max_bytes and any(column.max_row_values > 1 for column in columns):
        raise InputError(
            f"the column {columns[0].top_name[:40]!r} has lists of delta-encoded text, whose unpacked size is not "
            "known beforehand; write it in the plain or dictionary encoding, or use `streamtar send`"
        )
    step = max(1, min(limits.max_rows, limits.max_bytes // max(1, max_row_bytes)))
    indices = [column.index for column in columns]
    batches = file.reader.iter_batches(step, range(file.num_row_groups), indices, use_threads=False)

    def counted(batch: Any) -> Any:
        nonlocal size
        size += batch.get_total_buffer_size() if max_row_bytes else sum(map(unpacked_bytes, batch.columns))
        limits.check_bytes(size)
        return batch

    tables = []
    while steps := list(map(counted, islice(batches, JOINED_STEPS))):
        tables.append(pa.Table.from_batches(steps).combine_chunks())
    return pa.concat_tables(tables) if tables else file.reader.read_row_groups([], indices), size
