"""The time field, whose cells are read as times in whatever form they come."""

from datetime import UTC, datetime

import numpy as np

from streamtar.core.dates import parse_date
from streamtar.core.times import DAY, Times, read_time, weekday_of
from streamtar.reading.cells.typed import TypedCells


def read_time_field(typed: TypedCells, name: str, day_first: bool | None, arrival: float) -> TypedCells:
    """The cells as timestamps. A text that is only part of a time stays a text, and any other cell is missing."""
    found = [] if typed.timestamps is None else [typed.timestamps]
    codes = None
    if typed.numbers is not None:
        times = Times.of_numbers(typed.numbers, name)
        found.append(np.array([times.instants, times.hours, weekday_of(times.days)]))
    if typed.codes is not None:
        labels = typed.labels.to_pylist()
        instants, days, hours = np.array([*(read_time(label, day_first) for label in labels), (np.nan,) * 3]).T
        is_partial = np.zeros(len(instants), bool)
        for at in np.flatnonzero(np.isnan(instants[:-1])):
            date = parse_date(labels[at])
            if date and not date.year:
                instants[at] = _latest(date.iso(), arrival)
            is_partial[at] = np.isnan(instants[at]) and (not np.isnan(hours[at]) or bool(date and date.unordered))
        found.append(np.array([instants, np.where(is_partial, np.nan, hours), weekday_of(days)])[:, typed.codes])
        codes = np.where(is_partial[typed.codes], typed.codes, -1)
    timestamps = found[0] if len(found) == 1 else np.fmax.reduce(found)
    return TypedCells(typed.size, codes=codes, labels=typed.labels, timestamps=timestamps)


def _latest(yearless: str, arrival: float) -> float:
    """The last instant, up to a day past `arrival`, that a syslog time may mean. Its weekday stays unknown."""
    this_year = datetime.fromtimestamp(arrival + DAY, UTC).year
    instants = (read_time(f"{year}{yearless}", None)[0] for year in range(this_year, this_year - 5, -1))
    return next((instant for instant in instants if instant <= arrival + DAY), np.nan)
