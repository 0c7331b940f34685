"""An immutable picture of a stream at one moment. Every question is answered on one, while the stream moves on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from streamtar.answers.answer import Answer
from streamtar.answers.explanation import Explanation
from streamtar.core.columns import Batch
from streamtar.core.conditions import Predicate
from streamtar.core.derived import sources_of
from streamtar.core.grammar import parse_predicates, to_text
from streamtar.core.queries import ContrastQuery, ExamplesQuery, ExplainQuery, Query, RangesQuery, Span
from streamtar.core.reports import (
    Contrast,
    Coverage,
    Description,
    Drift,
    Example,
    GoalReport,
    Prediction,
    Range,
    WatchReport,
    together,
)
from streamtar.core.series import Series, SeriesQuery
from streamtar.drift.staleness import DETECTION_LAG, recent_events
from streamtar.engine.caveats import outcome_notes, skipped_note
from streamtar.engine.contrast import report_contrast
from streamtar.engine.examples import list_examples
from streamtar.engine.explanation import report_explanation
from streamtar.engine.field_notes import field_notes, why_no_times
from streamtar.engine.phrasing import Phrasing, with_day_names
from streamtar.engine.prediction import predict
from streamtar.engine.reporting import Reporter
from streamtar.engine.retirement import retired_note
from streamtar.engine.scope import Scope
from streamtar.engine.series import TAIL_PIECES, report_series
from streamtar.engine.sources import Shard
from streamtar.engine.stream import Stream
from streamtar.errors import QueryError
from streamtar.evidence.comparison import Comparison
from streamtar.evidence.evidence import Evidence
from streamtar.evidence.outcomes import for_outcome, threshold_of
from streamtar.evidence.updown import list_ranges
from streamtar.history.history import History, coverage_of
from streamtar.history.windows import EXAMPLES, Window, between, read_time
from streamtar.search import methods
from streamtar.search.findings import Findings
from streamtar.summary.summary import Summary

TOO_FEW_KEPT = "Of the events asked about, if there are any, too few were kept to search."
MIN_BASELINE = 6000  # events to explain a change against, however few have come since


class View:
    """What a stream had learned at one moment. Any number of threads may ask it questions."""

    def __init__(self, stream: Stream) -> None:
        stream.catch_up()
        if len(stream.field_names) > stream.settings.max_rare_fields:
            stream = replace(stream)  # a copy, so that asking changes nothing
            stream.retire_fields()
        self.settings, self.events = stream.settings, stream.events
        self._closed, self._tail, self._tail_start = stream.summary, stream.tail, stream.closed
        self._slices, self._watches = stream.timeline.slices, stream.watches
        self._entrants, self._changes = stream.entrants, stream.monitor.changes
        self._shards = [shard.summary for shard in stream.shards.values() if shard.summary.events]
        parts: list[Stream | Shard] = [stream, *stream.shards.values()]
        self._skipped = dict(sum((Counter(part.skipped) for part in parts), Counter[str]()))
        self._retired, self._sources = together(part.retired for part in parts), [part.sources for part in parts]

    def treatments(self, query: Query) -> Answer:
        """The top treatments."""
        given = parse_predicates(query.given) if query.given else ()
        evidence, coverage = self._evidence(query, given)
        threshold = threshold_of(evidence, query)
        evidence = for_outcome(evidence, query, threshold)
        caveats = [*skipped_note(self._skipped, self.summary.rows), *(outcome_notes(evidence) if self.events else ())]
        caveats += retired_note(self._retired)
        answer = Answer(
            round(evidence.events), self.events, query.method, query.toward, "empty",
            window=coverage, given=to_text(given) or None,
        )  # fmt: skip
        if not answer.events:
            return replace(answer, notes=[self._why_empty(evidence, given), *caveats] if self.events else caveats)
        if evidence.has_sample and not len(evidence.rows):
            goals = Reporter(evidence).baselines()
            return replace(answer, status="no_signal", goals=goals, notes=[TOO_FEW_KEPT, *caveats])
        found = methods.find(evidence, query)
        recent = (
            for_outcome(self._recent(query, given, found), query, threshold)
            if found.listed or found.tentative
            else None
        )
        scope = Scope.of(query, evidence, self.history, sum(self._skipped.values()))
        reporter = Reporter(evidence, recent, scope, found.order)
        parts = [float(finding.explains) for finding in found.listed if finding.explains is not None]
        return replace(
            answer,
            status="ok" if found.listed else "no_signal",
            treatments=reporter.treatments(found.listed),
            tentative=reporter.treatments(found.tentative),
            goals=reporter.baselines(),
            notes=[*caveats, *found.notes, *field_notes(evidence, query, is_empty=not found.listed)],
            leaks=found.leaks,
            sql_caveat=scope.caveat,
            explained=min(sum(parts), 1.0) if len(parts) == len(found.listed) else None,
        )

    def ranges(self, query: RangesQuery) -> list[Range]:
        """The up/down tables."""
        evidence = for_outcome(self._evidence(query)[0], query)
        found, phrasing = list_ranges(evidence, query) if evidence.events else [], Phrasing(evidence)
        return [replace(one, text=phrasing.text([one.condition])) for one in found]

    def series(self, query: SeriesQuery) -> Series:
        """The outcome in equal steps along the stream."""
        given = parse_predicates(query.given) if query.given else ()
        if given:
            self.evidence.require_sample("`given`")
            self.evidence.check(given, goals=True)
        threshold = threshold_of(self._evidence(query, given)[0], query) if query.percentile else None
        window = self.history.window(query) or Window(False, 0, self.history.events, self.history.events)
        self._check_times(window)
        slices = self.history.parts(window, 1 if self.settings.sample_size else TAIL_PIECES)
        parts = [(part, Evidence(part.summary, given, self.evidence)) for part in slices]
        return report_series([(part, for_outcome(one, query, threshold)) for part, one in parts], query)

    def examples(self, query: ExamplesQuery) -> list[Example]:
        """Kept events that meet some conditions, the most extreme first."""
        self.evidence.require_sample("`examples`")
        evidence, _ = self._evidence(query, parse_predicates(query.given) if query.given else ())
        return list_examples(evidence, query)

    def predict(self, events: Batch) -> list[Prediction]:
        """Naive Bayes' answer for each event."""
        if not self.events:
            raise QueryError("nothing has been learned yet, so nothing can be predicted")
        return predict(self.evidence, events, self._current)

    def contrast(self, query: ContrastQuery) -> Contrast:
        """What sets a later window apart from an earlier one."""
        self.evidence.require_sample("a contrast")
        sides, covered = self._two_windows(query)
        if not all(len(side.rows) for side in sides):
            return Contrast(*covered, "no_signal" if all(one.events for one in covered) else "empty", [], [])
        return report_contrast(Comparison(*sides), query, *covered)

    def explain(self, query: ExplainQuery) -> Explanation:
        """The segments that made a later window's outcome worse than an earlier one's."""
        self.evidence.require_sample("`explain`")
        return report_explanation(*self._two_windows(query, DETECTION_LAG), query)

    def describe(self) -> Description:
        """What has been seen: counts, goals and fields."""
        evidence, goals = self.evidence, []
        for at, (name, goal) in enumerate(self.settings.goals.items()):
            ends = self.summary.extremes.ends[[0, -1], at].tolist() if self.events and goal.direction else [None, None]
            mean = float(evidence.usual.means[at]) if self.events else None
            goals.append(GoalReport(name, mean, ends[0], ends[1], int(self.summary.clamped[at])))
        fields = [field.report() for field in evidence.fields.values() if field.is_stored or not field.unused]
        return Description(
            self.events, sum(self._skipped.values()), dict(self._skipped), goals, fields, retired=self._retired
        )

    def drifts(self) -> list[Drift]:
        """The detected changes, oldest first."""

        def phrased(text: str | None) -> str | None:
            return text and Phrasing(self.evidence).text(parse_predicates(text))

        return [
            replace(drift, treatment=phrased(drift.treatment), new_treatment=phrased(drift.new_treatment))
            for drift in self._changes
        ]

    def watches(self) -> list[WatchReport]:
        """How each pinned treatment has done."""
        return [with_day_names(watch.report(self.settings), lambda: self.evidence) for watch in self._watches]

    def without_history(self) -> Stream:
        """The all-time summary alone, in the form of a stream that has no history."""
        whole = self.as_shard()
        return replace(Stream.of(whole.summary, whole.skipped), sources=whole.sources, retired=whole.retired)

    def as_shard(self) -> Shard:
        """The all-time summary as another stream takes it in."""
        sources = {name: marks for part in self._sources for name, marks in part.items()}
        return Shard(self.summary.as_foreign(), self._skipped, sources, self._retired)

    @cached_property
    def summary(self) -> Summary:
        """Of all events: the tail and the shards are folded into a copy."""
        tail = [self._closed.of_next(self._tail, self._tail_start)] if len(self._tail) else []
        samples = [self._closed.sample, *self._entrants, *(part.sample for part in [*tail, *self._shards])]
        return Summary.merge([self._closed, *tail, *self._shards], samples=samples)

    @cached_property
    def evidence(self) -> Evidence:
        """Of all events."""
        return Evidence(self.summary)

    @property
    def latest_time(self) -> float | None:
        """The latest time among the open block's events, stray or not. Unlike `history`, it takes no summarizing."""
        times = self._tail.times
        return float(known.max()) if len(known := times[times == times]) else None

    @cached_property
    def history(self) -> History:
        """The stream's own events, from which any window can be put together."""
        regime = self._changes[-1].event if self._changes else 0
        return History(self.summary, self._slices, self._tail, self._tail_start, regime)

    @cached_property
    def _current(self) -> Answer:
        return self.treatments(Query())

    def _evidence(self, query: Span, given: Sequence[Predicate] = ()) -> tuple[Evidence, Coverage | None]:
        if given:
            self.evidence.require_sample("`given`")
            self.evidence.check(given, goals=True)
        if window := self.history.window(query):
            self._check_times(window)
            summary, coverage = self.history.within(window)
            return Evidence(summary, given, self.evidence), coverage
        whole = coverage_of(self.history.dates, self.summary) if query.window else None
        return Evidence(self.summary, given) if given else self.evidence, whole

    def _check_times(self, window: Window) -> None:
        """Refuse a stretch of time if the time field dates no event. A later event may yet have one."""
        if (
            window.by_time
            and self.settings.time_field
            and self.history.events
            and not any(dates.timed for dates in self.history.dates)
        ):
            raise QueryError(f"a window of time cannot be found: {why_no_times(self.evidence)}")

    def _two_windows(
        self, query: ContrastQuery, lag: int = 0
    ) -> tuple[tuple[Evidence, Evidence], tuple[Coverage, Coverage]]:
        """The earlier and the later window of a comparison. Before a detected change, `lag` events are left out."""
        history = self.history
        later = history.window(query) or history.window(Span.of(window="regime"))
        if not later:
            raise QueryError(f"no change has been detected, so name the later window. {EXAMPLES}")
        self._check_times(later)
        earlier = later.preceding()
        if lag and query.window in (None, "regime") and not later.by_time:
            high = max(later.low - lag, later.low / 2)
            earlier = replace(earlier, low=max(high - max(later.length, MIN_BASELINE), 0), high=high)
        start, end = (read_time(name, getattr(query, name), history.now) for name in ("baseline_from", "baseline_to"))
        if start is not None or end is not None:
            if end is None and not later.by_time:
                raise QueryError("baseline_to is needed too, since the later window is not a stretch of time")
            earlier = between(start, later.low if end is None else end, history.now)
        given = parse_predicates(query.given) if query.given else ()
        self.evidence.check(given, goals=True)
        (before, covered_before), (after, covered_after) = history.within(earlier), history.within(later)
        sides = Evidence(before, given, self.evidence), Evidence(after, given, self.evidence)
        return sides, (covered_before, covered_after)

    def _why_empty(self, evidence: Evidence, given: Sequence[Predicate]) -> str:
        if evidence.notes and not evidence.summary.events:
            return "None of these events has the outcome."
        if not evidence.summary.exact or (evidence.summary.events and not evidence.usual.exact):
            return TOO_FEW_KEPT
        if evidence.summary.events:
            return f"No event meets {to_text(given)}. Values are matched in their own letter case."
        covered = coverage_of(self.history.dates, self.summary)
        return "No event lies in this window." + f" They run from {covered.start} to {covered.end}." * bool(covered.end)

    def _recent(self, query: Query, given: Sequence[Predicate], found: Findings) -> Evidence:
        """The evidence of the latest events, by which to judge what was found."""
        history, whole = self.history, self.evidence
        if not (query.chooses or self.settings.per):  # either may read any field
            conditions = [*given, *(one for finding in found.listed + found.tentative for one in finding.conditions)]
            names = {source for one in conditions for name in one.attributes for source in sources_of(name)}
            history, whole = history.only(names), whole.only(names)
        size = recent_events(history.events, history.regime)
        return Evidence(history.within(Window(False, history.events - size, history.events, size))[0], given, whole)
