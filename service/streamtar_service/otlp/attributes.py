"""Attributes, which are lists of keys and values of any type, become the fields of a raw batch."""

from collections.abc import Collection, Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamtar.core.arrays import Codes, Rows, kernel
from streamtar.errors import LimitError
from streamtar.reading.cells.scalars import as_text
from streamtar.reading.fields import RawBatch
from streamtar.reading.limits import MAX_ROW_VALUES
from streamtar_service.otlp.messages import Messages
from streamtar_service.otlp.schema import AnyValue, fields_of

TYPES = ["", *fields_of(AnyValue)]  # by the number of its field; 0 stands for no value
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
        keys = pa.DictionaryArray.from_arrays(np.zeros(len(values), np.int32), [name])
        for attribute in self._by_key(keys, values, np.arange(len(values))):
            self._add(name, attribute)

    def add_own(self, records: Messages) -> None:
        """Add the attributes of the records, which are the rows."""
        for name, attribute in self._attributes_of(records):
            self._add(name, attribute)

    def add_shared(self, resources: Messages, resource_of_row: Rows) -> None:
        """Add each resource's attributes to all of its rows, which follow one another."""
        edges = np.searchsorted(resource_of_row, np.arange(len(resources) + 1))
        sizes = edges[1:] - edges[:-1]
        for name, (key, values, holders) in self._attributes_of(resources, sizes):
            counts = sizes[holders]
            picks = np.arange(len(holders), dtype=np.int32).repeat(counts)
            rows = np.arange(len(picks)) + (edges[1:][holders] - counts.cumsum()).repeat(counts)
            self._add(name, KeyedValues(key, self._repeat(name, values, picks), rows))

    def _attributes_of(self, messages: Messages, rows_each: Rows | None = None) -> Iterator[tuple[str, KeyedValues]]:
        """Yield the attributes that are kept, each with the name of its field. A message may stand for many rows."""
        pairs, holders = messages.repeated("attributes")
        keys = pairs.scalars("key").dictionary_encode()
        if len(keys.dictionary) > self._raw.limits.max_fields:
            codes = keys.indices.to_numpy()
            counts = np.bincount(codes, None if rows_each is None else rows_each[holders])
            names = (self._name(key.as_py()) for key in keys.dictionary)
            chosen = self._raw.choose(zip(names, map(int, counts), strict=True))
            kept = np.flatnonzero(np.isin(codes, chosen))
            pairs, holders = pairs.take(kept), holders[kept]
            keys = pairs.scalars("key").dictionary_encode()
        roles = self._raw.roles
        for attribute in self._by_key(keys, pairs.child("value"), holders):
            name = self._name(attribute.key)
            if name and not roles.drops(name) and (name == attribute.key or not roles.hides(attribute.key)):
                yield name, attribute

    def _name(self, key: str) -> str:
        return RENAMED + key if key in self._reserved else key

    def _by_key(self, keys: Any, values: Messages, holders: Rows) -> Iterator[KeyedValues]:
        """Group values by their type, then by their key. `keys` is a dictionary array."""
        count = len(keys.dictionary)
        positions, starts = _grouped(values.which() * count + keys.indices.to_numpy(), holders, count * len(TYPES))
        present, holders = np.flatnonzero(starts[1:] != starts[:-1]), holders.take(positions)
        bounds = zip(present.tolist(), starts[present].tolist(), starts[present + 1].tolist(), strict=True)
        names = keys.dictionary.to_pylist()
        for number, groups in groupby(bounds, lambda group: group[0] // count):
            first, last = starts[number * count], starts[(number + 1) * count]
            if field := TYPES[number]:
                decoded = _decode(values.take(positions[first:last]), field, self._raw.limits.max_depth)
                for group, start, end in groups:
                    yield KeyedValues(names[group % count], decoded[start - first : end - first], holders[start:end])

    def _repeat(self, name: str, values: Any, picks: Codes) -> Any:
        """The values at `picks`. A small body can give a long value to many rows, so they share it where they can."""
        is_nested = isinstance(values, list)
        if not (is_nested and isinstance(values[0], dict)) and not self._raw.roles.ignored_inside(name):
            shared = pa.array(map(as_text, values), pa.string()) if is_nested else values  # as the reader holds lists
            return pa.DictionaryArray.from_arrays(picks, shared)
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
def _grouped(groups: Rows, holders: Rows, count: int) -> tuple[Rows, Rows]:
    """The positions in order of group, and where each of `count` groups starts among them and the last ends.

    Where one holder has several values in a group, only the last is kept.
    """
    starts, last_holders = np.zeros(count + 2, np.int64), np.full(count, -1)
    for at in range(len(groups)):
        starts[groups[at] + 2] += last_holders[groups[at]] != holders[at]
        last_holders[groups[at]] = holders[at]
    for group in range(count):
        starts[group + 2] += starts[group + 1]
        last_holders[group] = -1
    positions = np.empty(starts[-1], np.int64)
    for at in range(len(groups)):
        starts[groups[at] + 1] += last_holders[groups[at]] != holders[at]
        last_holders[groups[at]] = holders[at]
        positions[starts[groups[at] + 1] - 1] = at
    return positions, starts[:-1]


def _by_type(values: Messages) -> Iterator[tuple[str, Rows]]:
    """Yield each field of `AnyValue` that some of the values have set, and their positions."""
    numbers = values.which()
    for number in np.flatnonzero(np.bincount(numbers)).tolist():
        if number:
            yield TYPES[number], np.flatnonzero(numbers == number)


def _decode(values: Messages, field: str, depth: int) -> Any:
    """Values that all have `field` set: scalars as an Arrow array, and lists and maps as Python's own.

    What lies more than `depth` levels inside them becomes None.
    """
    if field not in (LIST, MAP):
        return values.scalars(field)
    inner, holders = values.child(field).repeated("values")
    if len(inner) > MAX_ROW_VALUES:  # as many as the reader makes Python objects of at once
        raise LimitError(f"lists and maps hold more than {MAX_ROW_VALUES:,} values; send smaller batches")
    items = _as_python(inner if field == LIST else inner.child("value"), depth - 1)
    bounds = pairwise(np.searchsorted(holders, np.arange(len(values) + 1)).tolist())
    if field == LIST:
        return [items[start:end] for start, end in bounds]
    keys = inner.scalars("key").to_pylist()
    return [dict(zip(keys[start:end], items[start:end], strict=True)) for start, end in bounds]


def _as_python(values: Messages, depth: int) -> list[Any]:
    items: list[Any] = [None] * len(values)
    for field, positions in _by_type(values) if depth >= 0 else ():
        decoded = _decode(values.take(positions), field, depth)
        for at, item in zip(positions.tolist(), decoded if field in (LIST, MAP) else decoded.to_pylist(), strict=True):
            items[at] = item
    return items
