"""From the slices of a stream's history to its outcome in equal steps of time, or of events."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np

from streamtar.core.arrays import Floats, Mask, Rows, sum_by
from streamtar.core.series import Series, SeriesPoint, SeriesQuery
from streamtar.evidence.evidence import Evidence
from streamtar.history.timeline import Slice
from streamtar.history.windows import write_time

# Round steps, in seconds, keep the points where they are while a stream grows. Past the last, steps are whole weeks.
TIME_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400, 172_800)
WEEK = 604_800
MIN_ARRIVALS = 10  # steps of time with an arrival; with fewer, as after an upload, arrival says too little to chart
TAIL_PIECES = 16  # without a sample a slice has one place, so the newest events are cut into this many
STRAY_SHARE = 0.02  # of events at either end of time, which may be strays
STRAY_REACH = 2  # a time further from all the others than this many times their span is left out


@dataclass(frozen=True, slots=True)
class PlacedEvents:
    """One slice's kept events, each with its place in the stream. Without a sample, one row stands for them all."""

    times: Floats
    ordinals: Floats
    sums: Floats  # a row for each: how many events it stands for, and then the total of each outcome
    evidence: Evidence

    @classmethod
    def of(cls, part: Slice, evidence: Evidence) -> Self:
        """`evidence` is that of the slice's summary, for the question's context and outcome."""
        if not evidence.has_sample:
            time = np.median(part.dates.marks) if part.dates.timed else np.nan
            return cls(np.array([time]), np.array([part.first + evidence.events / 2]), _totals(evidence), evidence)
        weights = evidence.weights * evidence.events / evidence.weights.sum()
        ordinals = evidence.summary.sample.ordinals[evidence.source].astype(float)
        return cls(evidence.rows.times, ordinals, np.column_stack([weights, (evidence.shown * weights).T]), evidence)

    def in_steps(self, steps: Rows, size: int) -> tuple[Floats, Mask]:
        """The sums in each of `size` steps, and which of them are estimates. A row in step -1 is left out."""
        evidence, sums = self.evidence, self.sums
        is_exact = evidence.has_sample and evidence.complete
        if evidence.has_sample and steps.min() == steps.max() and evidence.usual.exact:  # the tables count it whole
            steps, sums, is_exact = steps[:1], _totals(evidence), True
        estimated = np.zeros(size, bool)
        if not is_exact and len(charted := steps[steps >= 0]):
            estimated[charted.min() : charted.max() + 1] = True
        return sum_by(steps.astype(np.int32), sums, size)[:-1], estimated


def report_series(slices: Sequence[tuple[Slice, Evidence]], query: SeriesQuery) -> Series:
    """The series of some slices, each with its evidence for the question's context and outcome."""
    parts = [PlacedEvents.of(part, one) for part, one in slices if one.events and (len(one.rows) or not one.has_sample)]
    if not parts:
        return Series(query.by or "event")
    last = parts[-1].evidence
    times = np.concatenate([part.times for part in parts])
    edges = _time_edges(times, query.points)
    occupied = np.count_nonzero(np.histogram(times[~np.isnan(times)], edges)[0]) if len(edges) else 0
    by = query.by or ("time" if occupied >= (2 if last.settings.time_field else MIN_ARRIVALS) else "event")
    if by == "event":
        final = slices[-1][0]
        end = max(final.first + final.summary.events, parts[-1].ordinals.max() + 1)
        edges = _event_edges(slices[0][0].first, end, query.points)
    if not len(edges):
        return Series(by)
    size, names = len(edges) - 1, last.summary.goals
    sums, estimated = np.zeros((size, 1 + len(names))), np.zeros(size, bool)
    for part in parts:
        steps = np.searchsorted(edges, part.times if by == "time" else part.ordinals, "right") - 1
        more, doubted = part.in_steps(np.where(steps < size, steps, -1), size)
        sums, estimated = sums + more, estimated | doubted
    ends = [write_time(edge) or "" if by == "time" else round(edge) for edge in edges.tolist()]
    points = [
        SeriesPoint(
            ends[at],
            ends[at + 1],
            round(sums[at, 0]),
            not estimated[at],
            dict(zip(names, (sums[at, 1:] / sums[at, 0]).tolist(), strict=True)),
        )
        for at in np.flatnonzero(sums[:, 0]).tolist()
    ]
    conditions = {name: goal.condition for name, goal in zip(names, last.goals, strict=True) if goal.condition}
    return Series(by, points, conditions)


def _totals(evidence: Evidence) -> Floats:
    return np.array([[evidence.events, *(evidence.events * evidence.usual.means)]])


def _time_edges(times: Floats, points: int) -> Floats:
    """Round edges for all times but the strays, which would squeeze the others into one step. None without a time."""
    if not len(times := times[~np.isnan(times)]):
        return np.empty(0)
    low, high = np.quantile(times, [STRAY_SHARE, 1 - STRAY_SHARE], method="nearest")
    near = times[abs(times - times.clip(low, high)) <= STRAY_REACH * (high - low)]
    first, last = float(near.min()), float(near.max())
    weeks = math.floor((last - first) / (points - 1) / WEEK) + 1
    step = next(step for step in (*TIME_STEPS, weeks * WEEK) if last // step - first // step < points)
    edges: Floats = np.arange(first // step, last // step + 2) * step
    return edges


def _event_edges(first: float, end: float, points: int) -> Floats:
    """Round edges for the ordinals from `first` up to `end`, which are edges themselves."""
    steps = (factor * 10**power for power in count() for factor in (1, 2, 5))
    step = next(step for step in steps if math.ceil(end / step) - first // step <= points)
    return (np.arange(first // step, math.ceil(end / step) + 1) * float(step)).clip(first, math.ceil(end))
