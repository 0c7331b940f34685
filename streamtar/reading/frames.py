"""Data frames, Arrow tables and lists of dicts, a chunk at a time."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

import pyarrow as pa

from streamtar.core.settings import Settings
from streamtar.errors import InputError
from streamtar.reading.arrow.decoding import chunk_rows, refusing
from streamtar.reading.assembly import readings
from streamtar.reading.cells.scalars import encodable
from streamtar.reading.fields import RawBatch, record_batches
from streamtar.reading.limits import CHUNK_LIMITS
from streamtar.reading.result import Reading
from streamtar.reading.roles import Roles

CHUNK_RECORDS = 16_384  # dicts read at once, since an iterator of them may never end
MAX_GATHERED_BYTES = 2**25  # rows of long text fill a chunk before their number does


def read_frame(frame: Any, settings: Settings, *, arrival: float, goals_required: bool = True) -> Iterator[Reading]:
    """Read a pandas or polars frame, an Arrow table, batch or reader, or a list of dicts.

    It yields a `Reading` for each chunk. `arrival` and `goals_required` are as in `read_body`.

    >>> table = pa.table({"ms": [12, 30], "zip": ["02139", "10001"]})
    >>> settings = Settings.of(goals={"ms": "min"}, types={"zip": "category"})
    >>> next(read_frame(table, settings, arrival=0)).batch.columns["zip"].labels.to_pylist()
    ['02139', '10001']
    """
    with refusing("the frame"):
        yield from readings(_frame_batches(frame, Roles(settings, goals_required)), lambda: arrival)


def table_batches(table: Any, roles: Roles) -> Iterator[RawBatch]:
    """Yield an Arrow table or record batch in chunks."""
    step = _rows_at_once(table.num_columns)
    for start in range(0, len(table), step):
        part = table.slice(start, step)
        raw = RawBatch(len(part), roles, CHUNK_LIMITS)
        raw.add_table(part)
        yield raw


def gathered(reader: Iterable[Any]) -> Iterator[Any]:
    """Yield record batches as tables, joining small ones that have the same schema."""
    batches: list[Any] = []
    rows = size = 0
    for batch in reader:
        if batches and not batch.schema.equals(batches[0].schema):
            yield pa.Table.from_batches(batches)
            batches, rows, size = [], 0, 0
        batches.append(batch)
        rows, size = rows + len(batch), size + batch.get_total_buffer_size()
        if rows >= chunk_rows(batch.num_columns) // 2 or size >= MAX_GATHERED_BYTES:
            yield pa.Table.from_batches(batches)
            batches, rows, size = [], 0, 0
    if rows:
        yield pa.Table.from_batches(batches)


def _rows_at_once(fields: int) -> int:
    """Of a table that is already in memory. Each chunk has a cost for every field, however few cells that has."""
    return chunk_rows(fields, CHUNK_LIMITS.max_cells)


def _frame_batches(frame: Any, roles: Roles) -> Iterator[RawBatch]:
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        yield from _pandas_batches(frame, roles)
    elif hasattr(frame, "iter_slices"):
        yield from _polars_batches(frame, roles)
    elif hasattr(frame, "collect_batches"):  # a lazy polars frame
        for part in frame.collect_batches():
            yield from _polars_batches(part, roles)
    elif isinstance(frame, pa.Table | pa.RecordBatch):
        yield from table_batches(frame, roles)
    elif hasattr(frame, "__arrow_c_stream__"):
        for table in gathered(pa.RecordBatchReader.from_stream(frame)):
            yield from table_batches(table, roles)
    elif isinstance(frame, Iterable) and not isinstance(frame, str | bytes | Mapping):
        remaining = iter(frame)
        while records := list(islice(remaining, CHUNK_RECORDS)):
            yield from record_batches(records, roles, CHUNK_LIMITS)
    else:
        raise InputError(f"a {type(frame).__name__} is no data frame, Arrow table or list of dicts")


def _polars_batches(frame: Any, roles: Roles) -> Iterator[RawBatch]:
    for part in frame.iter_slices(_rows_at_once(frame.width)):
        raw = RawBatch(len(part), roles, CHUNK_LIMITS)
        for series in part:
            if re.search("Object|Int128", str(series.dtype)):  # Arrow has no such types, nested or not
                raw.add_list(series.name, series.to_list())
            else:
                raw.add_array(series.name, pa.chunked_array(series))
        yield raw


def _pandas_batches(frame: Any, roles: Roles) -> Iterator[RawBatch]:
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)  # a named index is data, as it is in Parquet
    names = roles.tell_apart([encodable(_pandas_name(name)) for name in frame.columns])
    step = _rows_at_once(len(names))
    for start in range(0, len(frame), step):
        part = frame.iloc[start : start + step]
        raw = RawBatch(len(part), roles, CHUNK_LIMITS)
        for name, (_, series) in zip(names, part.items(), strict=True):
            array = None
            if series.dtype != object:  # Arrow would coerce mixed objects to one type
                with suppress(pa.ArrowException, TypeError, ValueError):
                    array = pa.array(series)
            if array is None or isinstance(getattr(array, "dictionary", array).type, pa.BaseExtensionType):
                raw.add_list(name, series.tolist())
            else:
                raw.add_array(name, array)
        yield raw


def _pandas_name(name: Any) -> str:
    return ".".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)
