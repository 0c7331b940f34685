"""Single conditions from the tables, which count every event: they show rare values and faint effects."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamtar.core.arrays import Floats, kernel, sum_by
from streamtar.core.conditions import Condition
from streamtar.evidence.evidence import Evidence
from streamtar.search.gain.axes import BETWEEN, axes_of
from streamtar.search.gain.proposals import Objective, Proposer
from streamtar.search.gain.significance import Chance, threshold
from streamtar.search.gain.tallies import EXCESS, ROWS
from streamtar.summary.fields import Attribute, Field
from streamtar.summary.grid import roundest


@dataclass(frozen=True, slots=True)
class Single:
    condition: Condition
    merit: float
    tally: Floats
    needed: float  # the surprise that makes it significant


class Singles:
    def __init__(self, evidence: Evidence, sign: int, objective: Objective) -> None:
        self.evidence, self.sign, self.objective = evidence, sign, objective
        total, self.fields = evidence.winsorized
        self.baseline, self.variance = map(float, evidence.up_moments(total, winsorized=True))
        self.headroom = 1 - self.baseline if sign > 0 else self.baseline  # the greatest possible lift

    def tallies(self, sums: Floats) -> Floats:
        means, variances = self.evidence.up_moments(sums, winsorized=True)
        counts, lifts = sums[..., 0], self.sign * (means - self.baseline)
        return np.stack([counts, counts * lifts, counts * (variances + lifts * lifts), counts], axis=-1)

    def covers(self, condition: Condition) -> bool:
        """Whether the tables could have proposed this condition, and so know better than the sample."""
        return self.fields[condition.attribute].is_exact(condition)

    def chance(self, targets: Floats | None) -> Chance:
        """Of the whole stream's outcomes, as the sample shows them or, without one, at their worst."""
        weights = self.evidence.weights
        if targets is not None:
            scaled = weights * (self.objective.total / weights.sum())
            return Chance.of(targets - (weights * targets).sum() / weights.sum(), scaled)
        return Chance.at_worst(self.objective.total, self.variance, max(self.headroom, 1e-12))

    def best(self, attributes: Sequence[Attribute], chance: Chance) -> list[Single]:
        found = [
            single for field in attributes for single in self._of(self.fields[field.name], len(attributes), chance)
        ]
        return sorted(found, key=lambda single: -single.merit)

    def _of(self, field: Field, attributes: int, chance: Chance) -> list[Single]:
        column, sums = field.entries
        tallies, numbers, spike = self.tallies(sums), field.table.numbers, []
        if numbers and field.type == "number":
            needed = threshold([math.log(8 * len(numbers.edges))], attributes)
            spike = _spike_cuts(numbers.edges, tallies, chance, needed)
        axes = axes_of(field, column, tallies, spike)
        histograms = np.array([sum_by(axis.bins.astype(np.int32), tallies, 255) for axis in axes])
        if field.table.texts and field.table.texts.floor:  # evicted values are among the others
            histograms[:, -2] += self.tallies(field.table.texts.evicted)
        proposer, active, singles = Proposer(axes, self.objective, attributes), np.arange(len(axes)), []
        for found in [*proposer.propose(histograms, active, (), 8), *proposer.successors(histograms, active)]:
            axis = axes[found.part.axis]
            alternatives = axis.log_alternatives(found.part)
            if field.table.texts and found.part.form != BETWEEN:
                alternatives += len(found.part.bins) * math.log1p(field.table.texts.evicted[0] / axis.choices)
            needed = threshold([alternatives], attributes)
            singles.append(Single(axis.condition(found.part), found.merit, found.tally, needed))
        return list({single.condition: single for single in singles}.values())


def _spike_cuts(edges: Floats, tallies: Floats, chance: Chance, needed: float) -> list[float]:
    """Cuts around a narrow stretch that stands out, such as one numbered host, which quantiles would blur."""
    first, last = _narrow_peak(tallies, len(edges))
    peak = tallies[first : last + 1].sum(axis=0)
    if not chance.is_surprised(peak[EXCESS], peak[ROWS], needed):
        return []
    gaps = np.array([gap for gap in (first - 1, last) if 0 <= gap < len(edges) - 1], int)
    return [float(cut) for cut in roundest(edges[gaps], edges[gaps + 1])]


@kernel
def _narrow_peak(tallies: Floats, size: int) -> tuple[int, int]:
    """The stretch of up to 48 bins with the highest z."""
    best, best_first, best_last = 0.0, 0, 0
    for first in range(size):
        if tallies[first, 1] > 0:
            weight = excess = 0.0
            for last in range(first, min(first + 48, size)):
                weight, excess = weight + tallies[last, 0], excess + tallies[last, 1]
                if excess <= 0:
                    break
                if excess * excess > best * weight:
                    best, best_first, best_last = excess * excess / weight, first, last
    return best_first, best_last
