"""Typed events as an Arrow body, which the service reads back to the same cells.

So dicts, frames and files of any size share one way out, and ignored fields never leave the sender.
"""

from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch, Column
from streamtar.core.goals import Goal
from streamtar.core.settings import Settings
from streamtar.core.spelling import spell
from streamtar.core.times import DAY, FIRST_SECOND, LAST_SECOND
from streamtar.history.windows import EPOCH

ARROW = "application/vnd.apache.arrow.stream"


def to_arrow(events: Batch, settings: Settings) -> bytes:
    """The events, with their outcomes under the names of the goals, as an Arrow IPC stream."""
    events = events.compact()
    arrays = {name: _cells(column, events.column(f"{name}.hour")) for name, column in events.columns.items()}
    for (name, goal), outcomes in zip(settings.goals.items(), events.outcomes.T, strict=True):
        if not goal.condition:  # the service works a condition out again
            arrays[name] = _outcomes(goal, events.totals(outcomes) if settings.per else outcomes)
    if settings.count_field:
        arrays[settings.count_field] = pa.array(events.dense_counts())
    arrays = arrays or {settings.outcome_fields[0]: pa.nulls(len(events))}  # a table without columns has no rows
    table, body = pa.table(arrays), pa.BufferOutputStream()
    with pa.ipc.new_stream(body, table.schema) as writer:
        writer.write_table(table)
    return bytes(body.getvalue())


def _outcomes(goal: Goal, outcomes: Floats) -> Any:
    if goal.direction:
        return pa.array(outcomes, from_pandas=True)
    return _coded(np.nan_to_num(outcomes, nan=-1).astype(np.int32), pa.array(goal.ranked_labels))


def _cells(column: Column, hours: Column) -> Any:
    """A timestamp goes in UTC: its hour and weekday, on its own clock, are columns of their own by now."""
    numbers, texts, instants = column.dense_numbers(), column.dense_codes(), column.dense_instants()
    if texts is None and instants is None:
        return pa.array(numbers, from_pandas=True)
    codes = np.full(column.size, -1, np.int32) if texts is None else texts.copy()
    labels = [column.labels]

    def add(values: Floats, spelling: Any) -> None:
        rows = np.flatnonzero(~np.isnan(values))
        distinct, places = np.unique(values[rows], return_inverse=True)
        codes[rows] = sum(map(len, labels)) + places
        labels.append(pa.array(map(spelling, distinct.tolist()), pa.string()))

    if instants is not None:
        is_date = ~hours.present() & (instants % DAY == 0)  # as a timestamp, it would gain an hour
        if numbers is None and texts is None and not is_date.any():
            absent = np.isnan(instants)
            micros = np.round(np.nan_to_num(instants) * 1e6).astype(np.int64)
            return pa.array(micros, pa.timestamp("us"), mask=absent)
        add(np.where(is_date, instants, np.nan), lambda instant: str(_moment(instant).date()))
        add(np.where(is_date, np.nan, instants), lambda instant: _moment(instant).isoformat())
    if numbers is not None:
        add(numbers, spell)
    return _coded(codes, pa.concat_arrays(labels))


def _moment(instant: float) -> datetime:
    """Epoch seconds as a datetime, clamped to the years that ISO 8601 text can spell."""
    return EPOCH + timedelta(seconds=min(max(instant, FIRST_SECOND), LAST_SECOND - 1))


def _coded(codes: Any, labels: Any) -> Any:
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), labels)
