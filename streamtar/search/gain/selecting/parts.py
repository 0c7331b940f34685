"""Whether every condition of a conjunction is there for a reason."""

import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from streamtar.core.arrays import Floats, Rows, kernel
from streamtar.evidence.targets import Target
from streamtar.search.gain.bits import Bits, rows_of, tally
from streamtar.search.gain.candidates import Candidate
from streamtar.search.gain.objective import COUNT, EXCESS, WEIGHT
from streamtar.search.gain.proposing.beam import without_each
from streamtar.search.gain.proposing.bins import BinCondition, BinRule
from streamtar.search.gain.proposing.conditions import Proposal, Proposer
from streamtar.search.gain.proposing.histograms import Histograms
from streamtar.search.gain.space import SearchSpace
from streamtar.search.gain.testing.order import TimeOrder, can_measure

MARGIN = 3.0  # of z squared, by which a condition must beat its cost; the best of several tries often just equals it
# Each condition has already beaten its full cost with the rows shuffled. In time order it must keep a surprise of the
# log of its alternatives less this slack, since many alternatives are nearly the same; and at least the minimum.
CONDITION_SLACK, MIN_CONDITION_SURPRISE = 1.5, 2.5


@dataclass(frozen=True, slots=True)
class Parts:
    """Tests conditions on the residual that `histograms` tally, and on the raw `target`, both toward one `side`."""

    space: SearchSpace
    histograms: Histograms
    proposer: Proposer
    target: Target
    side: int
    _wider: dict[BinRule, tuple[Floats, float]] = field(default_factory=dict)  # candidates share most of their parts

    def all_matter(self, proposal: Proposal, candidate: Candidate) -> bool:
        """Whether each condition adds to the others: beyond chance, in the raw target, and in time order."""
        row_sets, parts = self.space.row_sets, list(zip(proposal.rule, without_each(proposal.rule), strict=True))
        if not all(self._beats_chance(proposal, *part) for part in parts):
            return False
        # A reader takes each condition to help, and so it must, whatever the rules above have explained.
        if self.raw_lift(candidate.bits) <= max(self.raw_lift(row_sets.of(rest)) for _, rest in parts):
            return False
        return all(self._holds_in_time(candidate, *part) for part in parts)

    def raw_lift(self, bits: Bits) -> float:
        """The mean of the raw target in some rows, less that of all."""
        weight, excess, _, _ = tally(self.target.tallies, bits).tolist()
        return float(self.side * excess / weight) if weight else 0

    def _beats_chance(self, proposal: Proposal, part: BinCondition, rest: BinRule) -> bool:
        """Whether a condition does better than a random choice among the events that meet the others."""
        wider, spread = self._tally_and_spread(rest)
        lift, share = wider[EXCESS] / wider[WEIGHT], proposal.tally[COUNT] / wider[COUNT]
        if share >= 1 or self.proposer.merit(rest, wider) >= proposal.merit:
            return False
        surplus = proposal.tally[EXCESS] - lift * proposal.tally[WEIGHT]
        return bool(surplus > math.sqrt(share * (1 - share) * spread * (self.proposer.cost((part,)) + MARGIN)))

    def _tally_and_spread(self, rule: BinRule) -> tuple[Floats, float]:
        if rule not in self._wider:
            found = self.histograms.tally(bits := self.space.row_sets.of(rule))
            spread = _squares_about(found[EXCESS] / found[WEIGHT], self.histograms.tallies, rows_of(bits))
            self._wider[rule] = found, spread
        return self._wider[rule]

    def _holds_in_time(self, candidate: Candidate, part: BinCondition, rest: BinRule) -> bool:
        order, row_sets = self.space.order, self.space.row_sets
        inside, rows, binned = row_sets.mask(candidate.bits), rows_of(row_sets.of(rest)), row_sets.fields[part.field]
        if not (order and order.is_time(inside) and can_measure(inside[rows])):
            return True
        weights, excesses = self.histograms.target.weights.take(rows), self.histograms.target.excesses.take(rows)
        needed = max(binned.log_alternatives(part) - CONDITION_SLACK, MIN_CONDITION_SURPRISE)
        rivals = partial(order.edge_density, row_sets.conditions((part,)), inside)
        holds = TimeOrder(weights, excesses, inside[rows]).holds_as_a_part(needed, rivals)
        return holds or order.is_sorted_by(binned.attribute)


@kernel
def _squares_about(lift: float, tallies: Floats, rows: Rows) -> float:
    """The sum of some rows' observed events' squared excesses over `lift`."""
    squares = 0.0
    for row in rows.view(np.uint64):
        squares += np.square(tallies[row, EXCESS] - lift * tallies[row, WEIGHT]) / tallies[row, COUNT]
    return squares
