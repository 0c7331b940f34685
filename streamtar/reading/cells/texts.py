"""The typing rules for an Arrow array of text. Each distinct value is read once."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.core.arrays import Codes, Floats, Labels, Mask, Rows, kernel
from streamtar.core.characters import MINUS, POINT, SMALL_E, SPACE, TILDE, TWO, ZERO
from streamtar.core.columns import first_bytes, matching
from streamtar.core.spelling import LARGEST_WHOLE, NUMBER, read_number
from streamtar.reading.cells.scalars import (
    ANY_NUMBER,
    BOOLEANS,
    ELLIPSIS,
    KEPT_SPELLING,
    MISSING,
    NUMBER_STARTS,
    CellRule,
    read_text,
)
from streamtar.reading.cells.timestamps import ISO_TIMESTAMP, Timestamp, parse_timestamps
from streamtar.reading.cells.typed import TEXT, TypedCells

MAX_LOOPED = 128  # up to here, a Python loop beats the fixed cost of Arrow's calls
MAX_UNHASHED = 16  # so few cells are read sooner than their distinct values are found
PEEKED = 4  # the first cells, which suggest whether a column holds one kind of value only
MIN_TIMESTAMP_LENGTH = len("2024-01-31")
MAX_MISSING_LENGTH = max(map(len, MISSING))
_STARTS_NUMBER = np.isin(np.arange(256), list(NUMBER_STARTS.encode()))
_IN_NUMBER = np.isin(np.arange(256), list(f"{NUMBER_STARTS}eE".encode()))


def read_texts(texts: Any, rule: CellRule) -> TypedCells:
    """Type an Arrow array of strings."""
    if len(texts) <= MAX_UNHASHED:
        return TypedCells.of([None if text is None else read_text(text, rule) for text in texts.to_pylist()])
    if len(texts) > MAX_LOOPED and rule.declared != "category":
        first = [text for text in texts[:PEEKED].to_pylist() if text]
        if all(read_number(text) is not None for text in first) and (typed := _only_numbers(texts, rule)):
            return typed
        if _are_distinct_timestamps(first, rule) and (typed := _only_timestamps(texts)):
            return typed
    encoded = pc.dictionary_encode(texts)
    labels, codes = encoded.dictionary, positions(encoded)
    if len(labels) > MAX_LOOPED:
        typed = _read_labels(labels.cast(TEXT), rule)
        is_as_given = typed.codes is not None and np.array_equal(typed.codes, np.arange(typed.size))
        return TypedCells(len(codes), codes=codes, labels=typed.labels) if is_as_given else typed.pick(codes)
    given = labels.to_pylist()
    cells = [read_text(label, rule) for label in given]
    if given and given == cells:
        return TypedCells(len(codes), codes=codes, labels=labels.cast(TEXT))
    return TypedCells.of(cells).pick(codes)


def positions(encoded: Any) -> Codes:
    """A dictionary array's indices, with -1 for null."""
    indices = encoded.indices
    indices = indices if pa.types.is_int32(indices.type) else indices.cast(pa.int32())
    return np.array((indices.fill_null(-1) if indices.null_count else indices).to_numpy())


def matches(texts: Labels, pattern: str) -> Mask:
    """As `matching`, for a pattern in RE2's own syntax and for texts with nulls, which match nothing."""
    return _mask(pc.match_substring_regex(texts, pattern))


def _only_numbers(texts: Any, rule: CellRule) -> TypedCells | None:
    """The numbers of a column that holds nothing else, as most in a CSV file do, without hashing them."""
    with suppress(pa.ArrowInvalid):
        texts = texts.cast(TEXT)
        texts[:MAX_LOOPED].cast(pa.float64())  # a cast that fails is slow, so fail on a few
        numbers: Floats = texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
        if 0 < np.count_nonzero(np.abs(numbers) < LARGEST_WHOLE) == len(texts) - texts.null_count:
            offsets, data = _buffers(texts)
            # Arrow also takes `007` for a number, so see that each leading zero is followed by a point.
            starts = offsets[:-1] + (data.take(offsets[:-1], mode="clip") < POINT)  # after any sign
            zeros = (data.take(starts, mode="clip") == ZERO) & (starts + 1 < offsets[1:])
            if (data[starts[zeros] + 1] == POINT).all():
                return TypedCells(len(texts), numbers) if rule.declared else _with_spellings(texts, numbers)
    return None


def _are_distinct_timestamps(texts: list[str], rule: CellRule) -> bool:
    return len(set(texts)) == PEEKED and all(isinstance(read_text(text, rule), Timestamp) for text in texts)


def _only_timestamps(texts: Any) -> TypedCells | None:
    """The timestamps of a column that holds nothing else. A log's hardly repeat, so hashing them would save nothing."""
    texts = texts.cast(TEXT)
    timestamps = _timestamps(texts, np.flatnonzero(_mask(texts.is_valid())))
    if timestamps is None or np.count_nonzero(np.isnan(timestamps[0])) > texts.null_count:
        return None
    return TypedCells(len(texts), timestamps=timestamps)


def _with_spellings(texts: Labels, numbers: Floats) -> TypedCells:
    """Numbers, of which those that keep their spelling become texts again."""
    rows = _may_keep_spelling(*_buffers(texts))
    if not len(rows):
        return TypedCells(len(texts), numbers)
    encoded = pc.dictionary_encode(texts.take(rows))
    kept = matching(encoded.dictionary, KEPT_SPELLING)
    if not kept.any():
        return TypedCells(len(texts), numbers)
    codes = np.full(len(texts), -1, np.int32)
    codes[rows] = np.where(kept, kept.cumsum() - 1, -1)[positions(encoded)]
    rest = np.where(codes < 0, numbers, np.nan)
    return TypedCells(len(texts), None if np.isnan(rest).all() else rest, codes, encoded.dictionary.filter(kept))


@kernel
def _may_keep_spelling(offsets: Any, text: Any) -> Rows:
    """Of texts that spell numbers, those that are short and end like 1.10, or have a bare exponent like 12345e6."""
    rows, count = np.empty(len(offsets) - 1, np.int64), 0
    for row in range(len(offsets) - 1):
        start, end = offsets[row], offsets[row + 1]
        found = False
        if end - start >= 4 and text[end - 3] == POINT:
            short = end - start <= 5 or (end - start == 7 and text[start] == TWO and text[start + 1] == ZERO)
            found = short and text[end - 1] == ZERO
        elif end - start >= 7:
            for at in range(end - 4, end - 1):  # a finite number's exponent has at most three digits
                found |= text[at] == SMALL_E and text[at + 1] >= ZERO
        rows[count] = row
        count += found
    return rows[:count]


def _read_labels(given: Labels, rule: CellRule) -> TypedCells:
    texts = pc.utf8_trim_whitespace(given) if _may_be_padded(*_buffers(given)) else given
    typed, lengths = TypedCells(len(texts)), np.diff(_buffers(texts)[0])
    is_text = np.ones(len(texts), bool)
    if len(short := np.flatnonzero(lengths <= MAX_MISSING_LENGTH)):
        is_text[short] = ~_mask(pc.is_in(texts.take(short), pa.array(MISSING, TEXT)))
    if rule.declared != "category" and is_text.any():
        offsets, data = _buffers(texts)
        typed.numbers = _numbers(texts, _may_be_numbers(offsets, data), rule)
        if typed.numbers is not None:
            is_text &= np.isnan(typed.numbers)
        dated = np.flatnonzero(is_text & (lengths >= MIN_TIMESTAMP_LENGTH) & _STARTS_NUMBER[first_bytes(texts)])
        typed.timestamps = _timestamps(texts, dated[data[offsets[dated] + len("2024")] == MINUS])
        if typed.timestamps is not None:
            is_text &= np.isnan(typed.timestamps[0])
    if is_text.any():
        kept = texts if is_text.all() else texts.filter(is_text)
        labels = _tidy(kept, rule)
        codes = np.arange(len(labels), dtype=np.int32)
        if labels is not kept or (texts is not given and not texts.equals(given)):  # some may now be the same
            encoded = pc.dictionary_encode(labels)
            labels, codes = encoded.dictionary, positions(encoded)
        typed.labels, typed.codes = labels, np.full(len(texts), -1, np.int32)
        typed.codes[is_text] = codes
    return typed


def _may_be_padded(offsets: Codes, text: Any) -> bool:
    """Whether some text starts or ends with other than visible ASCII."""
    ends = text.take(np.concatenate([offsets[:-1], offsets[1:] - 1]), mode="clip")
    return bool(ends.min() <= SPACE or ends.max() > TILDE)


@kernel
def _may_be_numbers(offsets: Any, text: Any) -> Rows:
    """The texts that have only a number's characters, and at most one point. Few ids and no IP addresses do."""
    rows, count = np.empty(len(offsets) - 1, np.int64), 0
    for row in range(len(offsets) - 1):
        points, found = 0, offsets[row] < offsets[row + 1]
        for at in range(offsets[row], offsets[row + 1]):
            points += text[at] == POINT
            if points > 1 or not _IN_NUMBER[text[at]]:
                found = False
                break
        rows[count] = row
        count += found
    return rows[:count]


def _numbers(texts: Labels, rows: Rows, rule: CellRule) -> Floats | None:
    rows, found = _matching(texts, rows, ANY_NUMBER if rule.declared else NUMBER)
    if not len(rows):
        return None
    values = found.cast(pa.float64()).to_numpy()
    kept = np.isfinite(values)
    if not rule.declared:
        kept &= ~matching(found, KEPT_SPELLING)
        large = np.flatnonzero(np.abs(values) >= LARGEST_WHOLE)
        digits = pc.ascii_ltrim(found.take(large), "+-")
        kept[large] &= ~_mask(pc.ascii_is_decimal(digits)) | _mask(pc.equal(digits, str(LARGEST_WHOLE)))
    return TypedCells(len(rows), values[kept]).spread(rows[kept], len(texts)).numbers if kept.any() else None


def _timestamps(texts: Labels, rows: Rows) -> Floats | None:
    rows, found = _matching(texts, rows, ISO_TIMESTAMP)
    if not len(rows):
        return None
    parsed = TypedCells(len(rows), timestamps=parse_timestamps(*_buffers(found)))
    timestamps = parsed.spread(rows if len(rows) < len(texts) else None, len(texts)).timestamps
    return None if timestamps is None or np.isnan(timestamps[0]).all() else timestamps


def _tidy(labels: Labels, rule: CellRule) -> Labels:
    """Booleans in lower case, and long text cut short."""
    lengths = np.diff(_buffers(labels)[0])
    if lengths.min() <= max(map(len, BOOLEANS)):
        lowered = pc.ascii_lower(labels)
        if (booleans := pc.is_in(lowered, pa.array(BOOLEANS, TEXT))).true_count:
            labels = pc.if_else(booleans, lowered, labels)
    if lengths.max() > rule.max_length:
        cut = pc.binary_join_element_wise(pc.utf8_slice_codeunits(labels, 0, rule.max_length), ELLIPSIS, "")
        labels = pc.if_else(pc.greater(pc.utf8_length(labels), rule.max_length), cut, labels)
    return labels


def _matching(texts: Labels, rows: Rows, pattern: str) -> tuple[Rows, Labels]:
    if not len(rows):
        return rows, texts[:0]
    chosen = texts if len(rows) == len(texts) else texts.take(rows)
    found = matching(chosen, pattern)
    return (rows, chosen) if found.all() else (rows[found], chosen.filter(found))


def _buffers(texts: Labels) -> tuple[Any, Any]:
    _, offsets, data = texts.buffers()
    return np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset), np.frombuffer(data, np.uint8)


def _mask(flags: Any) -> Mask:
    return np.asarray((flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False))
