"""Which events a question is about, from the words that it was asked in."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from streamtar.core.arrays import Rows
from streamtar.core.columns import Batch
from streamtar.core.queries import Span
from streamtar.errors import QueryError
from streamtar.summary.sample import Sample

SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
DURATION = r"([0-9]{1,12}(?:\.[0-9]+)?)(ms|s|m|h|d|w)"
EXAMPLES = "Examples: window=15m, window=50000, window=regime, from=2026-03-01T14:00:00Z, to=1772373600000."
EARLIEST = 1e8  # epoch seconds, in 1973; a number of milliseconds below that was probably meant as something else
MODERN = 1e9  # epoch seconds, in 2001; a stream whose clock is behind that may really count from 1970
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Window:
    """The events with `low <= position < high`, where a position is a time or else an ordinal."""

    by_time: bool
    low: float
    high: float
    length: float  # as asked for; `high - low` differs where the window is open at an end

    def cut(self, events: Batch, ordinals: Rows) -> tuple[Rows, Batch]:
        """The rows that are inside, and their events. A row of many keeps only those that are inside."""
        if self.by_time or events.counts is None:
            positions = events.times if self.by_time else ordinals
            rows = np.flatnonzero((positions >= self.low) & (positions < self.high))
            return rows, events.take(rows)
        counts = np.minimum(events.counts, self.high - ordinals) - np.maximum(self.low - ordinals, 0)
        rows = np.flatnonzero((counts > 0) & (ordinals >= 0))
        return rows, replace(events, counts=counts).take(rows)

    def sampled(self, sample: Sample) -> Sample:
        """The part of a sample that is inside."""
        rows, events = self.cut(sample.events, sample.ordinals)
        return Sample(
            events.packed(), sample.ordinals[rows], sample.importances[rows], sample.priorities[rows], sample.threshold
        )

    def preceding(self) -> "Window":
        """The equally long window that ends where this one starts."""
        start = self.low - self.length
        return Window(self.by_time, start if self.by_time else max(start, 0), self.low, self.length)


def resolve(span: Span, events: int, regime: int, now: Callable[[float], float]) -> Window | None:
    """The window that a question's `window`, `from` and `to` mean, or None for every event.

    The stream has `events` events, and last changed at the ordinal `regime`. `now` reads its clock, given the seconds
    by which a time may be ahead of the others without being an outlier.
    """
    start, end = read_time("from", span.start, now), read_time("to", span.end, now)
    if span.window is None:
        return None if start is None and end is None else between(start, end, now)
    word = span.window.strip()
    timed = re.fullmatch(f"(?:{DURATION})+", word)
    if start is not None or (end is not None and not timed):
        raise QueryError(f"window goes with neither from nor to, except a duration with to. {EXAMPLES}")
    if word == "regime":
        return Window(False, regime, events, events - regime) if regime else None
    if re.fullmatch("[0-9]{1,18}", word) and int(word):
        return Window(False, max(events - int(word), 0), events, int(word))
    if (ends := re.fullmatch(r"([0-9]{1,18})\.\.([0-9]{1,18})", word)) and int(ends[1]) < int(ends[2]):
        return Window(False, int(ends[1]), int(ends[2]), int(ends[2]) - int(ends[1]))
    length = sum(float(number) * SECONDS[unit] for number, unit in re.findall(DURATION, word))
    if not (timed and length):
        raise QueryError(f"window: {span.window!r} is no duration, number of events or 'regime'. {EXAMPLES}")
    if end is not None:
        return Window(True, end - length, end, length)
    latest = now(length)
    # The latest stretch leaves out its first instant, and reaches past now for events that are slightly ahead.
    return Window(True, math.nextafter(latest - length, math.inf), latest + length, length)


def between(start: float | None, end: float | None, now: Callable[[float], float]) -> Window:
    """The window from `start` up to `end`, in epoch seconds. None is an open end."""
    low, high = -math.inf if start is None else start, math.inf if end is None else end
    if low >= high:
        raise QueryError(f"from must be earlier than to. {EXAMPLES}")
    return Window(True, low, high, 0 if start is None else max((now(0) if end is None else end) - start, 0))


def read_time(name: str, text: str | None, now: Callable[[float], float]) -> float | None:
    """The parameter `name`, given as ISO 8601 or epoch milliseconds, in epoch seconds. Without a zone it is UTC."""
    if text is None:
        return None
    if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]*)?", text):
        if 0 < float(text) < EARLIEST * 1000 and now(0) > MODERN:  # seconds, a year, or a date without dashes
            raise QueryError(f"{name}: {text} is a time before 1974, since numbers are epoch milliseconds. {EXAMPLES}")
        return float(text) / 1000
    try:
        # An unescaped + in a URL arrives as a space.
        moment = datetime.fromisoformat(re.sub(r"(?<=:[0-9]{2})(\.[0-9]+)? (?=[0-9])", r"\1+", text))
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        raise QueryError(f"{name}: {text!r} is neither ISO 8601 nor epoch milliseconds. {EXAMPLES}") from None


def write_time(seconds: float) -> str | None:
    """Epoch seconds as ISO 8601 in UTC. None for a time that is unknown, or beyond the calendar."""
    try:
        return (EPOCH + timedelta(seconds=seconds)).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    except (ValueError, OverflowError):
        return None
