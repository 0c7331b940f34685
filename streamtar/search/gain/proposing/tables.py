"""Single conditions from the tables, which count every event: they show rare values and faint effects."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from streamtar.core.arrays import Floats, sum_by
from streamtar.core.conditions import Condition
from streamtar.evidence.evidence import Evidence
from streamtar.search.gain.objective import COUNT, EXCESS, SQUARES, WEIGHT, Objective, Tally
from streamtar.search.gain.proposing.bins import (
    AMONG,
    BETWEEN,
    BINS,
    INTERVALS,
    ITEM,
    MISSING,
    OTHER,
    BinnedField,
    binnings_of,
)
from streamtar.search.gain.proposing.conditions import SLOTS, Proposal, Proposer
from streamtar.summary.fields import Attribute, Field

MAX_CAUSES = 10  # on one attribute, with no event in common; a list of the usual length has no room for more
MIN_Z_SQUARED = 20  # a weaker cause cannot be significant, so none is sought behind it


@dataclass(frozen=True, slots=True)
class TableRule:
    """One condition, with its tally over every event."""

    condition: Condition
    tally: Tally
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
        self._known: dict[Condition, Tally | None] = {}

    def tally(self, conditions: Sequence[Condition]) -> Tally | None:
        """The exact tally of a rule, if the tables hold it."""
        if len(conditions) != 1:
            return None
        if (condition := conditions[0]) not in self._known:
            field = self.fields[condition.attribute]
            self._known[condition] = (
                self._tallies(field.sums(condition)).tolist() if field.is_exact(condition) else None
            )
        return self._known[condition]

    def propose(
        self, attributes: Sequence[Attribute], is_wanted: Callable[[Tally, float], bool] = lambda *_: True
    ) -> Iterator[TableRule]:
        """Yield the best conditions of each form on each attribute, best first.

        `is_wanted` picks among them by their tally and the log of their alternatives, before they are put in words.
        """
        pairs = [pair for one in attributes for pair in self._binned(self.fields[one.name])]
        binnings, histogram = [binned for binned, _ in pairs], np.array([its for _, its in pairs]).reshape(-1, BINS, 4)
        seen: set[Condition] = set()
        for proposal in _proposals(Proposer(binnings, self.objective, len(attributes)), histogram, self.variance):
            [part] = proposal.rule
            binned = binnings[part.field]
            field, alternatives = self.fields[binned.attribute], binned.log_alternatives(part)
            named = binned.kind not in (INTERVALS, ITEM)
            if named and (texts := field.table.texts):  # each evicted event may have had a value of its own
                alternatives += len(part.bins) * math.log1p(texts.evicted[0] / max(binned.choices, 1))
            if is_wanted(proposal.tally, alternatives) and (condition := binned.condition(part)) not in seen:
                seen.add(condition)
                if named or field.is_exact(condition):
                    yield TableRule(condition, proposal.tally, proposal.merit, alternatives)

    def _tallies(self, sums: Floats) -> Floats:
        counts, excesses, squares = self.evidence.up_sums(sums, self.baseline)
        tallies = np.empty((*counts.shape, 4))
        tallies[..., WEIGHT] = tallies[..., COUNT] = counts
        tallies[..., EXCESS], tallies[..., SQUARES] = self.side * excesses, squares
        return tallies

    def _binned(self, field: Field) -> Iterator[tuple[BinnedField, Floats]]:
        """Yield each binning of a field's table, with its histogram."""
        if field.estimated:
            return
        (column, sums), texts = field.entries, field.table.texts
        tallies = self._tallies(sums)
        for binned in binnings_of(field, column, tallies):
            histogram = sum_by(binned.bins.astype(np.int32), tallies, MISSING)
            if texts and texts.floor:
                histogram[OTHER] += self._tallies(texts.evicted)
            yield binned, histogram


def _proposals(proposer: Proposer, histogram: Floats, variance: float) -> list[Proposal]:
    """Every field's best conditions, and the further causes behind each attribute's best, in order of merit."""
    fields = np.flatnonzero(proposer.worth_searching(histogram, np.arange(len(histogram))))
    proposals = proposer.propose(histogram[fields], fields, (), SLOTS * len(fields))
    best = {proposer.fields[one.rule[0].field].attribute: one for one in reversed(proposals) if _is_cause(one)}
    further = [cause for first in best.values() for cause in _behind(first, proposer, histogram, variance)]
    return sorted([*proposals, *further], key=attrgetter("merit"), reverse=True)


def _behind(cause: Proposal, proposer: Proposer, histogram: Floats, variance: float) -> Iterator[Proposal]:
    """While a cause stands out, yield the best among the bins that it leaves. They are struck from `histogram`."""
    at = cause.rule[0].field
    if proposer.fields[at].kind == ITEM:  # other items share its events, so only the sample can tell
        return
    for _ in range(MAX_CAUSES - 1):
        if cause.tally[EXCESS] ** 2 < MIN_Z_SQUARED * variance * cause.tally[COUNT]:
            return
        histogram[at, proposer.fields[at].allowed(cause.rule[0]), EXCESS] = -np.inf
        if not (left := list(filter(_is_cause, proposer.propose(histogram[at : at + 1], np.array([at]), (), SLOTS)))):
            return
        yield (cause := left[0])


def _is_cause(proposal: Proposal) -> bool:
    return proposal.rule[0].form in (BETWEEN, AMONG)
