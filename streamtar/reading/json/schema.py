"""The Arrow schema that holds a sample of JSON rows without loss, if there is one."""

import re
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from streamtar.core.characters import OPEN_OBJECT
from streamtar.core.spelling import LARGEST_WHOLE
from streamtar.reading.limits import Limits
from streamtar.reading.roles import fold

SAMPLED_ROWS = 32  # spread over the text; a key that they miss costs only speed
SAMPLED_BYTES = 2**16  # ends the sample early if rows are long
CACHED_BYTES = 2**18  # scanned at once, so that the result stays in the processor's cache
MAX_SPARSITY = 8  # cells for each value, past which dicts are quicker than dense columns
MAX_NAMES = 10_000  # more mean that keys are data, which no schema suits

_next_line = re.compile(rb"\n(\{[^\n]*)\n").search


class _Irregular(Exception):
    """No Arrow type holds these values without loss."""


def schema_of(sample: list[Any], lines: memoryview, limits: Limits) -> Any:
    """The schema for `lines`, or None if the sample is irregular or sparse, or the table might pass the limits."""
    names: list[str] = []
    with suppress(_Irregular, UnicodeEncodeError):
        objects = [row for row in sample if type(row) is dict]
        if len(set().union(*objects)) * len(objects) > MAX_SPARSITY * sum(map(len, objects)):
            return None
        kind = _type_of(objects, "", names, limits.max_depth)
        max_fields = limits.max_fields
        if len(lines) // 2 * len(names) > limits.max_cells:
            max_fields = min(max_fields, limits.max_cells // _count_objects(lines))
        # Arrow cannot tell an absent key from a null one, which matters if two differ only in case.
        if 0 < len(set(map(fold, names))) == len(names) <= max_fields:
            return pa.schema(kind)
    return None


def sample_rows(lines: memoryview) -> list[Any]:
    """Parse a few rows, evenly spaced through the text."""
    rows, size, step = [], 0, len(lines) // SAMPLED_ROWS + 1
    for start in range(0, len(lines), step):
        if size < SAMPLED_BYTES and (line := _next_line(lines, start, start + max(step, SAMPLED_BYTES))):
            size += len(line[1])
            with suppress(ValueError, RecursionError):
                rows.append(msgspec.json.decode(line[1]))
    return rows


def _count_objects(lines: memoryview) -> int:
    """At least as many as there are rows."""
    text = np.frombuffer(lines, np.uint8)
    return sum(
        int(np.count_nonzero(text[at : at + CACHED_BYTES] == OPEN_OBJECT)) for at in range(0, len(text), CACHED_BYTES)
    )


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
    if len(names) > MAX_NAMES:
        raise _Irregular
    return pa.struct({key: _type_of(inner, f"{path}{key}.", names, depth - 1) for key, inner in by_key.items()})
