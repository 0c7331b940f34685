"""JSON, in any of its layouts, to raw batches.

Arrow parses rows that fit the shape of a sample. It is told every type and refuses whatever differs, so it
never guesses. The rest become Python dicts, a step at a time.
"""

import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from streamtar.core.arrays import Rows
from streamtar.core.spelling import LARGEST_WHOLE
from streamtar.reading.fields import RawBatch, record_batches
from streamtar.reading.json.envelopes import Envelope, find_envelope
from streamtar.reading.json.records import CUT_OFF, parse_in_steps, parse_objects, parse_small
from streamtar.reading.json.rows import RowFinder
from streamtar.reading.json.schema import sample_rows, schema_of
from streamtar.reading.limits import STEP_BYTES, Limits, within_limits
from streamtar.reading.roles import Roles

SMALL_BYTES = 2**15  # below this, dicts are quicker than Arrow
PIECE_BYTES = 2**18  # how much text one odd row sends the slower way
PIECE_BYTES_PER_FIELD = 4096  # wide rows get larger pieces, since Arrow pays for each column of each piece
MAX_BLOCK_BYTES = 2**31 - 1  # Arrow's limit

_between_rows = re.compile(rb"\}\r?\n(?=\{)").search  # which cannot occur inside a valid row


def read_json(data: bytes, roles: Roles, limits: Limits) -> Iterator[RawBatch]:
    """Read a whole body of UTF-8."""
    if len(data) <= SMALL_BYTES:
        quick = record_batches(parse_small(data), roles, limits)
    elif data.startswith(b'{"') and _between_rows(data, 0, PIECE_BYTES):  # already one row a line
        quick = _read_lines(memoryview(data), roles, limits)
    else:
        return stream_json([(data, True)], roles, limits)
    first = next(quick, None)
    if first is not None and first.has_goal():
        return chain([first], quick)
    return stream_json([(data, True)], roles, limits)


def stream_json(chunks: Iterable[tuple[bytes, bool]], roles: Roles, limits: Limits) -> Iterator[RawBatch]:
    """Read UTF-8 in chunks, each with whether it is the last.

    The first rows in which the goal is found settle whether rows are events, or envelopes around them.
    """
    finder, settled = RowFinder(), not roles.goals_required
    envelope: Envelope | None = None
    for chunk, last in chunks:
        lines, edges = finder.feed(chunk, last, limits.max_rows + 1)
        limits.check_shape(len(edges) - 1)
        limits.check_bytes(finder.pending)
        batches = chain.from_iterable(_read_rows(lines, edges, roles, limits))
        if not settled and (first := next(batches, None)) is not None:
            envelope = None if first.has_goal() else find_envelope(lines, edges, roles)
            settled, batches = first.has_goal() or envelope is not None, chain([first], batches)
        yield from envelope.read(lines, edges, roles, limits) if envelope else batches
    yield from record_batches([CUT_OFF] * finder.in_array, roles, limits)


def _read_rows(lines: memoryview, edges: Rows, roles: Roles, limits: Limits) -> Iterator[Iterable[RawBatch]]:
    def read(start: int, end: int) -> Iterable[RawBatch]:
        batches = _read_lines(lines[edges[start] : edges[end]], roles, limits)
        # A file's rows are halved until they fit the limits, so any refusal has to come now.
        return list(batches) if limits.per_chunk else batches

    return within_limits(read, 0, len(edges) - 1)


def _read_lines(lines: memoryview, roles: Roles, limits: Limits) -> Iterator[RawBatch]:
    """Read text that has a row on each line. A batch ends whenever its dicts came from about STEP_BYTES."""
    parts: list[Any] = []  # tables and lists of rows, in order
    held_bytes = 0
    for piece, table in zip(*_parse_tables(lines, limits), strict=True):
        for part, size in _parse_piece(piece, limits) if table is None else [(table, 0)]:
            parts.append(part)
            held_bytes += size
            if held_bytes >= STEP_BYTES:
                yield _join(parts, roles, limits)
                parts, held_bytes = [], 0
    if parts:
        yield _join(parts, roles, limits)


def _join(parts: list[Any], roles: Roles, limits: Limits) -> RawBatch:
    sizes = list(map(len, parts))
    limits.check_shape(sum(sizes))
    raw = RawBatch(sum(sizes), roles, limits)
    tables = [part for part in parts if type(part) is not list]
    records = list(chain.from_iterable(part for part in parts if type(part) is list))
    in_table = np.repeat([type(part) is not list for part in parts], sizes)
    if tables:
        raw.add_table(pa.concat_tables(tables).combine_chunks(), np.flatnonzero(in_table) if records else None)
    raw.add_records(records, np.flatnonzero(~in_table) if tables else None)
    return raw


def _parse_tables(lines: memoryview, limits: Limits) -> tuple[list[memoryview], list[Any]]:
    """Pieces of the text, and for each its table, or None if Arrow cannot parse it."""
    sample = sample_rows(lines) if len(lines) > SMALL_BYTES else []
    schema = schema_of(sample, lines, limits)
    pieces = list(_pieces(lines, max(PIECE_BYTES, PIECE_BYTES_PER_FIELD * len(schema or ()))))
    if schema is None:
        return pieces, [None] * len(pieces)
    if (whole := _parse_table(schema, lines, block=2 * max(map(len, pieces)))) is not None:
        return [lines], [whole]
    if len(pieces) > 2:  # the sample may have missed a rare key, which most pieces will have
        more, _ = next(_parse_piece(pieces[0], limits), ([], 0))
        schema = schema_of(sample + more, lines, limits) or schema
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return pieces, list(pool.map(partial(_parse_table, schema), pieces))


def _parse_piece(piece: memoryview, limits: Limits) -> Iterator[tuple[list[Any], int]]:
    if len(piece) <= STEP_BYTES and (objects := parse_objects(piece)):  # no row is broken, so none need be found
        return iter([(objects, len(piece))])
    lines, edges = RowFinder(arrays=False).feed(bytes(piece), True, limits.max_rows + 1)
    limits.check_shape(len(edges) - 1)
    return parse_in_steps(lines, edges)


def _pieces(lines: memoryview, size: int) -> Iterator[memoryview]:
    start = 0
    while found := _between_rows(lines, start + size):
        yield lines[start : found.end()]
        start = found.end()
    yield lines[start:]


def _parse_table(schema: Any, lines: memoryview, block: int = MAX_BLOCK_BYTES) -> Any:
    """None if Arrow refuses any row, or may have rounded an integer. It parses blocks of that size side by side."""
    with suppress(pa.ArrowException, UnicodeDecodeError):
        table = pyarrow.json.read_json(
            pa.BufferReader(lines),
            pyarrow.json.ReadOptions(block_size=min(block, len(lines) + 1), use_threads=block < len(lines)),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        ).combine_chunks()
        return None if any(map(_may_be_rounded, table.columns)) else table
    return None


def _may_be_rounded(column: Any) -> bool:
    if pa.types.is_struct(column.type):
        return any(map(_may_be_rounded, column.flatten()))
    if not pa.types.is_float64(column.type):
        return False
    return bool((np.abs(np.asarray(column)) >= LARGEST_WHOLE).any())
