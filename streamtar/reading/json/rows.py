"""Finds the rows in JSON text without parsing them, so that a broken row costs only itself."""

import re
from typing import Any

import numpy as np

from streamtar.core.arrays import Rows, kernel
from streamtar.core.characters import (
    CLOSE_LIST,
    CLOSE_OBJECT,
    COLON,
    COMMA,
    ESCAPE,
    NEWLINE,
    OPEN_LIST,
    OPEN_OBJECT,
    QUOTE,
    SPACE,
)
from streamtar.core.compiling import borrowing
from streamtar.errors import InputError

BRACE_BIT = 32  # set in a bracket, it gives the brace: `[` becomes `{`, and `]` becomes `}`
UNFINISHED, STRAY_QUOTE = -1, -2  # what `_copy_row` gives in place of a row's end

_between_items = re.compile(rb"\}\s*,\s*\{").search


class RowFinder:
    """Rewrites arrays, and concatenated or indented objects, as one row a line. It takes text in chunks.

    `arrays` says whether the rows come in arrays; by default they do if the text begins with one.
    `in_array` is true while an array is open, so after the last chunk it means that the text was cut off.
    """

    def __init__(self, arrays: bool | None = None) -> None:
        self._rest, self._arrays, self._rows = b"", arrays, 0
        self.in_array = False

    @property
    def pending(self) -> int:
        """How many bytes wait for the rest of their row."""
        return len(self._rest)

    def feed(self, chunk: bytes, last: bool, max_rows: int) -> tuple[memoryview, Rows]:
        """The complete rows so far, up to `max_rows`, and the offsets at which each begins and the last ends."""
        data = self._rest + chunk
        if self._arrays is None and (first := re.search(rb"\S", data)):
            self._arrays = first[0] == b"["
        lines = np.empty(2 * len(data), np.uint8)  # each row gains a newline
        edges = np.empty(min(max_rows, len(data)) + 1, np.int64)
        text = np.frombuffer(data, np.uint8)
        count, used, self.in_array = _rewrite(text, lines, edges, bool(self._arrays), self.in_array, last)
        self._rest, self._rows = data[used:], self._rows + count
        if last and self.in_array and count < max_rows and data.rstrip().endswith(b"]"):
            # The array does end, so a bracket left open in one row has swallowed the others.
            tail = self._rest or lines[edges[max(count - 1, 0)] : edges[count]].tobytes()
            if _between_items(tail):
                row = self._rows + bool(self._rest)
                raise InputError(f"the JSON array breaks in row {row}, where a bracket is never closed")
        return memoryview(lines.data)[: edges[count]], edges[: count + 1]


@kernel
def count_values(text: Any) -> int:
    """About how many values and keys some JSON holds: the commas, colons and openings outside its strings."""
    count, quoted, escaped = 0, False, False
    for byte in text:
        if quoted:
            quoted = escaped or byte != QUOTE
            escaped = byte == ESCAPE and not escaped
        else:
            quoted = byte == QUOTE
            count += byte in (COMMA, COLON, OPEN_OBJECT, OPEN_LIST)
    return count


@kernel
def _rewrite(text: Any, lines: Any, edges: Rows, arrays: bool, in_array: bool, last: bool) -> tuple[int, int, bool]:
    """Copy rows to `lines`. Gives their number, the bytes of `text` used, and whether an array is still open."""
    at = count = edges[0] = 0
    while at < len(text) and count + 1 < len(edges):
        byte = text[at]
        if byte <= SPACE or byte == COMMA:
            at += 1
        elif byte == (CLOSE_LIST if in_array else OPEN_LIST) and arrays:
            in_array, at = not in_array, at + 1
        else:
            size = STRAY_QUOTE
            for attempt in range(2):
                if size == STRAY_QUOTE:
                    size = _copy_row(text[at:], lines[edges[count] :], in_array, attempt == 0)
            if size == UNFINISHED:
                if in_array or not last:
                    break
                size = len(text) - at
            edges[count + 1] = edges[count] + size + 1
            lines[edges[count + 1] - 1] = NEWLINE
            at, count = at + size, count + 1
    return count, at, in_array


@borrowing
def _copy_row(text: Any, line: Any, in_array: bool, trust_quotes: bool) -> int:
    """Copy the row that `text` begins with to `line`, and give its length.

    One stray quote turns every later string inside out. So a quote where JSON allows none gives STRAY_QUOTE, and
    the caller tries again without `trust_quotes`, which finds the row's end by its brackets alone.
    """
    is_object = text[0] == OPEN_OBJECT
    depth = list_depth = 0  # the second is the depth of the outermost open list, if any
    quoted, escaped, one_line, line_start, previous = False, False, not in_array, False, COMMA
    for at in range(len(text)):
        byte = line[at] = text[at]
        if byte == NEWLINE:
            if not (is_object or in_array) or (one_line and quoted):
                return at
            if quoted:
                return STRAY_QUOTE
            continues = not one_line and previous in (COMMA, COLON, OPEN_LIST)
            if at + 1 < len(text) and text[at + 1] == OPEN_OBJECT and not continues:
                return at  # this row was cut short, and the next one begins
            line[at], one_line, line_start = SPACE, False, True
        elif quoted:
            quoted = escaped or byte != QUOTE
            escaped = byte == ESCAPE and not escaped
        elif byte > SPACE:
            if trust_quotes:
                if previous == QUOTE and byte != COLON and byte != COMMA and byte | BRACE_BIT != CLOSE_OBJECT:
                    return STRAY_QUOTE
                quoted = byte == QUOTE
                if quoted and previous != COLON and previous != COMMA and previous | BRACE_BIT != OPEN_OBJECT:
                    return STRAY_QUOTE
            if in_array and depth == 0 and byte in (COMMA, CLOSE_LIST):
                return at
            if byte | BRACE_BIT == OPEN_OBJECT:
                without_key = byte == OPEN_OBJECT and is_object and depth > 0 and not list_depth and previous != COLON
                if without_key and (trust_quotes or line_start or (in_array and previous == COMMA)):
                    return at  # this row lacks its closing brace, and the next one begins
                depth += 1
                if byte == OPEN_LIST and not list_depth:
                    list_depth = depth
            elif byte | BRACE_BIT == CLOSE_OBJECT and depth:
                if depth == list_depth:
                    list_depth = 0
                depth -= 1
                if is_object and not depth:
                    return at + 1
            previous, line_start = byte, False
    return UNFINISHED
