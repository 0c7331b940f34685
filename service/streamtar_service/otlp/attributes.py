"""Attributes, which are lists of keys and values of any type, become the fields of a raw batch."""

from collections.abc import Collection, Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamtar.core.arrays import Codes, Rows, kernel, recode
from streamtar.errors import LimitError
from streamtar.reading.cells.scalars import as_text
from streamtar.reading.fields import RawBatch
from streamtar.reading.limits import MAX_ROW_VALUES
from streamtar_service.otlp.messages import Messages
from streamtar_service.otlp.schema import ANY_VALUE, MESSAGES

TYPES = ["", *MESSAGES[ANY_VALUE]]  # by the number of its field; 0 stands for no value
TYPE_COUNT = len(TYPES)
LIST, MAP = "array_value", "kvlist_value"
RENAMED = "attributes."  # goes before an attribute's name, if a field of the record itself has that name


class KeyedValues(NamedTuple):
    """The values of one type under one key, and the position of the record or resource that holds each."""

    key: str
    values: Any  # an Arrow array of scalars, or a list of lists or of dicts
    holders: Rows

    def take(self, positions: Rows) -> "KeyedValues":
        """The same, with only the values at these positions."""
        is_nested = isinstance(self.values, list)
        values = [self.values[at] for at in positions.tolist()] if is_nested else self.values.take(positions)
        return KeyedValues(self.key, values, self.holders[positions])


class Flattener:
    """Adds attributes to `raw`. Where a row is given one name twice, what was added first stays."""

    def __init__(self, raw: RawBatch, reserved: Collection[str]) -> None:
        self._raw = raw
        self._reserved = reserved
        self._rows_with: dict[str, Rows] = {}
        self._cells = self._copied_bytes = 0

    def add_values(self, name: str, values: Messages) -> None:
        """Add a field of the records themselves that holds an `AnyValue`."""
        for attribute in self._by_key([name], np.zeros(len(values), np.int32), values, np.arange(len(values))):
            self._add(name, attribute)

    def add_own(self, records: Messages) -> None:
        """Add the attributes of the records, which are the rows."""
        for name, attribute in self._attributes_of(records):
            self._add(name, attribute)

    def add_shared(self, resources: Messages, resource_of_row: Rows) -> None:
        """Add each resource's attributes to all of its rows, which follow one another."""
        edges = np.searchsorted(resource_of_row, np.arange(len(resources) + 1))
        sizes = edges[1:] - edges[:-1]
        everywhere = resource_of_row.astype(np.int32), np.arange(len(resource_of_row))
        for name, (key, values, holders) in self._attributes_of(resources, sizes):
            picks, rows = everywhere
            if len(holders) < len(resources):
                counts = sizes[holders]
                picks = np.arange(len(holders), dtype=np.int32).repeat(counts)
                rows = np.arange(len(picks)) + (edges[1:][holders] - counts.cumsum()).repeat(counts)
            self._add(name, KeyedValues(key, self._repeat(name, values, picks), rows))

    def _attributes_of(self, messages: Messages, rows_each: Rows | None = None) -> Iterator[tuple[str, KeyedValues]]:
        """Yield the attributes that are kept, each with the name of its field. A message may stand for many rows."""
        pairs, holders = messages.repeated("attributes")
        codes, firsts = pairs.ranges("key").distinct()
        keys = pairs.scalars("key", firsts)
        if len(keys) > self._raw.limits.max_fields:
            counts = np.bincount(codes + 1, None if rows_each is None else rows_each[holders])[1:]
            names = (self._name(key.as_py()) for key in keys)
            chosen = np.array(self._raw.choose(zip(names, map(int, counts), strict=True)), np.int64)
            new_codes = np.full(len(keys), -1, np.int32)
            new_codes[chosen] = np.arange(len(chosen))
            keys, codes = keys.take(chosen), recode(codes, new_codes)
        roles = self._raw.roles
        for attribute in self._by_key(keys.to_pylist(), codes, pairs.child("value"), holders):
            name = self._name(attribute.key)
            if not roles.drops(name) and (name == attribute.key or not roles.hides(attribute.key)):
                yield name, attribute

    def _name(self, key: str) -> str:
        return RENAMED + key if key in self._reserved else key

    def _by_key(self, keys: list[str], codes: Codes, values: Messages, holders: Rows) -> Iterator[KeyedValues]:
        """Group values by their type, then by their key. `codes` are positions in `keys`, and -1 leaves a value out."""
        count = len(keys)
        positions, holders, starts = _grouped(values.which(), codes, holders, count)
        present = np.flatnonzero(starts[1:] != starts[:-1])
        bounds = zip(present.tolist(), starts[present].tolist(), starts[present + 1].tolist(), strict=True)
        for number, groups in groupby(bounds, lambda group: group[0] // count):
            first, last = starts[number * count], starts[(number + 1) * count]
            if field := TYPES[number]:
                decoded = _decode(values, positions[first:last], field, self._raw.limits.max_depth)
                for group, start, end in groups:
                    yield KeyedValues(keys[group % count], decoded[start - first : end - first], holders[start:end])

    def _repeat(self, name: str, values: Any, picks: Codes) -> Any:
        """The values at `picks`. A small body can give a long value to many rows, so they share it where they can."""
        is_nested = isinstance(values, list)
        if not (is_nested and isinstance(values[0], dict)) and not self._raw.roles.ignored_inside(name):
            shared = pa.array(map(as_text, values), pa.string()) if is_nested else values  # as the reader holds lists
            return pa.DictionaryArray.from_arrays(picks, shared, safe=False)
        values = values if is_nested else values.to_pylist()  # the reader takes each row's copy apart
        self._copied_bytes += int(np.array([len(as_text(value)) for value in values])[picks].sum())
        self._raw.limits.check_bytes(self._copied_bytes)
        return [values[pick] for pick in picks.tolist()]

    def _add(self, name: str, attribute: KeyedValues) -> None:
        raw, earlier = self._raw, self._rows_with.get(name)
        if earlier is not None:
            attribute = attribute.take(np.flatnonzero(~np.isin(attribute.holders, earlier)))
        _, values, rows = attribute
        self._rows_with[name] = rows if earlier is None else np.concatenate([earlier, rows])
        self._cells += len(rows)
        raw.limits.check_cells(self._cells)
        if len(rows):
            add = raw.add_list if isinstance(values, list) else raw.add_array
            add(name, values, None if len(rows) == raw.size else rows)


@kernel
def _grouped(types: Codes, codes: Codes, holders: Rows, keys: int) -> tuple[Codes, Rows, Rows]:
    """Sort values into groups, by type and then by the code of one of so many keys.

    Gives their positions and holders in that order, and where each group starts among them and the last ends.
    Where one holder has several values in a group, only the last is kept.
    """
    count = keys * TYPE_COUNT
    starts, last_holders = np.zeros(count + 2, np.int64), np.full(count, -1)
    for at in range(len(codes)):
        if codes[at] >= 0:
            group = np.uint32(types[at] * keys + codes[at])
            starts[group + 2] += last_holders[group] != holders[at]
            last_holders[group] = holders[at]
    for number in range(count):
        starts[number + 2] += starts[number + 1]
        last_holders[number] = -1
    positions, sorted_holders = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int64)
    for at in range(len(codes)):
        if codes[at] >= 0:
            group = np.uint32(types[at] * keys + codes[at])
            starts[group + 1] += last_holders[group] != holders[at]
            last_holders[group] = holders[at]
            positions[starts[group + 1] - 1], sorted_holders[starts[group + 1] - 1] = at, holders[at]
    return positions, sorted_holders, starts[:-1]


def _decode(values: Messages, at: Codes, field: str, depth: int) -> Any:
    """The values at some positions, which all have `field` set: scalars as an Arrow array, the rest as Python's own.

    What lies more than `depth` levels inside them becomes None.
    """
    if field not in (LIST, MAP):
        return values.scalars(field, at)
    nested = values.child(field, at)
    if nested.count("values") > MAX_ROW_VALUES:  # as many as the reader makes Python objects of at once
        raise LimitError(f"lists and maps hold more than {MAX_ROW_VALUES:,} values; send smaller batches")
    inner, holders = nested.repeated("values")
    items = _as_python(inner if field == LIST else inner.child("value"), depth - 1)
    bounds = pairwise(np.searchsorted(holders, np.arange(len(at) + 1)).tolist())
    if field == LIST:
        return [items[start:end] for start, end in bounds]
    keys = inner.scalars("key").to_pylist()
    return [dict(zip(keys[start:end], items[start:end], strict=True)) for start, end in bounds]


def _as_python(values: Messages, depth: int) -> list[Any]:
    items: list[Any] = [None] * len(values)
    types = values.which()
    for number in np.flatnonzero(np.bincount(types)).tolist() if depth >= 0 else ():
        if field := TYPES[number]:
            positions = np.flatnonzero(types == number).astype(np.int32)
            decoded = _decode(values, positions, field, depth)
            found = decoded if field in (LIST, MAP) else decoded.to_pylist()
            for at, item in zip(positions.tolist(), found, strict=True):
                items[at] = item
    return items
