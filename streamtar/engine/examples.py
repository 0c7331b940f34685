"""The kept events behind a treatment, as plain records."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch, Column
from streamtar.core.goals import Goal
from streamtar.core.queries import ExamplesQuery
from streamtar.core.reports import Example
from streamtar.core.settings import Settings
from streamtar.core.spelling import LARGEST_WHOLE
from streamtar.evidence.evidence import Evidence
from streamtar.evidence.outcomes import for_outcome
from streamtar.history.windows import write_time

ARRIVAL = "time"  # the key for when an event arrived, unless it has a field of that name
TRUTHS = {"true": True, "false": False}


def list_examples(evidence: Evidence, query: ExamplesQuery) -> list[Example]:
    """The events of the evidence's context that lie furthest `toward` one side. Among equals, the latest come first."""
    # The ends of a number are also the ends of its tail, and tell more events apart.
    chosen = for_outcome(evidence, query.model_copy(update={"percentile": None}))
    rows = np.unique(chosen.source)
    if not len(rows):
        return []
    outcomes = chosen.summary.sample.events.outcomes[rows]
    if len(chosen.goals) == 1:  # its own values, which bounds do not clamp
        ups = -outcomes[:, 0] if chosen.goals[0].direction == "min" else outcomes[:, 0]
    else:
        ups = chosen.up(outcomes)
    order = np.lexsort([-rows, ups if query.toward == "worst" else -ups])[: query.top]
    events = evidence.summary.sample.events.take(chosen.original(rows[order]))
    fields = dict(_fields(events, evidence.settings, evidence.whole.clock_attributes))
    return [
        {name: values[row] for name, values in fields.items() if values[row] is not None} for row in range(len(events))
    ]


def _fields(events: Batch, settings: Settings, derived: set[str]) -> Iterator[tuple[str, list[Any]]]:
    """Yield each field's values: the time, the goals, the weight, and then the rest."""
    if (clock := settings.time_field or ARRIVAL) not in settings.goals:
        yield clock, list(map(write_time, events.times.tolist()))
    for (name, goal), outcomes in zip(settings.goals.items(), events.outcomes.T, strict=True):
        yield name, _outcomes(goal, events.totals(outcomes) if settings.per else outcomes)
    if settings.count_field:
        yield settings.count_field, list(map(_number, events.dense_counts().tolist()))
    for name, column in events.compact().columns.items():
        if name not in derived:
            yield name, _cells(column)


def _outcomes(goal: Goal, outcomes: Floats) -> list[Any]:
    if goal.direction:
        return list(map(bool if goal.condition else _number, outcomes.tolist()))
    classes = goal.classes or (goal.ranked_labels[0], goal.best)
    return [classes[int(rank)] for rank in outcomes]


def _cells(column: Column) -> list[Any]:
    cells: list[Any] = [None] * column.size
    for values, convert in ((column.dense_numbers(), _number), (column.dense_instants(), write_time)):
        for row, value in enumerate(() if values is None else values.tolist()):
            if not np.isnan(value):
                cells[row] = convert(value)
    codes, labels = column.dense_codes(), column.labels.to_pylist()
    for row, code in enumerate(() if codes is None else codes.tolist()):
        if code >= 0:
            cells[row] = TRUTHS.get(labels[code], labels[code])
    return cells


def _number(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) <= LARGEST_WHOLE else number
