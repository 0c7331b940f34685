"""Which rows of a frame meet some conditions, with its cells read as the learner reads them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamtar.core.arrays import Mask
from streamtar.core.columns import Batch, Column
from streamtar.core.conditions import Condition, Interval, Values
from streamtar.core.derived import PARTS
from streamtar.core.settings import Settings
from streamtar.core.spelling import read_number, spell
from streamtar.core.times import TIME_PARTS, are_in_doubt, day_order
from streamtar.errors import InputError, suggest
from streamtar.evidence.evidence import Evidence
from streamtar.history.pinned import Pinned
from streamtar.reading import read_frame
from streamtar.reading.roles import fold, lineage
from streamtar.summary.fields import Field
from streamtar.summary.summary import Summary


def mask(conditions: Sequence[Condition], frame: Any) -> Mask:
    """Which rows meet every condition."""
    frame = frame if hasattr(frame, "__len__") else list(frame)  # it is read more than once
    found = np.ones(len(frame), bool)
    for condition in conditions if len(frame) else ():
        found &= _meets(condition, frame)
    return found


def _meets(condition: Condition, frame: Any) -> Mask:
    """Read the attribute as the learner did. A type that the frame's values do not suggest was declared."""
    name = condition.attribute
    events, field = _read(name, frame, {})
    source, _, part = name.rpartition(".")
    dates = events.column(source).labels
    if part in TIME_PARTS and part != "hour" and day_order(dates) is None and are_in_doubt(dates):
        raise InputError(f"the dates in {source!r} may have their day or their month first; convert them to dates")
    if field and isinstance(condition, Interval) and field.type == "category":
        events, field = _read(name, frame, {name: "number"})
    elif (
        field and isinstance(condition, Values) and (field.table.instants or any(map(_is_respelled, condition.labels)))
    ):
        events, field = _read(name, frame, {name: "category"})
    return Pinned.of([condition], {name: field} if field else {}).mask(events)


def _is_respelled(label: str) -> bool:
    """Whether a value is a number in other than its shortest spelling, which only a category keeps."""
    return (number := read_number(label)) is not None and spell(number) != label


def _read(name: str, frame: Any, types: dict[str, str]) -> tuple[Batch, Field | None]:
    source, _, part = name.rpartition(".")
    settings = Settings.without_goal(ignore=_other_columns(name, frame), types=types, sample_size=0)
    batches = [reading.batch for reading in read_frame(frame, settings, arrival=0, goals_required=False)]
    wanted = {name, source, f"{source}.weekday"} if part in PARTS else {name}
    columns = {one: Column.concat([_column(batch, one) for batch in batches]) for one in wanted}
    events = Batch(np.zeros((columns[name].size, 1)), np.zeros(columns[name].size), columns)
    return events, Evidence(Summary.empty(settings).of_next(events.compact(), 0)).fields.get(name)


def _column(events: Batch, name: str) -> Column:
    """Settings name a field in any letter case, and an attribute is spelled as they spell it."""
    alike = (cells for other, cells in events.columns.items() if fold(other) == fold(name))
    return events.columns.get(name) or next(alike, events.column(name))


def _other_columns(name: str, frame: Any) -> list[str]:
    """The columns that need not be read. A frame that lacks the attribute's is a mistake, unlike a sparse dict."""
    names = getattr(frame, "column_names", None) or getattr(frame, "columns", ())
    if not len(names) or not all(isinstance(other, str) for other in names):
        return []
    names = [*names, *(level for level in getattr(getattr(frame, "index", None), "names", ()) if level)]
    others = [other for other in names if not fold(name).startswith(fold(other))]
    if not any(fold(other) in lineage(fold(name)) or name.startswith(f"{other} (") for other in names):
        raise InputError(f"the frame has no column {name!r}{suggest(name, names)}")
    return [other for other in others if 0 < len(other) <= 256]
