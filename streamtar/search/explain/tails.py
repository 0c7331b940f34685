"""Chooses among rules by how many of the furthest outcomes they hold.

A longer tail may be ten events in thousands, and nobody knows beforehand how far out they lie. So each rule is
counted at many depths into the tail, and compared with all other events of both windows.
"""

import math
from copy import copy
from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Floats, Mask, group
from streamtar.evidence.targets import Target
from streamtar.search.explain.ratios import log_ratio
from streamtar.search.explain.weighing import log_mean, significant_rules, worded
from streamtar.search.gain.candidates import Candidate
from streamtar.search.gain.proposing.beam import Effort
from streamtar.search.gain.selecting.model import RuleModel
from streamtar.search.gain.selecting.round import Round
from streamtar.search.gain.space import SearchSpace
from streamtar.search.gain.testing.chance import TINY

MIN_DEPTH = 4  # rows; fewer could make no rule significant
MAX_DEPTH = 0.01  # of the rows; a change that goes deeper shows in the mean
DEPTH_STEP = 1.3  # from one depth to the next
RATE_ERROR = 0.25  # of a segment's usual share of the tail, which matters once it is due many events
EFFORT = Effort(4, 0, 0)  # the beam only proposes, so it need not retune
PSEUDOCOUNT = 50  # rows; without them, the beam would fill with lists of the far events' own paths and users


class TailCount(NamedTuple):
    """How clearly some rows hold too much of the tail, and the departure from which that is clearest."""

    surprise: float
    threshold: float


class Tail:
    """The furthest of some `departures`, among the rows that are `left`.

    `rates` say how often each row usually gets so far. Rows of one rate are a stratum, and are compared only with each
    other. The depths are those of the stratum with the lowest rate, so that a tail that was always long hides nothing.
    """

    def __init__(self, departures: Target, rates: Floats, later: Mask, left: Mask) -> None:
        values = -np.sort(-departures.values[left & (rates == rates[left].min())])
        steps = math.log(max(MAX_DEPTH * len(values) / MIN_DEPTH, 1), DEPTH_STEP)
        depths = np.minimum(MIN_DEPTH * DEPTH_STEP ** np.arange(1 + int(steps)), len(values)).astype(int)
        self._thresholds = np.unique(values[depths - 1])
        far = np.flatnonzero(left & (departures.values >= self._thresholds[0]))
        strata, distinct = group(rates)
        members = (strata[:, None] == np.arange(len(distinct))) * (departures.weights * left)[:, None]
        # Far rows, by strata, by depths. Equal outcomes stay together.
        weights = members[far, :, None] * (departures.values[far, None] >= self._thresholds)[:, None]
        sums = np.stack([weights, weights**2 / departures.counts[far, None, None]], axis=1)
        self._all, self._sums = sums.sum(axis=0), sums[later[far]]
        self._far = np.searchsorted(np.flatnonzero(later), far[later[far]])
        self._members, self._sizes = members[later], np.maximum(members.sum(axis=0), TINY)[:, None]
        self._typical = self._all[1].sum(axis=0) / self._all[0].sum(axis=0)

    def count(self, inside: Mask) -> TailCount:
        """The count of some of the later window's rows. Its surprise is that of the mean odds over the depths."""
        own, shares = self._sums[inside[self._far]].sum(axis=0), (inside @ self._members)[:, None] / self._sizes
        weights, squares = np.array([own, self._all - own]).swapaxes(0, 1)
        # A sampled row stands for several events, but is one observation. One typical row is imagined on each side.
        each = (squares + self._typical**2) / (weights + self._typical)
        seen, due = weights / each, np.array([shares, 1 - shares]) / each
        due *= seen.sum(axis=0) / due.sum(axis=0)
        fitted = _with_one_rise(seen, due, self._sizes * shares * (1 - shares) / each[0])
        ratios = (log_ratio(seen, due) - log_ratio(seen, fitted)).sum(axis=0)
        ratios /= 1 + RATE_ERROR**2 * due.prod(axis=0) / np.maximum(due.sum(axis=0), TINY)
        # By Stirling's formula, a count of k is rarer than its likelihood ratio says by the root of 2 pi k.
        surprises = ratios.sum(axis=0) + np.log1p(2 * math.pi * seen[0].sum(axis=0)) / 2
        return TailCount(float(log_mean(surprises)), float(self._thresholds[surprises.argmax()]))


def _with_one_rise(seen: Floats, due: Floats, exposures: Floats) -> Floats:
    """The counts inside and outside a rule, if it sends a like share of each stratum's events far out.

    So a rule loses by taking in a stratum that shows nothing.
    """
    weights = exposures / (seen[0] + due[0] + 1)
    rise = (weights * (seen[0] - due[0])).sum(axis=0) / np.maximum((weights * exposures).sum(axis=0), TINY)
    moved = np.clip(rise * exposures, 0, np.maximum(due[1] - seen[1] / 2, 0))
    return np.array([due[0] + moved, due[1] - moved])


def best_in_tail(space: SearchSpace, model: RuleModel, tail: Tail) -> tuple[Candidate, TailCount] | None:
    """The rule with the most evidence for its length, if it is significant, and beats the rule of all events."""
    space, rows = copy(space), space.target
    space.objective = space.objective._replace(pseudocount=PSEUDOCOUNT * rows.total / float(rows.counts.sum()))

    def surprise(inside: Mask) -> float:
        return tail.count(inside).surprise if rows.weights @ inside >= space.objective.min_weight else 0.0

    search = Round(space, model, 1, EFFORT)
    if not (best := next(iter(significant_rules(search, surprise)), None)):
        return None
    candidate = space.candidate(best, 1)
    return worded(search, candidate), tail.count(space.row_sets.mask(candidate.bits))
