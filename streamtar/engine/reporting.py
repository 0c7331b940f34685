"""From findings to an answer: every method's treatments get their figures here."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from streamtar.answers.treatment import Baseline, Contribution, Outcome, Treatment
from streamtar.core.conditions import Condition, Not
from streamtar.core.grammar import parse, quoted
from streamtar.drift.staleness import is_stale
from streamtar.engine.histograms import bars_of
from streamtar.engine.phrasing import Phrasing
from streamtar.engine.scope import Scope
from streamtar.evidence.evidence import Evidence, Figures
from streamtar.evidence.intervals import estimate, unseen_events
from streamtar.evidence.percentiles import Percentiles
from streamtar.evidence.sorting import RowOrder
from streamtar.evidence.stretches import only_stretch
from streamtar.evidence.targets import up_target
from streamtar.history.pinned import stored_text
from streamtar.history.watches import watch_id
from streamtar.history.windows import write_time
from streamtar.search.findings import Finding

PERCENTS = (50, 95, 99)
INDEPENDENCE = "No events are sampled, so these figures assume that its attributes are independent."
APPROXIMATE = "Its field has more values than the table keeps, so these figures are approximate."


class Reporter:
    """Reports on the events of `evidence`. The `recent` events tell which treatments are stale.

    `order` is that of the evidence's rows, if the search has already made it.
    """

    def __init__(
        self,
        evidence: Evidence,
        recent: Evidence | None = None,
        scope: Scope | None = None,
        order: RowOrder | None = None,
    ) -> None:
        self.evidence, self.recent, self.scope = evidence, recent, scope or Scope()
        self._given_order = order
        self.names, self.usual, self.phrasing = evidence.summary.goals, evidence.usual, Phrasing(evidence)
        self.bars = [
            bars_of(goal, values) for goal, values in zip(evidence.goals, evidence.rows.outcomes.T, strict=True)
        ]

    def baselines(self) -> dict[str, Baseline]:
        """Each goal over all the events."""
        spreads = self._distributions(())
        return {
            name: Baseline(
                "lower" if goal.direction == "min" else "higher",
                goal.labels[-1] if goal.labels else None,
                float(self.usual.means[at]),
                self.bars[at][0],
                spreads[at],
                self.usual.exact,
                self._percentiles(at, ()),
                goal.condition,
                self.evidence.is_yes_no(at),
            )
            for at, (name, goal) in enumerate(zip(self.names, self.evidence.goals, strict=True))
        }

    def treatments(self, findings: Sequence[Finding]) -> list[Treatment]:
        """The findings with their figures, ranked in the order given."""
        return [self._treatment(rank, finding) for rank, finding in enumerate(findings, 1)]

    def _treatment(self, rank: int, finding: Finding) -> Treatment:
        evidence, conditions = self.evidence, finding.conditions
        figures, spreads = evidence.figures(conditions), self._distributions(conditions)
        count = min(figures.count + unseen_events(evidence, figures, finding.log_alternatives), evidence.events)
        outcomes = {}
        for at, name in enumerate(self.names):
            mean, low, high = estimate(evidence, figures, at, finding.log_alternatives)
            coverage = self._coverage(at, finding.side, mean, count)
            usual, percentiles = float(self.usual.means[at]), self._percentiles(at, conditions)
            outcomes[name] = Outcome(mean, usual, (low, high), spreads[at], coverage, percentiles)
        in_time = not len(evidence.rows) or self._order.is_time(evidence.mask(conditions))
        notes = [
            *finding.notes,
            *self._trade_offs(outcomes, finding.side),
            *(self._stretch(conditions) if in_time else ()),
        ]
        if not (evidence.has_sample or figures.exact):
            notes.append(INDEPENDENCE if len(conditions) > 1 else APPROXIMATE)
        text, sql = self.phrasing.text(conditions), self.phrasing.sql(conditions)
        toward: Literal["best", "worst"] = "best" if finding.side > 0 else "worst"
        given = [one for one in evidence.given if not isinstance(one, Not)]
        return Treatment(
            rank,
            text,
            float(finding.score),
            conditions,
            float(count / evidence.events),
            round(count),
            figures.exact,
            outcomes,
            [self._contribution(condition, conditions, figures) for condition in conditions],
            sql,
            bool(in_time and self.recent and is_stale(conditions, evidence, self.recent)),
            notes,
            toward,
            None if finding.explains is None else float(finding.explains),
            [self.phrasing.text(alternative) for alternative in finding.alternatives],
            self.scope.around(sql),
            watch_id(stored_text([*given, *parse(text)]), toward) if len(given) == len(evidence.given) else None,
        )

    def _percentiles(self, goal: int, conditions: Sequence[Condition]) -> dict[str, float] | None:
        ranked = self._ranked[goal]
        values = ranked.at(PERCENTS, self.evidence.mask(conditions)) if ranked else []
        return {f"p{percent}": value for percent, value in zip(PERCENTS, values, strict=False)} or None

    @cached_property
    def _ranked(self) -> list[Percentiles | None]:
        """By goal, if it is a number of single events. A total hides theirs."""
        evidence = self.evidence
        return [
            None if evidence.is_yes_no(at) or evidence.settings.per else Percentiles(values, evidence.weights)
            for at, values in enumerate(evidence.shown)
        ]

    def _coverage(self, goal: int, side: int, mean: float, count: float) -> float | None:
        """Of all events with the answer that the treatment leads to, the share that it holds."""
        if not self.evidence.is_yes_no(goal):
            return None
        usual = float(self.usual.means[goal])
        if side * self._better(goal) < 0:
            mean, usual = 1 - mean, 1 - usual
        return min(count * mean / (self.evidence.events * usual), 1.0) if usual > 0 else None

    def _better(self, goal: int) -> int:
        """1 if a higher mean is better, and -1 if a lower one is."""
        return -1 if self.evidence.goals[goal].direction == "min" else 1

    def _trade_offs(self, outcomes: dict[str, Outcome], side: int) -> Iterator[str]:
        for at, (name, outcome) in enumerate(outcomes.items() if len(outcomes) > 1 else ()):
            if all(side * self._better(at) * (end - outcome.baseline) < 0 for end in outcome.interval):
                yield f"It is a trade-off: {quoted(name)} is {'worse' if side > 0 else 'better'} than usual under it."

    def _stretch(self, conditions: Sequence[Condition]) -> Iterator[str]:
        evidence = self.evidence
        if not (len(evidence.rows) and (rows := only_stretch(self._order.target, evidence.mask(conditions)))):
            return
        times = evidence.rows.times[rows]
        if evidence.settings.time_field and not np.isnan(times).any():
            start, end = write_time(float(times.min())), write_time(float(times.max()))
            yield f"It rests on one stretch of time, from about {start} to {end}."
        else:
            start, end = (
                f"{evidence.weights[:row].sum() / evidence.weights.sum():.0%}" for row in (rows.start, rows.stop)
            )
            yield f"It rests on one stretch of time, from about {start} to {end} of the way through these events."

    @cached_property
    def _order(self) -> RowOrder:
        return self._given_order or RowOrder(self.evidence, up_target(self.evidence)[0])

    def _contribution(self, condition: Condition, conditions: Sequence[Condition], figures: Figures) -> Contribution:
        without = self.evidence.figures([other for other in conditions if other is not condition])
        effects = dict(zip(self.names, (figures.means - without.means).tolist(), strict=True))
        return Contribution(self.phrasing.text([condition]), float(without.count / self.evidence.events), effects)

    def _distributions(self, conditions: Sequence[Condition]) -> list[list[float]]:
        rows = np.flatnonzero(self.evidence.mask(conditions))
        if not len(rows):
            return [[] for _ in self.names]
        weights = self.evidence.weights.take(rows)
        heights = (np.bincount(bar_of.take(rows), weights, len(labels)) for labels, bar_of in self.bars)
        return [(height / weights.sum()).round(4).tolist() for height in heights]
