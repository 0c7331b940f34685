"""JSON, in any of its layouts, to fields.

Arrow parses rows that fit the shape of a sample. It is told every type and refuses whatever differs, so it
never guesses. The rest become Python dicts, which hold anything.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from streamtar.arrays import Rows
from streamtar.reading.fields import TOO_DEEP, Fields, Unreadable
from streamtar.reading.json_rows import RowFinder
from streamtar.reading.limits import Limits, within_limits
from streamtar.reading.roles import Roles, fold
from streamtar.spelling import LARGEST_WHOLE

SMALL = 2**15  # bytes below which dicts are the quicker way
SAMPLED_ROWS = 48
PIECE = 2**18  # bytes that one odd row sends the slower way
NOT_JSON = "the row is not valid JSON"
NOT_UTF8 = "the row is not UTF-8 text"

_decoder = msgspec.json.Decoder()
_UNPARSED = (ValueError, RecursionError)


def read_json(data: bytes, roles: Roles, limits: Limits) -> Fields:
    if len(data) <= SMALL:
        records = parse_small(data)
        fields = Fields(len(records), roles, limits)
        fields.add_records(records)
        return fields
    if data.startswith(b"{") and (table := _parse_alike(data, _sample_lines(data), limits)) is not None:
        fields = Fields(len(table), roles, limits)
        fields.add_table(table)
        return fields
    return _read_lines(*RowFinder().feed(data, True, limits.max_rows + 1), roles, limits)


def stream_json(chunks: Iterable[tuple[bytes, bool]], roles: Roles, limits: Limits) -> Iterator[Fields]:
    finder = RowFinder()
    for chunk, last in chunks:
        lines, edges = finder.feed(chunk, last, limits.max_rows)
        limits.check_bytes(finder.pending)
        yield from within_limits(partial(_read_some, lines, edges, roles, limits), 0, len(edges) - 1)


def _read_some(lines: memoryview, edges: Rows, roles: Roles, limits: Limits, start: int, end: int) -> Fields:
    return _read_lines(lines, edges[start : end + 1], roles, limits)


def parse_small(data: bytes) -> list[Any]:
    """The rows of a small body."""
    with suppress(*_UNPARSED):
        parsed = _decoder.decode(data)
        return parsed if type(parsed) is list else [parsed]
    return _parse_rows(*RowFinder().feed(data, True, len(data)))


def _read_lines(lines: memoryview, edges: Rows, roles: Roles, limits: Limits) -> Fields:
    size = len(edges) - 1
    limits.check_shape(size)
    fields = Fields(size, roles, limits)
    sample = [_parse_row(lines[edges[row] : edges[row + 1]]) for row in range(0, size, size // SAMPLED_ROWS + 1)]
    schema = _schema(sample, limits, size) if edges[-1] - edges[0] > SMALL else None
    tables, fits = [], np.zeros(size, bool)
    if schema is not None:
        cuts = np.unique(np.append(np.searchsorted(edges, np.arange(edges[0], edges[-1], PIECE)), size))
        for start, end in pairwise(cuts.tolist()):
            table = _parse_table(lines[edges[start] : edges[end]], schema)
            if table is not None and len(table) == end - start:
                tables.append(table)
                fits[start:end] = True
    if tables:
        fields.add_table(pa.concat_tables(tables), None if fits.all() else np.flatnonzero(fits))
    runs = np.flatnonzero(np.diff(fits, prepend=True, append=True)).reshape(-1, 2)
    records = [record for start, end in runs for record in _parse_rows(lines, edges[start : end + 1])]
    fields.add_records(records, np.flatnonzero(~fits) if tables else None)
    return fields


def _parse_rows(lines: memoryview, edges: Rows) -> list[Any]:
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


def _sample_lines(data: bytes) -> list[Any]:
    line = re.compile(rb"\n([^\n]+)")
    step = len(data) // SAMPLED_ROWS
    found = (line.search(data, start, start + 2 * step) for start in range(0, len(data), step))
    return [_parse_row(data[: max(0, data.find(b"\n"))]), *(_parse_row(each[1]) for each in found if each)]


def _parse_alike(data: bytes, sample: list[Any], limits: Limits) -> Any:
    """A table, if the text is one object a line and all have the sample's shape."""
    if type(sample[0]) is not dict:
        return None
    most_rows = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("}")))
    schema = _schema(sample, limits, most_rows)
    return None if schema is None else _parse_table(data, schema)


def _parse_table(lines: bytes | memoryview, schema: Any) -> Any:
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(lines),
            pyarrow.json.ReadOptions(block_size=2 * PIECE, use_threads=len(lines) > 2 * PIECE),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
    except (pa.ArrowException, UnicodeDecodeError):
        return None
    return None if any(map(_may_be_rounded, table.columns)) else table


def _may_be_rounded(column: Any) -> bool:
    if pa.types.is_struct(column.type):
        return any(map(_may_be_rounded, column.flatten()))
    if not pa.types.is_float64(column.type):
        return False
    return any(abs(end or 0) >= LARGEST_WHOLE for end in pc.min_max(column).as_py().values())


class _Irregular(Exception):
    """No Arrow type holds these values without loss."""


def _schema(sample: list[Any], limits: Limits, rows: int) -> Any:
    """The Arrow schema of some rows, if they have one and `rows` of them fit the limits."""
    names: list[str] = []
    with suppress(_Irregular, UnicodeEncodeError):
        kind = _type_of([row for row in sample if type(row) is dict], "", names, limits.max_depth)
        # Arrow cannot tell an absent key from a null one, which matters if two differ only in case.
        if names and len(set(map(fold, names))) == len(names) <= min(limits.max_fields, limits.max_cells / rows):
            return pa.schema(kind)
    return None


def _type_of(values: list[Any], path: str, names: list[str], depth: int) -> Any:
    values = [value for value in values if value is not None]
    kinds = set(map(type, values))
    if kinds <= {str}:
        return pa.string() if kinds else pa.null()
    if kinds == {bool}:
        return pa.bool_()
    if kinds <= {int, float}:
        return pa.int64() if kinds == {int} and max(map(abs, values)) >= LARGEST_WHOLE else pa.float64()
    if kinds == {list} and all(type(item) is str for value in values for item in value):
        return pa.list_(pa.string())
    if kinds != {dict} or not depth:
        raise _Irregular
    by_key: dict[str, list[Any]] = {}
    for value in values:
        for key, inner in value.items():
            by_key.setdefault(key, []).append(inner)
    names.extend(path + key for key in by_key)
    return pa.struct({key: _type_of(inner, f"{path}{key}.", names, depth - 1) for key, inner in by_key.items()})
