"""Texts as ranges of bytes, and the distinct ones among them.

Arrow's `dictionary_encode` gives the same, but it takes several times as long for a cell and for a call.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from streamtar.core.arrays import HASH_MULTIPLIER, Codes, Labels, kernel
from streamtar.core.compiling import compiled_as

WORD = 8  # bytes that are hashed or compared at once
# A string view has four bytes for a length, and then either a text of up to twelve bytes or where a longer one lies.
VIEW_BYTES, MAX_IN_VIEW = 16, 12


class Ranges(NamedTuple):
    """Texts that lie in `text`, each from its start to its end. Compiled loops trust those bounds."""

    text: Any
    starts: Codes
    ends: Codes

    @classmethod
    def of(cls, text: Any, starts: Codes, ends: Codes) -> Self:
        """Make the arrays read-only, since a loop would be compiled anew for those that are not."""
        for array in (text, starts, ends):
            array.setflags(write=False)
        return cls(text, starts, ends)

    @classmethod
    def packed(cls, text: Any, offsets: Codes) -> Self:
        """Texts that follow one another, as in Arrow."""
        return cls.of(text, offsets[:-1], offsets[1:])

    @classmethod
    def in_array(cls, texts: Any) -> Self:
        """The texts of an Arrow array of any kind of string. A null is empty."""
        kind, size, (_, first, *rest) = texts.type.id, len(texts), texts.buffers()
        if kind == pa.lib.Type_STRING:
            offsets = np.frombuffer(first, np.int32, size + 1, 4 * texts.offset)
            text, starts, ends = np.frombuffer(rest[0] or b"", np.uint8), offsets[:-1], offsets[1:]
        elif kind == pa.lib.Type_STRING_VIEW and (lengths := _view_lengths(texts)).max(initial=0) <= MAX_IN_VIEW:
            text = np.frombuffer(first, np.uint8, VIEW_BYTES * size, VIEW_BYTES * texts.offset)
            starts = np.arange(VIEW_BYTES - MAX_IN_VIEW, len(text), VIEW_BYTES, dtype=np.int32)
            ends = starts + lengths.view(np.int32)
        else:
            return cls.in_array(texts.cast(pa.string()))
        if texts.null_count:
            ends = np.where(texts.is_valid().to_numpy(zero_copy_only=False), ends, starts)
        return cls.of(text, starts, ends)

    def distinct(self) -> tuple[Codes, Codes]:
        """Number the distinct texts in order of first appearance. Gives each text's code, and each code's first text.

        The code of an empty text is -1.

        >>> Ranges.in_array(pa.array(["b", "a", "", "b", None])).distinct()
        (array([ 0,  1, -1,  0, -1], dtype=int32), array([0, 1], dtype=int32))
        """
        return _distinct(*self)

    def joined(self, positions: Codes) -> tuple[Any, Codes]:
        """A copy of some of the texts, one after another: their bytes and their offsets."""
        return _joined(*self, positions)


def as_labels(text: Any, offsets: Codes) -> Labels:
    """Bytes and offsets as an Arrow array. It does not check that they are UTF-8."""
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(text)], 0)


def _view_lengths(texts: Any) -> Any:
    return np.frombuffer(texts.buffers()[1], np.uint32, 4 * len(texts), VIEW_BYTES * texts.offset)[::4].copy()


def _unaligned_load() -> Any:
    from llvmlite import ir
    from numba import types
    from numba.extending import intrinsic

    @intrinsic  # type: ignore[untyped-decorator]
    def load(_typing: Any, text: Any, _at: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            address = builder.gep(context.make_array(text)(context, builder, arguments[0]).data, [arguments[1]])
            return builder.load(builder.bitcast(address, ir.IntType(8 * WORD).as_pointer()), align=1)

        return (types.uint64(text, types.intp), generate) if text.layout == "C" else None

    return load


@compiled_as(_unaligned_load)
def word_at(text: Any, at: int) -> np.uint64:
    """The eight bytes from `at` as one number, the lowest first. They must lie in `text`."""
    word: np.uint64 = text[at : at + WORD].view(np.uint64)[0]
    return word


def _memory_copy() -> Any:
    from numba import types
    from numba.core.cgutils import raw_memcpy
    from numba.extending import intrinsic

    @intrinsic  # type: ignore[untyped-decorator]
    def copy(_typing: Any, target: Any, _to: Any, source: Any, _start: Any, _size: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
            def address(kind: Any, array: Any, at: Any) -> Any:
                return builder.gep(context.make_array(kind)(context, builder, array).data, [at])

            raw_memcpy(builder, address(target, *arguments[:2]), address(source, *arguments[2:4]), arguments[4], 1)

        signature = types.void(target, types.intp, source, types.intp, types.intp)
        return (signature, generate) if target.layout == source.layout == "C" else None

    return copy


@compiled_as(_memory_copy)
def copy_bytes(target: Any, to: int, source: Any, start: int, size: int) -> None:
    """Copy `size` bytes, which must lie in `source` and fit in `target`."""
    target[to : to + size] = source[start : start + size]


@kernel
def _distinct(text: Any, starts: Codes, ends: Codes) -> tuple[Codes, Codes]:
    bits = np.int64(4)
    while 1 << bits < 2 * len(starts):
        bits += 1
    slots = np.zeros(1 << bits, np.uint32)  # open addressing; a slot holds a code plus one
    codes, firsts = np.empty(len(starts), np.int32), np.empty(len(starts) + 1, np.int32)
    hashes, sizes = np.empty(len(starts) + 1, np.uint64), np.empty(len(starts) + 1, np.int32)
    count, shift, last = 0, np.uint64(64 - bits), np.uint64(len(slots) - 1)
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        size = end - start
        if size <= 0:
            codes[row] = -1
            continue
        if end >= WORD:  # the last word, without what lies before a short text
            mixed = word_at(text, end - WORD) >> np.uint64(8 * max(WORD - size, 0))
        else:
            mixed = np.uint64(0)
            for at in range(size):
                mixed |= np.uint64(text[start + at]) << np.uint64(8 * at)
        mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(HASH_MULTIPLIER)
        for at in range(start, end - WORD, WORD):
            mixed = (mixed ^ (mixed >> np.uint64(32)) ^ word_at(text, at)) * np.uint64(HASH_MULTIPLIER)
        slot = mixed >> shift
        while slots[slot]:
            code = slots[slot]
            # Each step of the hash can be undone, so if all other words are equal, the last ones are too.
            if hashes[code] == mixed and sizes[code] == size:
                at = 0
                while at < size - WORD and word_at(text, start + at) == word_at(text, starts[firsts[code]] + at):
                    at += WORD
                if at >= size - WORD:
                    break
            slot = (slot + np.uint64(1)) & last
        if not slots[slot]:
            count += 1
            slots[slot], firsts[count], hashes[count], sizes[count] = count, row, mixed, size
        codes[row] = np.int32(slots[slot]) - 1
    return codes, firsts[1 : count + 1]


@kernel
def _joined(text: Any, starts: Codes, ends: Codes, positions: Codes) -> tuple[Any, Codes]:
    offsets = np.zeros(len(positions) + 1, np.int32)
    for index, at in enumerate(positions):
        offsets[index + 1] = offsets[index] + ends[at] - starts[at]
    joined = np.empty(offsets[-1], np.uint8)
    for index, at in enumerate(positions):
        copy_bytes(joined, offsets[index], text, starts[at], ends[at] - starts[at])
    return joined, offsets
