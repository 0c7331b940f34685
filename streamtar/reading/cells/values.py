"""The typing rules for one field's values, be they a Python list or an Arrow array."""

import struct
from contextlib import suppress
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.core.arrays import Floats, Rows, kernel
from streamtar.core.columns.labels import only_used
from streamtar.core.spelling import LARGEST_WHOLE
from streamtar.reading.cells.lists import spell_lists
from streamtar.reading.cells.scalars import BOOLEANS, CellRule, read_cell, read_text
from streamtar.reading.cells.texts import MAX_LOOPED, positions, read_texts
from streamtar.reading.cells.timestamps import with_local_time
from streamtar.reading.cells.typed import TEXT, TypedCells

NUMERIC = frozenset({int, float, NoneType})
STRING_VIEW, STRING_VIEW_BYTES = pa.string_view().id, 16  # a short text, or where a longer one lies
TRUTHS = pa.array(sorted(BOOLEANS), TEXT)  # a boolean's code is its value
TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_LOWEST_BIT = np.array([(byte & -byte).bit_length() - 1 for byte in range(256)])


def read_list(values: list[Any], kinds: set[type], rule: CellRule) -> TypedCells:
    """Type Python values, given the set of their types."""
    size = len(values)
    if kinds <= {NoneType}:
        return TypedCells(size)
    if kinds <= NUMERIC and rule.declared != "category":
        with suppress(OverflowError, struct.error):
            if size <= MAX_LOOPED and NoneType not in kinds and sum(map(abs, values)) < LARGEST_WHOLE:
                return TypedCells(size, np.array(values, float))
            if size > MAX_LOOPED and (typed := _if_exact(_packed(values, kinds), rule)):
                return typed
    if size <= MAX_LOOPED:
        if kinds == {str} and len(distinct := set(values)) < size:
            cells = {text: read_text(text, rule) for text in distinct}
            return TypedCells.of([cells[text] for text in values])
        return TypedCells.of([read_cell(value, rule) for value in values])
    if len(kinds - {NoneType}) == 1 and kinds <= {NoneType, str, bool, int, float}:
        with suppress(OverflowError, UnicodeEncodeError):
            return read_array(pa.array(values, TEXT if str in kinds else None), rule)
    if str in kinds and len(kinds - {NoneType}) > 1:  # each part may be of one kind, and so quick
        is_text = np.array([type(value) is str for value in values])
        texts = read_list([value for value in values if type(value) is str], {str}, rule)
        others = read_list([value for value in values if type(value) is not str], kinds - {str}, rule)
        return texts.spread(np.flatnonzero(is_text), size).fill(others.spread(np.flatnonzero(~is_text), size))
    if kinds <= {NoneType, list}:
        return read_texts(spell_lists(values), rule)
    return TypedCells.of([read_cell(value, rule) for value in values])


def read_array(array: Any, rule: CellRule) -> TypedCells:
    """Type an Arrow array, into memory that its owner cannot write to."""
    kind, size = array.type, len(array)
    if array.null_count == size:
        return TypedCells(size)
    if pa.types.is_integer(kind) or pa.types.is_float64(kind):
        return _read_numbers(array, rule)
    if is_text(kind):
        return read_texts(array, rule)
    if pa.types.is_dictionary(kind):
        return _read_dictionary(array, rule)
    if pa.types.is_boolean(kind):
        return TypedCells(size, codes=positions(array), labels=TRUTHS)
    if pa.types.is_decimal(kind):
        return read_texts(array.cast(TEXT), rule)
    if pa.types.is_float32(kind):  # by its shortest spelling, so that 0.1 stays 0.1
        return _read_numbers(array.cast(TEXT).cast(pa.float64()), rule)
    if pa.types.is_float16(kind):
        return _read_numbers(pa.array(array.to_numpy(zero_copy_only=False).astype(str).astype(float)), rule)
    if pa.types.is_duration(kind):
        return _read_numbers(pa.array(_floats(array.cast(pa.int64())) / TICKS_PER_SECOND[kind.unit]), rule)
    if (pa.types.is_timestamp(kind) or pa.types.is_date(kind)) and rule.declared != "category":
        return TypedCells(size, timestamps=_timestamps(array))
    if pa.types.is_time64(kind):
        array = array.cast(pa.time64("us"), safe=False)
    return TypedCells.of([read_cell(value, rule) for value in array.to_pylist()])


def without_nulls(array: Any) -> tuple[Rows, Any]:
    """The rows of an Arrow array that are not null, and their values."""
    kind, start, (valid, data, *texts) = array.type, array.offset, array.buffers()
    rows = _set_bits(np.frombuffer(valid, np.uint8), start, len(array))
    width = STRING_VIEW_BYTES if kind.id == STRING_VIEW else kind.bit_width // 8 if pa.types.is_primitive(kind) else 0
    if not width:
        return rows, array.take(rows)
    # Arrow cannot take from string views, and for other cells of one width its call costs more than the work.
    taken = np.frombuffer(data, f"V{width}", len(array), width * start).take(rows).view(np.uint8)
    return rows, pa.Array.from_buffers(kind, len(rows), [None, pa.py_buffer(taken), *texts], 0)


@kernel
def _set_bits(bitmap: Any, start: int, size: int) -> Rows:
    """Which of `size` bits from `start` on are set in an Arrow bitmap. It is quick where few are."""
    filled, found = np.empty(size // 8 + 3, np.int64), 0
    for at in range(start // 8, (start + size + 7) // 8):  # without a branch, which would often be mispredicted
        filled[np.uint64(found)] = at
        found += bitmap[np.uint64(at)] > 0
    rows, count = np.empty(8 * found + 1, np.int64), 0
    for at in filled[:found]:
        byte = np.int64(bitmap[np.uint64(at)])
        while byte:
            rows[np.uint64(count)] = row = 8 * at + _LOWEST_BIT[np.uint8(byte)] - start
            count += (row >= 0) & (row < size)
            byte &= byte - 1
    return rows[:count].copy()


def is_text(kind: Any) -> bool:
    """Whether an Arrow type is one of its three kinds of string."""
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def _read_dictionary(array: Any, rule: CellRule) -> TypedCells:
    values = array.dictionary
    values = values.cast(TEXT) if values.type.id == STRING_VIEW else values  # Arrow cannot take from views
    codes, values = only_used(positions(array.indices), values)  # a slice still has every value of the whole
    return read_array(values, rule).pick(codes)


def _read_numbers(array: Any, rule: CellRule) -> TypedCells:
    whole = pa.types.is_integer(array.type)
    if rule.declared != "category":
        numbers = _floats(array)
        if typed := _if_exact(numbers, rule, LARGEST_WHOLE if whole else np.inf):
            return typed
    if whole:
        return read_texts(array.cast(TEXT), rule)
    if rule.declared == "category":
        encoded = pc.dictionary_encode(array)
        cells = [read_cell(number, rule) for number in encoded.dictionary.to_pylist()]
        return TypedCells.of(cells).pick(positions(encoded.indices))
    rows = np.flatnonzero(np.isinf(numbers))
    typed = TypedCells.of([read_cell(number, rule) for number in numbers[rows].tolist()]).spread(rows, len(array))
    numbers[rows] = np.nan
    typed.numbers = None if np.isnan(numbers).all() else numbers
    return typed


def _if_exact(numbers: Floats, rule: CellRule, bound: float = LARGEST_WHOLE) -> TypedCells | None:
    """The numbers as they are, unless one is so large that it may be text."""
    largest = max(np.fmax.reduce(numbers), -np.fmin.reduce(numbers))
    if np.isnan(largest):
        return TypedCells(len(numbers))
    return TypedCells(len(numbers), numbers) if largest < (np.inf if rule.declared else bound) else None


def _packed(numbers: list[Any], kinds: set[type]) -> Floats:
    if NoneType in kinds:
        return np.array(numbers, float)
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers)).copy()  # several times quicker than numpy


def _floats(array: Any) -> Floats:
    return np.array(array.to_numpy(zero_copy_only=False), float)


def _timestamps(array: Any) -> Floats:
    if pa.types.is_date(array.type):
        days = _seconds(array.cast(pa.timestamp("s"), safe=False))
        timestamps = with_local_time(days, days)
        timestamps[1] = np.nan
        return timestamps
    instants = _seconds(array)
    in_utc = array.type.tz in (None, "UTC")
    return with_local_time(instants, instants if in_utc else _seconds(pc.local_timestamp(array)))


def _seconds(array: Any) -> Floats:
    ticks, unit = np.frombuffer(array.buffers()[1], np.int64, len(array), 8 * array.offset), array.type.unit
    seconds: Floats = ticks // 1000 / 1e6 if unit == "ns" else ticks / TICKS_PER_SECOND[unit]
    if array.null_count:
        seconds[np.asarray(array.is_null())] = np.nan
    return seconds
