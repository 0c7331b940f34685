"""The chain of migrations. Each step turns a record of one version's schema into a record of the next.

A step never touches a working class, so it stays right however those change. It gives every new field the value
that describes what the older code did.
"""

import hashlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.msgpack import Ext, encode

from streamtar.storage import v1, v2

SCHEMAS: dict[int, Mapping[str, type[Struct]]] = {1: v1.RECORDS, 2: v2.RECORDS}
VERSION = max(SCHEMAS)  # the one that is written
MAX_RARE_FIELDS_FROM_1 = 2000  # the service's limit on all fields, under format 1


def migrate(record: Struct, version: int) -> Any:
    """A record of that version, in the newest schema."""
    for older in range(version, VERSION):
        record = STEPS[older](record)
    return record


def _from_1(old: Any) -> Any:
    """Any value of format 1, in format 2."""
    become = partial(_become, _from_1, old)
    match old:
        case v1.ArrayV1():
            return v2.ArrayV2(old.dtype, old.shape, old.stored_as, old.data)
        case Ext():
            return _labels_from_1(old)
        case v1.ColumnV1():
            return become(v2.ColumnV2, rows=None)
        case v1.BatchV1():
            return become(v2.BatchV2, counts=None)
        case v1.NumberTableV1():
            return become(v2.NumberTableV2)
        case v1.TextTableV1():
            return become(v2.TextTableV2)
        case v1.FieldTableV1():
            return become(v2.FieldTableV2)
        case v1.TablesV1():
            return become(v2.TablesV2)
        case v1.ExtremesV1():
            return become(v2.ExtremesV2)
        case v1.SampleV1():
            return become(v2.SampleV2)
        case v1.SummaryV1():
            return become(v2.SummaryV2, rows=old.events)  # without its copy of the settings
        case v1.DatesV1():
            return become(v2.DatesV2)
        case v1.SliceV1():
            return become(v2.SliceV2)
        case v1.TimelineV1():
            return become(v2.TimelineV2)
        case v1.PinnedV1():
            return become(v2.PinnedV2, day_first=None)
        case v1.WatchV1():
            return become(v2.WatchV2, count_squares=(0.0, 0.0))
        case v1.DriftV1():
            return become(v2.DriftV2, new_treatment=None)
        case v1.ProbeV1():
            return become(v2.ReferenceModelV2)
        case v1.MonitorV1():
            return become(
                v2.MonitorV2,
                events=old.seen,
                model=old.probe,
                reference=old.lesson,
                reference_start=old.lesson_start,
                reference_size=old.lesson_size,
            )
        case v1.SettingsV1():
            goals = {name: _goal_from_1(goal) for name, goal in old.goals.items()}
            return become(
                v2.SettingsV2,
                tag="Settings",
                goals=goals,
                weight_field=None,
                per=None,
                day_first=None,
                decimal_mark=None,
                max_rare_fields=MAX_RARE_FIELDS_FROM_1,
            )
        case v1.StreamV1():
            if any(part.summary.settings != old.summary.settings for part in old.timeline.slices):
                raise ValueError("a slice has other settings than its stream")
            settings = _from_1(old.summary.settings)
            fields = {*old.summary.tables.fields, *old.summary.held.columns, *old.tail.columns}
            settings.max_rare_fields = max(settings.max_rare_fields, len(fields))  # so that it opens whole
            sources = {_digest(old): None} if old.summary.events or old.tail.times.shape != (0,) else {}
            return become(v2.StreamV2, tag="Stream", settings=settings, retired=None, sources=sources, shards={})
        case v1.EventsRecordV1():
            return become(v2.EventsRecordV2, tag="Events", source=_digest(old), retired=None)
        case v1.MergeRecordV1():  # its summary has a header of its own, and migrates when it is decoded
            return become(v2.MergeRecordV2, tag="Merge")
        case v1.WatchRecordV1():
            return become(v2.WatchRecordV2, tag="Watch")
        case v1.UnwatchRecordV1():
            return become(v2.UnwatchRecordV2, tag="Unwatch")
        case v1.ReloadRecordV1():
            return become(v2.ReloadRecordV2, tag="Reload")
    return _each(_from_1, old)


def _digest(old: Struct) -> str:
    """In place of the id that format 1 lacks: the same bytes get the same one whenever they are read."""
    return hashlib.sha256(encode(old)).digest()[:16].hex()


def _goal_from_1(old: str | v1.GoalV1) -> v2.GoalV2:
    fields: Any = {"direction": old} if isinstance(old, str) else to_builtins(old)  # only those of its kind
    return v2.GoalV2(**{name: fields.get(name) for name in v2.GoalV2.__struct_fields__})


def _labels_from_1(old: Ext) -> v2.LabelsV2:
    content = memoryview(old.data)
    text_start = 8 + 4 * int.from_bytes(content[:4], "little")  # after the count, and one more offset than that
    if old.code != 1 or text_start > len(content):
        raise ValueError("a list of labels is malformed")
    return v2.LabelsV2(content[4:text_start], content[text_start:])


STEPS: dict[int, Callable[[Any], Any]] = {1: _from_1}  # by the version that each starts from


def _become(step: Callable[[Any], Any], old: Struct, new: type[Struct], /, **changed: Any) -> Struct:
    """`old` as a `new`. Each field comes from `changed`, or else from the old field of that name, through `step`."""
    values = (changed[name] if name in changed else getattr(old, name) for name in new.__struct_fields__)
    return new(*map(step, values))


def _each(step: Callable[[Any], Any], value: Any) -> Any:
    """A map or list with `step` applied to its items. Any other value is the same in every version."""
    if isinstance(value, dict):
        return {key: step(item) for key, item in value.items()}
    return tuple(map(step, value)) if isinstance(value, tuple) else value
