"""One window's kept events, as the detector reads them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamtar.core.arrays import Floats, Mask
from streamtar.core.conditions import Condition, Not
from streamtar.core.reports import Coverage
from streamtar.evidence.evidence import Evidence
from streamtar.summary.summary import Summary


class Stretch:
    """The rows of a window. Its arrays are in the order of the rows' positions.

    Attributes
    ----------
    harms
        By goal: each row's outcome, negated if need be, so that higher is worse.
    observations
        What each row counts for in a test. They are in proportion to the events that the rows stand for, but add up
        only to what was really seen.
    """

    def __init__(self, summary: Summary, covered: Sequence[Coverage], whole: Evidence) -> None:
        self.evidence = evidence = Evidence(summary, (), whole)
        self.covered = replace(covered[-1], start=covered[0].start, events=round(summary.events), exact=summary.exact)
        times = evidence.rows.times
        positions = times if summary.settings.time_field else summary.sample.ordinals[evidence.source].astype(float)
        self._order = order = np.argsort(positions, kind="stable")
        self.positions: Floats = positions[order]
        self.times: Floats = times[order]
        self.observations: Floats = evidence.weights[order] * (evidence.counts.sum() / (evidence.weights.sum() or 1))
        self.harms: dict[str, Floats] = {
            name: shown[order] * (1 if goal.direction == "min" else -1)
            for name, goal, shown in zip(summary.goals, evidence.goals, evidence.shown, strict=True)
        }

    def __len__(self) -> int:
        return len(self._order)

    def mask(self, conditions: Sequence[Condition]) -> Mask:
        """Which rows meet the conditions."""
        return self.evidence.mask(conditions)[self._order]

    def without(self, segments: Sequence[tuple[Condition, ...]]) -> Evidence:
        """The evidence of the events outside some segments."""
        given = [Not(segment) for segment in segments]
        return Evidence(self.evidence.summary, given, self.evidence.whole) if given else self.evidence
