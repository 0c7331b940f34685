"""Many lists at once as their JSON texts, each as `as_text` spells it."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.reading.cells.scalars import as_text, encoder

LONG_TEXT = pa.large_string()  # lists are cut short only when they are typed, so together they may pass 2 GB
_SIMPLE = (
    pa.types.is_string,
    pa.types.is_large_string,
    pa.types.is_string_view,
    pa.types.is_integer,
    pa.types.is_boolean,
)


def is_simple_list(kind: Any) -> bool:
    """Whether an Arrow type is a list of texts, whole numbers or booleans."""
    return isinstance(kind, pa.ListType | pa.LargeListType) and any(test(kind.value_type) for test in _SIMPLE)


def spell_array(lists: Any) -> Any:
    """The texts of an Arrow array of simple lists, as a dictionary array. Each distinct list and item is spelled once.

    >>> spell_array(pa.array([["a", 'b"', None], [], None])).to_pylist()
    ['["a","b\\\\"",null]', '[]', None]
    """
    items = lists.flatten()
    items = pc.dictionary_encode(items.cast(LONG_TEXT) if pa.types.is_string_view(items.type) else items, "encode")
    # Arrow cannot hash lists, but it can hash the bytes of their items' codes.
    codes = items.indices.to_numpy()
    ends = np.append(0, lists.value_lengths().fill_null(0).to_numpy().cumsum()) * codes.itemsize
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(codes)]
    encoded = pc.dictionary_encode(pa.Array.from_buffers(pa.large_binary(), len(lists), buffers))
    _, ends, packed = encoded.dictionary.buffers()
    offsets = np.frombuffer(ends, np.int64, len(encoded.dictionary) + 1) // codes.itemsize
    spelled = _as_json(items.dictionary.to_pylist()).take(np.frombuffer(packed or b"", codes.dtype, offsets[-1]))
    comma, opening, closing, nothing = pa.array([",", "[", "]", ""], LONG_TEXT)
    inner = pc.binary_join(pa.LargeListArray.from_arrays(offsets, spelled), comma)
    texts = pc.binary_join_element_wise(opening, inner, closing, nothing)
    indices = pc.if_else(lists.is_valid(), encoded.indices, None) if lists.null_count else encoded.indices
    return pa.DictionaryArray.from_arrays(indices, texts)


def spell_lists(lists: list[list[Any] | None]) -> Any:
    """The texts of Python lists, as an Arrow array. None is spelled `null`, which is read as missing."""
    with suppress(ValueError, TypeError, RecursionError):
        return _as_json(lists)
    return pa.array([as_text(value) for value in lists], LONG_TEXT)


def _as_json(values: list[Any]) -> Any:
    lines = pa.array([encoder.encode_lines(values)], LONG_TEXT)  # compact JSON holds no line break of its own
    return pc.split_pattern(lines, "\n").flatten()[:-1]
