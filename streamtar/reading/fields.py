"""Rows and tables taken apart into flat, named fields whose values are not yet typed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamtar.core.arrays import Rows
from streamtar.core.columns import SPARSE_RATIO
from streamtar.core.reports import Retired, together
from streamtar.reading.cells.lists import is_simple_list, spell_array
from streamtar.reading.cells.scalars import JSON_TYPES, as_text, encodable, plain
from streamtar.reading.cells.values import is_text
from streamtar.reading.limits import MAX_NAME_LENGTH, MAX_ROW_VALUES, Limits, within_limits
from streamtar.reading.pairs import with_pairs_as_objects
from streamtar.reading.redaction import JSON_START, redact
from streamtar.reading.roles import Roles
from streamtar.reading.thinning import commonest

NOT_AN_OBJECT = "the row is not an object"
TOO_DEEP = "objects are nested too deeply"
WRONG_WIDTH = "the row has more or fewer cells than the header"
LONG_NAME = "a field's name is too long"


class Unreadable(NamedTuple):
    """Stands in for a row that could not be parsed."""

    cause: str
    detail: str = ""


NOT_UTF8 = Unreadable("the row is not UTF-8 text", "save it as UTF-8, or declare its charset")
TOO_MANY_VALUES = Unreadable("the row holds too many values", f"the limit is {MAX_ROW_VALUES:,}")


@dataclass(slots=True)
class RawField:
    """One field's values as they were parsed, before they are typed."""

    name: str
    values: Any  # a list or an Arrow array
    rows: Rows | None = None  # the row of each value, unless every row has one
    kinds: set[type] | None = None  # the types in a list


@dataclass(slots=True)
class RawBatch:
    """`size` rows, by field, as every format hands them to `Assembly`. A name may occur more than once.

    The `add_` methods flatten objects into dotted names, drop what is ignored, and enforce the limits. Their `rows`
    gives the row of each value, and None stands for all rows in order. `depth` counts the objects around a value.
    """

    size: int
    roles: Roles
    limits: Limits
    found: list[RawField] = field(default_factory=list)
    dropped: list[RawField] = field(default_factory=list)  # ignored, and so without values
    faults: dict[int, Unreadable] = field(default_factory=dict)  # by row
    names: set[str] = field(default_factory=set)
    cells: int = 0  # the most that the fields can take once they are typed
    retired: Retired | None = None  # the fields that went, since there were too many

    def names_in_order(self) -> list[str]:
        """Each field's name once, as they were found."""
        return list(dict.fromkeys(found.name for found in self.found))

    def has_goal(self) -> bool:
        """Whether some row has a field for one of the goals, or none is required."""
        goals = self.roles.settings.outcome_fields
        return not self.roles.goals_required or any((self.roles.meant_by(n) or n) in goals for n in self.names)

    def add_records(self, records: Sequence[Any], rows: Rows | None = None) -> None:
        """Add dicts. Anything else is a bad row."""
        self.limits.check_shape(self.size)
        if set(map(type, records)) - {dict}:
            numbered = zip(self._numbers(rows).tolist(), records, strict=True)
            records = [record if type(record) is dict else self._mend(row, record) for row, record in numbered]
        self._add_objects("", records, rows, 1)

    def add_table(self, table: Any, rows: Rows | None = None) -> None:
        """Add an Arrow table or record batch."""
        for name, array in zip(self.roles.tell_apart(table.column_names), table.columns, strict=True):
            self.add_array(name, array, rows)

    def add_array(self, name: str, array: Any, rows: Rows | None = None, depth: int = 1) -> None:
        """Add a field's values from an Arrow array."""
        if self.roles.drops(name):
            self.dropped.append(RawField(name, None, rows))
            return
        if isinstance(array, pa.ChunkedArray):
            array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
        kind = array.type
        if isinstance(kind, pa.BaseExtensionType):
            self.add_list(name, array.to_pylist(), rows, depth)
        elif pa.types.is_run_end_encoded(kind):
            self.add_array(name, pc.run_end_decode(array), rows, depth)
        elif pa.types.is_struct(kind) and depth < self.limits.max_depth:
            for child, values in zip(kind, array.flatten(), strict=True):
                self.add_array(f"{name}.{child.name}", values, rows, depth + 1)
        elif is_simple_list(kind) and not self.roles.ignored_inside(name):
            self._add(RawField(name, pa.concat_arrays(list(map(spell_array, self._steps(array, rows)))), rows))
        elif pa.types.is_nested(kind):
            values = [value for step in self._steps(array, rows) for value in self._unnest(name, step)]
            self.add_list(name, values, rows, depth)
        elif self.roles.ignored_inside(name) and _may_hold_objects(array):
            self.add_list(name, array.to_pylist(), rows, depth)
        else:
            self._add(RawField(name, array, rows))

    def add_list(self, name: str, values: list[Any], rows: Rows | None = None, depth: int = 1) -> None:
        """Add a field's values from a Python list."""
        if self.roles.drops(name):
            self.dropped.append(RawField(name, None, rows))
            return
        if self.roles.ignored_inside(name):
            values = self._redacted(name, values)
        types = list(map(type, values))
        kinds = {types[0]} if types and types.count(types[0]) == len(types) else set(types)  # counting is quicker
        if not kinds <= JSON_TYPES:
            values = [plain(value) for value in values]
            kinds = set(map(type, values))
        if list in kinds and (objects := self._with_pairs(name, values)) is not values:
            values, kinds = objects, set(map(type, objects))
        if dict not in kinds:
            self._add(RawField(name, values, rows, kinds))
            return
        objects, inner = values, rows
        if len(kinds) > 1:
            nested = np.array([type(value) is dict for value in values])
            others = [value for value in values if type(value) is not dict]
            self._add(RawField(name, others, self._numbers(rows)[~nested], kinds - {dict}))
            objects, inner = [value for value in values if type(value) is dict], self._numbers(rows)[nested]
        if depth < self.limits.max_depth:
            self._add_objects(f"{name}.", objects, inner, depth + 1)
        else:
            self._fail(inner, Unreadable(TOO_DEEP, f"the limit is {self.limits.max_depth} (max_depth)"))

    def choose(self, fields: Iterable[tuple[str, int]]) -> list[int]:
        """Of more than `max_fields` names, each with its count of values, the positions of those that are kept."""
        kept, retired = commonest(fields, self.roles, self.limits)
        self.retired = together([retired, self.retired])
        return kept

    def _steps(self, array: Any, rows: Rows | None) -> Iterator[Any]:
        """A nested array in parts that are small enough to unpack. A row that is too large by itself fails."""
        rows = self._numbers(rows)
        if _count_values(array) <= MAX_ROW_VALUES:
            yield array
        elif half := len(array) // 2:
            yield from self._steps(array[:half], rows[:half])
            yield from self._steps(array[half:], rows[half:])
        else:
            self._fail(rows, TOO_MANY_VALUES)
            yield pa.nulls(1, array.type)

    def _unnest(self, name: str, array: Any) -> list[Any]:
        """A nested array's values. Lists become their text at once, as Python's own take far more memory."""
        values = array.to_pylist(maps_as_pydicts="strict")
        if self.roles.ignored_inside(name):
            values = self._redacted(name, values)
        if pa.types.is_nested(getattr(array.type, "value_type", array.type)):
            values = self._with_pairs(name, values)
        return [as_text(value) if type(value) is list else value for value in values]

    def _with_pairs(self, name: str, values: list[Any]) -> list[Any]:
        """A list of key and value pairs is an object, unless the settings name it as a field of its own."""
        is_named = name in self.roles.settings.types or name in self.roles.settings.goals
        return values if is_named else with_pairs_as_objects(values)

    def _redacted(self, name: str, values: list[Any]) -> list[Any]:
        """An object is left as it is, since its keys become fields, which are ignored by name."""
        return [value if isinstance(value, Mapping) else redact(value, name, self.roles) for value in values]

    def _add_objects(self, prefix: str, objects: Sequence[dict[Any, Any]], rows: Rows | None, depth: int) -> None:
        for key, values, places in self._by_key(prefix, objects):
            inner = rows if places is None else places if rows is None else rows[places]
            self.add_list(_name(prefix, key), values, inner, depth)

    def _by_key(self, prefix: str, objects: Sequence[dict[Any, Any]]) -> Iterable[tuple[Any, list[Any], Any]]:
        """Each key with its values and, unless all have it, the objects that do."""
        keys = list(objects[0]) if objects else []
        alike = len(keys) <= self.limits.max_fields and set(map(len, objects)) == {len(keys)}
        if alike:
            with suppress(KeyError):
                return [(key, [record[key] for record in objects], None) for key in keys]
        found: dict[Any, tuple[list[Any], list[int]]] = {}
        for place, record in enumerate(objects):
            for key, value in record.items():
                if (entry := found.get(key)) is None:
                    if len(found) == self.limits.max_fields:
                        return self._by_key(prefix, self._with_commonest_keys(prefix, objects))
                    entry = found[key] = [], []
                entry[0].append(value)
                entry[1].append(place)
        return ((key, values, np.array(at) if len(at) < len(objects) else None) for key, (values, at) in found.items())

    def _with_commonest_keys(self, prefix: str, objects: Sequence[dict[Any, Any]]) -> list[dict[Any, Any]]:
        counts = Counter(chain.from_iterable(objects))
        positions = self.choose((_name(prefix, key), count) for key, count in counts.items())
        kept = set(map(list(counts).__getitem__, positions))
        return [{key: value for key, value in record.items() if key in kept} for record in objects]

    def _add(self, found: RawField) -> None:
        if len(found.name) > MAX_NAME_LENGTH:
            self._fail(found.rows, Unreadable(LONG_NAME, f"{found.name[:40]!r}…"))
            return
        self.found.append(found)
        self.names.add(found.name)
        if not self.limits.thins_fields:
            self.limits.check_shape(self.size, len(self.names))
            return
        is_dense = found.rows is None or self.roles.meant_by(found.name)  # clashing names are compared in every row
        self.cells += self.size if is_dense else min(self.size, len(found.values) * SPARSE_RATIO)
        self.limits.check_cells(min(self.cells, self.size * len(self.names)))
        if len(self.names) > 2 * self.limits.max_fields:  # not sooner, so that thinning is rare
            self._thin()

    def _thin(self) -> None:
        counts = Counter[str]()
        for found in self.found:
            counts[found.name] += len(found.values)
        names = list(counts)
        self.names = {names[position] for position in self.choose(counts.items())}
        self.found = [found for found in self.found if found.name in self.names]

    def _mend(self, row: int, record: Any) -> dict[Any, Any]:
        if isinstance(record, Mapping):
            return dict(record)
        self.faults[row] = record if isinstance(record, Unreadable) else Unreadable(NOT_AN_OBJECT)
        return {}

    def _fail(self, rows: Rows | None, fault: Unreadable) -> None:
        self.faults.update(dict.fromkeys(self._numbers(rows).tolist(), fault))

    def _numbers(self, rows: Rows | None) -> Rows:
        return np.arange(self.size) if rows is None else rows


def record_batches(records: list[Any], roles: Roles, limits: Limits) -> Iterator[RawBatch]:
    """Yield dicts as a raw batch. Those of a file or frame come as several, if they have too many fields for one."""

    def read(start: int, end: int) -> RawBatch:
        raw = RawBatch(end - start, roles, limits)
        raw.add_records(records[start:end])
        return raw

    if limits.per_chunk:
        yield from within_limits(read, 0, len(records))
    elif records:
        yield read(0, len(records))


def _count_values(array: Any) -> int:
    """How many Python objects an Arrow array would become."""
    kind = array.type
    if pa.types.is_struct(kind):
        return len(array) + sum(map(_count_values, array.flatten()))
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.MapType) and len(array):
        return len(array) + _count_values(array.values[array.offsets[0].as_py() : array.offsets[-1].as_py()])
    return len(array) + (_count_values(array.flatten()) if pa.types.is_fixed_size_list(kind) else 0)


def _may_hold_objects(array: Any) -> bool:
    """Whether a flat array has JSON as text or bytes, or is a dictionary of nested values."""
    values = array.dictionary if pa.types.is_dictionary(array.type) else array
    if is_text(values.type) or "binary" in str(values.type):
        return bool(pc.match_substring_regex(values.cast(pa.large_binary()), JSON_START).true_count)
    return bool(pa.types.is_nested(values.type))


def _name(prefix: str, key: Any) -> str:
    return prefix + encodable(key if type(key) is str else str(key))
