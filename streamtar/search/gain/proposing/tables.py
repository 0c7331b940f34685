"""Single conditions from the tables, which count every event: they show rare values and faint effects."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from streamtar.core.arrays import Floats, sum_by
from streamtar.core.conditions import Condition
from streamtar.evidence.evidence import Evidence
from streamtar.search.gain.objective import COUNT, EXCESS, Objective
from streamtar.search.gain.proposing.bins import AMONG, BETWEEN, INTERVALS, ITEM, MISSING, OTHER, binnings_of
from streamtar.search.gain.proposing.conditions import SLOTS, Proposal, Proposer
from streamtar.summary.fields import Attribute, Field

MAX_CAUSES = 10  # on one attribute, with no event in common; a list of the usual length has no room for more
MIN_Z_SQUARED = 20  # a weaker cause cannot be significant, so none is sought behind it


@dataclass(frozen=True, slots=True)
class TableRule:
    """One condition, with its tally over every event."""

    condition: Condition
    tally: Floats
    merit: float
    log_alternatives: float


class TableProposer:
    """Proposes conditions that raise up (if `side` is 1) or lower it (if -1), with outliers clipped."""

    def __init__(self, evidence: Evidence, side: int, objective: Objective) -> None:
        self.evidence, self.side = evidence, side
        self.objective = objective._replace(unseen=0.0)
        total, self.fields = evidence.winsorized
        self.baseline, self.variance = map(float, evidence.up_moments(total, winsorized=True))
        self.headroom = 1 - self.baseline if side > 0 else self.baseline  # the greatest possible lift
        self._known: dict[Condition, Floats | None] = {}

    def tally(self, conditions: Sequence[Condition]) -> Floats | None:
        """The exact tally of a rule, if the tables hold it."""
        if len(conditions) != 1:
            return None
        if (condition := conditions[0]) not in self._known:
            field = self.fields[condition.attribute]
            self._known[condition] = self._tallies(field.sums(condition)) if field.is_exact(condition) else None
        return self._known[condition]

    def propose(self, attributes: Sequence[Attribute]) -> list[TableRule]:
        """The best conditions of each form on each attribute, best first."""
        found = {
            rule.condition: rule for one in attributes for rule in self._on(self.fields[one.name], len(attributes))
        }
        return sorted(found.values(), key=lambda rule: -rule.merit)

    def _tallies(self, sums: Floats) -> Floats:
        means, variances = self.evidence.up_moments(sums, winsorized=True)
        counts, lifts = sums[..., 0], self.side * (means - self.baseline)
        return np.stack([counts, counts * lifts, counts * (variances + lifts * lifts), counts], axis=-1)

    def _on(self, field: Field, attributes: int) -> Iterator[TableRule]:
        column, sums = field.entries
        tallies, texts = self._tallies(sums), field.table.texts
        binnings = binnings_of(field, column, tallies)
        if not binnings or field.estimated:
            return
        histogram = np.array([sum_by(binned.bins.astype(np.int32), tallies, MISSING) for binned in binnings])
        evicted = self._tallies(texts.evicted) if texts else np.zeros(4)
        histogram[:, OTHER] += evicted
        proposer = Proposer(binnings, self.objective, attributes)
        for proposal in self._causes(proposer, histogram):
            [part] = proposal.rule
            binned = binnings[part.field]
            alternatives = binned.log_alternatives(part)
            named = binned.kind not in (INTERVALS, ITEM)
            if named:  # each evicted event may have had a value of its own
                alternatives += len(part.bins) * math.log1p(evicted[COUNT] / max(binned.choices, 1))
            if field.is_exact(condition := binned.condition(part)) or named:
                yield TableRule(condition, proposal.tally, proposal.merit, alternatives)

    def _causes(self, proposer: Proposer, histogram: Floats) -> Iterator[Proposal]:
        """The best conditions and then, while the best stands out, the best among the bins that it left."""
        fields = np.flatnonzero(proposer.worth_searching(histogram, np.arange(len(histogram))))
        histogram = histogram[fields]
        for turn in range(MAX_CAUSES):
            proposals = list(proposer.propose(histogram, fields, (), SLOTS * len(fields)))
            best = next((one for one in proposals if one.rule[0].form in (BETWEEN, AMONG)), None)
            yield from proposals if not turn else [best] if best else []
            if not best or best.tally[EXCESS] ** 2 < MIN_Z_SQUARED * self.variance * best.tally[COUNT]:
                return
            [part] = best.rule
            if proposer.fields[part.field].kind == ITEM:  # other items share its events, so only the sample can tell
                return
            fields, histogram = np.array([part.field]), histogram[fields == part.field]
            histogram[0, proposer.fields[part.field].allowed(part), EXCESS] = -np.inf
