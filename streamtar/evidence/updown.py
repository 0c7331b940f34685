"""The up/down tables: how much of each range's weight lies at the apex, and how much at the base."""

from dataclasses import dataclass

import numpy as np

from streamtar.core.arrays import Floats, sum_by
from streamtar.core.grammar import to_text
from streamtar.core.queries import RangesQuery
from streamtar.core.reports import Range
from streamtar.evidence.evidence import Evidence
from streamtar.evidence.ranges import Ranges
from streamtar.summary.measures import moments


@dataclass(frozen=True, slots=True)
class UpDown:
    """Sums of up and down, from outcomes that are not winsorized."""

    evidence: Evidence
    terms: Floats | None  # each sampled event's weight and weighted up, where the tables cannot tell up

    @classmethod
    def of(cls, evidence: Evidence) -> "UpDown":
        """From the tables where they can tell up, and otherwise from the sample."""
        if evidence.tables_know_up and not evidence.given:
            return cls(evidence, None)
        evidence.require_sample("scaling several goals, one without bounds,")
        return cls.sampled(evidence, evidence.up(evidence.rows.outcomes))

    @classmethod
    def sampled(cls, evidence: Evidence, ups: Floats) -> "UpDown":
        """From the sample, given the up of each sampled event."""
        return cls(evidence, np.column_stack([evidence.weights, evidence.weights * ups]))

    @property
    def exact(self) -> bool:
        """Whether the sums are of every event, not estimated."""
        return self.evidence.summary.exact if self.terms is None else self.evidence.complete

    @property
    def total(self) -> Floats:
        """The up and the down of all events."""
        return _split(np.array(self.evidence.events), self._usual)

    def within(self, ranges: Ranges) -> Floats:
        """Ranges by up and down. A range that the sample missed is taken to be usual."""
        if self.terms is None:
            return _split(ranges.sums[:, 0], self.evidence.up_moments(ranges.sums)[0])
        weights, ups = sum_by(ranges.locate(ranges.field.sampled), self.terms, len(ranges))[:-1].T
        return _split(ranges.sums[:, 0], np.divide(ups, weights, np.full(len(ups), self._usual), where=weights > 0))

    @property
    def _usual(self) -> float:
        if self.terms is None:
            return float(self.evidence.up_moments(self.evidence.tables.total)[0])
        return float(self.terms[:, 1].sum() / max(self.terms[:, 0].sum(), 1))


def list_ranges(evidence: Evidence, query: RangesQuery) -> list[Range]:
    """Every range that holds an event, attribute by attribute."""
    updown, goals, found = UpDown.of(evidence), evidence.summary.goals, []
    for field in evidence.ranged_attributes(query):
        ranges = Ranges.of(field, query.bins)
        means = moments(ranges.sums, evidence.tables.centre)[0][:, evidence.measures.shown].tolist()
        counts, weights = ranges.sums[:, 0].tolist(), updown.within(ranges).tolist()
        exact = (ranges.exact & updown.exact).tolist()
        for at in ranges.occupied.tolist():
            condition, by_goal, (up, down) = ranges.condition(at), dict(zip(goals, means[at], strict=True)), weights[at]
            found.append(
                Range(field.name, to_text([condition]), condition, round(counts[at]), up, down, by_goal, exact[at])
            )
    return found


def _split(counts: Floats, means: Floats | float) -> Floats:
    up = counts * np.clip(means, 0, 1)
    return np.stack([up, counts - up], axis=-1)
