"""OTLP's JSON encoding, rewritten as protobuf.

It has ids in hex, enums as integers, and 64-bit integers as either strings or numbers. Any field may be null.
msgspec checks the syntax and reads the numbers. Having it build an object for each attribute would cost more than
all the rest of a request.
"""

from functools import cache
from typing import Any

import msgspec
import numpy as np

from streamtar.core.arrays import Codes, Rows, kernel
from streamtar.core.characters import (
    CLOSE_LIST,
    CLOSE_OBJECT,
    COLON,
    COMMA,
    ESCAPE,
    OPEN_LIST,
    OPEN_OBJECT,
    QUOTE,
    SMALL_N,
    SPACE,
)
from streamtar.core.compiling import borrowing
from streamtar.errors import InputError
from streamtar.reading.cells.distinct import Ranges
from streamtar_service.otlp.schema import ANY_VALUE, MESSAGES, Scalar
from streamtar_service.otlp.wire import MORE, VARINT

NUMBERS = {
    Scalar.BOOL: (list[bool], np.int64),
    Scalar.INTEGER: (list[int], np.int64),
    Scalar.FIXED64: (list[int], np.uint64),
    Scalar.DOUBLE: (list[float], np.float64),
}
# A size or a number is written once it is known, in a place of full width. Protobuf lets a varint have leading zeros.
SIZE_BYTES, VARINT_BYTES, I64_BYTES = 5, 10, 8
MAX_GROWTH = 2  # `{},` takes six bytes in protobuf, and nothing grows more
MIN_NUMBER_BYTES = len('"code":1')  # the shortest field that holds a number
MAX_DEPTH = 1024  # of messages in messages

# The loop's table has a row for each field, and before those of each message one for the message itself.
FIELDS = [(kind, declared) for kind, fields in MESSAGES.items() for declared in (None, *fields.values())]
TAG, FORM, INNER, KEY_SIZE, KEY = range(5)  # its columns: INNER is the row of a field's message, and KEY is the rest
NOTHING, TEXT, HEX, NUMBER, OBJECT, LIST = range(6)  # the forms that a field's value may need
EXPECTED = {TEXT: "a string", HEX: "a string", NUMBER: "a single value", OBJECT: "an object", LIST: "a list of objects"}

SMALL_U, REPLACEMENT = ord("u"), 0xFFFD  # the second stands for a lone surrogate
HIGH_SURROGATES, LOW_SURROGATES, END_OF_SURROGATES = 0xD800, 0xDC00, 0xE000
UNESCAPED = np.frombuffer(bytes.maketrans(b"bfnrt", b"\b\f\n\r\t"), np.uint8)  # by the byte after a backslash
HEX_DIGITS = np.array(["0123456789abcdef".find(chr(byte).lower()) for byte in range(256)])  # -1 for any other byte


def as_protobuf(body: bytes, kind: str) -> bytes:
    """The message of that `kind` in `schema` that a body holds, with only the fields that are read.

    >>> as_protobuf(b'{"key": "a", "later": [1]}', "KeyValue").hex(" ")
    '0a 81 80 80 80 00 61'
    """
    try:
        return _as_protobuf(body or b"{}", kind)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the body is not OTLP in JSON: {error}") from None


def _as_protobuf(body: bytes, kind: str) -> bytes:
    if memoryview(_checked(body))[0] != OPEN_OBJECT:
        raise ValueError("it must be an object")
    text, table = np.frombuffer(body, np.uint8), _table()
    wire = np.empty(MAX_GROWTH * len(text) + VARINT_BYTES, np.uint8)
    numbers = np.empty((4, len(text) // MIN_NUMBER_BYTES + 1), np.int32)
    size, count, fault, at = _rewrite(text, table, FIELDS.index((kind, None)), wire, numbers)
    if fault >= 0:
        declared = FIELDS[fault][1]
        problem = f"{declared.key} must be {EXPECTED[table[fault, FORM]]}" if declared else "it is nested too deeply"
        raise ValueError(f"{problem} (byte {at})")
    fields, starts, ends, places = numbers[:, :count]
    tokens = Ranges.of(text, starts, ends + 1)  # with the byte after each, which makes room for a comma
    for field in np.flatnonzero(np.bincount(fields)).tolist():
        positions = np.flatnonzero(fields == field).astype(np.int32)
        _fill(wire, places.take(positions), _numbers(field, *tokens.joined(positions)), table[field, TAG])
    return wire[:size].tobytes()


def _checked(body: bytes) -> msgspec.Raw:
    """Check the syntax. Lone surrogates pass, since JavaScript leaves one where it cuts an emoji in two."""
    try:
        return msgspec.json.decode(body, type=msgspec.Raw)
    except msgspec.DecodeError:
        return msgspec.json.decode(body.replace(b"\\ud", b"\\u0").replace(b"\\uD", b"\\u0"), type=msgspec.Raw)


def _numbers(field: int, tokens: Any, offsets: Codes) -> Rows:
    """The 64 bits of each of one field's values."""
    declared = FIELDS[field][1]
    assert declared
    assert isinstance(declared.kind, Scalar)
    listed, dtype = NUMBERS[declared.kind]
    tokens[offsets[1:] - 1], tokens[-1] = COMMA, CLOSE_LIST
    try:
        return np.array(msgspec.json.decode(b"[" + tokens.tobytes(), type=listed, strict=False), dtype).view(np.int64)
    except OverflowError:
        raise ValueError(f"{declared.key} is out of range") from None
    except msgspec.ValidationError as error:
        raise ValueError(f"{declared.key}: {str(error).partition(' - at')[0]}") from None


@cache
def _table() -> Any:
    table = np.zeros((len(FIELDS) + 1, KEY + max(len(one.key) for _, one in FIELDS if one)), np.int64)
    for row, (_, declared) in zip(table, FIELDS, strict=False):
        if not declared:
            continue
        row[TAG], row[KEY_SIZE] = declared.tag, len(declared.key)
        row[KEY : KEY + len(declared.key)] = list(declared.key.encode())
        if isinstance(declared.kind, str):
            row[FORM], row[INNER] = LIST if declared.is_repeated else OBJECT, FIELDS.index((declared.kind, None))
        else:
            row[FORM] = NUMBER if declared.kind in NUMBERS else HEX if declared.kind is Scalar.ID else TEXT
        if declared.kind is Scalar.BYTES:  # they are in base64 already
            row[TAG] = MESSAGES[ANY_VALUE]["string_value"].tag
    return table


@kernel
def _rewrite(text: Any, table: Any, message: int, wire: Any, numbers: Any) -> tuple[int, int, int, int]:
    """Write an object to `wire` as the `message`. The text must be valid JSON, since only that keeps it in bounds.

    Numbers are left blank, and `numbers` gets the field, start, end and place in `wire` of each. Gives the sizes of
    those two, the table's row for what is at fault or else -1, and how far the text was read.
    """
    # For each open object: its message, the field that it is a value of, and where its bytes begin in `wire`.
    messages, holders, begins = (
        np.full(MAX_DEPTH, message),
        np.zeros(MAX_DEPTH, np.int64),
        np.zeros(MAX_DEPTH, np.int64),
    )
    at, size, count, depth = _next_token(text, 0) + 1, 0, 0, 0
    listing = -1  # the field whose list the text is in, between its items
    while True:
        at = _next_token(text, at)
        if text[at] == CLOSE_OBJECT:
            if not depth:
                return size, count, -1, at
            _write_varint(wire, begins[depth] - SIZE_BYTES, size - begins[depth], SIZE_BYTES)
            listing = holders[depth] if table[holders[depth], FORM] == LIST else -1
            at, depth = at + 1, depth - 1
            continue
        if text[at] == CLOSE_LIST:
            at, listing = at + 1, -1
            continue
        field, form = listing, OBJECT
        if listing < 0:
            at, end = _copy_string(text, at, wire, size)  # the key, to a place that is not yet in use
            field, at = _field_named(table, messages[depth], wire, size, end), _next_token(text, at)
            form = NOTHING if text[at] == SMALL_N else table[field, FORM]
        first = text[at]
        if form == NOTHING:
            at = _value_end(text, at)
        elif form == LIST and first == OPEN_LIST:
            at, listing = at + 1, field
        elif form == OBJECT and first == OPEN_OBJECT:
            if depth + 1 == MAX_DEPTH:
                return size, count, message, at
            wire[size] = table[field, TAG]
            at, size, depth, listing = at + 1, size + 1 + SIZE_BYTES, depth + 1, -1
            messages[depth], holders[depth], begins[depth] = table[field, INNER], field, size
        elif form in (TEXT, HEX) and first == QUOTE:
            wire[size], begin = table[field, TAG], size + 1 + SIZE_BYTES
            at, size = _copy_string(text, at, wire, begin)
            size = _from_hex(wire, begin, size) if form == HEX else size
            _write_varint(wire, begin - SIZE_BYTES, size - begin, SIZE_BYTES)
        elif form == NUMBER and first != OPEN_OBJECT and first != OPEN_LIST:
            wire[size], end = table[field, TAG], _value_end(text, at)
            numbers[0, count], numbers[1, count], numbers[2, count], numbers[3, count] = field, at, end, size + 1
            at, size, count = end, size + 1 + (VARINT_BYTES if wire[size] & 7 == VARINT else I64_BYTES), count + 1
        else:
            return size, count, field, at


@borrowing
def _next_token(text: Any, at: int) -> int:
    """Skip what only separates."""
    while text[np.uint64(at)] <= SPACE or text[np.uint64(at)] == COMMA or text[np.uint64(at)] == COLON:
        at += 1
    return at


@borrowing
def _value_end(text: Any, at: int) -> int:
    """Where the value that starts at `at` ends, or the white space after it."""
    depth = 0
    while True:
        byte = text[np.uint64(at)]
        if byte == QUOTE:
            at += 1
            while text[np.uint64(at)] != QUOTE:
                at += 2 if text[np.uint64(at)] == ESCAPE else 1
        elif not depth and byte in (COMMA, CLOSE_OBJECT):
            return at
        depth += int(byte in (OPEN_OBJECT, OPEN_LIST)) - int(byte in (CLOSE_OBJECT, CLOSE_LIST))
        at += 1


@borrowing
def _field_named(table: Any, message: int, wire: Any, start: int, end: int) -> int:
    """The row of the message's field whose key lies in `wire`. If it has none, a row whose form is NOTHING."""
    field = message + 1
    while table[field, FORM] != NOTHING:
        if table[field, KEY_SIZE] == end - start:
            differences = 0
            for at in range(end - start):
                differences |= table[field, KEY + at] ^ wire[np.uint64(start + at)]
            if not differences:
                break
        field += 1
    return field


@borrowing
def _copy_string(text: Any, at: int, wire: Any, to: int) -> tuple[int, int]:
    """Copy the string whose quote is at `at`, without its escapes. Gives where it ends in `text` and in `wire`."""
    at += 1
    while text[np.uint64(at)] != QUOTE:
        byte = text[np.uint64(at)]
        if byte != ESCAPE:
            wire[np.uint64(to)], at, to = byte, at + 1, to + 1
        elif text[at + 1] != SMALL_U:
            wire[to], at, to = UNESCAPED[text[at + 1]], at + 2, to + 1
        else:
            point, at = _code_point(text, at)
            more = int(point >= 0x80) + int(point >= 0x800) + int(point >= 0x10000)  # bytes of UTF-8 after the first
            wire[to] = (0xFF80 >> more & 0xFF if more else 0) | point >> 6 * more
            for byte_index in range(1, more + 1):
                wire[to + byte_index] = 0x80 | point >> 6 * (more - byte_index) & 0x3F
            to += more + 1
    return at + 1, to


@borrowing
def _code_point(text: Any, at: int) -> tuple[int, int]:
    """The character that the escape at `at` spells, alone or as the first of a surrogate pair, and where that ends."""
    first, at = _code_unit(text, at), at + 6
    if not HIGH_SURROGATES <= first < END_OF_SURROGATES:
        return first, at
    if first < LOW_SURROGATES and text[at] == ESCAPE and text[at + 1] == SMALL_U:
        second = _code_unit(text, at)
        if LOW_SURROGATES <= second < END_OF_SURROGATES:
            return 0x10000 + (first - HIGH_SURROGATES << 10) + second - LOW_SURROGATES, at + 6
    return REPLACEMENT, at


@borrowing
def _code_unit(text: Any, at: int) -> int:
    """The number that the four hex digits of the escape at `at` spell."""
    unit = 0
    for digit in range(at + 2, at + 6):
        unit = unit << 4 | HEX_DIGITS[text[digit]]
    return unit


@borrowing
def _from_hex(wire: Any, start: int, end: int) -> int:
    """Replace hex digits with their bytes, or any other text with none. Gives the new end."""
    if (end - start) % 2:
        return start
    for at in range((end - start) // 2):
        high, low = HEX_DIGITS[wire[start + 2 * at]], HEX_DIGITS[wire[start + 2 * at + 1]]
        if high < 0 or low < 0:
            return start
        wire[start + at] = high << 4 | low
    return (start + end) // 2


@borrowing
def _write_varint(wire: Any, at: int, value: int, width: int) -> None:
    for byte in range(width):
        wire[np.uint64(at + byte)] = value >> 7 * byte & (MORE - 1) | MORE
    wire[np.uint64(at + width - 1)] = value >> 7 * (width - 1) & (1 if width == VARINT_BYTES else MORE - 1)


@kernel
def _fill(wire: Any, places: Codes, values: Rows, tag: int) -> None:
    """Write the numbers of one field to their places."""
    for index in range(len(places)):
        if tag & 7 == VARINT:
            _write_varint(wire, places[index], values[index], VARINT_BYTES)
        else:
            for byte in range(I64_BYTES):
                wire[places[index] + byte] = values[index] >> 8 * byte & 0xFF
