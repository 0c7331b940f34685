"""When a stretch of events happened, in a few numbers, and what time it is on a stream's own clock."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamtar.core.arrays import Floats

QUANTILES = 33  # from the earliest time to the latest, in steps of a 32nd
TRIMMED = 3  # quantiles left out at each end when measuring how long the history is: about a tenth of the events
NEWEST = 64  # how many of the latest times are kept: enough to see the usual gaps behind `MAX_STRAY` outliers
MAX_STRAY = 16  # this many events far ahead of all others do not move the clock; more are a jump in time
MAX_AHEAD = 86_400  # seconds past the wall clock, beyond which a time is a mistake, unless most times are
HISTORY_REACH = 2  # a time may be ahead by this many lengths of the history, so that a quiet spell is no outlier
ARRIVAL_REACH = 4  # or by this many interquartile ranges of the latest arrivals, which may come out of order
STRAY_GAP = 20  # a gap this many times the span of the newest times before it sets strays apart


@dataclass(frozen=True, slots=True)
class Dates:
    """A sketch of some events' times, in epoch seconds. Its size does not depend on how many they are."""

    timed: int  # how many of the events have a time
    marks: Floats  # their quantiles, from the earliest to the latest
    newest: Floats  # the latest times, ascending
    last: Floats  # the quartiles of the last few to arrive, which a stray time cannot move

    @classmethod
    def of(cls, times: Floats) -> "Dates":
        """The sketch of times in order of arrival. NaN stands for an event without a time."""
        arrived = times[~np.isnan(times)]
        known, last = np.sort(arrived), np.sort(arrived[-2 * MAX_STRAY - 1 :])
        quartiles = last[np.arange(1, 4) * len(last) // 4] if len(last) else np.full(3, -np.inf)
        ranks = np.linspace(0, len(known) - 1, QUANTILES if len(known) else 0).round().astype(int)
        return cls(len(known), known[ranks], known[-NEWEST:].copy(), quartiles)

    @classmethod
    def merge(cls, parts: Sequence["Dates"]) -> "Dates":
        """The sketch of all the events in one or more parts. Its quantiles are approximate, but for the two ends."""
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
    """The stream's "now": its latest time that is no outlier, or 0 if no event has a time.

    A time that is at most `tolerance` seconds ahead of the others is never an outlier.
    """
    whole = Dates.merge(parts) if parts else None
    if not (whole and whole.timed):
        return 0.0
    marks, last, times = whole.marks, whole.last, whole.newest
    median, length = marks[QUANTILES // 2], marks[-1 - TRIMMED] - marks[TRIMMED]
    # First drop the times beyond a horizon, however many they are.
    horizon = max(last[1], median) + max(tolerance, HISTORY_REACH * length, ARRIVAL_REACH * (last[2] - last[0]))
    if median <= time.time() + MAX_AHEAD:
        horizon = min(horizon, time.time() + MAX_AHEAD)
    if times[-1] > horizon:
        known = np.concatenate([last, *(some for part in parts for some in (part.marks, part.newest))])
        times = np.unique(known[known <= horizon])[-NEWEST:]
    # Then stop before a wide gap that only a few times lie beyond.
    for at in range(max(len(times) - MAX_STRAY, (len(times) + 1) // 2, 2), len(times)):
        if times[at] - times[at - 1] > max(tolerance, STRAY_GAP * (times[at - 1] - times[0])):
            return float(times[at - 1])
    return float(times[-1])
