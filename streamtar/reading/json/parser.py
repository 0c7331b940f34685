"""JSON, in any of its layouts, to raw batches.

Plainly valid rows go straight to columns. The odd ones, and those of a small body, become Python dicts first.
"""

import re
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, pairwise
from typing import Any

import numpy as np

from streamtar.core.arrays import Rows
from streamtar.core.characters import NEWLINE
from streamtar.reading.fields import RawBatch, record_batches
from streamtar.reading.json.cells import Cells, find_cells
from streamtar.reading.json.columns import KeyColumn, columns_of
from streamtar.reading.json.envelopes import Envelope, find_envelope
from streamtar.reading.json.records import CUT_OFF, parse_in_steps, parse_objects, parse_small
from streamtar.reading.json.rows import RowFinder
from streamtar.reading.limits import STEP_BYTES, Limits, within_limits
from streamtar.reading.roles import Roles

SMALL_BYTES = 2**15  # below this, dicts are quicker than columns
PEEKED_BYTES = 2**18  # within which two rows must meet, for a body to count as one row a line

_between_rows = re.compile(rb"\}\r?\n(?=\{)").search  # which cannot occur inside a valid row


def read_json(data: bytes, roles: Roles, limits: Limits) -> Iterator[RawBatch]:
    """Read a whole body of UTF-8."""
    if len(data) <= SMALL_BYTES:
        quick = record_batches(parse_small(data), roles, limits)
    elif data.startswith(b'{"') and _between_rows(data, 0, PEEKED_BYTES):  # already one row a line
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
    """Read text that has a row on each line. No batch needs Python containers for more than about STEP_BYTES of it."""
    text = np.frombuffer(lines if lines[-1] == NEWLINE else b"".join([lines, b"\n"]), np.uint8)
    text.flags.writeable = False  # or the loops would be compiled both ways
    while lines:
        used = yield from _read_step(lines, text, roles, limits)
        lines, text = lines[used:], text[used:]


def _read_step(lines: memoryview, text: Any, roles: Roles, limits: Limits) -> Generator[RawBatch, None, int]:
    """Read the first rows, and return how many bytes they had. `text` is the same bytes, ending in a newline."""
    if len(lines) > SMALL_BYTES:
        found = find_cells(text, limits.max_fields, limits.max_depth, limits.max_cells, STEP_BYTES)
        if found and (columns := _exact_columns(text, found, roles)) is not None:
            yield _join(lines, found, columns, roles, limits)
            return int(found.edges[-1])
    between = _between_rows(lines, STEP_BYTES * 7 // 8)  # so that most likely all is parsed at once
    piece = lines[: between.end()] if between else lines
    for records in _parse_piece(piece, limits):
        yield from record_batches(records, roles, limits)
    return len(piece)


def _exact_columns(text: Any, found: Cells, roles: Roles) -> list[KeyColumn] | None:
    """The columns, once invalid rows are marked odd. None if a key has two spellings, since a row may have both."""
    try:
        columns = columns_of(text, found, roles)
    except ValueError:
        for piece, (start, end) in enumerate(pairwise(found.edges.tolist())):
            found.is_odd[piece] = found.is_odd[piece] or not parse_objects(text[start:end].data)
        columns = columns_of(text, found, roles)
    return columns if len({column.path for column in columns}) == len(columns) else None


def _join(lines: memoryview, found: Cells, columns: list[KeyColumn], roles: Roles, limits: Limits) -> RawBatch:
    """One batch of the columns and the odd pieces' rows, in their order."""
    sizes, records = np.ones(len(found.is_odd), np.int64), list[Any]()
    for piece in np.flatnonzero(found.is_odd).tolist():
        before = len(records)
        records += chain.from_iterable(_parse_piece(lines[found.edges[piece] : found.edges[piece + 1]], limits))
        sizes[piece] = len(records) - before
    raw, first_rows = RawBatch(int(sizes.sum()), roles, limits), sizes.cumsum() - sizes
    limits.check_shape(raw.size)
    for path, values, pieces in columns:
        add = raw.add_list if type(values) is list else raw.add_array
        add(".".join(path), values, None if len(pieces) == raw.size else first_rows[pieces], len(path))
    raw.add_records(records, np.flatnonzero(np.repeat(found.is_odd, sizes)) if len(records) < raw.size else None)
    return raw


def _parse_piece(piece: memoryview, limits: Limits) -> Iterator[list[Any]]:
    if len(piece) <= STEP_BYTES and (objects := parse_objects(piece)):  # no row is broken, so none need be found
        return iter([objects])
    lines, edges = RowFinder(arrays=False).feed(bytes(piece), True, limits.max_rows + 1)
    limits.check_shape(len(edges) - 1)
    return (records for records, _ in parse_in_steps(lines, edges))
