"""The best conditions on each attribute, found on its histogram.

A rule's merit is its score, discounted by `sqrt(1 + cost / z ** 2)`. The cost grows with every choice that was made
in writing the rule down, so a further condition, end or value wins only if it gains more than noise would.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Floats, Rows, kernel
from streamtar.core.queries import Search
from streamtar.search.gain.axes import (
    ABSENT,
    AMONG,
    BESIDES,
    BETWEEN,
    CATEGORIES,
    MISSING,
    NUMBERS,
    WORDS,
    Axis,
    Part,
)
from streamtar.search.gain.tallies import EXCESS, noise

MOST_VALUES = 5  # in one condition, to keep it readable
MOST_EXCLUDED = 3
MOST_SUCCESSORS = 9
STANDS_OUT = 20  # z squared
SLOTS = 4  # proposals an axis
PRICE = 2.0  # of a choice, in units of z squared for each e-fold of alternatives
PRICE_OF_A_PART = 2.0
TWO_ENDS = 3  # choices: a second end costs double, or noise would often trim a tail


class Objective(NamedTuple):
    breadth: float
    pseudocount: float
    total: float  # the weight of all events
    least: float  # the least weight that a rule may have

    @classmethod
    def of(cls, ask: Search, pseudocount: float, total: float) -> "Objective":
        return cls(float(ask.breadth), float(pseudocount), float(total), float(ask.min_share * total))

    def score(self, weight: float, excess: float) -> float:
        return float((weight / self.total) ** self.breadth * excess / (weight + self.pseudocount))


@dataclass(frozen=True, slots=True)
class Proposal:
    part: Part
    merit: float
    tally: Floats


class Proposer:
    def __init__(self, axes: Sequence[Axis], objective: Objective, attributes: int) -> None:
        self.axes, self.objective = axes, objective
        self.shapes = np.array([(axis.kind, axis.size) for axis in axes], np.int64).reshape(-1, 2)
        self.part_cost = PRICE_OF_A_PART + PRICE * math.log(attributes)
        self.choice_costs = PRICE * np.log([max(axis.choices, 2) for axis in axes])
        self.choice_costs[self.shapes[:, 0] == NUMBERS] /= 2  # neighbouring cuts are nearly the same choice

    def cost(self, part: Part) -> float:
        choices = len(part.bins)
        if part.form == BETWEEN:
            choices = TWO_ENDS if part.bins[0] > 0 and part.bins[1] < self.axes[part.axis].size - 1 else 1
        return self.part_cost + choices * float(self.choice_costs[part.axis])

    def merit(self, parts: Sequence[Part], tally: Floats) -> float:
        weight, excess, squares, rows = tally
        return math.sqrt(_squared_merit(weight, excess, squares, rows, sum(map(self.cost, parts)), self.objective))

    def propose(self, histograms: Floats, active: Rows, parts: Sequence[Part], most: int) -> Iterator[Proposal]:
        """The `most` best conditions to add to `parts`, given the histograms of their events on `active` axes."""
        cost = sum(map(self.cost, parts)) + self.part_cost
        # Each proposal is a row: squared merit, form, number of bins, the bins, and the tally.
        found = np.zeros((len(active), SLOTS, 3 + MOST_VALUES + 4))
        _propose(histograms, self.shapes[active], self.choice_costs[active], cost, self.objective, found)
        rows = found.reshape(-1, found.shape[2])
        for at in np.argsort(-rows[:, 0], kind="stable")[:most].tolist():
            squared, form, count, *bins = rows[at, :-4].tolist()
            if squared > 0:
                part = Part(int(active[at // SLOTS]), int(form), tuple(sorted(map(int, bins[: int(count)]))))
                yield Proposal(part, math.sqrt(squared), rows[at, -4:])

    def successors(self, histograms: Floats, active: Rows) -> Iterator[Proposal]:
        """Further single conditions: on each axis, the best of what earlier ones left, for as long as it stands out."""
        histograms = histograms.copy()
        for turn in range(MOST_SUCCESSORS + 1):
            best: dict[int, Proposal] = {}
            for proposal in self.propose(histograms, active, (), SLOTS * len(active)):
                if proposal.part.form in (BETWEEN, AMONG):
                    best.setdefault(proposal.part.axis, proposal)
            places = []
            for place, axis in enumerate(active.tolist()):
                if (found := best.get(axis)) and found.tally[EXCESS] ** 2 > STANDS_OUT * noise(*found.tally[EXCESS:]):
                    places.append(place)
                    histograms[place, self.axes[axis].allowed(found.part), EXCESS] = -np.inf  # taken
                    if turn:
                        yield found
            if not places:
                return
            histograms, active = histograms[places], active[places]


@kernel
def _squared_merit(weight: float, excess: float, squares: float, rows: float, cost: float, aim: Objective) -> float:
    if not excess > 0 or rows < 0.5 or weight < aim.least:
        return 0.0
    share = weight / aim.total
    lift = excess / (weight + aim.pseudocount)
    discount = 1 + cost * noise(excess, squares, rows) / (excess * excess)
    return float((share if aim.breadth == 0.5 else share ** (2 * aim.breadth)) * lift * lift / discount)


@kernel
def _offer(slot: Floats, w: float, e: float, s: float, r: float, cost: float, aim: Objective) -> bool:
    """Put a tally in a slot if it has more merit than the one there."""
    squared = _squared_merit(w, e, s, r, cost, aim)
    if squared <= slot[0]:
        return False
    slot[0], slot[-4], slot[-3], slot[-2], slot[-1] = squared, w, e, s, r
    return True


@kernel
def _intervals(bins: Floats, size: int, cost: float, end_cost: float, aim: Objective, found: Floats) -> None:
    """The best interval that is open below, the best that is open above, and the best with two ends."""
    for first in range(size):
        if first > 0 and bins[first, 1] <= 0:  # an end is never best on a bin that lowers the excess
            continue
        w = e = s = r = 0.0
        for last in range(first, size):
            w, e, s, r = w + bins[last, 0], e + bins[last, 1], s + bins[last, 2], r + bins[last, 3]
            at_top = last == size - 1
            if e <= 0 or (at_top and first == 0) or (not at_top and bins[last, 1] <= 0):
                continue
            at = 0 if first == 0 else 1 if at_top else 2
            if aim.breadth == 0.5 and e * e <= found[at, 0] * w * aim.total:  # it loses even without a discount
                continue
            if _offer(found[at], w, e, s, r, cost + (TWO_ENDS if at == 2 else 1) * end_cost, aim):
                found[at, 1], found[at, 2], found[at, 3], found[at, 4] = BETWEEN, 2, first, last


@kernel
def _values(
    bins: Floats, size: int, form: int, most: int, cost: float, each: float, aim: Objective, slot: Floats
) -> None:
    """Name values one at a time, to include or to exclude, for as long as that adds merit."""
    w = e = s = r = 0.0
    sign = 1.0 if form == AMONG else -1.0
    if form == BESIDES:
        for at in range(MISSING):
            w, e, s, r = w + bins[at, 0], e + bins[at, 1], s + bins[at, 2], r + bins[at, 3]
    for count in range(most):
        for at in range(size):
            named = bins[at, 3] == 0
            for earlier in range(count):
                named |= slot[3 + earlier] == at
            if named:
                continue
            dw, de, ds, dr = sign * bins[at, 0], sign * bins[at, 1], sign * bins[at, 2], sign * bins[at, 3]
            if _offer(slot, w + dw, e + de, s + ds, r + dr, cost + (count + 1) * each, aim):
                slot[1], slot[2], slot[3 + count] = form, count + 1, at
        if slot[2] == count:
            return
        w, e, s, r = slot[-4], slot[-3], slot[-2], slot[-1]


@kernel
def _propose(histograms: Floats, shapes: Rows, each: Floats, cost: float, aim: Objective, found: Floats) -> None:
    for axis in range(len(shapes)):
        kind, size, bins = shapes[axis, 0], shapes[axis, 1], histograms[axis]
        if kind == NUMBERS:
            _intervals(bins, size, cost, each[axis], aim, found[axis])
        else:
            for at in range(3 if kind == CATEGORIES else 2):
                form, most = (AMONG, 1) if at == 0 else (AMONG, MOST_VALUES) if at == 1 else (BESIDES, MOST_EXCLUDED)
                _values(bins, size, form, most, cost, each[axis], aim, found[axis, at])
        w, e, s, r = bins[MISSING, 0], bins[MISSING, 1], bins[MISSING, 2], bins[MISSING, 3]
        if kind != WORDS and _offer(found[axis, 3], w, e, s, r, cost, aim):
            found[axis, 3, 1] = ABSENT
