"""The typing rules for an Arrow array of text. Each distinct value is read once."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.core.arrays import Codes, Floats, Labels, Mask, Rows, kernel
from streamtar.core.characters import MINUS, POINT, SMALL_E, SPACE, TILDE, TWO, ZERO
from streamtar.core.columns import matching
from streamtar.core.spelling import LARGEST_WHOLE, NUMBER, read_number
from streamtar.reading.cells.distinct import Ranges, as_labels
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
PEEKED = 8  # the first cells, which suggest whether a column holds one kind of value only
MIN_TIMESTAMP_LENGTH, YEAR_LENGTH = len("2024-01-31"), len("2024")
# The doubts that a glance at a text can raise, as bits. A text with none means itself.
MAY_BE_PADDED, MAY_BE_WORD, MAY_BE_NUMBER, MAY_BE_TIMESTAMP, MAY_BE_LONG = 1, 2, 4, 8, 16
_IN_NUMBER = np.isin(np.arange(256), list(f"{NUMBER_STARTS}eE".encode()))


def _word_starts() -> Mask:
    """By length and first byte, whether a text may be a word for a missing value or a boolean."""
    words = [word.encode() for word in (*MISSING, *BOOLEANS, *map(str.upper, BOOLEANS)) if word]
    starts = np.zeros((max(map(len, words)) + 1, 256), bool)
    starts[[len(word) for word in words], [word[0] for word in words]] = True
    return starts


_STARTS_WORD = _word_starts()


def read_texts(texts: Any, rule: CellRule) -> TypedCells:
    """Type an Arrow array of strings."""
    if len(texts) <= MAX_UNHASHED:
        return TypedCells.of([None if text is None else read_text(text, rule) for text in texts.to_pylist()])
    if len(texts) > MAX_LOOPED and rule.declared != "category" and (typed := _of_one_kind(texts, rule)):
        return typed
    ranges = Ranges.in_array(texts)
    codes, firsts = ranges.distinct()
    if not len(firsts):
        return TypedCells(len(codes))
    joined = ranges.joined(firsts)
    labels, (doubts, any_doubts) = as_labels(*joined), _doubts(*Ranges.packed(*joined), rule.max_length)
    if any_doubts:
        if len(labels) > MAX_LOOPED:
            typed = _read_labels(labels, doubts, rule)
        else:
            typed = TypedCells.of([read_text(label, rule) for label in labels.to_pylist()])
        if typed.codes is None or len(typed.labels) < len(labels):
            return typed.pick(codes)
        labels = typed.labels  # each is still a text of its own, in the same place
    return TypedCells(len(codes), codes=codes, labels=labels)


def positions(indices: Any) -> Codes:
    """An Arrow array of integers or booleans as fresh codes, with -1 for null."""
    if indices.null_count:
        indices = indices.cast(pa.int32()).fill_null(-1)
    return np.array(indices.to_numpy(zero_copy_only=False), np.int32)


def matches(texts: Labels, pattern: str) -> Mask:
    """As `matching`, for a pattern in RE2's own syntax and for texts with nulls, which match nothing."""
    return _mask(pc.match_substring_regex(texts, pattern))


def _of_one_kind(texts: Any, rule: CellRule) -> TypedCells | None:
    """The cells of a column that holds only numbers or only timestamps, if its first few suggest that.

    If those mostly repeat, it is quicker to find the distinct ones.
    """
    first = [text for text in texts[:PEEKED].to_pylist() if text]
    if first and (first[0][0] not in NUMBER_STARTS or 2 * len(set(first)) <= len(first)):
        return None
    if all(read_number(text) is not None for text in first):
        return _only_numbers(texts, rule)
    return _only_timestamps(texts) if all(isinstance(read_text(text, rule), Timestamp) for text in first) else None


def _only_numbers(texts: Any, rule: CellRule) -> TypedCells | None:
    """The numbers of a column that holds nothing else, as most in a CSV file do, without hashing them."""
    with suppress(pa.ArrowInvalid):
        texts = texts.cast(TEXT)
        texts[:MAX_LOOPED].cast(pa.float64())  # a cast that fails is slow, so fail on a few
        numbers: Floats = texts.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
        if 0 < np.count_nonzero(np.abs(numbers) < LARGEST_WHOLE) == len(texts) - texts.null_count:
            offsets, data = _buffers(texts)
            # Arrow also takes `007` for a number, so see that each leading zero is followed by a point.
            starts = offsets[:-1] + (data.take(offsets[:-1], mode="clip") < POINT)  # after any sign
            zeros = (data.take(starts, mode="clip") == ZERO) & (starts + 1 < offsets[1:])
            if (data[starts[zeros] + 1] == POINT).all():
                return TypedCells(len(texts), numbers) if rule.declared else _with_spellings(texts, numbers)
    return None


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
    codes[rows] = np.where(kept, kept.cumsum() - 1, -1)[positions(encoded.indices)]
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


@kernel
def _doubts(text: Any, starts: Codes, ends: Codes, max_length: int) -> tuple[Any, int]:
    """The doubts about each text, and all of them together."""
    doubts, any_doubts = np.empty(len(starts), np.uint8), 0
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        found = MAY_BE_WORD
        if start < end:
            first, last, size = text[start], text[end - 1], end - start
            found = MAY_BE_LONG if size > max_length else 0
            if first <= SPACE or first > TILDE or last <= SPACE or last > TILDE:
                found |= MAY_BE_PADDED
            if size < len(_STARTS_WORD) and _STARTS_WORD[size, first]:
                found |= MAY_BE_WORD
            if size >= MIN_TIMESTAMP_LENGTH and text[start + YEAR_LENGTH] == MINUS and _IN_NUMBER[first]:
                found |= MAY_BE_TIMESTAMP
            points = 0
            while start < end and points < 2 and _IN_NUMBER[text[start]]:  # few ids and no IP addresses get through
                start, points = start + 1, points + (text[start] == POINT)
            if start == end and points < 2:
                found |= MAY_BE_NUMBER
        doubts[row] = found
        any_doubts |= found
    return doubts, any_doubts


def _read_labels(given: Labels, doubts: Any, rule: CellRule) -> TypedCells:
    """Type distinct texts. Each rule is tried only on those that raise its doubt."""
    texts = given
    if (doubts & MAY_BE_PADDED).any():
        texts = pc.utf8_trim_whitespace(given)
        doubts, _ = _doubts(*Ranges.in_array(texts), rule.max_length)
    typed, is_text = TypedCells(len(texts)), np.ones(len(texts), bool)
    if len(words := np.flatnonzero(doubts & MAY_BE_WORD)):
        is_text[words] = ~_mask(pc.is_in(texts.take(words), pa.array(MISSING, TEXT)))
    if rule.declared != "category":
        typed.numbers = _numbers(texts, np.flatnonzero(doubts & MAY_BE_NUMBER), rule)
        if typed.numbers is not None:
            is_text &= np.isnan(typed.numbers)
        typed.timestamps = _timestamps(texts, np.flatnonzero(doubts & MAY_BE_TIMESTAMP))
        if typed.timestamps is not None:
            is_text &= np.isnan(typed.timestamps[0])
    if is_text.any():
        kept = texts if is_text.all() else texts.filter(is_text)
        labels = _tidy(kept, np.bitwise_or.reduce(doubts[is_text]), rule)
        codes = np.arange(len(labels), dtype=np.int32)
        if labels is not kept or (texts is not given and not texts.equals(given)):  # some may now be the same
            encoded = pc.dictionary_encode(labels)
            labels, codes = encoded.dictionary, positions(encoded.indices)
        typed.labels, typed.codes = labels, np.full(len(texts), -1, np.int32)
        typed.codes[is_text] = codes
    return typed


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


def _tidy(labels: Labels, any_doubts: int, rule: CellRule) -> Labels:
    """Booleans in lower case, and long text cut short."""
    if any_doubts & MAY_BE_WORD:
        lowered = pc.ascii_lower(labels)
        if (booleans := pc.is_in(lowered, pa.array(BOOLEANS, TEXT))).true_count:
            labels = pc.if_else(booleans, lowered, labels)
    if any_doubts & MAY_BE_LONG:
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
