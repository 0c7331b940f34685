"""A stream's own events at one moment, from which any window's summary is put together."""

import math
import time
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streamtar.core.columns import Batch
from streamtar.core.queries import Span
from streamtar.core.reports import Coverage
from streamtar.history.clock import Dates, latest_time
from streamtar.history.timeline import Slice, with_tail
from streamtar.history.windows import Window, resolve, write_time
from streamtar.summary.sample import Sample
from streamtar.summary.summary import Summary

MAX_SHORT_WINDOW = 4096  # events; without a sample, whole slices would be too rough a measure of so few


@dataclass(frozen=True)
class History:
    """The closed slices and the open block. `window` says which events a question means; `within` summarizes them."""

    whole: Summary  # of all time
    slices: tuple[Slice, ...]
    tail: Batch
    tail_start: float
    regime: int  # the ordinal of the last change

    @property
    def events(self) -> int:
        """How many events the stream learned itself. Merged events have no place in its history."""
        return round(self.tail_start + self.tail.events)

    @cached_property
    def dates(self) -> list[Dates]:
        """When each slice's events happened, and then the tail's."""
        slices, tail = self._as_stored
        return [*(old.dates for old in slices), Dates.of(tail.times)]

    def now(self, tolerance: float) -> float:
        """Epoch seconds on the stream's clock: the wall clock, or `latest_time` if it has a time field."""
        return latest_time(self.dates, tolerance) if self.whole.settings.time_field else time.time()

    def window(self, span: Span) -> Window | None:
        """The window that a question asks for, or None for every event."""
        return resolve(span, self.events, self.regime, self.now)

    def in_time(self, window: Window) -> tuple[Window | None, bool]:
        """A window of ordinals as the milliseconds that its events span, and whether those hold just these events."""
        slices, tail = self._seen_by(window)
        pieces = [(tail.times, tail.ordinals(self.tail_start))]
        exact = not self.whole.settings.count_field and self.events == round(self.whole.events)
        for old in slices:
            first, last, sample = old.first, old.first + old.summary.events, old.summary.sample
            if first < window.low < last or first < window.high < last:
                pieces.append((sample.events.times, sample.ordinals))
                exact &= not sample.threshold and len(sample) > 0
            else:  # it lies on one side, where its quantiles, and NaN for any event without a time, stand for it
                times = np.append(old.dates.marks, [np.nan] * (old.dates.timed < old.summary.rows))
                pieces.append((times, np.full(len(times), int(first))))
        times, ordinals = map(np.concatenate, zip(*pieces, strict=True))
        ticks = np.round(times * 1e6) // 1000
        is_inside = (ordinals >= window.low) & (ordinals < window.high)
        inside = ticks[is_inside]
        if np.isnan(inside).all():
            return None, False
        low, high = float(np.nanmin(inside)), float(np.nanmax(inside)) + 1
        strays = np.isnan(inside).any() or (ticks[ordinals < window.low] >= low).any()
        strays = strays or (ticks[ordinals >= window.high] < high).any()
        return Window(True, low / 1000, high / 1000, (high - low) / 1000), bool(exact and not strays)

    def only(self, names: Set[str]) -> "History":
        """The same history without any other field, whose windows are far quicker to put together."""
        slices = tuple(replace(old, summary=old.summary.only(names)) for old in self.slices)
        return replace(self, whole=self.whole.only(names), slices=slices, tail=self.tail.only(names))

    def parts(self, window: Window, pieces: int) -> list[Slice]:
        """For a series: what each closed slice, and then each of `pieces` of the raw tail, has in a window."""
        return self._cut(self.slices, self.tail, window, pieces)

    def _cut(self, slices: Sequence[Slice], tail: Batch, window: Window, pieces: int) -> list[Slice]:
        parts = [part for old in slices if (part := old.within(window))]
        ordinals = tail.ordinals(self.tail_start)
        rows, inside = window.cut(tail, ordinals)
        size = math.ceil(len(rows) / pieces) or 1
        for first in range(0, len(rows), size):
            piece = inside.take(slice(first, first + size))
            parts.append(Slice.of(piece.compact(), int(ordinals[rows[first]]), self.whole))
        return parts

    def within(self, window: Window) -> tuple[Summary, Coverage]:
        """The summary of the events in a window, and what it covers."""
        parts = self._cut(*self._seen_by(window), window, 1)
        summaries = [part.summary for part in parts] or [Summary.empty(self.whole.settings)]
        summary = Summary.merge(summaries, samples=self._samples(window, summaries))
        return summary, coverage_of([part.dates for part in parts], summary)

    def _seen_by(self, window: Window) -> tuple[tuple[Slice, ...], Batch]:
        """The slices and the tail as they are stored, unless the window lies among the newest events and cuts them."""
        if self.whole.settings.sample_size:  # its tail is stored as it is
            return self.slices, self.tail
        rows = window.cut(self.tail.only(()), self.tail.ordinals(self.tail_start))[0]
        is_short = 0 < len(rows) < len(self.tail) and rows[0] >= len(self.tail) - MAX_SHORT_WINDOW
        return (self.slices, self.tail) if is_short else self._as_stored

    @cached_property
    def _as_stored(self) -> tuple[tuple[Slice, ...], Batch]:
        """The slices and the tail as a restart would leave them."""
        settings = self.whole.settings
        if settings.sample_size:
            return self.slices, self.tail
        return with_tail(self.slices, self.tail, self.tail_start, self.whole), Batch.empty(len(settings.goals))

    def _samples(self, window: Window, parts: Sequence[Summary]) -> list[Sample]:
        """The samples for a window, from whichever source kept its events more densely.

        That is the slices' own samples for a recent window, and the all-time sample for one that reaches far back.
        """
        sample, size = self.whole.sample, self.whole.settings.sample_size
        if not size:
            return [sample]
        if sum(part.events * (part.sample.threshold - sample.threshold) for part in parts) > 0:
            return [window.sampled(sample)]
        return Sample.levelled([part.sample for part in parts], size)


def coverage_of(dates: Sequence[Dates], summary: Summary) -> Coverage:
    """The first and last time in `dates`, with the count and exactness of the summary of those events."""
    marks = Dates.merge(dates).marks if dates else np.empty(0)
    start, end = (write_time(marks[at]) if len(marks) else None for at in (0, -1))
    return Coverage(start, end, round(summary.events), summary.exact)
