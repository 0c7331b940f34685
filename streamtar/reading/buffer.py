"""Collects single events, to be typed many at a time."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from streamtar.core.settings import Settings
from streamtar.errors import LimitError
from streamtar.reading.assembly import Assembly
from streamtar.reading.cells.scalars import plain
from streamtar.reading.fields import NOT_AN_OBJECT, TOO_DEEP, RawBatch, Unreadable
from streamtar.reading.limits import CHUNK_LIMITS
from streamtar.reading.result import Reading
from streamtar.reading.roles import Roles

TOO_WIDE = "the rows have too many different fields"
IMMUTABLE = frozenset(  # values that need no copy
    {type(None), bool, int, float, str, bytes, date, datetime, timedelta, Decimal}
    | {np.bool_, np.int32, np.int64, np.float32, np.float64}
)
_all_immutable = IMMUTABLE.issuperset


class RecordBuffer:
    """Copies of events, so that the caller may change or reuse its dicts."""

    def __init__(self) -> None:
        self._records: list[Any] = []

    def __len__(self) -> int:
        return len(self._records)

    def append(self, event: Mapping[Any, Any]) -> int:
        """Keep a copy of an event, and return how many are now held."""
        try:
            hash((*event.values(),))  # the quickest proof that it holds no dict, list or array
            self._records.append(event.copy())  # type: ignore[attr-defined]
        except (TypeError, AttributeError, ValueError):
            self._records.append(_snapshot(event))
        return len(self._records)

    def drain(self, settings: Settings, *, arrival: float, goals_required: bool = True) -> Reading:
        """Read the events and forget them. Bad ones are skipped, even if that leaves none."""
        records, self._records = self._records, []
        roles, shed = Roles(settings, goals_required), 1
        while True:
            try:
                raw = RawBatch(len(records), roles, CHUNK_LIMITS)
                raw.add_records(records)
                return Assembly(raw, arrival).reading()
            except LimitError:  # no batch can hold so many fields, so the widest rows go
                widths = [len(record) if type(record) is dict else -1 for record in records]
                for row in np.argsort(widths, kind="stable")[-shed:]:
                    records[row] = Unreadable(TOO_WIDE)
                shed *= 2


def _snapshot(event: Any) -> Any:
    try:
        return _copy(event) if isinstance(event, Mapping) else Unreadable(NOT_AN_OBJECT)
    except RecursionError:
        return Unreadable(TOO_DEEP)


def _copy(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        copy = value.copy()
        for key, inner in value.items():
            if type(inner) not in IMMUTABLE:
                copy[key] = _copy(inner)
        return copy
    if kind is list:
        return value.copy() if _all_immutable(map(type, value)) else list(map(_copy, value))
    return value if kind in IMMUTABLE else _copy(plain(value))
