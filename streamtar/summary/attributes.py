"""A summary's attributes: its fields with their types settled, and those that are derived from them.

A derived attribute costs nothing on arrival. Its table is tallied from the sample, so it is exact only while the sample
holds every event, and a stream that keeps no sample has none.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch, Column
from streamtar.core.derived import ROUTE, column_of, filled, routes
from streamtar.core.times import TIME_PARTS, Times, day_order
from streamtar.summary.fields import Field
from streamtar.summary.inference import FieldType
from streamtar.summary.summary import MAX_BINS, MAX_CATEGORIES, Summary
from streamtar.summary.tables import FieldTable, Tables

FINER_TIMES = "its field has times of day, and windows ask about stretches of those"


class FieldReader:
    """Reads the fields of a summary's `tables`, whose outcomes lie between the lows and highs of `clip`, if given."""

    def __init__(self, summary: Summary, tables: Tables, clip: tuple[Floats, Floats] | None = None) -> None:
        self.summary, self.tables, self.clip = summary, tables, clip
        self.settings, self.events = summary.settings, summary.sample.events

    def settle(self) -> dict[str, Field]:
        """Every attribute, typed by these events."""
        fields = {}
        for name, table in self.tables.fields.items():
            field = Field.of(name, table, self.settings.types.get(name), self.events.column(name))
            # Durations that hardly repeat have been evicted from the table of texts.
            lost = (
                field.type == "number"
                and field.has_durations
                and table.texts
                and table.texts.floor
                and len(self.events)
            )
            fields[name] = self._tallied(field, field.sampled) if lost else field
        for source in list(fields.values()) if len(self.events) else ():
            fields |= {field.name: field for field in self._derived(source, fields)}
        return fields

    def like(self, whole: Mapping[str, Field], sampled: Mapping[str, Column] | None = None) -> dict[str, Field]:
        """The attributes of `whole`, read as they are there. `sampled` has their cells, if already read."""
        absent, fields = FieldTable(None, None, 0.0, self.tables.total), {}
        for name, field in whole.items():
            if sampled:
                cells = sampled[name]
            else:
                cells = column_of(self.events, name, field.day_first) if field.source else self.events.column(name)
            table = self.tables.fields.get(name, absent)
            fields[name] = self._tallied(field, field.clean(cells)) if field.from_sample else field.within(table, cells)
        return fields

    def _derived(self, source: Field, fields: Mapping[str, Field]) -> Iterator[Field]:
        if source.type == "timestamp":
            yield from self._time_parts(source, fields)
        elif source.has_paths and self._is_wanted(name := f"{source.name}.{ROUTE}") and name not in fields:
            yield self._new(name, routes(source.sampled), source)

    def _time_parts(self, source: Field, fields: Mapping[str, Field]) -> Iterator[Field]:
        cells, day_first = self.events.column(source.name), self.settings.day_first
        day_first = day_order(cells.labels) if day_first is None else day_first
        times = Times.of(self.events, source.name, day_first)
        has_hours = np.fmax.reduce(times.hours) > np.fmin.reduce(times.hours)
        for part in TIME_PARTS:
            name = f"{source.name}.{part}"
            stored, numbers = self.events.column(name), times.part(part)
            adds = not len(stored.labels) and (~np.isnan(numbers) & ~stored.present()).any()
            if adds and self._is_wanted(name):
                unused = FINER_TIMES if has_hours and part in ("month", "date") else None
                field = self._new(name, filled(stored, numbers), source)
                yield replace(field, day_first=day_first, set_aside=unused, is_stored=name in fields)

    def _is_wanted(self, name: str) -> bool:
        return name not in self.settings.ignore and name not in self.settings.goals

    def _new(self, name: str, cells: Column, source: Field) -> Field:
        kind: FieldType = "number" if cells.dense_numbers() is not None else "category"
        blank = FieldTable(None, None, 0.0, self.tables.total)
        field = Field(name, kind, False, blank, False, cells, source=source.name, is_stored=False)
        field = self._tallied(field, cells)
        return replace(field, offers_values=not field.identifies_events or kind == "number")

    def _tallied(self, field: Field, cells: Column) -> Field:
        """The field with a table of its sampled cells, each weighted by the events that it stands for."""
        summary, sample = self.summary, self.summary.sample
        outcomes = np.clip(self.events.outcomes, *self.clip) if self.clip else self.events.outcomes
        weights = sample.weights * (summary.events / max(sample.weights.sum(), 1))
        tables = summary.tally(Batch(outcomes, self.events.times, {field.name: cells}), self.tables.centre, weights)
        table = FieldTable.merge([tables.fields[field.name]], MAX_BINS, MAX_CATEGORIES)
        return replace(field, from_sample=True, estimated=bool(sample.threshold)).within(table, cells)
