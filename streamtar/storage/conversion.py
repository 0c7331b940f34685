"""Working objects to the newest schema (`store_…`) and back (`load_…`).

The schema says which fields are stored, and each is copied from or to the working attribute of its name. This is the
only place that knows both, so a working class can be renamed or rebuilt here without changing the format.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from msgspec import Struct

from streamtar.core.columns import Batch, Column
from streamtar.core.columns.pools import Pooled
from streamtar.core.goals import Goal
from streamtar.core.reports import Drift, Retired
from streamtar.core.settings import Settings
from streamtar.drift.monitor import Monitor
from streamtar.drift.reference import ReferenceModel
from streamtar.engine.sources import Shard, marks_of
from streamtar.engine.stream import Stream
from streamtar.engine.view import View
from streamtar.history.clock import Dates
from streamtar.history.pinned import Pinned
from streamtar.history.timeline import Slice, Timeline
from streamtar.history.watches import Watch
from streamtar.storage import v2
from streamtar.storage.arrays import load_codes, load_floats, load_labels, load_rows, store_array, store_labels
from streamtar.storage.checks import stream_checks
from streamtar.summary.extremes import Extremes
from streamtar.summary.numbers import NumberTable
from streamtar.summary.sample import Sample
from streamtar.summary.summary import Summary
from streamtar.summary.tables import FieldTable, Tables
from streamtar.summary.texts import TextTable

Source = TypeVar("Source")
Converted = TypeVar("Converted")

# The working classes whose attributes are the fields of their part of the schema.
PARTS: dict[type, type[Struct]] = {
    Goal: v2.GoalV2,
    NumberTable: v2.NumberTableV2,
    TextTable: v2.TextTableV2,
    FieldTable: v2.FieldTableV2,
    Tables: v2.TablesV2,
    Extremes: v2.ExtremesV2,
    Sample: v2.SampleV2,
    Summary: v2.SummaryV2,
    Dates: v2.DatesV2,
    Slice: v2.SliceV2,
    Timeline: v2.TimelineV2,
    Pinned: v2.PinnedV2,
    Watch: v2.WatchV2,
    Drift: v2.DriftV2,
    ReferenceModel: v2.ReferenceModelV2,
    Monitor: v2.MonitorV2,
    Retired: v2.RetiredV2,
    Shard: v2.ShardV2,
}
WORKING = {part: kind for kind, part in PARTS.items()}


class Form(NamedTuple):
    """How objects of one class are stored: their record's tag, and the conversions to that record and back."""

    tag: str
    store: Callable[[Any], Struct]
    load: Callable[[Any], Any]


def _optional(convert: Callable[[Source], Converted], value: Source | None) -> Converted | None:
    return None if value is None else convert(value)


# Events. Every post to the service passes through here, so their fields are spelled out.


def store_batch(batch: Batch) -> v2.BatchV2:
    """A batch for the encoder. It shares the batch's memory."""
    return v2.BatchV2(
        outcomes=store_array(batch.outcomes),
        times=store_array(batch.times),
        columns={name: _store_column(column) for name, column in batch.columns.items()},
        counts=_optional(store_array, batch.counts),
    )


def load_batch(stored: v2.BatchV2) -> Batch:
    """A batch in fresh memory."""
    return Batch(
        outcomes=load_floats(stored.outcomes),
        times=load_floats(stored.times),
        columns={name: _load_column(column) for name, column in stored.columns.items()},
        counts=_optional(load_floats, stored.counts),
    )


def _store_column(column: Column) -> v2.ColumnV2:
    rows, cells = column.parts()
    return v2.ColumnV2(
        size=column.size,
        rows=_optional(store_array, rows),
        numbers=_optional(store_array, cells.dense_numbers()),
        codes=_optional(store_array, cells.dense_codes()),
        labels=store_labels(column.labels),
        instants=_optional(store_array, cells.dense_instants()),
    )


def _load_column(stored: v2.ColumnV2) -> Column:
    rows = _optional(load_codes, stored.rows)
    cells = Column(
        size=stored.size if rows is None else rows.size,
        numbers=_optional(load_floats, stored.numbers),
        codes=_optional(load_codes, stored.codes),
        labels=load_labels(stored.labels),
        instants=_optional(load_floats, stored.instants),
    )
    return cells.at(rows, stored.size)


# Everything else


def _store(value: Any) -> Any:
    """Any value that a stream holds, as the schema has it."""
    kind = type(value)
    if kind is np.ndarray:
        return store_array(value)
    if kind in PARTS:
        return PARTS[kind](*[_store(getattr(value, name)) for name in PARTS[kind].__struct_fields__])
    if kind is Batch:
        return store_batch(value)
    if kind is pa.StringArray:
        return store_labels(value)
    if kind in (tuple, list):
        return tuple(map(_store, value))
    return {key: _store(item) for key, item in value.items()} if kind in (dict, Pooled) else value


def _store_record(record: type[Struct], tag: str, working: Any, **stored: Any) -> Struct:
    """A record of a working object's attributes, but for the fields that are given as `stored` already."""
    names = [name for name in record.__struct_fields__ if name != "tag" and name not in stored]
    return record(tag=tag, **stored, **{name: _store(getattr(working, name)) for name in names})


def _load(stored: Any, settings: Settings) -> Any:
    """Any value of the schema, as a stream with these settings holds it."""
    part = type(stored)
    if part is v2.ArrayV2:
        return load_floats(stored)
    if part is v2.SummaryV2:
        return Summary(settings=settings, **_load_fields(stored, settings))
    if part is v2.SampleV2:
        return Sample(ordinals=load_rows(stored.ordinals), **_load_fields(stored, settings, "ordinals"))
    if part is v2.MonitorV2:
        return Monitor(reference=[*map(load_batch, stored.reference)], **_load_fields(stored, settings, "reference"))
    if part in WORKING:
        return WORKING[part](**_load_fields(stored, settings))
    if part is v2.BatchV2:
        return load_batch(stored)
    if part is v2.LabelsV2:
        return load_labels(stored)
    if part is tuple:
        return tuple(_load(item, settings) for item in stored)
    return {key: _load(item, settings) for key, item in stored.items()} if part is dict else stored


def _load_fields(stored: Struct, settings: Settings, *left_out: str) -> dict[str, Any]:
    return {name: _load(getattr(stored, name), settings) for name in stored.__struct_fields__ if name not in left_out}


def _fields(stored: Struct) -> dict[str, Any]:
    return {name: getattr(stored, name) for name in stored.__struct_fields__ if name != "tag"}


_store_settings = partial(_store_record, v2.SettingsV2, "Settings")


def _load_settings(stored: v2.SettingsV2) -> Settings:
    return Settings.of(**_fields(stored) | {"goals": {name: _fields(goal) for name, goal in stored.goals.items()}})


def _store_stream(stream: Stream) -> Struct:
    stream.catch_up()  # waiting events are stored as part of the tail
    return _store_record(v2.StreamV2, "Stream", stream, settings=_store_settings(stream.settings))


def _load_stream(stored: v2.StreamV2) -> Stream:
    stream = Stream(**_load_fields(stored, _load_settings(stored.settings), "tag", "settings", "sources"))
    if not all(stream_checks(stream)):
        raise ValueError("the summary's parts do not fit together")
    unmarked = marks_of(View(stream).summary.sample) if None in stored.sources.values() else ()
    stream.sources = {name: unmarked if marks is None else marks for name, marks in stored.sources.items()}
    return stream


FORMS: dict[type, Form] = {
    Stream: Form("Stream", _store_stream, _load_stream),
    Settings: Form("Settings", _store_settings, _load_settings),
}
