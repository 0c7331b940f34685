"""Times in any form, and the parts of them that are attributes.

Readers turn ISO 8601 and native timestamps into instants, and add their hour and weekday on arrival. Every other time
stays the number or text that it was sent as, and is read here when a question needs it.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from streamtar.core.arrays import Floats, Labels, group
from streamtar.core.columns import Batch
from streamtar.core.dates import hour_of_day, parse_date

TIME_PARTS = ("hour", "weekday", "month", "date")  # a time `ts` yields `ts.hour` and so on. A date is 20240314
DAY = 86_400  # seconds
FIRST_SECOND, LAST_SECOND = -62_135_596_800, 253_402_300_800  # of the years 1 to 9999
EPOCH_UNIT_BOUNDS = (1e11, 1e14, 1e17)  # 1e11 is the year 5138 in seconds, and 1973 in milliseconds
COMPACT_DATES = (19_900_101, 20_500_101)  # as epoch seconds, these would lie in August 1970
SERIAL_DATES = (32_874, 54_789)  # the same years, in a spreadsheet's count of days
SERIAL_OF_1970 = 25_569
# A small number may as well count seconds from the start of a run, so only a name makes it a spreadsheet's date.
DATE_NAME = re.compile(
    r"(?i:date|datum|fecha|(^|[\W_])(day|when|created|updated)($|[\W_])|[ _](at|on)$)|[a-z](At|Day)$"
)
MAX_REMEMBERED = 2**16  # texts: two samples' worth, so that a poll parses only the new ones

is_nanoseconds = re.compile(r"[12][0-9]{18}").fullmatch  # since 1970; readers keep an integer of this size as text


@dataclass(frozen=True, slots=True)
class Times:
    """What some cells say of a time. Each array has NaN where a cell does not say that much."""

    instants: Floats  # epoch seconds
    days: Floats  # since 1970-01-01, on the clock of the value's own zone
    hours: Floats  # on that clock

    @classmethod
    def of(cls, events: Batch, name: str, day_first: bool | None = None) -> "Times":
        """The times in a field. Unless `day_first` is given, its own cells settle the order of day and month."""
        column = events.column(name)
        found = np.full((3, len(events)), np.nan)
        if (instants := column.dense_instants()) is not None:
            found[0], found[1] = instants, np.floor(instants / DAY)
            if (hours := events.column(f"{name}.hour").dense_numbers()) is not None:
                found[2] = hours
            if (weekdays := events.column(f"{name}.weekday").dense_numbers()) is not None:
                ahead = (weekdays - weekday_of(found[1]) + 1) % 7 - 1  # the zone's day may be the one before or after
                found[1] += np.where(ahead <= 1, ahead, 0)
        if (numbers := column.dense_numbers()) is not None:
            times = cls.of_numbers(numbers, name)
            found = np.fmax(found, np.array([times.instants, times.days, times.hours]))
        if (codes := column.dense_codes()) is not None:
            order = day_order(column.labels) if day_first is None else day_first
            read = [read_time(label, order) for label in column.labels.to_pylist()]
            found = np.fmax(found, np.array([*read, _NO_TIME]).T[:, codes])
        return cls(*found)

    @classmethod
    def of_numbers(cls, numbers: Floats, name: str) -> "Times":
        """Times in UTC, told apart by size: epoch seconds down to nanoseconds, dates like 20240314, and serial dates.

        >>> Times.of_numbers(np.array([1710435900000, 20240314, 45365.5]), "day").part("date")
        array([20240314., 20240314., 20240314.])
        """
        sizes = np.abs(numbers)
        seconds = numbers / 1000.0 ** np.searchsorted(EPOCH_UNIT_BOUNDS, sizes, side="right")
        seconds[np.abs(seconds) >= LAST_SECOND] = np.nan
        dates = np.empty(0, np.int64)
        if len(small := np.flatnonzero(sizes < COMPACT_DATES[1])):
            dates = small[numbers[small] >= COMPACT_DATES[0]]
            days = days_of(numbers[dates])
            is_real = _calendar(days)[1] == numbers[dates]
            dates = dates[is_real]
            seconds[dates] = days[is_real] * DAY
            if DATE_NAME.search(name):
                serials = small[(numbers[small] >= SERIAL_DATES[0]) & (numbers[small] < SERIAL_DATES[1])]
                seconds[serials] = np.round((numbers[serials] - SERIAL_OF_1970) * DAY)
        hours = np.floor(seconds / 3600)
        days = np.floor(hours / 24)
        hours -= 24 * days
        hours[dates] = np.nan
        return cls(seconds, days, hours)

    def part(self, part: str) -> Floats:
        """One of `TIME_PARTS`, for each cell."""
        if part == "hour":
            return self.hours
        if part == "weekday":
            return weekday_of(self.days)
        codes, days = group(self.days)  # the calendar is slow, and days are few
        return np.append(_calendar(days)[part == "date"], np.nan).take(codes)


def weekday_of(days: Floats) -> Floats:
    """Monday is 1. Day 0, 1970-01-01, was a Thursday."""
    weekdays: Floats = days + 4 - 7 * np.floor((days + 3) / 7)
    return weekdays


def days_of(dates: Floats) -> Floats:
    """Days since 1970-01-01, of the first real date from each number on.

    >>> days_of(np.array([19700201, 19700150, 19700200]))
    array([31., 31., 31.])
    """
    whole = np.ceil(dates).astype(np.int64)
    month = whole // 100 % 100
    months = (whole // 10_000 - 1970) * 12 + np.clip(month - 1, 0, 12)
    first, following = (np.asarray(months + ahead).astype("M8[M]").astype("M8[D]").astype(float) for ahead in (0, 1))
    days: Floats = np.minimum(
        first + np.where((month >= 1) & (month <= 12), np.maximum(whole % 100 - 1, 0), 0), following
    )
    return days


def date_text(date: float, days_later: int = 0) -> str:
    """In ISO 8601, the first real date from a number like 20240314 on."""
    return str(np.datetime64(int(days_of(np.array([date]))[0]) + days_later, "D"))


def day_order(labels: Labels) -> bool | None:
    """Whether these texts put the day before the month, if their numbers past 12 agree on that."""
    shown = {_order_shown(label) for label in labels.to_pylist()} - {None}
    return shown.pop() if len(shown) == 1 else None


def are_in_doubt(labels: Labels) -> bool:
    """Whether some of these texts is a date whose form does not say which part is the day."""
    return any(date and date.unordered for date in map(parse_date, labels.to_pylist()))


_NO_TIME = (np.nan, np.nan, np.nan)


@lru_cache(MAX_REMEMBERED)
def read_time(text: str, day_first: bool | None) -> tuple[float, float, float]:
    """A text's instant, day and hour, as in `Times`. A date in doubt, or without a year, gives only its hour."""
    if is_nanoseconds(text):
        seconds = int(text) / 1e9
        return seconds, seconds // DAY, seconds % DAY // 3600
    date = parse_date(text)
    if date is None:
        hour = hour_of_day(text)
        return _NO_TIME if hour is None else (np.nan, np.nan, hour)
    hour_shown = float(date.time[1:3]) if date.time else np.nan
    if date.year and not (date.unordered and day_first is None):
        with suppress(ValueError):
            moment = datetime.fromisoformat(date.iso(bool(day_first)))
            local = moment.replace(tzinfo=UTC).timestamp()
            return moment.timestamp() if moment.tzinfo else local, local // DAY, hour_shown
        return _NO_TIME
    return np.nan, np.nan, hour_shown if hour_shown < 24 else np.nan


@lru_cache(MAX_REMEMBERED)
def _order_shown(text: str) -> bool | None:
    date = parse_date(text)
    return date.day_first if date else None


def _calendar(days: Floats) -> tuple[Floats, Floats]:
    """Each day's month, and its date as a number."""
    dates = np.nan_to_num(days).astype(np.int64).astype("M8[D]")
    months = dates.astype("M8[M]")
    years, month = np.divmod(months.astype(np.int64), 12)
    number = (years + 1970) * 10_000 + (month + 1) * 100 + (dates - months).astype(np.int64) + 1
    return np.where(np.isnan(days), np.nan, month + 1), np.where(np.isnan(days), np.nan, number)
