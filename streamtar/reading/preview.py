"""The fields that a body holds, for someone who has yet to choose a stream's settings."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from streamtar.core.columns import Column
from streamtar.core.settings import Settings
from streamtar.core.spelling import NA, spell
from streamtar.errors import InputError
from streamtar.reading import formats
from streamtar.reading.arrow.decoding import refusing
from streamtar.reading.assembly import Assembly
from streamtar.reading.bodies import raw_batches
from streamtar.reading.containers import unwrap_body
from streamtar.reading.limits import DEFAULT_LIMITS, Limits
from streamtar.reading.roles import Roles

MAX_VALUES = 20  # of each field; enough to pick a best class from


@dataclass(frozen=True, slots=True)
class FieldPreview:
    """One field of a body's first rows."""

    name: str
    type: Literal["number", "category", "timestamp"]  # of most of its cells
    values: list[str]  # the commonest first


def preview_body(data: bytes, goal: str | None = None, limits: Limits = DEFAULT_LIMITS) -> list[FieldPreview]:
    """The fields of a body's first rows. A `goal` finds the header, sheet or envelope, as it does in `read_body`.

    >>> preview_body(b"Sales, May\\nshop;price\\nA;1,5\\nB;2\\nB;2\\n")[1]
    FieldPreview(name='price', type='number', values=['2', '1.5'])
    """
    try:
        return _fields(data, goal, None, limits)
    except InputError:  # perhaps only a number is in doubt, which its sender can settle once it sees the fields
        return _fields(data, goal, ".", limits)


def _fields(data: bytes, goal: str | None, decimal_mark: str | None, limits: Limits) -> list[FieldPreview]:
    no_goal = Roles(Settings.without_goal(decimal_mark=decimal_mark), goals_required=False)
    roles = Roles(Settings.of(goals={goal: "min"}, decimal_mark=decimal_mark)) if goal else no_goal
    data = unwrap_body(data, None, roles.settings.outcome_fields, limits)
    with refusing(f"the {(formats.binary_format(data) or 'text').title()} body"):
        raw = next(raw_batches(data, None, None, roles, limits), None) if data else None
        if raw is None:
            return []
        raw.roles = no_goal  # so that the goal is a field like the others
        cells = Assembly(raw, arrival=0).placed
        return [_preview(name, placed.column()) for name, placed in cells.items() if name in raw.names]


def _preview(name: str, column: Column) -> FieldPreview:
    _, cells = column.parts()
    numbers, instants = (
        np.empty(0) if array is None else array[~np.isnan(array)]
        for array in (cells.dense_numbers(), cells.dense_instants())
    )
    codes = cells.dense_codes()
    labels = [] if codes is None else [(cells.labels[code].as_py(), n) for code, n in _commonest(codes[codes >= 0])]
    texts = [(label, count) for label, count in labels if label != NA]
    counted = sorted([*texts, *((spell(number), n) for number, n in _commonest(numbers))], key=lambda pair: -pair[1])
    values = [value for value, _ in counted[:MAX_VALUES]]
    others = int(cells.present().sum()) - dict(labels).get(NA, 0) - len(numbers) - len(instants)
    if len(instants) > max(len(numbers), others):
        return FieldPreview(name, "timestamp", values)
    return FieldPreview(name, "number" if len(numbers) >= others else "category", values)


def _commonest(values: np.ndarray) -> list[tuple[float, int]]:
    distinct, counts = np.unique(values, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:MAX_VALUES]
    return list(zip(distinct[order].tolist(), counts[order].tolist(), strict=True))
