"""The items of a text: what `has` finds in it.

A flat list in brackets, as JSON or Python writes it, has its elements. Any other text has its words: runs of letters,
digits, underscores and characters beyond ASCII, which a single `.` or `-` joins. Readers cut long texts short, so a
text has a bounded number of items.

>>> items = items_of(pa.array(['["beta", "Bot/1"]', "Safari/17.2 (iPhone; beta)"]))
>>> items.names.to_pylist(), items.owners.tolist(), items.codes.tolist()
(['beta', 'Bot/1', 'Safari', '17.2', 'iPhone'], [0, 0, 1, 1, 1, 1], [0, 1, 2, 3, 4, 0])
"""

import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.core.arrays import Codes, Labels, Mask, kernel
from streamtar.core.characters import (
    APOSTROPHE,
    CAPITAL_N,
    CLOSE_LIST,
    COMMA,
    ESCAPE,
    MINUS,
    OPEN_LIST,
    POINT,
    QUOTE,
    SMALL_N,
    SPACE,
)
from streamtar.core.columns import NO_LABELS, label_offsets

# The patterns are plain enough for Arrow, DuckDB and PostgreSQL alike.
_BREAK = r"[\x01-\x2c\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\x7f]"  # ASCII that is neither part of a word nor joins two
_ELEMENT = r"""\s*(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[-+]?[0-9.][0-9.eE+-]*|[Tt]rue|[Ff]alse|null|None)\s*"""
# A list may end in the ellipsis with which a reader cuts it short.
FLAT_LIST = rf"^\[(?:\s*\]|(?:{_ELEMENT},)*{_ELEMENT}\]|(?:{_ELEMENT},)+.*…)$"
_IN_WORD = np.array([byte in (0, ord("_")) or byte > 127 or chr(byte).isalnum() for byte in range(256)])
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\.")


@dataclass(frozen=True, slots=True)
class Items:
    """An entry for each distinct item of each label, in the labels' order."""

    owners: Codes  # each entry's position in the labels
    codes: Codes  # each entry's position in `names`
    names: Labels  # the distinct items, in order of first appearance


def items_of(labels: Labels) -> Items:
    """Split texts into their items. The cost is in proportion to their bytes."""
    if not len(labels) or not (text := _bytes(labels)).size:
        return Items(np.empty(0, np.int32), np.empty(0, np.int32), NO_LABELS)
    owners, offsets, packed = _split(label_offsets(labels), text, are_lists(labels), _IN_WORD)
    encoded = pc.dictionary_encode(
        pa.StringArray.from_buffers(len(owners), pa.py_buffer(offsets), pa.py_buffer(packed))
    )
    names, codes = encoded.dictionary, encoded.indices.to_numpy().copy()
    if (escaped := pc.match_substring(names, "\\")).true_count:
        plain = pa.array([_ESCAPE.sub(_unescaped, name) for name in names.filter(escaped).to_pylist()], pa.string())
        encoded = pc.dictionary_encode(pc.replace_with_mask(names, escaped, plain))
        names, codes = encoded.dictionary, encoded.indices.to_numpy()[codes]
    kept = _drop_repeats(owners, codes, len(names))
    return Items(owners[:kept], codes[:kept], names)


def holding(labels: Labels, item: str) -> Mask:
    """Which labels have the item. A text also has any run of its words, such as `Safari/17.2`."""
    found, lists = np.zeros(len(labels), bool), are_lists(labels)
    if item and not lists.all():
        found = _flags(pc.match_substring_regex(labels, word_pattern(item))) & ~lists
    if lists.any():
        rows = np.flatnonzero(lists)
        items = items_of(labels.take(rows))
        found[rows[items.owners[items.codes == pc.index(items.names, item).as_py()]]] = True
    return found


def are_lists(labels: Labels) -> Mask:
    """Which labels are flat lists."""
    found = _flags(pc.starts_with(labels, "["))
    if found.any():
        found[found] = _flags(pc.match_substring_regex(labels.filter(found), FLAT_LIST))
    return found


def word_pattern(words: str) -> str:
    """A regular expression that finds these words in a text, but not as a part of longer ones."""
    return rf"(^[.-]?|{_BREAK}[.-]?|[.-][.-]){literal_pattern(words)}([.-]?$|[.-]?{_BREAK}|[.-][.-])"


def literal_pattern(text: str) -> str:
    """A regular expression for just this text."""
    return re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", text)


def _bytes(labels: Labels) -> Any:
    return np.frombuffer(labels.buffers()[2] or b"", np.uint8)


def _flags(array: Any) -> Mask:
    return np.array(array.to_numpy(zero_copy_only=False))


def _unescaped(escape: re.Match[str]) -> str:
    try:
        return str(json.loads(f'"{escape[0]}"').encode().decode())
    except ValueError:  # Python's \', or half a surrogate pair
        return "'" if escape[0] == "\\'" else escape[0]


@kernel
def _split(offsets: Codes, text: Any, lists: Mask, in_word: Mask) -> tuple[Codes, Codes, Any]:
    """Every item's label, and the items as the offsets and bytes of an Arrow array."""
    size = offsets[-1] - offsets[0]
    owners = np.empty(size // 2 + len(lists), np.int32)  # all but a label's last item take two bytes or more
    ends, packed = np.empty(len(owners) + 1, np.int32), np.empty(size, np.uint8)
    count, used, ends[0] = 0, 0, 0
    for label in range(len(lists)):
        at, stop = offsets[label] + 0, offsets[label + 1] + 0  # now 64 bits, or each helper would compile twice
        while at < stop:
            start, end, at = _next_element(text, at, stop) if lists[label] else _next_word(text, at, stop, in_word)
            if end > start:
                for byte in range(start, end):
                    packed[np.uint32(used + byte - start)] = text[np.uint32(byte)]
                used += end - start
                owners[count], ends[count + 1] = label, used
                count += 1
    return owners[:count], ends[: count + 1], packed[:used]


@kernel
def _next_word(text: Any, at: int, stop: int, in_word: Mask) -> tuple[int, int, int]:
    """The start and end of the next word, and where to go on."""
    while at < stop and not in_word[text[np.uint32(at)]]:
        at += 1
    start = at
    while True:
        while at < stop and in_word[text[np.uint32(at)]]:
            at += 1
        if not (at + 1 < stop and MINUS <= text[at] <= POINT and in_word[text[at + 1]]):
            return start, at, at
        at += 1


@kernel
def _next_element(text: Any, at: int, stop: int) -> tuple[int, int, int]:
    """The same for a flat list's next element, without quotes. A null, or one that was cut short, is empty."""
    while at < stop and (text[at] <= SPACE or text[at] == COMMA or text[at] == OPEN_LIST or text[at] == CLOSE_LIST):
        at += 1
    start = at
    if at < stop and (text[at] == QUOTE or text[at] == APOSTROPHE):
        at += 1
        while at < stop and text[at] != text[start]:
            at += 2 if text[at] == ESCAPE else 1
        return start + 1, at if at < stop else start, at + 1
    while at < stop and text[at] > SPACE and text[at] != COMMA and text[at] != CLOSE_LIST:
        at += 1
    return start, start if at == stop or text[start] == SMALL_N or text[start] == CAPITAL_N else at, at


@kernel
def _drop_repeats(owners: Codes, codes: Codes, names: int) -> int:
    """Move each label's first entry for each item to the front, in place. Returns how many there are."""
    last_owner, kept = np.full(names, -1, np.int32), 0
    for entry in range(len(owners)):
        owner, code = owners[entry], codes[entry]
        if last_owner[code] != owner:
            last_owner[code], owners[kept], codes[kept] = owner, owner, code
            kept += 1
    return kept
