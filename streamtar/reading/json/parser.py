"""JSON, in any of its layouts, to fields.

Arrow parses rows that fit the shape of a sample. It is told every type and refuses whatever differs, so it
never guesses. The rest become Python dicts, which hold anything.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.json

from streamtar.core.arrays import Rows
from streamtar.core.spelling import LARGEST_WHOLE
from streamtar.reading.fields import TOO_DEEP, RawBatch, Unreadable
from streamtar.reading.json.rows import RowFinder
from streamtar.reading.json.schema import sample_rows, schema_of
from streamtar.reading.limits import Limits, within_limits
from streamtar.reading.roles import Roles

SMALL_BYTES = 2**15  # bytes below which dicts are the quicker way
PIECE_BYTES = 2**18  # bytes that one odd row sends the slower way
NOT_JSON = "the row is not valid JSON"
NOT_UTF8 = "the row is not UTF-8 text"

_decoder = msgspec.json.Decoder()
_between_rows = re.compile(rb"\}\r?\n(?=\{)").search  # which cannot occur inside a valid row
_UNPARSED = (ValueError, RecursionError)


def read_json(data: bytes, roles: Roles, limits: Limits) -> RawBatch:
    if len(data) <= SMALL_BYTES:
        records = parse_small(data)
        fields = RawBatch(len(records), roles, limits)
        fields.add_records(records)
        return fields
    if data.startswith(b'{"') and _between_rows(data, 0, PIECE_BYTES):
        return _read_lines(memoryview(data), roles, limits)
    lines, edges = RowFinder().feed(data, True, limits.max_rows + 1)
    limits.check_shape(len(edges) - 1)
    return _read_lines(lines, roles, limits)


def stream_json(chunks: Iterable[tuple[bytes, bool]], roles: Roles, limits: Limits) -> Iterator[RawBatch]:
    finder = RowFinder()
    for chunk, last in chunks:
        lines, edges = finder.feed(chunk, last, limits.max_rows)
        limits.check_bytes(finder.pending)
        yield from within_limits(partial(_read_some, lines, edges, roles, limits), 0, len(edges) - 1)


def parse_small(data: bytes) -> list[Any]:
    """The rows of a small body."""
    try:
        parsed = _decoder.decode(data)
    except _UNPARSED:
        return _parse_rows(*RowFinder().feed(data, True, len(data)))
    return parsed if type(parsed) is list else [parsed]


def _read_some(lines: memoryview, edges: Rows, roles: Roles, limits: Limits, start: int, end: int) -> RawBatch:
    return _read_lines(lines[edges[start] : edges[end]], roles, limits)


def _read_lines(lines: memoryview, roles: Roles, limits: Limits) -> RawBatch:
    pieces, tables = _parse_tables(lines, limits)
    parsed = [table for table in tables if table is not None]
    whole = pa.concat_tables(parsed).combine_chunks() if parsed else None
    if whole is not None and any(_may_be_rounded(column) for column in whole.columns):
        whole, tables = None, [None] * len(pieces)
    records, sizes = [], []
    for piece, table in zip(pieces, tables, strict=True):
        rows = _parse_piece(piece, limits) if table is None else []
        records += rows
        sizes.append(len(rows if table is None else table))
        limits.check_shape(sum(sizes))
    fields = RawBatch(sum(sizes), roles, limits)
    in_table = np.repeat([table is not None for table in tables], sizes)
    if whole is not None:
        fields.add_table(whole, np.flatnonzero(in_table) if records else None)
    fields.add_records(records, None if whole is None else np.flatnonzero(np.logical_not(in_table)))
    return fields


def _parse_tables(lines: memoryview, limits: Limits) -> tuple[list[memoryview], list[Any]]:
    """Pieces of the text, and a table for each that Arrow can parse."""
    sample = sample_rows(lines) if len(lines) > SMALL_BYTES else []
    schema = schema_of(sample, lines, limits)
    pieces = list(_pieces(lines, max(PIECE_BYTES, 4096 * len(schema or ()))))
    if schema is None:
        return pieces, [None] * len(pieces)
    if (whole := _parse_table(schema, lines, block=2 * max(map(len, pieces)))) is not None:
        return [lines], [whole]
    if len(pieces) > 2:  # the sample may have missed a rare key, which most pieces will have
        schema = schema_of(sample + _parse_piece(pieces[0], limits), lines, limits) or schema
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return pieces, list(pool.map(partial(_parse_table, schema), pieces))


def _parse_piece(piece: memoryview, limits: Limits) -> list[Any]:
    return _parse_rows(*RowFinder(arrays=False).feed(bytes(piece), True, limits.max_rows + 1))


def _pieces(lines: memoryview, size: int) -> Iterator[memoryview]:
    start = 0
    while found := _between_rows(lines, start + size):
        yield lines[start : found.end()]
        start = found.end()
    yield lines[start:]


def _parse_rows(lines: memoryview, edges: Rows) -> list[Any]:
    with suppress(*_UNPARSED):
        if len(rows := _decoder.decode_lines(lines)) == len(edges) - 1:
            return rows
    return [_parse_row(lines[start:end]) for start, end in pairwise(edges.tolist())]


def _parse_row(line: bytes | memoryview) -> Any:
    try:
        return _decoder.decode(line)
    except _UNPARSED:
        pass
    try:  # the standard library also reads what Python writes: NaN, Infinity, lone surrogates
        return _lenient(str(line, "utf-8"))
    except UnicodeDecodeError:
        return Unreadable(NOT_UTF8, "save it as UTF-8, or declare its charset")
    except RecursionError:
        return Unreadable(TOO_DEEP)
    except json.JSONDecodeError as error:
        return Unreadable(NOT_JSON, f"{error.msg}: character {error.pos + 1}")


_lenient = json.JSONDecoder(
    parse_int=lambda digits: int(digits) if len(digits) < 400 else digits,
    parse_float=lambda text: float(text) if math.isfinite(float(text)) else text,
    strict=False,
).decode


def _parse_table(schema: Any, lines: memoryview, block: int = 2**31 - 1) -> Any:
    """None if Arrow refuses any row. It parses blocks of that many bytes side by side."""
    with suppress(pa.ArrowException, UnicodeDecodeError):
        return pyarrow.json.read_json(
            pa.BufferReader(lines),
            pyarrow.json.ReadOptions(block_size=min(block, len(lines) + 1), use_threads=block < len(lines)),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
    return None


def _may_be_rounded(column: Any) -> bool:
    if pa.types.is_struct(column.type):
        return any(map(_may_be_rounded, column.flatten()))
    if not pa.types.is_float64(column.type):
        return False
    return bool((np.abs(np.asarray(column)) >= LARGEST_WHOLE).any())
