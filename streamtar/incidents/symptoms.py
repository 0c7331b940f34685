"""A cause as a count of harmed events: whether it matters, when it began, and whether it is over.

An event is *harmed* if it lies in the cause's segment, and its outcome is worse than a threshold. So failures, a
slowdown and a longer tail all become one thing: a rate of harm that rose. The usual rate is kept with the symptom, so
what it is compared with never slides into the incident, however long that lasts.
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from streamtar.core.arrays import Floats, Mask
from streamtar.core.conditions import Predicate
from streamtar.core.explanations import Cause
from streamtar.core.grammar import parse_predicates
from streamtar.core.membership import covered_by
from streamtar.incidents.stretch import Stretch
from streamtar.reading.roles import fold

THRESHOLDS = (0.01, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995)  # quantiles of the segment's later outcomes
MIN_PAST = 10  # rows; a segment that had fewer is new, and is compared with all earlier events
MIN_HARMED = 8  # observations beyond the usual; a handful of failures is no incident, however unlikely
MIN_ODDS_RATIO = 2  # on a busy stream, far smaller changes are significant, and nobody wants to hear of them
MIN_EXCESS = 0.25  # of its usual median, by which a measurement must be worse in the typical harmed event
MIN_SURPRISE = 8  # of a segment against its own past; the search has already tested it against the other events
MIN_OVERALL_SURPRISE = 20  # of all events against their past, which is the only test that they get
STILL_BAD = 1 / 3  # of the way from the usual rate to the bad one: recovery must be told apart from even that
ENOUGH_RELIEF = 5.0  # the log of how much likelier recovery must be than that
MAX_RELIEF = 20.0  # so that a relapse undoes it within a few harmed events, and a usual failure or two does not
MAX_ABSENT = 30  # events that a segment would have had, after which it is gone, as a release that was rolled back
MIN_QUIET = 300  # seconds for which a symptom must be over, so that a problem that comes and goes stays one
MIN_COVER = 0.8  # of one symptom's harmed events, which must lie in another's segment for that to account for it


@dataclass(frozen=True, slots=True)
class Moment:
    """A place in a stream: a position on its track, and the time there in epoch seconds."""

    position: float
    time: float


@dataclass(frozen=True, slots=True)
class Symptom:
    """A cause that is being followed."""

    cause: Cause
    is_share: bool  # whether its outcome is yes or no
    threshold: float  # an event of higher harm is harmed
    usual_rate: float  # of harmed events in the segment
    bad_rate: float
    start: Moment
    last_seen: Moment
    relief: float = 0  # the evidence of recovery since then: a CUSUM of log likelihood ratios
    absent: float = 0  # the events that the segment would have had since its last one

    @classmethod
    def of(cls, cause: Cause, before: Stretch, after: Stretch) -> "Symptom | None":
        """The symptom of a cause, followed to the end of the later window. None if it is too slight or too doubtful."""
        earlier, rows = before.mask(cause.conditions), np.flatnonzero(after.mask(cause.conditions))
        if earlier.sum() < MIN_PAST:
            earlier = np.ones(len(before), bool)
        if not len(rows):
            return None
        past, past_counts = before.harms[cause.outcome][earlier], before.observations[earlier]
        harms, counts = after.harms[cause.outcome][rows], after.observations[rows]
        thresholds = np.unique([past.min(), past.max(), *np.quantile(harms, THRESHOLDS, method="lower")])
        rises = [_Rise.of(past > one, past_counts, harms > one, counts) for one in thresholds]
        if not (clear := [(rise, one) for rise, one in zip(rises, thresholds, strict=True) if rise and rise.matters]):
            return None
        rise, threshold = max(clear, key=lambda pair: pair[0].surprise)
        if rise.surprise < (MIN_SURPRISE if cause.conditions else MIN_OVERALL_SURPRISE):
            return None
        whole, usual = after.evidence.whole, float(np.median(past))
        is_share = whole.is_yes_no(whole.summary.goals.index(cause.outcome))
        if not is_share and np.median(harms[harms > threshold]) - usual < MIN_EXCESS * abs(usual):
            return None
        start = _moment(after, rows[rise.first])
        return cls(cause, is_share, float(threshold), rise.usual_rate, rise.bad_rate, start, start).after(after)

    def after(self, stretch: Stretch) -> "Symptom":
        """The symptom once the next events have been seen."""
        since = stretch.positions >= self.start.position
        rows = np.flatnonzero(stretch.mask(self.cause.conditions) & since)
        passed = stretch.observations[rows[-1] + 1 :] if len(rows) else stretch.observations[since]
        absent = (0 if len(rows) else self.absent) + float(passed.sum()) * self.cause.after.share
        if not len(rows):
            return replace(self, absent=absent)
        still_bad = self.usual_rate + STILL_BAD * (self.bad_rate - self.usual_rate)
        harmed, counts = self.harmed(stretch)[rows], stretch.observations[rows]
        steps = -_log_ratios(harmed, counts, self.usual_rate, still_bad)
        relief, last = self.relief, None
        for row, step in zip(rows.tolist(), steps.tolist(), strict=True):
            relief = min(max(relief + step, 0.0), MAX_RELIEF)
            last = last if relief else row
        last_seen = self.last_seen if last is None else _moment(stretch, last)
        return replace(self, last_seen=last_seen, relief=relief, absent=absent)

    def is_over(self, now: float) -> bool:
        """Whether, at a time on the stream's clock, its segment has been well or gone for long enough."""
        return (self.relief >= ENOUGH_RELIEF or self.absent >= MAX_ABSENT) and now - self.last_seen.time >= MIN_QUIET

    def without(self, fields: Collection[str]) -> "Symptom | None":
        """The symptom with no wording that reads any of the fields. None if its own conditions do."""
        folded = [fold(name) for name in fields]  # settings name a field in any letter case

        def reads(conditions: Iterable[Predicate]) -> bool:
            names = [fold(name) for condition in conditions for name in condition.attributes]
            return bool(covered_by(folded, names) or covered_by(names, folded))  # a list holds its items' keys

        others = [text for text in self.cause.alternatives if not reads(parse_predicates(text))]
        return None if reads(self.cause.conditions) else replace(self, cause=replace(self.cause, alternatives=others))

    def harmed(self, stretch: Stretch) -> Mask:
        """Which rows of a window it harmed."""
        return stretch.mask(self.cause.conditions) & (stretch.harms[self.cause.outcome] > self.threshold)

    def lies_in(self, segment: Mask, stretch: Stretch, share: float = MIN_COVER) -> bool:
        """Whether that share of the events that it harmed since its start lie among some rows of a window."""
        harmed = self.harmed(stretch) & (stretch.positions >= self.start.position)
        return bool(harmed.any() and np.average(segment[harmed], weights=stretch.observations[harmed]) >= share)


@dataclass(frozen=True, slots=True)
class _Rise:
    """The run of a segment's later rows in which harm is most clearly more common than it was."""

    first: int
    usual_rate: float
    bad_rate: float
    observations: float
    surprise: float  # the log likelihood ratio of two rates against one, less the log of the run's possible starts

    @classmethod
    def of(cls, past: Mask, past_counts: Floats, harmed: Mask, counts: Floats) -> "_Rise | None":
        was, run = _tally(past, past_counts), slice(0, len(harmed))
        usual = _rate(was)
        for _ in range(2):  # the run is found with the rate of all rows, and then again with its own
            if (bad := _rate(_tally(harmed[run], counts[run]))) <= usual:
                return None
            sums = np.concatenate([[0], np.cumsum(_log_ratios(harmed, counts, usual, bad))])
            if not (end := int(np.argmax(sums - np.minimum.accumulate(sums)))):
                return None
            run = slice(int(np.argmin(sums[:end])), end)
        is_ = _tally(harmed[run], counts[run])
        surprise = _log_likelihood(was) + _log_likelihood(is_) - _log_likelihood(was + is_)
        # Harm that is common has many lucky runs, and one of them must not pass for the threshold to follow.
        starts = 1 + np.count_nonzero(harmed[1:] & ~harmed[:-1])
        return cls(run.start, usual, _rate(is_), float(is_.sum()), surprise - math.log(starts))

    @property
    def matters(self) -> bool:
        usual, bad = self.usual_rate, self.bad_rate
        more = (bad - usual) * self.observations
        return more >= MIN_HARMED and bad * (1 - usual) >= MIN_ODDS_RATIO * usual * (1 - bad)


def _tally(harmed: Mask, counts: Floats) -> Floats:
    """The observations that were harmed, and those that were not."""
    return np.array([counts[harmed].sum(), counts[~harmed].sum()])


def _rate(tally: Floats) -> float:
    """With half an imagined observation on each side, so that it is never 0 or 1."""
    return float((tally[0] + 0.5) / (tally.sum() + 1))


def _log_likelihood(tally: Floats) -> float:
    return sum(float(count) * math.log(count / tally.sum()) for count in tally if count > 0)


def _log_ratios(harmed: Mask, counts: Floats, usual: float, bad: float) -> Floats:
    """For each row, the log of how much likelier it is at the bad rate than at the usual one."""
    return np.where(harmed, math.log(bad / usual), math.log((1 - bad) / (1 - usual))) * counts


def _moment(stretch: Stretch, row: int) -> Moment:
    return Moment(float(stretch.positions[row]), float(stretch.times[row]))
