"""The checks that open and resolve incidents, and what is remembered between them."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from streamtar.core.incidents import Incident
from streamtar.core.queries import ExplainQuery
from streamtar.engine.explanation import report_explanation
from streamtar.engine.view import View
from streamtar.incidents.problems import FollowedProblem
from streamtar.incidents.restating import restating_fields
from streamtar.incidents.stretch import Stretch
from streamtar.incidents.symptoms import MIN_HARMED, Moment, Symptom
from streamtar.incidents.track import Bounds, Track

# A check is due after this many rows, or else after this long, if there is anything to check.
STEP_ROWS, STEP_SECONDS = 1000, 300
STRIDE_ROWS = 4000  # a backlog is crossed in strides of about this size
STRIDES_PER_BACKLOG = 8  # or in longer ones, of such a part of what is left, so that no stream outruns its checks
# The least rows and seconds of each window. The short one catches what is sudden, and the long one what is rare.
SHORT, LONG, BASELINE = (2000, 60), (8000, 600), (12_000, 1800)
LONG_STEP_ROWS = 2000  # the long window is searched once a quarter of it is new
MIN_BASELINE_ROWS, MIN_WINDOW_ROWS = 300, 50
# A treatment is held to a false alarm in 300. A month has some 50,000 searches, counting goals, windows and tails.
STRICTNESS = math.log(50_000 / 300)
TOGETHER_ROWS, TOGETHER_SECONDS = 500, 120  # symptoms that begin within either of these have one origin
WORDING_GROWTH = 1.25  # an incident's causes are sought again whenever its events have grown this many times
MAX_WORDED_ROWS = 32_000  # by then the causes are known, and the baseline has begun to thin
MAX_CAUSES = 5  # in one search
MAX_OPEN, MAX_KEPT = 20, 100  # incidents


@dataclass(frozen=True, slots=True)
class Detector:
    """What is known of one stream's incidents. It never changes: `after` returns the next state.

    >>> from streamtar import TreatmentLearner
    >>> learner = TreatmentLearner({"failed": "min"})
    >>> learner.learn_many([{"shard": f"s{n % 7}", "failed": n > 5000 and n % 14 == 3} for n in range(6000)])
    >>> [(incident.state, incident.causes[0].text) for incident in Detector().after(learner.view()).incidents()]
    [('open', 'shard = s3')]
    """

    problems: tuple[FollowedProblem, ...] = ()  # oldest first
    checked: float = -math.inf  # the position up to which the stream has been checked
    checked_long: float = -math.inf  # the same, for the long window
    now: float = -math.inf  # the time at the last check, on the stream's clock
    events: int = 0  # the stream's count when the checks last caught up with it

    def after(self, view: View, max_checks: float = math.inf) -> "Detector":
        """The state after the checks that are due on a later view of the stream. It is `self` if none is."""
        if not (view.settings.sample_size and self._may_be_due(view)):
            return self
        track = Track(view)
        if track.rows(-math.inf, track.end) < MIN_BASELINE_ROWS + MIN_WINDOW_ROWS:
            return self
        detector = self
        if track.end < self.checked:  # the clock had been misled by wrong times
            again = track.back(track.end, STEP_ROWS)
            detector = replace(self, checked=again, checked_long=again)
        while max_checks and (high := detector._next_check(track)) is not None:
            detector, max_checks = _Check(detector, track, high).run(), max_checks - 1
        return replace(detector, events=view.events) if self.checked != detector.checked == track.end else detector

    def without(self, fields: Collection[str]) -> "Detector":
        """The state with no cause that reads any of the fields. An incident goes with its last cause."""
        left = (
            replace(problem, symptoms=tuple(filter(None, (one.without(fields) for one in problem.symptoms))))
            for problem in self.problems
        )
        return replace(self, problems=tuple(problem for problem in left if problem.symptoms)) if fields else self

    def _may_be_due(self, view: View) -> bool:
        """A quick test, which spares most views the making of a track."""
        new, latest = view.events - self.events, view.latest_time
        return new != 0 and (abs(new) >= STEP_ROWS or latest is None or abs(latest - self.now) >= STEP_SECONDS)

    def _next_check(self, track: Track) -> float | None:
        """The position up to which a check is due, if one is."""
        rows = track.rows(self.checked, track.end)
        if rows < STEP_ROWS and not (rows and track.seconds(self.checked, track.end) >= STEP_SECONDS):
            return None
        return track.forward(self.checked, rows // min(math.ceil(rows / STRIDE_ROWS), STRIDES_PER_BACKLOG))

    def incidents(self) -> list[Incident]:
        """Every open incident and the latest resolved ones, newest first."""
        return [problem.report() for problem in reversed(self.problems)]


class _Check:
    """One check, of the events up to the position `high`."""

    def __init__(self, detector: Detector, track: Track, high: float) -> None:
        self._detector, self._track, self._high = detector, track, high
        self._now = Moment(high, track.time_before(high))
        self._problems = {problem.id: problem for problem in detector.problems}

    def run(self) -> Detector:
        """Follow the open problems, look for new ones, and word again those that have grown."""
        detector, track, high = self._detector, self._track, self._high
        if self._open:
            fresh = track.stretch((detector.checked, high))
            self._problems |= {problem.id: problem.after(fresh).at(self._now) for problem in self._open}
        starts, checked_long = [self._window(*SHORT, detector.checked)], detector.checked_long
        if track.rows(checked_long, high) >= LONG_STEP_ROWS:
            starts, checked_long = [*starts, self._window(*LONG, checked_long)], high
        for low in dict.fromkeys(starts):
            for symptom, stretch in self._search(low, high, self._open):
                self._admit(symptom, stretch)
            for problem in self._open:
                self._problems[problem.id] = self._reworded(problem)
        self._problems |= {problem.id: problem.at(self._now) for problem in self._open}
        resolved = [problem.id for problem in self._problems.values() if problem.end]
        dropped = resolved[: max(len(self._problems) - MAX_KEPT, 0)]
        kept = tuple(problem for problem in self._problems.values() if problem.id not in dropped)
        return replace(detector, problems=kept, checked=high, checked_long=checked_long, now=self._now.time)

    @property
    def _open(self) -> list[FollowedProblem]:
        return [problem for problem in self._problems.values() if not problem.end]

    @property
    def _gaps(self) -> list[Bounds]:
        """What no baseline may hold: a resolved problem's stretch or, if it became usual, all before it."""
        return [
            (-math.inf, one.start.position) if one.became_usual else (one.start.position, _past(one.end))
            for one in self._problems.values()
            if one.end
        ]

    def _window(self, rows: int, seconds: float, checked: float) -> float:
        """Where a window starts. It holds all that is new, but no resolved problem, and at most half of a stream."""
        track, high = self._track, self._high
        half = track.back(high, track.rows(-math.inf, high) // 2)
        ends = (_past(problem.end) for problem in self._problems.values() if problem.end)
        return max(min(track.back(high, rows, seconds), checked), half, *ends)

    def _search(self, low: float, high: float, known: Sequence[FollowedProblem]) -> Iterator[tuple[Symptom, Stretch]]:
        """Yield what got worse between two positions, outside the `known` problems' segments, with the window."""
        track = self._track
        pieces = track.before(low, *BASELINE, self._gaps)
        if track.rows(low, high) < MIN_WINDOW_ROWS or sum(track.rows(*one) for one in pieces) < MIN_BASELINE_ROWS:
            return
        before, after = track.stretch(*pieces), track.stretch((low, high))
        if not (len(before) and len(after)):
            return
        followed, exclude = [one.cause for problem in known for one in problem.symptoms], None
        for name, goal in after.evidence.settings.goals.items():
            harms = after.harms[name]
            if after.observations[harms > min(harms.min(), before.harms[name].min())].sum() < MIN_HARMED:
                continue  # nearly all went as well as it can, which saves the search
            exclude = restating_fields(before, after) if exclude is None else exclude
            outcome = {"minimize" if goal.direction == "min" else "maximize": name}
            query = ExplainQuery.of(top=MAX_CAUSES, exclude=exclude, **outcome)
            segments = [cause.conditions for cause in followed if cause.outcome == name and cause.conditions]
            sides = [side.without(segments) for side in (before, after)]
            for cause in report_explanation(sides, [before.covered, after.covered], query, STRICTNESS).causes:
                if symptom := Symptom.of(cause, before, after):
                    yield symptom, after

    def _admit(self, symptom: Symptom, stretch: Stretch) -> None:
        """Add a symptom to the open problem that it belongs to, or else open one."""
        if any(problem.accounts_for(symptom, stretch, symptom.cause.outcome) for problem in self._open):
            return
        related = [problem for problem in self._open if self._belongs(symptom, problem, stretch)]
        if related or len(self._open) >= MAX_OPEN:
            problem = (related or self._open)[-1].joined_by(symptom)
        else:
            problem = FollowedProblem.of(symptom, self._now.time)
        self._problems[problem.id] = problem

    def _belongs(self, symptom: Symptom, problem: FollowedProblem, stretch: Stretch) -> bool:
        """Whether a symptom began with a problem, or is about the same events."""
        first, second = sorted([symptom.start, problem.start], key=lambda moment: moment.position)
        return (
            second.time - first.time <= TOGETHER_SECONDS
            or self._track.rows(first.position, second.position) <= TOGETHER_ROWS
            or problem.accounts_for(symptom, stretch)
            or problem.has_spread_to(symptom, stretch)
        )

    def _reworded(self, problem: FollowedProblem) -> FollowedProblem:
        """The problem with the causes of all its events so far, if those have grown enough since the last search."""
        low, high = problem.start.position, self._high
        if all(symptom.is_over(math.inf) for symptom in problem.symptoms):  # healthy events would dilute its figures
            high = max(_past(symptom.last_seen) for symptom in problem.symptoms)
        rows = self._track.rows(low, high)
        if problem.worded_on and not WORDING_GROWTH * problem.worded_on <= rows <= MAX_WORDED_ROWS:
            return problem
        others = [other for other in self._open if other.id != problem.id]
        pairs = [pair for pair in self._search(low, high, others) if self._belongs(pair[0], problem, pair[1])]
        if found := [symptom for symptom, _ in pairs]:
            if self._track.rows(high, self._high):
                since = self._track.stretch((high, self._high))
                found = [symptom.after(since) for symptom in found]
            problem = problem.reworded(found, pairs[0][1])
        return replace(problem, worded_on=max(rows, 1))


def _past(moment: Moment) -> float:
    return math.nextafter(moment.position, math.inf)
