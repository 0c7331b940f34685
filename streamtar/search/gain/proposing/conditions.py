"""The best conditions on each binned field, found on its histogram."""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Floats, Mask, Rows, kernel
from streamtar.search.gain.objective import Objective, squared_merit
from streamtar.search.gain.proposing.bins import (
    ABSENT,
    AMONG,
    BESIDES,
    BETWEEN,
    CATEGORIES,
    CODES,
    INTERVALS,
    MISSING,
    BinCondition,
    BinnedField,
    BinRule,
)

MAX_VALUES = 5  # in one condition, to keep it readable
MAX_EXCLUDED = 3  # likewise; "none of these" is harder to read

# Costs are in units of z squared. The best of n noisy choices has a z squared of about 2 log n.
COST_PER_LOG_CHOICE = 2.0
COST_OF_A_CONDITION = 2.0  # besides the choice of its field, as in Akaike's criterion
CHOICES_IN_TWO_ENDS = 3  # a second end costs double, or noise would often trim a tail
CHOICES_IN_NEGATION = 1  # "not these" also sweeps in values that nobody looked at
# A rule that lists several whole numbers keeps only this much of its merit. Such a list can always fit a little
# better than an interval, but an interval says more, and holds for values that are yet to come.
CODES_HANDICAP = 0.8

# The compiled loops keep each field's best conditions in slots: three by form, and one for "is missing".
# A slot is a row: squared merit, form, number of bins, the bins, and the tally.
SLOTS, FIRST_BIN = 4, 3
SLOT_WIDTH = FIRST_BIN + MAX_VALUES + 4


class Proposal(NamedTuple):
    """A rule, with its merit and its tally."""

    rule: BinRule
    merit: float
    tally: Floats


class Proposer:
    """Prices conditions on some binned fields, which come from `attributes` attributes, and proposes the best."""

    def __init__(self, fields: Sequence[BinnedField], objective: Objective, attributes: int) -> None:
        self.fields, self.objective = fields, objective
        self._shapes = np.array([(field.kind, field.size) for field in fields], np.int64).reshape(-1, 2)
        self._condition_cost = COST_OF_A_CONDITION + COST_PER_LOG_CHOICE * math.log(max(attributes, 1))
        self._choice_costs = COST_PER_LOG_CHOICE * np.log([max(field.choices, 2) for field in fields])
        self._choice_costs[self._shapes[:, 0] == INTERVALS] /= 2  # neighbouring cuts are nearly the same choice

    def aiming_at(self, objective: Objective) -> "Proposer":
        """The same fields and prices under another objective."""
        other = copy(self)
        other.objective = objective
        return other

    def cost(self, rule: BinRule) -> float:
        """The price of all the choices in a rule."""
        return sum(self._condition_cost + self._choices(one) * float(self._choice_costs[one.field]) for one in rule)

    def merit(self, rule: BinRule, tally: Floats) -> float:
        """The merit of a rule that has that tally."""
        return self._objective_of(rule).merit(tally, self.cost(rule))

    def propose(
        self, histogram: Floats, fields: Rows, parent: BinRule, limit: int, floor: float = 0.0
    ) -> Iterator[Proposal]:
        """Yield the best extensions of `parent` by one condition, given the histogram of its rows on `fields`.

        Each has more merit than `floor`.
        """
        rows = self._slots(histogram, fields, parent, floor).reshape(-1, SLOT_WIDTH)
        best = np.argsort(-rows[:, 0], kind="stable")[:limit]
        for at, field, (squared, form, count, *bins) in zip(
            best.tolist(), fields[best // SLOTS].tolist(), rows[best].tolist(), strict=True
        ):
            if squared <= floor * floor:
                return
            condition = BinCondition(field, int(form), tuple(sorted(map(int, bins[: int(count)]))))
            yield Proposal(tuple(sorted((*parent, condition))), math.sqrt(squared), rows[at, -4:])

    def worth_searching(self, histogram: Floats, fields: Rows) -> Mask:
        """Which of `fields` to search: all but the codes of a number that intervals describe about as well."""
        worth: Mask = self._shapes[fields, 0] != CODES
        if len(codes := np.flatnonzero(~worth)):
            pairs = np.concatenate([codes - 1, codes])  # a number's intervals come just before its codes
            intervals, values = self._slots(histogram[pairs], fields[pairs], ())[:, :-1, 0].max(axis=1).reshape(2, -1)
            worth[codes] = values > intervals
        return worth

    def _slots(self, histogram: Floats, fields: Rows, parent: BinRule, floor: float = 0.0) -> Floats:
        cost, slots = self.cost(parent) + self._condition_cost, np.zeros((len(fields), SLOTS, SLOT_WIDTH))
        aim, shapes = self._objective_of(parent), self._shapes[fields]
        slots[shapes[:, 0] == INTERVALS, 2, 0] = floor * floor  # which cuts short the long search for two ends
        _propose(histogram, shapes, self._choice_costs[fields], cost, aim, _handicapped(aim), slots)
        return slots

    def _objective_of(self, rule: BinRule) -> Objective:
        aim = self.objective
        for condition in rule:
            aim = _handicapped(aim) if len(condition.bins) > 1 and self.fields[condition.field].kind == CODES else aim
        return aim

    def _choices(self, condition: BinCondition) -> int:
        if condition.form == BETWEEN:
            return CHOICES_IN_TWO_ENDS if self.fields[condition.field].has_two_ends(condition) else 1
        return len(condition.bins) + CHOICES_IN_NEGATION * (condition.form == BESIDES)


def _handicapped(aim: Objective) -> Objective:
    return aim._replace(handicap=aim.handicap * CODES_HANDICAP**2)


# In the loops below, w, e, s and n are a tally's weight, excess, squares and count.


@kernel
def _offer(slot: Floats, w: float, e: float, s: float, n: float, cost: float, aim: Objective) -> bool:
    """Put a tally in a slot if it has more merit than the one there."""
    squared = squared_merit(w, e, s, n, cost, aim)
    if squared <= slot[0]:
        return False
    slot[0], slot[-4], slot[-3], slot[-2], slot[-1] = squared, w, e, s, n
    return True


@kernel
def _intervals(bins: Floats, size: int, cost: float, end_cost: float, aim: Objective, slots: Floats) -> None:
    """The best interval that is open below, the best that is open above, and the best with two ends."""
    for at in range(2):
        w = e = s = n = 0.0
        for taken in range(size - 1):
            end = size - 1 - taken if at else taken
            w, e, s, n = w + bins[end, 0], e + bins[end, 1], s + bins[end, 2], n + bins[end, 3]
            if _offer(slots[at], w, e, s, n, cost + end_cost, aim):
                slots[at, FIRST_BIN], slots[at, FIRST_BIN + 1] = (end, size - 1) if at else (0, end)
    most = 0.0  # the greatest excess of an interval from `first`
    for first in range(size - 2, 0, -1):
        most = bins[first, 1] + max(most, 0.0)
        if bins[first, 1] <= 0:  # both end bins must add to the excess
            continue
        w = e = s = n = 0.0
        for last in range(first, size - 1):
            w, e, s, n = w + bins[last, 0], e + bins[last, 1], s + bins[last, 2], n + bins[last, 3]
            # Undiscounted, the squared excess that would match the best so far. Only the usual breadth has this bound.
            needed = slots[2, 0] * w * (aim.total - aim.balance * w) if aim.breadth == 0.5 else 0.0
            if most * most <= min(needed, slots[2, 0] * aim.total * aim.total * (1 - aim.balance)):
                break
            hopeful = bins[last, 1] > 0 and e * e > needed
            if hopeful and _offer(slots[2], w, e, s, n, cost + CHOICES_IN_TWO_ENDS * end_cost, aim):
                slots[2, FIRST_BIN], slots[2, FIRST_BIN + 1] = first, last
    for at in range(3):
        slots[at, 1], slots[at, 2] = BETWEEN, 2


@kernel
def _values(
    bins: Floats, size: int, form: int, limit: int, cost: float, each: float, aim: Objective, slot: Floats
) -> None:
    """Name values one at a time, to include or to exclude, for as long as that adds merit."""
    w = e = s = n = 0.0
    sign = 1.0 if form == AMONG else -1.0
    if form == BESIDES:
        cost += CHOICES_IN_NEGATION * each
        for at in range(MISSING):
            w, e, s, n = w + bins[at, 0], e + bins[at, 1], s + bins[at, 2], n + bins[at, 3]
    for count in range(limit):
        for at in range(size):
            useless = sign * bins[at, 1] <= 0 and (form == AMONG or bins[at, 3] == 0)
            for earlier in range(count):
                useless |= slot[FIRST_BIN + earlier] == at
            if useless:
                continue
            dw, de, ds, dn = sign * bins[at, 0], sign * bins[at, 1], sign * bins[at, 2], sign * bins[at, 3]
            if _offer(slot, w + dw, e + de, s + ds, n + dn, cost + (count + 1) * each, aim):
                slot[1], slot[2], slot[FIRST_BIN + count] = form, count + 1, at
        if slot[2] == count:
            return
        w, e, s, n = slot[-4], slot[-3], slot[-2], slot[-1]


@kernel
def _propose(
    histogram: Floats, shapes: Rows, each: Floats, cost: float, aim: Objective, for_codes: Objective, slots: Floats
) -> None:
    for field in range(len(shapes)):
        kind, size, bins = shapes[field, 0], shapes[field, 1], histogram[field]
        if kind == INTERVALS:
            _intervals(bins, size, cost, each[field], aim, slots[field])
        else:
            for at in range(3 if kind == CATEGORIES else 2):
                form, limit = (AMONG, 1) if at == 0 else (AMONG, MAX_VALUES) if at == 1 else (BESIDES, MAX_EXCLUDED)
                its_aim = for_codes if kind == CODES and limit > 1 else aim
                _values(bins, size, form, limit, cost, each[field], its_aim, slots[field, at])
        w, e, s, n = bins[MISSING, 0], bins[MISSING, 1], bins[MISSING, 2], bins[MISSING, 3]
        if _offer(slots[field, 3], w, e, s, n, cost, aim):
            slots[field, 3, 1] = ABSENT
