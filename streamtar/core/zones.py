"""Which time zone some times were written in, from their instants and the hours that their clocks showed."""

from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.times import Times

UTC = 0  # as an offset in minutes
OFFSETS = sorted(
    range(-12 * 60, 14 * 60 + 1, 15), key=lambda minutes: (minutes % 60 > 0, minutes % 30 > 0, abs(minutes))
)
# Many zones share their rules. These are tried first, since every database and every reader knows them.
WELL_KNOWN = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Australia/Sydney"),
)
MAX_CHECKED = 2048  # times, evenly spread: a few a day over a year, which pins down each change of the clocks


def zone_of(times: Times) -> int | str | None:
    """A fixed offset in minutes that fits every time, or else the name of a zone that does, or else None."""
    hours = times.days * 24 + times.hours  # since 1970, on the local clock
    known = np.flatnonzero(~np.isnan(hours + times.instants))
    instants, hours = times.instants[known], hours[known]
    for minutes in OFFSETS:
        if (np.floor((instants + 60 * minutes) / 3600) == hours).all():
            return minutes
    checked = np.argsort(instants)[:: len(instants) // MAX_CHECKED + 1]
    return next((name for name in _names() if _fits(ZoneInfo(name), instants[checked], hours[checked])), None)


def _fits(zone: ZoneInfo, instants: Floats, hours: Floats) -> bool:
    try:
        offsets = (datetime.fromtimestamp(instant, zone).utcoffset() for instant in instants)
        return all(
            offset is not None and (instant + offset.total_seconds()) // 3600 == hour
            for offset, instant, hour in zip(offsets, instants, hours, strict=True)
        )
    except (ValueError, OverflowError):  # at an end of the calendar
        return False


@cache
def _names() -> list[str]:
    regional = [name for name in available_timezones() if "/" in name]
    return sorted(regional, key=lambda name: (name not in WELL_KNOWN, name))
