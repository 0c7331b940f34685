"""JSON whose events lie inside its rows. They are found by looking for the goal.

An API's reply has them in a list, `{"data": [...]}`. Docker has each as JSON text in a field, `{"log": "{...}"}`.
Elasticsearch has a list, `hits.hits`, whose items hold each event in `_source`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice, pairwise
from typing import Any

from streamtar.core.arrays import Rows
from streamtar.errors import InputError
from streamtar.reading.fields import RawBatch, Unreadable, record_batches
from streamtar.reading.json.records import CUT_OFF, parse_in_steps, parse_row
from streamtar.reading.json.rows import RowFinder
from streamtar.reading.limits import STEP_BYTES, Limits, quoted
from streamtar.reading.roles import Roles, fold

# Bounds on the search, which runs on every body that lacks the goal. Real envelopes are far inside them.
MAX_DEPTH = 4  # keys on the way to the list
MAX_KEYS = 64  # looked at in each object, and in all of one row
SAMPLED_ROWS = 1_000  # in which a wrapped event is sought; a container's log begins with plain text
SAMPLED_ENVELOPES = 4  # in which a list is sought; a first page may be empty

_find_key = re.compile(rb'("(?:[^"\\]|\\.)*+")\s*:\s*').match


@dataclass(frozen=True, slots=True)
class Envelope:
    """Where the events are. `path` leads from a row to their list; `wrapper` is the key that holds each."""

    path: tuple[str, ...] = ()
    wrapper: str | None = None

    def read(self, lines: memoryview, edges: Rows, roles: Roles, limits: Limits) -> Iterator[RawBatch]:
        """The events in the rows that a `RowFinder` found."""
        roles = roles.within([*self.path, *([] if self.wrapper is None else [self.wrapper])])
        held: list[Any] = []
        held_bytes = 0
        for records, size in self._items(lines, edges, limits):
            held += records if self.wrapper is None else (_unwrapped(record, self.wrapper) for record in records)
            held_bytes += size
            if held_bytes >= STEP_BYTES // 2:
                yield from record_batches(held, roles, limits)
                held, held_bytes = [], 0
        yield from record_batches(held, roles, limits)

    def _items(self, lines: memoryview, edges: Rows, limits: Limits) -> Iterator[tuple[list[Any], int]]:
        """Yield the items of the rows' lists, or the rows if there is no path, with the bytes that they came from."""
        if not self.path:
            yield from parse_in_steps(lines, edges)
            return
        row = 0
        for records, size in parse_in_steps(lines, edges):
            for record in records:
                if isinstance(record, Unreadable):
                    yield from self._salvage(lines[edges[row] : edges[row + 1]], record, limits)
                else:
                    items = reduce(_member, self.path, record)
                    # A row without the list, such as an error among pages, is reported as any bad row is.
                    yield items if type(items) is list else [record], size // len(records)
                row += 1

    def _salvage(self, text: memoryview, fault: Unreadable, limits: Limits) -> Iterator[tuple[list[Any], int]]:
        """The same for a row that is broken, or too large to parse at once."""
        for key in self.path:
            text = dict(_members(text)).get(key, text[:0])
        if bytes(text[:1]) != b"[":
            yield [fault], len(text)
            return
        finder = RowFinder()
        items, edges = finder.feed(bytes(text), True, limits.max_rows + 1)
        limits.check_shape(len(edges) - 1)
        yield from parse_in_steps(items, edges)
        yield [CUT_OFF] * finder.in_array, 0


def find_envelope(lines: memoryview, edges: Rows, roles: Roles) -> Envelope | None:
    """Where the goal is, in rows none of which has it as a field. None if it is nowhere."""
    goals = set(map(fold, roles.settings.outcome_fields))
    for start, end in pairwise(edges[: SAMPLED_ENVELOPES + 1].tolist()):
        found = []
        for path, value in islice(_values(lines[start:end], ()), MAX_KEYS):
            if bytes(value[:1]) == b"[" and not roles.hides(".".join(path)):
                items = _first_records(*RowFinder().feed(bytes(value[:STEP_BYTES]), False, SAMPLED_ROWS))
                if any(_has_goal(item, goals) for item in items):
                    found.append(Envelope(path))
                elif (wrapper := _find_wrapper(items, goals, (dict, str))) is not None:
                    found.append(Envelope(path, wrapper))
        if len(found) > 1:
            lists = quoted([".".join(envelope.path) for envelope in found])
            raise InputError(f"several lists hold rows with the goal ({lists}); send one of them, or ignore the others")
        if found:
            return found[0]
    # Here only text counts as a wrapper. A nested object's fields have names already, such as `db.ms`.
    wrapper = _find_wrapper(_first_records(lines, edges), goals, (str,))
    return None if wrapper is None or roles.hides(wrapper) else Envelope((), wrapper)


def _member(value: Any, key: str) -> Any:
    return value.get(key) if type(value) is dict else None


def _first_records(lines: memoryview, edges: Rows) -> list[dict[str, Any]]:
    records, _ = next(parse_in_steps(lines, edges[: SAMPLED_ROWS + 1]), ([], 0))
    return [record for record in records if type(record) is dict]


def _values(text: memoryview, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], memoryview]]:
    """Each value in an object, with the keys that lead to it. The outer ones come first."""
    members = _members(text) if len(path) < MAX_DEPTH else []
    yield from (((*path, key), value) for key, value in members)
    for key, value in members:
        yield from _values(value, (*path, key))


def _members(text: memoryview) -> list[tuple[str, memoryview]]:
    """An object's keys with their values, unparsed: one may be huge, hold a broken row, or be cut off."""
    if bytes(text[:1]) != b"{":
        return []
    # Between brackets, the members split at their commas just as the items of an array do.
    inner = bytes(text[1:]).rstrip().removesuffix(b"}")
    finder = RowFinder()
    lines, edges = finder.feed(b"[" + inner + b",", False, MAX_KEYS)
    members = [lines[start:end] for start, end in pairwise(edges.tolist())]
    if finder.pending and len(members) < MAX_KEYS:
        members.append(memoryview(inner)[len(inner) + 1 - finder.pending :])
    keys = ((_find_key(member), member) for member in members)
    return [(str(parse_row(key[1])), member[key.end() :]) for key, member in keys if key]


def _has_goal(record: dict[str, Any], goals: set[str], prefix: str = "") -> bool:
    for key, value in record.items():
        name = prefix + fold(key)
        leads_there = type(value) is dict and any(goal.startswith(f"{name}.") for goal in goals)
        if name in goals or (leads_there and _has_goal(value, goals, f"{name}.")):
            return True
    return False


def _find_wrapper(records: list[dict[str, Any]], goals: set[str], kinds: tuple[type, ...]) -> str | None:
    """The key whose value is an event with the goal, if there is just one such key."""
    members = ((key, value) for record in records for key, value in record.items() if type(value) in kinds)
    keys = {key for key, value in members if _has_goal(_as_object(value), goals)}
    return keys.pop() if len(keys) == 1 else None


def _as_object(value: Any) -> dict[str, Any]:
    if type(value) is str and value.startswith("{") and len(value) <= STEP_BYTES:
        value = parse_row(value.encode(errors="backslashreplace"))
    return value if type(value) is dict else {}


def _unwrapped(record: Any, wrapper: str) -> Any:
    """The wrapped event, with the fields beside it, such as Docker's `time`. The event's own fields win."""
    if type(record) is dict and (event := _as_object(record.get(wrapper))):
        del record[wrapper]
        record.update(event)
    return record
