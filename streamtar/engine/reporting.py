"""From findings to an answer: every method's treatments get their evidence here."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from streamtar.answers.sql import to_sql
from streamtar.answers.treatment import Baseline, Contribution, Outcome, Treatment
from streamtar.core.arrays import Floats, Rows
from streamtar.core.conditions import Condition
from streamtar.core.goals import Goal
from streamtar.core.grammar import to_text
from streamtar.core.spelling import spell
from streamtar.evidence.evidence import Evidence, Figures
from streamtar.search.findings import Finding

Z = 1.96
BARS = 16  # about this many, in an outcome's distribution
INDEPENDENCE = "No events are sampled, so these figures assume that its attributes are independent."
APPROXIMATE = "Its field has more values than the table keeps, so these figures are approximate."


class Reporter:
    def __init__(self, evidence: Evidence, is_stale: Callable[[Sequence[Condition]], bool]) -> None:
        self.evidence, self.is_stale = evidence, is_stale
        self.names = evidence.summary.goals
        self.usual = evidence.usual
        self.bars = [_bars(goal, values) for goal, values in zip(evidence.goals, evidence.rows.outcomes.T, strict=True)]

    def baselines(self) -> dict[str, Baseline]:
        spreads = self._distributions(())
        return {
            name: Baseline(
                "lower" if goal.direction == "min" else "higher",
                goal.labels[-1] if goal.labels else None,
                float(self.usual.means[at]),
                self.bars[at][0],
                spreads[at],
            )
            for at, (name, goal) in enumerate(zip(self.names, self.evidence.goals, strict=True))
        }

    def treatments(self, findings: Sequence[Finding]) -> list[Treatment]:
        return [self._treatment(rank, finding) for rank, finding in enumerate(findings, 1)]

    def _treatment(self, rank: int, finding: Finding) -> Treatment:
        evidence, conditions = self.evidence, finding.conditions
        figures, spreads = evidence.figures(conditions), self._distributions(conditions)
        outcomes = {
            name: Outcome(
                float(figures.means[at]),
                float(self.usual.means[at]),
                self._interval(figures, at),
                spreads[at],
            )
            for at, name in enumerate(self.names)
        }
        doubts = [] if evidence.has_sample or figures.exact else [INDEPENDENCE if len(conditions) > 1 else APPROXIMATE]
        return Treatment(
            rank,
            to_text(conditions),
            float(finding.score),
            conditions,
            float(figures.count / evidence.events),
            round(figures.count),
            figures.exact,
            outcomes,
            [self._contribution(condition, conditions, figures) for condition in conditions],
            to_sql(conditions, evidence.timestamps),
            self.is_stale(conditions),
            [*finding.notes, *doubts],
        )

    def _contribution(self, condition: Condition, conditions: Sequence[Condition], figures: Figures) -> Contribution:
        rest = [other for other in conditions if other is not condition]
        without = self.evidence.figures(rest) if rest else self.usual
        effects = dict(zip(self.names, (figures.means - without.means).tolist(), strict=True))
        return Contribution(to_text([condition]), float(without.count / self.evidence.events), effects)

    def _interval(self, figures: Figures, at: int) -> tuple[float, float]:
        mean, error, support = float(figures.means[at]), float(figures.errors[at]), max(figures.support, 1)
        low, high = (float(end[at]) for end in self.evidence.shown_range)
        if not self.evidence.goals[at].direction:
            return _wilson(mean, mean * (1 - mean) / error**2 if error > 1e-9 and 0 < mean < 1 else support)
        if support < 2:
            return min(mean, low), max(mean, high)
        freedom = support - 1
        t = Z + 2.37 / freedom + 2.82 / freedom**2 + 5.55 / freedom**3  # Student's, never too small
        return min(mean, max(low, mean - t * error)), max(mean, min(high, mean + t * error))

    def _distributions(self, conditions: Sequence[Condition]) -> list[list[float]]:
        rows = np.flatnonzero(self.evidence.mask(conditions))
        if not len(rows):
            return [[] for _ in self.names]
        weights = self.evidence.weights[rows]
        heights = (np.bincount(bar_of[rows], weights, len(labels)) for labels, bar_of in self.bars)
        return [(height / weights.sum()).round(4).tolist() for height in heights]


def _wilson(share: float, events: float) -> tuple[float, float]:
    pull = Z * Z / events
    centre, reach = share + pull / 2, math.sqrt(max(pull * share * (1 - share), 0) + pull * pull / 4)
    return min(share, max(0.0, (centre - reach) / (1 + pull))), max(share, min(1.0, (centre + reach) / (1 + pull)))


def _bars(goal: Goal, outcomes: Floats) -> tuple[list[str], Rows]:
    """The labels of a goal's histogram, and the bar that each sampled event is in."""
    if not len(outcomes):
        return [], np.empty(0, np.int64)
    if not goal.direction:
        return list(goal.labels if goal.classes else ("other", *goal.labels)), outcomes.astype(np.int64)
    ordered = np.sort(outcomes)
    values = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    if len(values) <= BARS:
        return [spell(value) for value in values], np.searchsorted(values, outcomes)
    low, high = ordered[len(ordered) // 100], ordered[-1 - len(ordered) // 100]
    low, high = (low, high) if low < high else (values[0], values[-1])
    rough = max((high - low) / BARS, abs(high) * 1e-11, 1e-300)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= 0.8 * rough)
    first, last = math.floor(low / step) + 1, math.ceil(high / step) - 1
    edges = [spell(float(f"{index * step:.14g}")) for index in range(first, max(first, last) + 1)]
    labels = [f"< {edges[0]}", *(f"{start} to {end}" for start, end in pairwise(edges)), f">= {edges[-1]}"]
    return labels, np.clip(np.floor(outcomes / step + 1e-9) - first + 1, 0, len(edges)).astype(np.int64)
