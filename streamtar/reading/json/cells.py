"""Finds where each value lies in lines of JSON, and under which key. It converts nothing.

Arrow's reader has to know every key and type beforehand, and pays for each key in each row. Events keep to no schema,
so this pays only for the cells that are present. A row that is not plainly valid is odd, and left to a real parser.
"""

import secrets
from typing import Any, NamedTuple

import numpy as np

from streamtar.core.arrays import Mask, Rows, kernel
from streamtar.core.characters import (
    CLOSE_LIST,
    CLOSE_OBJECT,
    COLON,
    COMMA,
    ESCAPE,
    MINUS,
    NEWLINE,
    NINE,
    OPEN_LIST,
    OPEN_OBJECT,
    PLUS,
    POINT,
    QUOTE,
    SMALL_E,
    SPACE,
    ZERO,
)
from streamtar.core.compiling import borrowing

NULL, BOOLEAN, NUMBER, TEXT, FLAT_LIST, OTHER = 1, 2, 4, 8, 16, 32  # a bit for each kind; text with escapes is OTHER
KEY, KIND, START, END = range(4)  # the columns of `Cells.cells`
PARENT, DEPTH, NEXT, LAST_SEEN = 0, 1, 4, 5  # those of `Cells.keys`, which also has START and END
ROOT: Any = np.int64(0)  # stands for the row itself, as the parent of its keys
ODD, TOO_MANY_KEYS = -1, -2  # in place of the offset at which something ends

MAX_BYTES, MAX_CELLS = 2**24, 2**20  # in one step, which bounds its memory; 20,000 usual events fit
MAX_KEYS = 10_000  # more mean that keys are data, which dicts hold better
SLOT_BITS = 15  # of the keys' hash table, which is then at most a third full
MIN_ODD_BYTES = 2**12  # left to the parser from an odd row on, since each piece has a fixed cost there
MIN_CELL_BYTES = len('"":0,')

_TAB, _RETURN, _CASE_BIT = 9, 13, 32
_NULL, _TRUE, _FALSE = (np.frombuffer(word, np.uint8) for word in (b"null", b"true", b"false"))
_NOUGHT: Any = np.int64(0)  # with a literal, numba would compile a helper once more, for that value
_MULTIPLIER = np.uint64(secrets.randbits(64) | 1)  # unknown to senders, who could otherwise make keys collide


class Cells(NamedTuple):
    """The start of some text, cut into pieces. Each is one row, unless it is odd."""

    edges: Rows  # the offsets at which each piece begins, and the last ends
    is_odd: Mask
    cell_edges: Rows  # the same, among the cells
    cells: Any  # KEY, KIND, START and END of each value but an object
    keys: Any  # in order of appearance; a key's text includes its quotes


def find_cells(text: Any, max_keys: int, max_depth: int, max_dense: int, max_slow: int) -> Cells | None:
    """The cells of as many rows as the bounds allow. None if that is no row, or they have more than `max_keys`.

    `text` ends in a newline, which stops every loop. `max_dense` bounds rows times keys, and `max_slow` the bytes that
    will become Python containers: those of lists and odd pieces.
    """
    max_keys, max_pieces = min(max_keys, MAX_KEYS), min(len(text) // len("{}"), MAX_CELLS) + 1
    found = Cells(
        np.empty(max_pieces + 1, np.int64),
        np.empty(max_pieces, np.bool_),
        np.empty(max_pieces + 1, np.int64),
        np.empty((min(len(text) // MIN_CELL_BYTES, MAX_CELLS) + max_keys + 1, 4), np.int32),
        np.zeros((max_keys + 1, 6), np.int64),
    )
    slots = np.zeros(2**SLOT_BITS, np.int64)
    pieces, keys = _find(text, *found, slots, _MULTIPLIER, max_depth, max_dense, max_slow)
    if not pieces:
        return None
    cell_edges = found.cell_edges[: pieces + 1]
    return Cells(
        found.edges[: pieces + 1], found.is_odd[:pieces], cell_edges, found.cells[: cell_edges[-1]], found.keys[:keys]
    )


@kernel
def _find(
    text: Any,
    edges: Rows,
    is_odd: Mask,
    cell_edges: Rows,
    cells: Any,
    keys: Any,
    slots: Any,
    multiplier: Any,
    max_depth: int,
    max_dense: int,
    max_slow: int,
) -> tuple[int, int]:
    """Fill in the arrays of `Cells`, and give the number of pieces and of keys."""
    at = pieces = count = slow = edges[0] = cell_edges[0] = _NOUGHT
    known = _NOUGHT + 1
    # A row has each key at most once, which bounds the cells that it adds.
    while at < len(text) and at < MAX_BYTES and count + len(keys) <= len(cells) and pieces < len(is_odd):
        end, filled, known, in_lists = _find_in_row(text, at, cells, count, keys, known, slots, multiplier, max_depth)
        if end == TOO_MANY_KEYS:
            return 0, 0
        is_odd[pieces] = end == ODD or end - at > max_slow
        if is_odd[pieces]:
            end = _next_row(text, at + MIN_ODD_BYTES)
            filled, in_lists = count, end - at
        slow += in_lists
        if slow > max_slow or (pieces + 1) * known > max_dense:
            break
        while end < len(text) and text[end] <= SPACE:
            end += 1
        at, count, pieces = end, filled, pieces + 1
        edges[pieces], cell_edges[pieces] = at, count
    return pieces, known


@borrowing
def _find_in_row(
    text: Any, at: int, cells: Any, count: int, keys: Any, known: int, slots: Any, multiplier: Any, max_depth: int
) -> tuple[int, int, int, int]:
    """Add the cells of the row at `at`. Gives its end, the new `count` and `known`, and the bytes of its lists."""
    row, parent, key, in_lists = at + 1, ROOT, ROOT, 0
    mark = text[at]  # what comes before the next key
    while mark == OPEN_OBJECT or (mark == COMMA and at >= row):
        at = _after_spaces(text, at + 1)
        if text[np.uint64(at)] == QUOTE:
            before, key = key, keys[key, NEXT]  # most rows have their keys in the order of the row before
            start, size = keys[key, START], keys[key, END] - keys[key, START]
            if key == ROOT or keys[key, PARENT] != parent or not _repeats(text, at, text, start, size):
                size = _text_end(text, at)[0] - at
                if size < 0:
                    break
                slot = _slot_of(text, at, size, parent, keys, slots, multiplier)
                if not slots[slot]:
                    if known == len(keys):
                        return TOO_MANY_KEYS, count, known, in_lists
                    keys[known, PARENT], keys[known, DEPTH] = parent, keys[parent, DEPTH] + 1
                    keys[known, START], keys[known, END] = at, at + size
                    slots[slot], known = known, known + 1
                key = keys[before, NEXT] = slots[slot]
            at = _after_spaces(text, at + size)
            if text[np.uint64(at)] != COLON or keys[key, LAST_SEEN] == row:  # of a repeated key, the last value counts
                break
            keys[key, LAST_SEEN], at = row, _after_spaces(text, at + 1)
            mark = text[np.uint64(at)]
            if mark == OPEN_OBJECT and keys[key, DEPTH] < max_depth:
                parent = key
                continue
            end, kind = _value_end(text, at, max_depth)
            if end == ODD:
                break
            cell = np.uint64(count)
            cells[cell, KEY], cells[cell, KIND], cells[cell, START], cells[cell, END] = key, kind, at, end
            in_lists += (end - at) * (mark == OPEN_LIST)
            at, count = _after_spaces(text, end), count + 1
        elif mark == COMMA or text[at] != CLOSE_OBJECT:
            break
        while text[np.uint64(at)] == CLOSE_OBJECT:
            if parent == ROOT:
                return at + 1, count, known, in_lists
            at, parent = _after_spaces(text, at + 1), keys[parent, PARENT]
        mark = text[np.uint64(at)]
        if mark != COMMA:
            break
    return ODD, count, known, in_lists


@borrowing
def _slot_of(text: Any, at: int, size: int, parent: int, keys: Any, slots: Any, multiplier: Any) -> int:
    """The slot that holds the key at `at`, or else the empty one where it belongs."""
    hashed = np.uint64(parent) * multiplier
    for offset in range(at, at + size):
        hashed = (hashed ^ (hashed >> np.uint64(32)) ^ np.uint64(text[np.uint64(offset)])) * multiplier
    slot = np.int64(hashed >> np.uint64(64 - SLOT_BITS))
    while slots[slot]:
        key = slots[slot]
        if keys[key, PARENT] == parent and _repeats(text, at, text, keys[key, START], size):
            break
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


@borrowing
def _value_end(text: Any, at: int, max_depth: int) -> tuple[int, int]:
    """Where the value at `at` ends, and its kind."""
    first = text[np.uint64(at)]
    if first == QUOTE:
        return _text_end(text, at)
    if first <= NINE:
        return _number_end(text, at), NUMBER
    if first == OPEN_LIST:
        return _list_end(text, at, max_depth)
    word, kind = (_TRUE, BOOLEAN) if first == _TRUE[0] else (_FALSE, BOOLEAN) if first == _FALSE[0] else (_NULL, NULL)
    return at + len(word) if _repeats(text, at, word, _NOUGHT, len(word)) else ODD, kind


@borrowing
def _text_end(text: Any, at: int) -> tuple[int, int]:
    kind = TEXT
    while True:
        at += 1
        byte = text[np.uint64(at)]
        if byte == QUOTE:
            return at + 1, kind
        if byte < SPACE:
            return ODD, kind
        if byte == ESCAPE:
            at, kind = at + 1 if text[at + 1] >= SPACE else at, OTHER


@borrowing
def _number_end(text: Any, at: int) -> int:
    at = at + 1 if text[np.uint64(at)] == MINUS else at
    at = at + 1 if text[np.uint64(at)] == ZERO else _digits_end(text, at)
    if at != ODD and text[np.uint64(at)] == POINT:
        at = _digits_end(text, at + 1)
    if at != ODD and text[np.uint64(at)] | _CASE_BIT == SMALL_E:
        at = _digits_end(text, at + 2 if text[at + 1] == PLUS or text[at + 1] == MINUS else at + 1)
    return at


@borrowing
def _digits_end(text: Any, start: int) -> int:
    at = start
    while ZERO <= text[np.uint64(at)] <= NINE:
        at += 1
    return at if at > start else ODD


@borrowing
def _list_end(text: Any, at: int, max_depth: int) -> tuple[int, int]:
    """It only matches brackets; what lies between them is checked when it is parsed."""
    depth, kind = 1, FLAT_LIST
    at += 1
    while depth:
        if at == ODD or text[at] == NEWLINE or depth > max_depth:
            return ODD, kind
        byte = text[at]
        if byte in (OPEN_LIST, OPEN_OBJECT):
            depth, kind = depth + 1, OTHER
        elif byte in (CLOSE_LIST, CLOSE_OBJECT):
            depth -= 1
        at = _text_end(text, at)[0] if byte == QUOTE else at + 1
    return at, kind


@borrowing
def _repeats(text: Any, at: int, other: Any, start: int, size: int) -> bool:
    """Whether `size` bytes from `start` in `other` occur again at `at`."""
    offset = 0
    while offset < size and text[np.uint64(at + offset)] == other[np.uint64(start + offset)]:
        offset += 1
    return offset == size


@borrowing
def _after_spaces(text: Any, at: int) -> int:
    while text[np.uint64(at)] == SPACE or text[np.uint64(at)] == _TAB:
        at += 1
    return at


@borrowing
def _next_row(text: Any, start: int) -> int:
    """The first offset from `start` on at which `}` has ended a line and `{` begins one, as in no valid row."""
    for at in range(start, len(text)):
        if text[at] == OPEN_OBJECT and text[at - 1] == NEWLINE:
            last = text[at - 3] if text[at - 2] == _RETURN else text[at - 2]
            if last == CLOSE_OBJECT:
                return at
    return len(text)
