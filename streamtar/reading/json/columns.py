"""The cells of JSON rows, gathered by key. Arrow converts a column of one plain kind, and msgspec any other."""

from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.core.arrays import Mask, Rows, kernel
from streamtar.core.spelling import LARGEST_WHOLE
from streamtar.reading.cells.lists import spell_lists
from streamtar.reading.json.cells import (
    BOOLEAN,
    END,
    FLAT_LIST,
    KEY,
    KIND,
    NULL,
    NUMBER,
    PARENT,
    ROOT,
    START,
    TEXT,
    Cells,
)
from streamtar.reading.roles import Roles

_decoder = msgspec.json.Decoder()


class KeyColumn(NamedTuple):
    """All values under one key."""

    path: tuple[str, ...]
    values: Any  # a list or an Arrow array
    pieces: Any  # the piece of each value


def columns_of(text: Any, found: Cells, roles: Roles) -> list[KeyColumn]:
    """The columns of the pieces that are not odd. It is a ValueError if one of those is no valid JSON after all."""
    kinds, counts, sizes = (np.zeros(len(found.keys), np.int64) for _ in range(3))
    _measure(found.cells, found.cell_edges, found.is_odd, kinds, counts, sizes)
    is_text = kinds | NULL == TEXT | NULL
    sizes -= len('""') * counts * is_text
    ends, size_ends = counts.cumsum(), sizes.cumsum()
    total = int(ends[-1])
    data, offsets = np.empty(size_ends[-1], np.uint8), np.full(total + 1, size_ends[-1], np.int32)
    pieces, is_valid = np.empty(total, np.int32), np.empty(total, np.bool_)
    places = ends - counts, size_ends - sizes
    _gather(text, found.cells, found.cell_edges, found.is_odd, is_text, *places, data, offsets, pieces, is_valid)
    buffers = [pa.py_buffer(array) for array in (np.packbits(is_valid, bitorder="little"), offsets, data)]
    texts = pa.Array.from_buffers(pa.string(), total, buffers)
    keys, columns = found.keys.tolist(), []

    def path_of(key: int) -> tuple[str, ...]:
        entry = keys[key]
        return () if key == ROOT else (*path_of(entry[PARENT]), _decoder.decode(text[entry[START] : entry[END]]))

    for key, (kind, count, end) in enumerate(zip(kinds.tolist(), counts.tolist(), ends.tolist(), strict=True)):
        if count:
            path = path_of(key)
            values = _converted(texts.slice(end - count, count), kind & ~NULL, roles.ignored_inside(".".join(path)))
            columns.append(KeyColumn(path, values, pieces[end - count : end]))
    return columns


def _converted(texts: Any, kinds: int, ignored_inside: list[str]) -> Any:
    if kinds in (0, TEXT):
        texts.validate(full=True)  # as UTF-8
        return texts
    if kinds == BOOLEAN:
        return texts.cast(pa.bool_())
    if kinds == NUMBER:
        numbers = texts.cast(pa.float64())
        if not (np.abs(np.asarray(numbers)) >= LARGEST_WHOLE).any():  # or an integer may have been rounded
            return numbers
    if kinds == FLAT_LIST and not ignored_inside:
        encoded = pc.dictionary_encode(texts)
        return pa.DictionaryArray.from_arrays(encoded.indices, spell_lists(_parsed(encoded.dictionary)))
    return _parsed(texts.fill_null("null"))


def _parsed(texts: Any) -> list[Any]:
    lines = pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), "\n")
    return _decoder.decode_lines(lines[0].as_buffer())


@kernel
def _measure(cells: Any, cell_edges: Rows, is_odd: Mask, kinds: Rows, counts: Rows, sizes: Rows) -> None:
    """For each key: the kinds of its values, their number and their bytes."""
    for piece in range(len(is_odd)):
        if not is_odd[piece]:
            for cell in range(cell_edges[piece], cell_edges[piece + 1]):
                key = np.uint32(cells[cell, KEY])
                kinds[key] |= cells[cell, KIND]
                counts[key] += 1
                sizes[key] += cells[cell, END] - cells[cell, START]


@kernel
def _gather(
    text: Any,
    cells: Any,
    cell_edges: Rows,
    is_odd: Mask,
    is_text: Mask,
    places: Rows,
    starts: Rows,
    data: Any,
    offsets: Any,
    pieces: Any,
    is_valid: Mask,
) -> None:
    """Copy each cell to its key's next place and start, as in a counting sort. A column of text loses its quotes."""
    for piece in range(len(is_odd)):
        if not is_odd[piece]:
            for cell in range(cell_edges[piece], cell_edges[piece + 1]):
                key = np.uint32(cells[cell, KEY])
                place, to, quote = np.uint64(places[key]), starts[key], np.int64(is_text[key])
                offsets[place], pieces[place], is_valid[place] = to, piece, cells[cell, KIND] != NULL
                start = cells[cell, START] + quote
                size = cells[cell, END] - quote - start
                for at in range(size):
                    data[np.uint64(to + at)] = text[np.uint64(start + at)]
                places[key] += 1
                starts[key] += size
