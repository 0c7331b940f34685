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
    """The texts of an Arrow array of simple lists. Each distinct item is spelled once.

    >>> spell_array(pa.array([["a", 'b"', None], [], None])).to_pylist()
    ['["a","b\\\\"",null]', '[]', None]
    """
    items = lists.flatten()
    encoded = pc.dictionary_encode(items.cast(LONG_TEXT) if pa.types.is_string_view(items.type) else items)
    spelled = _as_json(encoded.dictionary.to_pylist()).take(encoded.indices).fill_null("null")
    offsets = np.append(0, lists.value_lengths().fill_null(0).to_numpy().cumsum())
    comma, opening, closing, nothing = pa.array([",", "[", "]", ""], LONG_TEXT)
    inner = pc.binary_join(pa.LargeListArray.from_arrays(offsets, spelled, mask=lists.is_null()), comma)
    return pc.binary_join_element_wise(opening, inner, closing, nothing)


def spell_lists(lists: list[list[Any] | None]) -> Any:
    """The texts of Python lists, as an Arrow array. None is spelled `null`, which is read as missing."""
    with suppress(ValueError, TypeError, RecursionError):
        return _as_json(lists)
    return pa.array([as_text(value) for value in lists], LONG_TEXT)


def _as_json(values: list[Any]) -> Any:
    lines = pa.array([encoder.encode_lines(values)], LONG_TEXT)  # compact JSON holds no line break of its own
    return pc.split_pattern(lines, "\n").flatten()[:-1]
