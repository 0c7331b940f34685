"""A pinned treatment, counted exactly against every later event.

No search chose it on those events, so its difference is unbiased. The interval is a confidence sequence (Robbins'
normal mixture): it covers the truth at all times at once, however often it is polled.
Memory: at most 240 points, which merge in pairs as the stream goes on.
"""

import hashlib
import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from streamtar.core.arrays import Floats, sum_by
from streamtar.core.columns import Batch
from streamtar.core.reports import Difference, Lately, Verdict, WatchPoint, WatchReport
from streamtar.core.settings import Settings
from streamtar.history.pinned import Pinned
from streamtar.history.windows import write_time
from streamtar.summary.measures import moments
from streamtar.summary.summary import measures_of

MAX_POINTS = 240  # enough for a chart; even, so that points merge in pairs
FIRST_STRIDE = 100  # events a point, until the points first run out
ALPHA = 0.05  # the chance that the interval ever misses the truth
MIN_EVENTS = 30  # inside and outside the treatment, before the means are near enough to normal for an interval
MIXTURE_EVENTS = 100  # the mixture's scale: the interval is tightest at about eight times this many events
NEGLIGIBLE = 0.1  # an effect under this share of a standard deviation, or of a rare outcome's mean, counts as none
FADED = 0.5  # of the effect over the whole watch; lately it fails if it is surely less
ID_DIGITS = 12  # hexadecimal; ample for one stream's few watches. Journals name watches by id, so it cannot change


def watch_id(text: str, toward: str) -> str:
    """The id of a watch on the conditions that are stored as `text`."""
    return hashlib.sha256(f"{toward} {text}".encode()).hexdigest()[:ID_DIGITS]


@dataclass(frozen=True, slots=True)
class Watch:
    """A pinned treatment and the sums of all events since, as a series of points of `stride` rows each."""

    treatment: Pinned
    toward: Literal["best", "worst"]
    since: int  # the stream's count when it was pinned
    centre: Floats  # the first event's measures, about which the sums are taken
    sums: Floats  # shape (points, 2, width): each point's row of sums outside the treatment, then inside
    times: Floats  # of each point's last event
    ends: Floats  # each measure's lowest and highest value, about the centre
    stride: int = FIRST_STRIDE  # rows a point
    events: int = 0  # rows since it was pinned
    count_squares: tuple[float, float] = (
        0.0,
        0.0,
    )  # with `per`: the sum of the rows' squared counts, outside and inside

    @classmethod
    def of(cls, settings: Settings, treatment: Pinned, toward: Literal["best", "worst"], since: int) -> "Watch":
        """A watch that has seen no event. It expects the treatment to lead `toward` that side."""
        size = measures_of(settings).size
        return cls(
            treatment, toward, since, np.zeros(size), np.zeros((0, 2, 1 + 2 * size)), np.empty(0), np.zeros((2, size))
        )

    @property
    def id(self) -> str:
        """A name that the same treatment and side always get, so that pinning it twice makes one watch."""
        return watch_id(self.treatment.text, self.toward)

    def after(self, settings: Settings, events: Batch) -> "Watch":
        """This watch once it has also seen `events`, of which there is at least one."""
        measures = measures_of(settings)
        watch = self
        if not self.events:  # it starts at the first finite outcome, before which an infinite one has no scale
            finite = np.isfinite(events.outcomes).all(axis=1)
            if not finite.any():
                return self
            events = events.take(slice(int(finite.argmax()), None))
            watch = replace(self, centre=measures.centre(events.outcomes[:1]))
        outcomes = watch._finite(events.outcomes, measures.shown)
        inside, terms = self.treatment.mask(events), measures.terms(outcomes, watch.centre)
        offsets = np.vstack([watch.ends, terms[:, 1 : 1 + measures.size]])
        watch, done = replace(watch, ends=np.array([[x.min() for x in offsets.T], [x.max() for x in offsets.T]])), 0
        if events.counts is not None:
            terms *= events.counts[:, None]
            if settings.per:
                sides = zip(watch.count_squares, (events.counts[~inside], events.counts[inside]), strict=True)
                outer, inner = (float(np.append(before, counts**2).cumsum()[-1]) for before, counts in sides)
                watch = replace(watch, count_squares=(outer, inner))
        while done < len(events):
            if watch.events == MAX_POINTS * watch.stride:
                sums, times = watch.sums[::2] + watch.sums[1::2], watch.times[1::2]
                watch = replace(watch, sums=sums, times=times, stride=2 * watch.stride)
            rows = slice(done, done + MAX_POINTS * watch.stride - watch.events)
            watch = watch._counted(inside[rows], terms[rows], events.times[rows])
            done = rows.stop
        return watch

    def _finite(self, outcomes: Floats, shown: list[int]) -> Floats:
        """The outcomes, with each infinite one as the most extreme that the watch has seen before it."""
        infinite = np.isinf(outcomes)
        if not infinite.any():
            return outcomes
        seen = np.vstack([(self.ends + self.centre)[:, shown], np.where(infinite, np.nan, outcomes)])
        return np.clip(outcomes, np.fmin.accumulate(seen)[2:], np.fmax.accumulate(seen)[2:])

    def _counted(self, inside: np.ndarray, terms: Floats, times: Floats) -> "Watch":
        """This watch with more events' rows of sums added. They must fit in `MAX_POINTS` points."""
        points = np.arange(self.events, self.events + len(terms)) // self.stride
        first, count = int(points[0]), int(points[-1]) + 1
        # The sums so far go first, so that the additions, and their rounding, are the same for any batch sizes.
        earlier = self.sums.reshape(-1, terms.shape[1])
        codes = np.concatenate([np.arange(len(earlier)), 2 * points + inside], dtype=np.int32)
        sums = sum_by(codes, np.concatenate([earlier, terms]), 2 * count)[:-1].reshape(count, 2, -1)
        ends = np.minimum(np.arange(first + 1, count + 1) * self.stride - self.events, len(terms)) - 1
        dated = np.concatenate([self.times[:first], times[ends]])
        return replace(self, sums=sums, times=dated, events=self.events + len(terms))

    def report(self, settings: Settings) -> WatchReport:
        """Each goal's difference from the baseline with its interval, the verdicts, and the series."""
        whole, gain = self._judge(settings, self.sums.sum(axis=0))
        return WatchReport(
            self.id,
            self.treatment.text,
            self.treatment.conditions,
            self.toward,
            self.since,
            whole.events,
            whole.count,
            whole.outcomes,
            whole.verdict,
            self._series(settings),
            self._lately(settings, FADED * gain if whole.verdict == "holds" else 0.0),
            self.treatment.text,
        )

    def _lately(self, settings: Settings, least: float) -> Lately | None:
        """The shortest latest stretch that has a verdict, of 1, 2, 4… points, up to half of them all."""
        found, points = None, 1
        while 2 * points <= len(self.sums) and not (found and found.verdict != "undecided"):
            found, points = self._judge(settings, self.sums[-points:].sum(axis=0), least)[0], 2 * points
        return found

    def _judge(self, settings: Settings, total: Floats, least: float = 0.0) -> tuple[Lately, float]:
        """The figures of a stretch's sums, and its effect toward the expected side in standard deviations.

        It fails if that effect is surely negligible, or surely under `least`. Several goals count alike.
        """
        shown, counts = measures_of(settings).shown, total[:, 0]
        events = float(counts.sum())
        means, variances = self._moments(total, shown)
        # A side that has yet to meet a rare outcome shows no variance, so use at least that of the whole watch.
        usual, spread = (both[2] for both in self._moments(self.sums.sum(axis=0), shown))
        gaps, margins = means[1] - means[0], self._margins(self._independent(counts), np.maximum(variances, spread))
        rest = counts[0] / (events or 1)  # turns a gap from the other events into a difference from all events
        outcomes = {
            name: Difference(
                float(means[1, at]) if counts[1] else None,
                float(means[2, at]) if events else None,
                float(rest * gaps[at]) if counts[1] else None,
                None if margins is None else (float(rest * (gaps - margins)[at]), float(rest * (gaps + margins)[at])),
            )
            for at, name in enumerate(settings.goals)
        }
        verdict: Verdict = "undecided"
        gain, varied = 0.0, spread > 0
        if margins is not None and varied.any():
            wanted = [(goal.direction == "min") == (self.toward == "worst") for goal in settings.goals.values()]
            deviations = np.sqrt(spread[varied])
            gain, margin = (float((x[varied] / deviations).mean()) for x in (np.where(wanted, gaps, -gaps), margins))
            # How far the mean is from the nearer extreme. For a rare outcome that is the mean itself.
            room = np.abs((self.ends + self.centre)[:, shown] - usual).min(axis=0)
            negligible = NEGLIGIBLE * np.minimum(room[varied] / deviations, 1).mean()
            if gain > margin and gain + margin >= least:
                verdict = "holds"
            elif gain + margin < max(negligible, least):
                verdict = "fails"
        return Lately(round(events), round(counts[1]), outcomes, verdict), gain

    def _moments(self, total: Floats, shown: list[int]) -> tuple[Floats, Floats]:
        """Means and variances by goal. Rows 0, 1 and 2 are the events outside the treatment, those inside, and all."""
        means, variances = moments(np.vstack([total, total.sum(axis=0)]), self.centre)
        return means[:, shown], variances[:, shown]

    def _independent(self, counts: Floats) -> Floats:
        """How many observations so many events amount to. With `per` a row is one, or less if rows differ in size."""
        if not all(self.count_squares):
            return 0 * counts if any(self.count_squares) else counts
        return np.asarray(counts * self.sums[:, :, 0].sum(axis=0) / self.count_squares)

    def _margins(self, counts: Floats, variances: Floats) -> Floats | None:
        """By goal, half the width of the interval for the gap between the means inside and outside."""
        if counts.min() < MIN_EVENTS:
            return None
        error = np.sqrt((variances[:2] / counts[:, None]).sum(axis=0))
        progress = counts.min() / MIXTURE_EVENTS
        margins: Floats = error * math.sqrt((1 + 1 / progress) * math.log((progress + 1) / ALPHA**2))
        return margins

    def _series(self, settings: Settings) -> list[WatchPoint]:
        shown, names, both = measures_of(settings).shown, list(settings.goals), self.sums.sum(axis=1)
        means, baselines = (moments(sums, self.centre)[0][:, shown].tolist() for sums in (self.sums[:, 1], both))
        events, counts = both[:, 0].tolist(), self.sums[:, 1, 0].tolist()
        return [
            WatchPoint(
                self.since + round(end),
                write_time(self.times[at]),
                round(events[at]),
                round(counts[at]),
                {name: mean if counts[at] else None for name, mean in zip(names, means[at], strict=True)},
                dict(zip(names, baselines[at], strict=True)),
            )
            for at, end in enumerate(np.cumsum(events).tolist())
        ]
