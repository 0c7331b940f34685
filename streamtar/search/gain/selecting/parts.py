"""Whether every condition of a conjunction is there for a reason."""

import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from streamtar.core.arrays import Floats, Rows, kernel
from streamtar.search.gain.bits import rows_of
from streamtar.search.gain.candidates import Candidate
from streamtar.search.gain.objective import COUNT, EXCESS, WEIGHT, Tally
from streamtar.search.gain.proposing.bins import BinCondition, BinRule, without_each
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
    """Tests conditions on the residual that `histograms` tally."""

    space: SearchSpace
    histograms: Histograms
    proposer: Proposer
    _wider: dict[BinRule, tuple[Tally, float]] = field(default_factory=dict)  # candidates share most of their parts

    def beat_chance(self, proposal: Proposal) -> bool:
        """Whether each condition adds to the others beyond chance."""
        return all(map(partial(self._beats_chance, proposal), proposal.rule, without_each(proposal.rule)))

    def hold_in_time(self, candidate: Candidate) -> bool:
        """Whether each condition also does so in time order. Those that come in runs go first, as they fail most."""
        space, parts = self.space, zip(candidate.rule, without_each(candidate.rule), strict=True)
        in_order = sorted(parts, key=lambda part: space.trust(space.row_sets.fields[part[0].field].attribute))
        return all(self._holds_in_time(candidate, *part) for part in in_order)

    def _beats_chance(self, proposal: Proposal, part: BinCondition, rest: BinRule) -> bool:
        """Whether a condition does better than a random choice among the events that meet the others."""
        wider, spread = self._tally_and_spread(rest)
        lift, share = wider[EXCESS] / wider[WEIGHT], proposal.tally[COUNT] / wider[COUNT]
        if share >= 1 or self.proposer.merit(rest, wider) >= proposal.merit:
            return False
        surplus = proposal.tally[EXCESS] - lift * proposal.tally[WEIGHT]
        return bool(surplus > math.sqrt(share * (1 - share) * spread * (self.proposer.cost((part,)) + MARGIN)))

    def _tally_and_spread(self, rule: BinRule) -> tuple[Tally, float]:
        if rule not in self._wider:
            found = self.histograms.tally(bits := self.space.row_sets.of(rule))
            spread = _squares_about(found[EXCESS] / found[WEIGHT], self.histograms.tallies, rows_of(bits))
            self._wider[rule] = found, spread
        return self._wider[rule]

    def _holds_in_time(self, candidate: Candidate, part: BinCondition, rest: BinRule) -> bool:
        order, row_sets = self.space.order, self.space.row_sets
        inside, binned = row_sets.mask(candidate.bits), row_sets.fields[part.field]
        if not (order and order.is_time(inside) and can_measure(candidate.bits, among := row_sets.of(rest))):
            return True
        needed = max(binned.log_alternatives(part) - CONDITION_SLACK, MIN_CONDITION_SURPRISE)
        rivals = partial(order.edge_density, row_sets.conditions((part,)), inside)
        holds = TimeOrder(self.histograms.tallies, 1, inside, rows_of(among)).holds_as_a_part(needed, rivals)
        return holds or order.is_sorted_by(binned.attribute)


@kernel
def _squares_about(lift: float, tallies: Floats, rows: Rows) -> float:
    """The sum of some rows' observed events' squared excesses over `lift`."""
    squares = 0.0
    for at in range(len(rows)):
        row = np.uint64(rows[at])
        squares += np.square(tallies[row, EXCESS] - lift * tallies[row, WEIGHT]) / tallies[row, COUNT]
    return squares
