"""When a stretch of events happened, in a few numbers, and what time it is on a stream's own clock."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamtar.core.arrays import Floats

QUANTILES = 33
NEWEST = 64
MOST_STRAY = 16  # this many events far ahead of all others do not move the clock; more are a jump in time
AHEAD = 86_400  # of the wall clock, beyond which a time is a mistake, unless most times are


@dataclass(frozen=True, slots=True)
class Dates:
    timed: int  # how many of the events have a time
    marks: Floats  # their quantiles, from the earliest to the latest
    newest: Floats
    last: Floats  # the quartiles of its last few arrivals, which say where the stream has really got to

    @classmethod
    def of(cls, times: Floats) -> "Dates":
        arrived = times[~np.isnan(times)]
        known, last = np.sort(arrived), np.sort(arrived[-2 * MOST_STRAY - 1 :])
        quartiles = last[np.arange(1, 4) * len(last) // 4] if len(last) else np.full(3, -np.inf)
        ranks = np.linspace(0, len(known) - 1, QUANTILES if len(known) else 0).round().astype(int)
        return cls(len(known), known[ranks], known[-NEWEST:].copy(), quartiles)

    @classmethod
    def merge(cls, parts: Sequence["Dates"]) -> "Dates":
        timed = sum(part.timed for part in parts)
        if not timed:
            return parts[0]
        marks = np.concatenate([part.marks for part in parts])
        order = np.argsort(marks, kind="stable")
        reached = np.cumsum(np.concatenate([np.full(len(part.marks), part.timed) for part in parts])[order])
        picked = np.searchsorted(reached, np.linspace(0, reached[-1], QUANTILES))
        newest = np.sort(np.concatenate([part.newest for part in parts]))[-NEWEST:]
        return cls(timed, marks[order[picked]], newest, max(parts, key=lambda part: part.last[1]).last)


def latest_time(parts: Sequence[Dates], tolerance: float) -> float:
    """The latest time that is not wild. A gap of up to `tolerance` before it is never suspect."""
    whole = Dates.merge(parts) if parts else None
    if not (whole and whole.timed):
        return 0.0
    marks, last, times = whole.marks, whole.last, whole.newest
    horizon = max(last[1], marks[QUANTILES // 2]) + max(tolerance, 2 * (marks[-4] - marks[3]), 4 * (last[2] - last[0]))
    if marks[QUANTILES // 2] <= time.time() + AHEAD:
        horizon = min(horizon, time.time() + AHEAD)
    if times[-1] > horizon:
        known = np.concatenate([last, *(some for part in parts for some in (part.marks, part.newest))])
        times = np.unique(known[known <= horizon])[-NEWEST:]
    for at in range(max(len(times) - MOST_STRAY, (len(times) + 1) // 2, 2), len(times)):
        if times[at] - times[at - 1] > max(tolerance, 20 * (times[at - 1] - times[0])):
            return float(times[at - 1])
    return float(times[-1])
