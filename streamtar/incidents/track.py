"""A stream's kept events in order, from which the detector cuts its windows.

An event's *position* is its time or, without a time field, its ordinal, since a whole batch arrives at one instant.
Windows are measured in kept rows as well as in seconds, so that each holds enough to search at any rate of events.
"""

import math
import time
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from streamtar.engine.view import View
from streamtar.history.windows import Window
from streamtar.incidents.stretch import Stretch
from streamtar.summary.sample import Sample
from streamtar.summary.summary import Summary

MAX_SKEW = 60  # seconds by which an event may be ahead of the others, or of the wall clock, and still set the time

Bounds: TypeAlias = tuple[float, float]  # the positions from the first up to, but not including, the second


class Track:
    """The positions of a view's kept rows, up to the stream's present, which is `end`."""

    def __init__(self, view: View) -> None:
        self._view, history = view, view.history
        self._by_time = bool(view.settings.time_field)
        samples = [old.summary.sample for old in history.slices]
        times = np.concatenate([*(sample.events.times for sample in samples), history.tail.times])
        ordinals = np.concatenate([*(sample.ordinals for sample in samples), history.tail.ordinals(history.tail_start)])
        dated = ~np.isnan(times)
        times, ordinals = times[dated], ordinals[dated]
        if self._by_time and len(times):
            now = history.now(MAX_SKEW)
            if times[-1] <= (latest := time.time() + MAX_SKEW):  # a sender with a wrong clock has come and gone
                now = min(now, latest)
            self._positions = self._times = np.sort(times[times <= now], kind="stable")
        else:
            self._positions, self._times = ordinals.astype(float), np.maximum.accumulate(times)
        self.end = self._after(len(self._positions) - 1) if len(self._positions) else -math.inf

    def rows(self, low: float, high: float) -> int:
        """How many kept rows lie between two positions."""
        return max(self._index(high) - self._index(low), 0)

    def seconds(self, low: float, high: float) -> float:
        """The time from the last row before one position to the last before another."""
        return self.time_before(high) - self.time_before(low)

    def time_before(self, position: float) -> float:
        """The time of the last row before a position, or else of the first row."""
        return float(self._times[max(self._index(position) - 1, 0)])

    def forward(self, low: float, rows: int) -> float:
        """Where a stretch ends that starts at `low`, and has at least that many rows. There must be so many."""
        return self._after(self._index(low) + rows - 1)

    def back(self, high: float, rows: int, seconds: float = 0) -> float:
        """Where a window starts that ends at `high`, and has at least that many rows and seconds, if it can."""
        first = self._index(high) - rows
        if seconds:
            first = min(first, int(np.searchsorted(self._times, self.time_before(high) - seconds)))
        return float(self._positions[min(max(first, 0), len(self._positions) - 1)])

    def before(self, high: float, rows: int, seconds: float, gaps: Sequence[Bounds]) -> list[Bounds]:
        """As `back`, but stepping over `gaps`: the pieces between them, oldest first."""
        pieces: list[Bounds] = []
        for start, end in [*sorted(gaps, key=lambda gap: -gap[1]), (-math.inf, -math.inf)]:
            if end < high and (rows > 0 or seconds > 0):
                low = max(self.back(high, rows, max(seconds, 0)), end)
                if self.rows(low, high):
                    pieces.insert(0, (low, high))
                rows, seconds = rows - self.rows(low, high), (seconds - self.seconds(low, high)) * (low == end)
            high = min(high, start)
        return pieces

    def stretch(self, *pieces: Bounds) -> Stretch:
        """The events of one or more pieces, oldest first."""
        parts = [self._view.history.within(Window(self._by_time, *piece, 0)) for piece in pieces]
        summaries = [summary for summary, _ in parts]
        if len(parts) > 1:
            samples = Sample.levelled([one.sample for one in summaries], self._view.settings.sample_size)
            summaries = [Summary.merge(summaries, samples=samples)]
        return Stretch(summaries[0], [covered for _, covered in parts], self._view.evidence)

    def _index(self, position: float) -> int:
        return int(np.searchsorted(self._positions, position))

    def _after(self, row: int) -> float:
        """The position at which the next event may lie. A row of many events ends only where the next one starts."""
        if self._by_time:
            return math.nextafter(float(self._positions[row]), math.inf)
        return float(self._positions[row + 1] if row + 1 < len(self._positions) else self._view.history.events)
