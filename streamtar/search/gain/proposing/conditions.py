"""The best conditions on each binned field, found on its histogram."""

import math
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Floats, Mask, Rows, kernel
from streamtar.core.compiling import borrowing, inlined
from streamtar.search.gain.objective import Objective, Tally, may_exceed, squared_merit
from streamtar.search.gain.proposing.bins import (
    ABSENT,
    AMONG,
    BESIDES,
    BETWEEN,
    CATEGORIES,
    CODES,
    INTERVALS,
    MISSING,
    OTHER,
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
# A slot is a row: squared merit, field, form, number of bins, the bins, and the tally.
SLOTS = 4
FIELD, FORM, LENGTH, FIRST_BIN = range(1, 5)
SLOT_WIDTH = FIRST_BIN + MAX_VALUES + 4


class Proposal(NamedTuple):
    """A rule, with its merit and its tally."""

    rule: BinRule
    merit: float
    tally: Tally


class Proposer:
    """Prices conditions on some binned fields, which come from `attributes` attributes, and proposes the best."""

    def __init__(self, fields: Sequence[BinnedField], objective: Objective, attributes: int) -> None:
        self.fields, self.objective = fields, objective
        self._shapes = np.array([(field.kind, field.size) for field in fields], np.int64).reshape(-1, 2)
        self._condition_cost = COST_OF_A_CONDITION + COST_PER_LOG_CHOICE * math.log(max(attributes, 1))
        self._choice_costs = COST_PER_LOG_CHOICE * np.log([max(field.choices, 2) for field in fields])
        self._choice_costs[self._shapes[:, 0] == INTERVALS] /= 2  # neighbouring cuts are nearly the same choice
        self._of_subject: dict[str, list[int]] = {}
        for at, field in enumerate(fields):
            self._of_subject.setdefault(field.subject, []).append(at)

    def aiming_at(self, objective: Objective) -> "Proposer":
        """The same fields and prices under another objective."""
        other = copy(self)
        other.objective = objective
        return other

    def cost(self, rule: BinRule) -> float:
        """The price of all the choices in a rule."""
        return sum(self._condition_cost + self._choices(one) * float(self._choice_costs[one.field]) for one in rule)

    def merit(self, rule: BinRule, tally: Tally) -> float:
        """The merit of a rule that has that tally."""
        return self._objective_of(rule).merit(tally, self.cost(rule))

    def propose(
        self, histogram: Floats, fields: Rows, parent: BinRule, limit: int, floor: float = 0.0
    ) -> list[Proposal]:
        """The best extensions of `parent` by one condition, given the histogram of its rows on `fields`.

        Each has more merit than `floor`, and they are in order of merit.
        """
        slots = self._slots(histogram, fields, self.may_join(parent), parent, floor).reshape(-1, SLOT_WIDTH)
        best = (-slots[:, 0]).argsort(kind="stable")[:limit]
        slots = slots.take(best[slots[best, 0] > floor * floor], 0)
        conditions, found = slots[:, FIELD:-4].astype(np.int64).tolist(), []
        for (field, form, count, *bins), merit, tally in zip(
            conditions, np.sqrt(slots[:, 0]).tolist(), slots[:, -4:].tolist(), strict=True
        ):
            condition = BinCondition(field, form, tuple(sorted(bins[:count])))
            found.append(Proposal(tuple(sorted((*parent, condition))) if parent else (condition,), merit, tally))
        return found

    def may_join(self, rule: BinRule) -> Mask:
        """Which fields could add a condition to a rule, which has one condition on each subject."""
        free = np.ones(len(self.fields), bool)
        for condition in rule:
            for at in self._of_subject[self.fields[condition.field].subject]:
                free[at] = False
        return free

    def worth_searching(self, histogram: Floats, fields: Rows) -> Mask:
        """Which of `fields` to search: all but the codes of a number that intervals describe about as well."""
        worth: Mask = self._shapes[fields, 0] != CODES
        if len(codes := (~worth).nonzero()[0]):
            compared = np.zeros(len(self.fields), bool)
            compared[fields[codes]] = compared[fields[codes - 1]] = True  # a number's intervals come before its codes
            merits = self._slots(histogram, fields, compared, ())[:, :-1, 0].max(axis=1)
            worth[codes] = merits[codes] > merits[codes - 1]
        return worth

    def _slots(self, histogram: Floats, fields: Rows, wanted: Mask, parent: BinRule, floor: float = 0.0) -> Floats:
        cost, slots = self.cost(parent) + self._condition_cost, np.zeros((len(fields), SLOTS, SLOT_WIDTH))
        aim = self._objective_of(parent)
        _propose(
            histogram, fields, wanted, self._shapes, self._choice_costs, cost, floor, aim, _handicapped(aim), slots
        )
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


@borrowing
def _offer(slot: Floats, w: float, e: float, s: float, n: float, cost: float, aim: Objective) -> bool:
    """Put a tally in a slot if it has more merit than the one there."""
    squared = squared_merit(w, e, s, n, cost, aim)
    if squared <= slot[0]:
        return False
    slot[0], slot[-4], slot[-3], slot[-2], slot[-1] = squared, w, e, s, n
    return True


@inlined
def _intervals(bins: Floats, size: int, cost: float, end_cost: float, aim: Objective, slots: Floats) -> None:
    """The best interval that is open below, the best that is open above, and the best with two ends."""
    for at in range(2):
        w = e = s = n = 0.0
        slot = slots[at]
        for taken in range(size - 1):
            end = size - 1 - taken if at else taken
            w, e, s, n = w + bins[end, 0], e + bins[end, 1], s + bins[end, 2], n + bins[end, 3]
            if may_exceed(slot[0], w, e, s, n, cost + end_cost, aim) and _offer(slot, w, e, s, n, cost + end_cost, aim):
                slot[FIRST_BIN], slot[FIRST_BIN + 1] = (end, size - 1) if at else (0, end)
    # Both end bins must add to the excess. The intervals from all such bins grow side by side, as vectors.
    slot, cost, started = slots[2], cost + CHOICES_IN_TWO_ENDS * end_cost, 0
    firsts, ws, es, ss, ns = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    for last in range(1, size - 1):
        w, e, s, n, best, hopeful = bins[last, 0], bins[last, 1], bins[last, 2], bins[last, 3], slot[0], 0
        firsts[started] = last
        started += e > 0
        for at in range(started):
            ws[at], es[at], ss[at], ns[at] = ws[at] + w, es[at] + e, ss[at] + s, ns[at] + n
            hopeful += may_exceed(best, ws[at], es[at], ss[at], ns[at], cost, aim)
        for at in range(started if hopeful and e > 0 else 0):
            w, e, s, n = ws[at], es[at], ss[at], ns[at]
            if may_exceed(slot[0], w, e, s, n, cost, aim) and _offer(slot, w, e, s, n, cost, aim):
                slot[FIRST_BIN], slot[FIRST_BIN + 1] = firsts[at], last
    for at in range(3):
        slots[at, FORM], slots[at, LENGTH] = BETWEEN, 2


@borrowing
def _values(
    bins: Floats, size: int, form: int, limit: int, cost: float, each: float, aim: Objective, slot: Floats
) -> None:
    """Name values one at a time, to include or to exclude, for as long as that adds merit."""
    w = e = s = n = 0.0
    sign = 1.0 if form == AMONG else -1.0
    if form == BESIDES:
        cost += CHOICES_IN_NEGATION * each
        for place in range(size + 1):
            at = place if place < size else OTHER
            w, e, s, n = w + bins[at, 0], e + bins[at, 1], s + bins[at, 2], n + bins[at, 3]
    for count in range(limit):
        price = cost + (count + 1) * each
        for at in range(size):
            if not bins[at, 3]:  # under a rule, many values have no event
                continue
            dw, de, ds, dn = sign * bins[at, 0], sign * bins[at, 1], sign * bins[at, 2], sign * bins[at, 3]
            if not may_exceed(slot[0], w + dw, e + de, s + ds, n + dn, price, aim):
                continue
            useless = de <= 0 and form == AMONG
            for earlier in range(count):
                useless |= slot[FIRST_BIN + earlier] == at
            if not useless and _offer(slot, w + dw, e + de, s + ds, n + dn, price, aim):
                slot[FORM], slot[LENGTH], slot[FIRST_BIN + count] = form, count + 1, at
        if slot[LENGTH] == count:
            return
        w, e, s, n = slot[-4], slot[-3], slot[-2], slot[-1]


@kernel
def _propose(
    histogram: Floats,
    fields: Rows,
    wanted: Mask,
    shapes: Rows,
    choice_costs: Floats,
    cost: float,
    floor: float,
    aim: Objective,
    for_codes: Objective,
    slots: Floats,
) -> None:
    """Fill the slots of those `fields` that are `wanted`. `histogram` and `slots` are in the order of `fields`."""
    for place, field in enumerate(fields):
        if not wanted[field]:
            continue
        kind, size, each, bins = shapes[field, 0], shapes[field, 1], choice_costs[field], histogram[place]
        if kind == INTERVALS:
            slots[place, 0, 0] = slots[place, 1, 0] = slots[place, 2, 0] = floor * floor  # which spares most offers
            _intervals(bins, size, cost, each, aim, slots[place])
        else:
            for at in range(3 if kind == CATEGORIES else 2):
                form, limit = (AMONG, 1) if at == 0 else (AMONG, MAX_VALUES) if at == 1 else (BESIDES, MAX_EXCLUDED)
                its_aim = for_codes if kind == CODES and limit > 1 else aim
                _values(bins, size, form, limit, cost, each, its_aim, slots[place, at])
        w, e, s, n = bins[MISSING, 0], bins[MISSING, 1], bins[MISSING, 2], bins[MISSING, 3]
        if _offer(slots[place, 3], w, e, s, n, cost, aim):
            slots[place, 3, FORM] = ABSENT
        for at in range(SLOTS):
            slots[place, at, FIELD] = field
