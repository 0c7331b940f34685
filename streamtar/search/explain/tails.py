"""Chooses among rules by how many of the furthest outcomes they hold.

A longer tail may be ten events in thousands, and nobody knows beforehand how far out they lie. So each rule is
counted at many depths into the tail, and compared with all other events of both windows.
"""

import math
from collections.abc import Iterable
from copy import copy
from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Floats, Mask
from streamtar.evidence.targets import Target
from streamtar.search.explain.ratios import further_values, log_ratio, rules_met, with_parts, worded
from streamtar.search.gain.candidates import Candidate
from streamtar.search.gain.proposing.beam import Effort
from streamtar.search.gain.proposing.bins import BinRule
from streamtar.search.gain.selecting.model import RuleModel
from streamtar.search.gain.selecting.round import Round
from streamtar.search.gain.space import SearchSpace

MIN_DEPTH = 4  # rows; fewer could make no rule significant
MAX_DEPTH = 0.01  # of the rows; a change that goes deeper shows in the mean
DEPTH_STEP = 1.3  # from one depth to the next
RATE_ERROR = 0.25  # of a segment's usual share of the tail, which matters once it is due many events
EFFORT = Effort(4, 0, 0)  # the beam only proposes, so it need not retune
PSEUDOCOUNT = 50  # rows; without them, the beam would fill with lists of the far events' own paths and users
GROWN = 2  # of the best rules of each size, whose extensions are tried as well
VALUE_COST = 2  # of surprise, for each further value: one problem seldom strikes an arbitrary set of them


class TailCount(NamedTuple):
    """How clearly some rows hold too much of the tail, and the departure from which that is clearest."""

    surprise: float
    threshold: float


class Tail:
    """The furthest of some `departures`, among the rows that are `left`. `rates` say how often each row gets so far."""

    def __init__(self, departures: Target, rates: Floats, later: Mask, left: Mask) -> None:
        rows = np.flatnonzero(left)
        rows = rows[np.argsort(-departures.values[rows])]
        values, steps = departures.values[rows], math.log(max(MAX_DEPTH * len(rows) / MIN_DEPTH, 1), DEPTH_STEP)
        depths = np.minimum(MIN_DEPTH * DEPTH_STEP ** np.arange(1 + int(steps)), len(rows)).astype(int)
        self._thresholds = np.unique(values[depths - 1])
        beyond = departures.values[:, None] >= self._thresholds  # equal outcomes stay together
        far = np.flatnonzero(beyond[:, 0] & left)
        weights, expected = departures.weights[far, None] * beyond[far], departures.weights * rates * left
        sums = np.array([weights, weights**2 / departures.counts[far, None]])  # two sums, by far rows, by depths
        self._all, self._sums = sums.sum(axis=1), sums[:, later[far]]
        self._far = np.searchsorted(np.flatnonzero(later), far[later[far]])
        self._all_expected, self._expected = float(expected.sum()), expected[later]

    def count(self, inside: Mask) -> TailCount:
        """The count of some of the later window's rows. Its surprise is the likelihood ratio's mean over the depths."""
        own, expected = inside[self._far] @ self._sums, self._expected @ inside
        weights, squares = np.array([own, self._all - own]).swapaxes(0, 1)
        # A sampled row stands for several events, but is one observation. One typical row is imagined on each side.
        typical = self._all[1] / self._all[0]
        each = (squares + typical**2) / (weights + typical)
        seen, due = weights / each, np.array([[expected], [self._all_expected - expected]]) / each
        due *= seen.sum(axis=0) / due.sum(axis=0)
        surprises = log_ratio(seen, due).sum(axis=0) * (seen[0] > due[0])
        surprises /= 1 + RATE_ERROR**2 * due.prod(axis=0) / due.sum(axis=0)
        mean = np.logaddexp.reduce(surprises) - math.log(len(surprises))
        return TailCount(float(mean), float(self._thresholds[surprises.argmax()]))


def best_in_tail(space: SearchSpace, model: RuleModel, tail: Tail) -> tuple[Candidate, TailCount] | None:
    """The rule with the most evidence for its length, if it is significant, and beats the rule of all events."""
    space, rows = copy(space), space.target
    space.objective = space.objective._replace(pseudocount=PSEUDOCOUNT * rows.total / float(rows.counts.sum()))
    search, counts, evidence = Round(space, model, 1, EFFORT), dict[bytes, TailCount | None](), dict[BinRule, float]()

    def count(rule: BinRule) -> TailCount | None:
        bits = space.row_sets.of(rule)
        if (key := bits.tobytes()) not in counts:  # many rules are other words for the same rows
            inside = space.row_sets.mask(bits)
            counts[key] = tail.count(inside) if rows.weights @ inside >= space.objective.min_weight else None
        return counts[key]

    def weigh(rules: Iterable[BinRule]) -> None:
        for rule in rules:
            if rule not in evidence and (its := count(rule)):
                evidence[rule] = its.surprise - search.proposer.cost(rule) / 2 - VALUE_COST * further_values(rule)

    weigh([(), *with_parts(rules_met(search))])
    for size in range(1, space.max_size):
        parents = sorted((rule for rule in evidence if len(rule) == size), key=lambda rule: -evidence[rule])
        weigh(with_parts(longer for rule in parents[:GROWN] for longer in search.extensions(rule)))
    best = max(evidence, key=evidence.__getitem__, default=())
    if not (best and (its := count(best)) and its.surprise >= space.needed(best)):
        return None
    return worded(search, space.candidate(best, 1)), its
