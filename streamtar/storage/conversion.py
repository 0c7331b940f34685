"""Working objects to the newest schema (`store_…`) and back (`load_…`), field by field.

This is the only place that knows both, so a working class can be renamed or rebuilt without changing the format.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from streamtar.core.columns import Batch, Column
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


class Form(NamedTuple):
    """How objects of one class are stored: their record's tag, and the conversions to that record and back."""

    tag: str
    store: Callable[[Any], Struct]
    load: Callable[[Any], Any]


def _optional(convert: Callable[[Source], Converted], value: Source | None) -> Converted | None:
    return None if value is None else convert(value)


# Settings


def _store_settings(settings: Settings) -> v2.SettingsV2:
    return v2.SettingsV2(
        tag="Settings",
        goals={
            name: v2.GoalV2(
                direction=goal.direction,
                bounds=goal.bounds,
                best=goal.best,
                classes=goal.classes,
                avoid=goal.avoid,
                seek=goal.seek,
            )
            for name, goal in settings.goals.items()
        },
        ignore=settings.ignore,
        types=settings.types,
        time_field=settings.time_field,
        sample_size=settings.sample_size,
        pseudocount=settings.pseudocount,
        timeline_mb=settings.timeline_mb,
        weight_field=settings.weight_field,
        per=settings.per,
        day_first=settings.day_first,
        decimal_mark=settings.decimal_mark,
        max_rare_fields=settings.max_rare_fields,
    )


def _load_settings(stored: v2.SettingsV2) -> Settings:
    return Settings.of(
        goals={
            name: {
                "direction": goal.direction,
                "bounds": goal.bounds,
                "best": goal.best,
                "classes": goal.classes,
                "avoid": goal.avoid,
                "seek": goal.seek,
            }
            for name, goal in stored.goals.items()
        },
        ignore=stored.ignore,
        types=stored.types,
        time_field=stored.time_field,
        sample_size=stored.sample_size,
        pseudocount=stored.pseudocount,
        timeline_mb=stored.timeline_mb,
        weight_field=stored.weight_field,
        per=stored.per,
        day_first=stored.day_first,
        decimal_mark=stored.decimal_mark,
        max_rare_fields=stored.max_rare_fields,
    )


# Events. Every post to the service passes through here.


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


# Summaries


def _store_numbers(table: NumberTable) -> v2.NumberTableV2:
    return v2.NumberTableV2(level=table.level, edges=store_array(table.edges), sums=store_array(table.sums))


def _load_numbers(stored: v2.NumberTableV2) -> NumberTable:
    return NumberTable(level=stored.level, edges=load_floats(stored.edges), sums=load_floats(stored.sums))


def _store_texts(table: TextTable) -> v2.TextTableV2:
    return v2.TextTableV2(
        labels=store_labels(table.labels),
        sums=store_array(table.sums),
        slack=store_array(table.slack),
        floor=table.floor,
        evicted=store_array(table.evicted),
    )


def _load_texts(stored: v2.TextTableV2) -> TextTable:
    return TextTable(
        labels=load_labels(stored.labels),
        sums=load_floats(stored.sums),
        slack=load_floats(stored.slack),
        floor=stored.floor,
        evicted=load_floats(stored.evicted),
    )


def _store_field(table: FieldTable) -> v2.FieldTableV2:
    return v2.FieldTableV2(
        numbers=_optional(_store_numbers, table.numbers),
        texts=_optional(_store_texts, table.texts),
        instants=table.instants,
        missing=store_array(table.missing),
    )


def _load_field(stored: v2.FieldTableV2) -> FieldTable:
    return FieldTable(
        numbers=_optional(_load_numbers, stored.numbers),
        texts=_optional(_load_texts, stored.texts),
        instants=stored.instants,
        missing=load_floats(stored.missing),
    )


def _store_tables(tables: Tables) -> v2.TablesV2:
    return v2.TablesV2(
        centre=store_array(tables.centre),
        total=store_array(tables.total),
        fields={name: _store_field(table) for name, table in tables.fields.items()},
    )


def _load_tables(stored: v2.TablesV2) -> Tables:
    return Tables(
        centre=load_floats(stored.centre),
        total=load_floats(stored.total),
        fields={name: _load_field(table) for name, table in stored.fields.items()},
    )


def _store_sample(sample: Sample) -> v2.SampleV2:
    return v2.SampleV2(
        events=store_batch(sample.events),
        ordinals=store_array(sample.ordinals),
        importances=store_array(sample.importances),
        priorities=store_array(sample.priorities),
        threshold=sample.threshold,
    )


def _load_sample(stored: v2.SampleV2) -> Sample:
    return Sample(
        events=load_batch(stored.events),
        ordinals=load_rows(stored.ordinals),
        importances=load_floats(stored.importances),
        priorities=load_floats(stored.priorities),
        threshold=stored.threshold,
    )


def _store_summary(summary: Summary) -> v2.SummaryV2:
    return v2.SummaryV2(
        events=summary.events,
        rows=summary.rows,
        tables=_store_tables(summary.tables),
        extremes=v2.ExtremesV2(ends=store_array(summary.extremes.ends)),
        held=store_batch(summary.held),
        sample=_store_sample(summary.sample),
        clamped=store_array(summary.clamped),
        exact=summary.exact,
    )


def _load_summary(stored: v2.SummaryV2, settings: Settings) -> Summary:
    return Summary(
        settings=settings,
        events=stored.events,
        tables=_load_tables(stored.tables),
        extremes=Extremes(ends=load_floats(stored.extremes.ends)),
        held=load_batch(stored.held),
        sample=_load_sample(stored.sample),
        clamped=load_floats(stored.clamped),
        exact=stored.exact,
        rows=stored.rows,
    )


# History


def _store_dates(dates: Dates) -> v2.DatesV2:
    return v2.DatesV2(
        timed=dates.timed,
        marks=store_array(dates.marks),
        newest=store_array(dates.newest),
        last=store_array(dates.last),
    )


def _load_dates(stored: v2.DatesV2) -> Dates:
    return Dates(
        timed=stored.timed,
        marks=load_floats(stored.marks),
        newest=load_floats(stored.newest),
        last=load_floats(stored.last),
    )


def _store_slice(part: Slice) -> v2.SliceV2:
    return v2.SliceV2(
        first=part.first,
        summary=_store_summary(part.summary),
        dates=_store_dates(part.dates),
        thinned=part.thinned,
    )


def _load_slice(stored: v2.SliceV2, settings: Settings) -> Slice:
    return Slice(
        first=stored.first,
        summary=_load_summary(stored.summary, settings),
        dates=_load_dates(stored.dates),
        thinned=stored.thinned,
    )


def _store_pinned(pinned: Pinned) -> v2.PinnedV2:
    return v2.PinnedV2(text=pinned.text, na_is_a_value=pinned.na_is_a_value, day_first=pinned.day_first)


def _load_pinned(stored: v2.PinnedV2) -> Pinned:
    return Pinned(text=stored.text, na_is_a_value=stored.na_is_a_value, day_first=stored.day_first)


def _store_watch(watch: Watch) -> v2.WatchV2:
    return v2.WatchV2(
        treatment=_store_pinned(watch.treatment),
        toward=watch.toward,
        since=watch.since,
        centre=store_array(watch.centre),
        sums=store_array(watch.sums),
        times=store_array(watch.times),
        ends=store_array(watch.ends),
        stride=watch.stride,
        events=watch.events,
        count_squares=watch.count_squares,
    )


def _load_watch(stored: v2.WatchV2) -> Watch:
    return Watch(
        treatment=_load_pinned(stored.treatment),
        toward=stored.toward,
        since=stored.since,
        centre=load_floats(stored.centre),
        sums=load_floats(stored.sums),
        times=load_floats(stored.times),
        ends=load_floats(stored.ends),
        stride=stored.stride,
        count_squares=stored.count_squares,
        events=stored.events,
    )


# Drift


def _store_drift(drift: Drift) -> v2.DriftV2:
    return v2.DriftV2(
        event=drift.event,
        time=drift.time,
        signal=drift.signal,
        treatment=drift.treatment,
        new_treatment=drift.new_treatment,
    )


def _load_drift(stored: v2.DriftV2) -> Drift:
    return Drift(
        event=stored.event,
        time=stored.time,
        signal=stored.signal,
        treatment=stored.treatment,
        new_treatment=stored.new_treatment,
    )


def _store_model(model: ReferenceModel) -> v2.ReferenceModelV2:
    return v2.ReferenceModelV2(
        lows=store_array(model.lows),
        highs=store_array(model.highs),
        mean=model.mean,
        deviation=model.deviation,
        treatment=_optional(_store_pinned, model.treatment),
        share=model.share,
        effect=model.effect,
    )


def _load_model(stored: v2.ReferenceModelV2) -> ReferenceModel:
    return ReferenceModel(
        lows=load_floats(stored.lows),
        highs=load_floats(stored.highs),
        mean=stored.mean,
        deviation=stored.deviation,
        treatment=_optional(_load_pinned, stored.treatment),
        share=stored.share,
        effect=stored.effect,
    )


def _store_monitor(monitor: Monitor) -> v2.MonitorV2:
    return v2.MonitorV2(
        seen=monitor.seen,
        events=monitor.events,
        changes=tuple(map(_store_drift, monitor.changes)),
        model=_optional(_store_model, monitor.model),
        eras=store_array(monitor.eras),
        open_era=store_array(monitor.open_era),
        reference=tuple(map(store_batch, monitor.reference)),
        reference_start=monitor.reference_start,
        reference_size=monitor.reference_size,
    )


def _load_monitor(stored: v2.MonitorV2) -> Monitor:
    return Monitor(
        seen=stored.seen,
        events=stored.events,
        changes=tuple(map(_load_drift, stored.changes)),
        model=_optional(_load_model, stored.model),
        eras=load_floats(stored.eras),
        open_era=load_floats(stored.open_era),
        reference=list(map(load_batch, stored.reference)),
        reference_start=stored.reference_start,
        reference_size=stored.reference_size,
    )


# Streams


def _store_retired(retired: Retired) -> v2.RetiredV2:
    return v2.RetiredV2(fields=retired.fields, values=retired.values, examples=retired.examples)


def _load_retired(stored: v2.RetiredV2) -> Retired:
    return Retired(fields=stored.fields, values=stored.values, examples=stored.examples)


def _store_shard(shard: Shard) -> v2.ShardV2:
    return v2.ShardV2(
        summary=_store_summary(shard.summary),
        skipped=shard.skipped,
        sources=dict(shard.sources),
        retired=_optional(_store_retired, shard.retired),
    )


def _load_shard(stored: v2.ShardV2, settings: Settings) -> Shard:
    return Shard(
        summary=_load_summary(stored.summary, settings),
        skipped=stored.skipped,
        sources=stored.sources,
        retired=_optional(_load_retired, stored.retired),
    )


def _store_stream(stream: Stream) -> v2.StreamV2:
    stream.catch_up()  # waiting events are stored as part of the tail
    return v2.StreamV2(
        tag="Stream",
        settings=_store_settings(stream.settings),
        summary=_store_summary(stream.summary),
        tail=store_batch(stream.tail),
        entrants=tuple(map(_store_sample, stream.entrants)),
        closed=stream.closed,
        block=stream.block,
        timeline=v2.TimelineV2(slices=tuple(map(_store_slice, stream.timeline.slices))),
        monitor=_store_monitor(stream.monitor),
        watches=tuple(map(_store_watch, stream.watches)),
        skipped=stream.skipped,
        retired=_optional(_store_retired, stream.retired),
        sources=dict(stream.sources),
        shards={name: _store_shard(shard) for name, shard in stream.shards.items()},
    )


def _load_stream(stored: v2.StreamV2) -> Stream:
    settings = _load_settings(stored.settings)
    stream = Stream(
        summary=_load_summary(stored.summary, settings),
        tail=load_batch(stored.tail),
        entrants=tuple(map(_load_sample, stored.entrants)),
        closed=stored.closed,
        block=stored.block,
        timeline=Timeline(slices=tuple(_load_slice(part, settings) for part in stored.timeline.slices)),
        monitor=_load_monitor(stored.monitor),
        watches=tuple(map(_load_watch, stored.watches)),
        skipped=stored.skipped,
        retired=_optional(_load_retired, stored.retired),
        shards={name: _load_shard(shard, settings) for name, shard in stored.shards.items()},
    )
    if not all(stream_checks(stream)):
        raise ValueError("the summary's parts do not fit together")
    unmarked = marks_of(View(stream).summary.sample) if None in stored.sources.values() else ()
    stream.sources = {name: unmarked if marks is None else marks for name, marks in stored.sources.items()}
    return stream


FORMS: dict[type, Form] = {
    Stream: Form("Stream", _store_stream, _load_stream),
    Settings: Form("Settings", _store_settings, _load_settings),
}
