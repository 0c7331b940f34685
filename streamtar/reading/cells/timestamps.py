"""Timestamps: the instant, and the hour and weekday on the clock of the value's own zone."""

from typing import Any, NamedTuple

import numpy as np

from streamtar.core.arrays import Floats, kernel
from streamtar.core.characters import COLON, MINUS, NINE, PLUS, ZERO
from streamtar.core.times import weekday_of

ISO_TIMESTAMP = (
    r"^[0-9]{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])"
    r"(?:[Tt ](?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:[.,][0-9]+)?)?"
    r"(?: ?(?:[Zz]|UTC|[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9]){0,2}))?)?$"
)
DAYS_BEFORE_EPOCH = 719_469  # what `parse_timestamp` counts for 1970-01-01


class Timestamp(NamedTuple):
    """A moment, with the hour and weekday that a clock in its own zone shows."""

    instant: float  # epoch seconds, to the microsecond; NaN for a day that does not exist
    hour: float  # NaN for a bare date
    weekday: float  # Monday is 1


def with_local_time(instants: Floats, local: Floats) -> Floats:
    """The three rows of a `Timestamp`, given also the epoch seconds that a clock in the zone would show."""
    hours = np.floor(local / 3600)
    days = np.floor(hours / 24)
    return np.array([instants, hours - 24 * days, weekday_of(days)])


@kernel
def parse_timestamp(text: Any) -> tuple[float, float, float]:
    """The `Timestamp` of bytes that match ISO_TIMESTAMP.

    Library parsers will not do: they drop the zone, or fail a whole column for one bad cell.
    """

    def two_digits(at: int) -> int:  # as a loop of its own, it would be compiled for each constant `at`
        return int(np.int64(text[at]) * 10 + text[at + 1] - 11 * ZERO)

    year, month, day = two_digits(0) * 100 + two_digits(2), two_digits(5), two_digits(8)
    leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    if year == 0 or day > (28 + leap if month == 2 else 30 + (month + month // 8) % 2):
        return np.nan, np.nan, np.nan
    year -= month <= 2  # count from March, so that a leap day ends its year
    days = year * 365 + year // 4 - year // 100 + year // 400 + (153 * ((month + 9) % 12) + 2) // 5
    days += day - DAYS_BEFORE_EPOCH
    weekday = (days + 3) % 7 + 1.0
    if len(text) == 10:
        return days * 86_400.0, np.nan, weekday
    hour, at, micros, place = two_digits(11), 16, 0, 100_000
    seconds = days * 86_400 + hour * 3600 + two_digits(14) * 60
    if at < len(text) and text[at] == COLON:
        seconds, at = seconds + two_digits(17), 19
    while at < len(text) and text[at] != PLUS and text[at] != MINUS:
        if ZERO <= text[at] <= NINE:
            micros, place = micros + int(np.int64(text[at]) - ZERO) * place, place // 10
        at += 1
    unit = 3600 if at < len(text) and text[at] == PLUS else -3600
    at += 1
    while at < len(text):  # the zone's hours, minutes and seconds
        at += 1 if text[at] == COLON else 0
        seconds, unit, at = seconds - two_digits(at) * unit, unit // 60, at + 2
    return (seconds * 1_000_000 + micros) / 1e6, float(hour), weekday


@kernel
def parse_timestamps(offsets: Any, text: Any) -> Floats:
    """The same for each string in the buffers of an Arrow array, with shape (3, strings)."""
    timestamps = np.empty((3, len(offsets) - 1))
    for row in range(len(offsets) - 1):
        timestamps[0, row], timestamps[1, row], timestamps[2, row] = parse_timestamp(
            text[offsets[row] : offsets[row + 1]]
        )
    return timestamps
