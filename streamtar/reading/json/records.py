"""Rows of JSON to Python values, which can hold anything, but take up to 30 times the bytes."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from streamtar.core.arrays import Rows
from streamtar.reading.fields import NOT_UTF8, TOO_DEEP, TOO_MANY_VALUES, Unreadable
from streamtar.reading.json.rows import RowFinder, count_values
from streamtar.reading.limits import MAX_ROW_VALUES, STEP_BYTES

NOT_JSON = "the row is not valid JSON"
CUT_OFF = Unreadable("the JSON array never ends", "the text is cut off here, and any later rows are lost")
MAX_DIGITS = 400  # a longer integer is past any float, and Python is slow to convert it
PARSE_ERRORS = (ValueError, RecursionError)

_decoder, _object_decoder = msgspec.json.Decoder(), msgspec.json.Decoder(dict[str, Any])
_parse_leniently = json.JSONDecoder(
    parse_int=lambda digits: int(digits) if len(digits) < MAX_DIGITS else digits,
    parse_float=lambda text: float(text) if math.isfinite(float(text)) else text,
    strict=False,
).decode


def parse_small(data: bytes) -> list[Any]:
    """The rows of a body that is small enough to parse at once. A bad row is an `Unreadable`."""
    try:
        parsed = _decoder.decode(data)
    except PARSE_ERRORS:
        finder = RowFinder()
        return _parse_rows(*finder.feed(data, True, len(data))) + [CUT_OFF] * finder.in_array
    return parsed if type(parsed) is list else [parsed]


def parse_objects(lines: memoryview) -> list[dict[str, Any]] | None:
    """The rows of text that holds valid objects and nothing else, or None."""
    with suppress(*PARSE_ERRORS):
        return _object_decoder.decode_lines(lines)
    return None


def parse_in_steps(lines: memoryview, edges: Rows) -> Iterator[tuple[list[Any], int]]:
    """Yield the rows that a `RowFinder` found, about STEP_BYTES at a time, each step with its size in bytes."""
    start = 0
    while start < len(edges) - 1:
        end = max(start + 1, int(np.searchsorted(edges, edges[start] + STEP_BYTES, "right")) - 1)
        step = lines[edges[start] : edges[end]]
        too_large = len(step) > STEP_BYTES and count_values(np.frombuffer(step, np.uint8)) > MAX_ROW_VALUES
        yield [TOO_MANY_VALUES] if too_large else _parse_rows(step, edges[start : end + 1] - edges[start]), len(step)
        start = end


def parse_row(line: bytes | memoryview) -> Any:
    """One JSON value, or an `Unreadable` that says where it breaks."""
    with suppress(*PARSE_ERRORS):
        return _decoder.decode(line)
    try:  # the standard library also reads what Python writes: NaN, Infinity, lone surrogates
        return _parse_leniently(str(line, "utf-8"))
    except UnicodeDecodeError:
        return NOT_UTF8
    except RecursionError:
        return Unreadable(TOO_DEEP)
    except json.JSONDecodeError as error:
        return Unreadable(NOT_JSON, f"{error.msg}: character {error.pos + 1}")


def _parse_rows(lines: memoryview, edges: Rows) -> list[Any]:
    with suppress(*PARSE_ERRORS):
        if len(rows := _decoder.decode_lines(lines)) == len(edges) - 1:
            return rows
    return [parse_row(lines[start:end]) for start, end in pairwise(edges.tolist())]
