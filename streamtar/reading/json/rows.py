"""Finds the rows in JSON text without parsing them, so that a broken row costs only itself."""

from typing import Any

import numpy as np

from streamtar.core.arrays import Rows, kernel

QUOTE, ESCAPE, COMMA, COLON, NEWLINE, SPACE = b'"\\,:\n '
OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST = b"{}[]"


class RowFinder:
    """Rewrites arrays, and concatenated or indented objects, as one row a line. It takes text in chunks."""

    def __init__(self, arrays: bool | None = None) -> None:
        self._rest = b""
        self._arrays = arrays  # whether rows come in arrays; by default, whether the text begins with one
        self._inside = False

    @property
    def pending(self) -> int:
        return len(self._rest)

    def feed(self, chunk: bytes, last: bool, max_count: int) -> tuple[memoryview, Rows]:
        """The complete rows so far, up to `most`, and the offsets at which each begins and the last ends."""
        data = self._rest + chunk
        if self._arrays is None and (first := data.lstrip()[:1]):
            self._arrays = first == b"["
        lines = np.empty(2 * len(data), np.uint8)  # each row gains a newline
        edges = np.empty(min(max_count, len(data)) + 1, np.int64)
        text = np.frombuffer(data, np.uint8)
        count, used, self._inside = _rewrite(text, lines, edges, bool(self._arrays), self._inside, last)
        self._rest = data[used:]
        return memoryview(lines.data)[: edges[count]], edges[: count + 1]


@kernel
def _rewrite(text: Any, lines: Any, edges: Rows, arrays: bool, inside: bool, last: bool) -> tuple[int, int, bool]:
    at = count = edges[0] = 0
    while at < len(text) and count + 1 < len(edges):
        byte = text[at]
        if byte <= SPACE or byte == COMMA:
            at += 1
        elif byte == (CLOSE_LIST if inside else OPEN_LIST) and arrays:
            inside, at = not inside, at + 1
        else:
            end = _copy_row(text, at, lines[edges[count] :], inside)
            if end < 0 and not last:
                break
            end = len(text) if end < 0 else end
            edges[count + 1] = edges[count] + end - at + 1
            lines[edges[count + 1] - 1] = NEWLINE
            at, count = end, count + 1
    return count, at, inside


@kernel
def _copy_row(text: Any, start: int, line: Any, inside: bool) -> int:
    """Copy the row at `start` and say where it ends, or -1 if the text ends first."""
    text = text[start:]
    is_object = text[0] == OPEN_OBJECT
    depth, quoted, escaped, one_line, previous = 0, False, False, not inside, 0
    for at in range(len(text)):
        byte = line[at] = text[at]
        if byte == NEWLINE:
            if quoted or not (is_object or inside):
                return start + at
            continues = not one_line and previous in (COMMA, COLON, OPEN_LIST)
            if at + 1 < len(text) and text[at + 1] == OPEN_OBJECT and not continues:
                return start + at  # this row was cut short, and the next one begins
            line[at], one_line = SPACE, False
        elif quoted:
            quoted = escaped or byte != QUOTE
            escaped = byte == ESCAPE and not escaped
        elif byte > SPACE:
            previous, quoted = byte, byte == QUOTE
            if inside and depth == 0 and byte in (COMMA, CLOSE_LIST):
                return start + at
            if byte | 32 == OPEN_OBJECT:  # either kind of bracket
                depth += 1
            elif byte | 32 == CLOSE_OBJECT and depth:
                depth -= 1
                if is_object and not depth:
                    return start + at + 1
    return -1
