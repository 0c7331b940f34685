"""Data frames, Arrow tables and lists of dicts, a chunk at a time."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from streamtar.core.settings import Settings
from streamtar.errors import InputError
from streamtar.reading.arrow.decoding import chunk_rows, refusing
from streamtar.reading.assembly import Assembly
from streamtar.reading.cells.scalars import encodable
from streamtar.reading.fields import RawBatch
from streamtar.reading.limits import CHUNK_LIMITS, within_limits
from streamtar.reading.result import Reading
from streamtar.reading.roles import Roles

CHUNK_RECORDS = 16_384


def read_frame(frame: Any, settings: Settings, *, arrival: float, goals_required: bool = True) -> Iterator[Reading]:
    """Read a pandas or polars frame, an Arrow table, batch or reader, or a list of dicts.

    >>> table = pa.table({"ms": [12, 30], "zip": ["02139", "10001"]})
    >>> settings = Settings.of(goals={"ms": "min"}, types={"zip": "category"})
    >>> next(read_frame(table, settings, arrival=0)).batch.columns["zip"].labels.to_pylist()
    ['02139', '10001']
    """
    return readings(_frame_fields(frame, Roles(settings, goals_required)), lambda: arrival, "the frame")


def readings(chunks: Iterable[RawBatch], clock: Callable[[], float], what: str) -> Iterator[Reading]:
    """Number the rows through all chunks. If no row was usable, say why at the end."""
    rows, usable, refusal = 0, False, None
    with refusing(what):
        for fields in chunks:
            assembly = Assembly(fields, clock())
            reading = assembly.reading(rows)
            rows, usable = rows + fields.size, usable or len(reading.batch) > 0
            if not usable:
                refusal = refusal or assembly.refusal(reading.problems)
            if fields.size:
                yield reading
    if refusal and not usable:
        raise refusal


def table_fields(table: Any, roles: Roles) -> Iterator[RawBatch]:
    step = chunk_rows(table.num_columns)
    for start in range(0, len(table), step):
        part = table.slice(start, step)
        fields = RawBatch(len(part), roles, CHUNK_LIMITS)
        fields.add_table(part)
        yield fields


def gathered(reader: Iterable[Any]) -> Iterator[Any]:
    """Record batches as tables, with small ones joined."""
    batches, rows = [], 0
    for batch in reader:
        batches.append(batch)
        rows += len(batch)
        if rows >= chunk_rows(batch.num_columns) // 2:
            yield pa.Table.from_batches(batches)
            batches, rows = [], 0
    if rows:
        yield pa.Table.from_batches(batches)


def record_fields(records: list[Any], roles: Roles, start: int, end: int) -> RawBatch:
    fields = RawBatch(end - start, roles, CHUNK_LIMITS)
    fields.add_records(records[start:end])
    return fields


def _frame_fields(frame: Any, roles: Roles) -> Iterator[RawBatch]:
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        yield from _pandas_fields(frame, roles)
    elif hasattr(frame, "iter_slices"):
        yield from _polars_fields(frame, roles)
    elif hasattr(frame, "collect_batches"):  # a lazy polars frame
        for part in frame.collect_batches():
            yield from _polars_fields(part, roles)
    elif isinstance(frame, pa.Table | pa.RecordBatch):
        yield from table_fields(frame, roles)
    elif hasattr(frame, "__arrow_c_stream__"):
        for table in gathered(pa.RecordBatchReader.from_stream(frame)):
            yield from table_fields(table, roles)
    elif isinstance(frame, Iterable) and not isinstance(frame, str | bytes | Mapping):
        remaining = iter(frame)
        while records := list(islice(remaining, CHUNK_RECORDS)):
            yield from within_limits(partial(record_fields, records, roles), 0, len(records))
    else:
        raise InputError(f"a {type(frame).__name__} is no data frame, Arrow table or list of dicts")


def _polars_fields(frame: Any, roles: Roles) -> Iterator[RawBatch]:
    for part in frame.iter_slices(chunk_rows(frame.width)):
        fields = RawBatch(len(part), roles, CHUNK_LIMITS)
        for series in part:
            if re.search("Object|Int128", str(series.dtype)):  # Arrow has no such types, nested or not
                fields.add_list(series.name, series.to_list())
            else:
                fields.add_array(series.name, pa.chunked_array(series))
        yield fields


def _pandas_fields(frame: Any, roles: Roles) -> Iterator[RawBatch]:
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)  # a named index is data, as it is in Parquet
    names = roles.tell_apart([encodable(_pandas_name(name)) for name in frame.columns])
    step = chunk_rows(len(names))
    for start in range(0, len(frame), step):
        part = frame.iloc[start : start + step]
        fields = RawBatch(len(part), roles, CHUNK_LIMITS)
        for name, (_, series) in zip(names, part.items(), strict=True):
            array = None
            if series.dtype != object:  # Arrow would coerce mixed objects to one type
                with suppress(pa.ArrowException, TypeError, ValueError):
                    array = pa.array(series)
            if array is None or isinstance(getattr(array, "dictionary", array).type, pa.BaseExtensionType):
                fields.add_list(name, series.tolist())
            else:
                fields.add_array(name, array)
        yield fields


def _pandas_name(name: Any) -> str:
    return ".".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)
