"""Segments of rows of totals that got worse than their own past.

Totals vary more than independent events would, so one large row can outweigh all the others by luck. Here each
combination of attributes is one witness, however many events it has. Its later count is likelier either if it was
*struck* by a problem or if it was healthy, and a segment's evidence is the sum of those of its combinations.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from streamtar.core.arrays import Floats, Mask
from streamtar.core.queries import Search
from streamtar.evidence.targets import Target
from streamtar.search.explain.combinations import Combinations, UsualRates
from streamtar.search.explain.proportions import Proportions, times_odds
from streamtar.search.explain.rates import EFFORT, NEW, DepartingSegment
from streamtar.search.explain.ratios import log_ratio
from streamtar.search.explain.weighing import (
    VALUES_HANDICAP,
    cost_of,
    further_values,
    log_mean,
    significant_rules,
    worded,
)
from streamtar.search.gain.objective import Objective
from streamtar.search.gain.proposing.bins import BinRule
from streamtar.search.gain.selecting.model import RuleModel
from streamtar.search.gain.selecting.round import Round
from streamtar.search.gain.space import SearchSpace
from streamtar.summary.fields import Attribute

DRIFTS = np.geomspace(0.8, 1.6, 10)  # factors on the odds of all healthy combinations at once
FACTORS = np.geomspace(1.3, 80, 14)  # on the odds of the struck ones
# Where harm used to be all but absent, no factor is large enough, and any segment was due next to none. So problems are
# then sized, and rules compared, as if all harm had grown only so many times.
MAX_RISE = 10
MAX_BURST_SHARE = 0.75  # of the past's harm; with more in bursts, as when rows fail whole, no rate is usual
UNEVENNESS = 0.3  # a problem's strength varies between combinations by this share of its logarithm
# The hypotheses about some combinations are each drift, and then two problems for each factor. Health has even odds.
PRIOR = np.log([*[0.5 / len(DRIFTS)] * len(DRIFTS), *[0.25 / len(FACTORS)] * 2 * len(FACTORS)])
# For each problem, the last hypothesis that is about half as strong.
MILDER = len(DRIFTS) - 1 + 2 * np.searchsorted(FACTORS, FACTORS / 2).repeat(2)
SMALL_BURST, MIN_BURST = 0.025, 3  # are too small to matter: this share of all harm, or so many events
# The odds are a mean over all strengths of problem, against a health that allows for bursts. Chance seldom comes near
# the bound that holds for them, so they need this much less surprise.
SLACK = 5
# A problem strikes some devices or regions harder than others, so trimming its segment always gains a little evidence.
HANDICAP = 0.9  # on the evidence, for each condition and each further value
CLOSE = 0.75  # of the leader's evidence; of the rules that have so much, the one that best accounts for the harm wins
CONDITION_HANDICAP = 0.98  # a factor on that account, for each condition
WORDING_COST = 2  # of surprise, that plainer words for nearly the same events may lose


class TotalsSearch:
    """Searches the later window's `combinations` for those that were struck. `harmed` is 1 or 0 for each row."""

    def __init__(
        self,
        combinations: Combinations,
        harmed: Floats,
        attributes: Sequence[Attribute],
        ask: Search,
        strictness: float,
    ) -> None:
        self._windows = windows = combinations.windows
        present, firsts = np.unique(combinations.codes[windows.later], return_index=True)
        self._usual, self._later = combinations.usual(harmed).take(present), combinations.later(harmed).take(present)
        events = np.bincount(combinations.codes[windows.later], windows.after.weights)[present]
        seen, due = events * self._later.harmed / self._later.events, events * self._usual.rates
        self._scale = max((seen.sum() - MIN_BURST) / (MAX_RISE * due.sum()), 1)  # of the usual harm
        self._seen_and_due = np.array([seen, self._scale * due])
        self._shares, self._min_share, self._left = events / events.sum(), ask.min_share, np.ones(len(present), bool)
        weights = np.sqrt(events)  # or large combinations would crowd out a small one that failed outright
        target = Target(seen / events, weights / weights.mean(), np.ones(len(present)))
        rows, objective = windows.after.rows.take(firsts), Objective.of(ask, target.total)._replace(min_weight=0.0)
        self._space = SearchSpace(rows, attributes, target, objective, ask.max_size, strictness=strictness - SLACK)

    @property
    def applies(self) -> bool:
        """Whether the past was calm enough to tell a problem from a burst."""
        return self._usual.burst_share <= MAX_BURST_SHARE

    def __iter__(self) -> Iterator[DepartingSegment]:
        """Yield segments, the clearest first. Each one's combinations are then left out, so it casts no shadow.

        At first any one count may be a burst, so it takes several to name a segment. But a problem may strike only
        one, so then a burst may be no larger than those of the past, or else too small to matter.
        """
        later, usual = self._later, self._usual
        struck = _if_struck(later, usual, self._scale * np.average(usual.rates, weights=later.events))
        small = max(SMALL_BURST * float(later.events @ usual.rates), MIN_BURST)
        for burst_size in (math.inf, max(usual.largest_burst, small)):
            yield from self._segments(_if_healthy(later, usual, burst_size), struck)

    def _segments(self, healthy: Floats, struck: Floats) -> Iterator[DepartingSegment]:
        space, surprise_of = self._space, partial(self._surprise, np.hstack([healthy, struck]))
        # Rules are proposed on each combination's own chance of having been struck.
        chances = (1 + np.tanh((log_mean(struck) - log_mean(healthy)) / 2)) / 2
        while np.ptp(chances * self._left) > 0:
            search = Round(space, RuleModel.of(space.target.with_values(chances * self._left)), 1, EFFORT)
            if not (surprises := significant_rules(search, surprise_of, HANDICAP)):
                return
            least = CLOSE * next(iter(surprises.values()))
            best = max((rule for rule, surprise in surprises.items() if surprise >= least), key=self._account)
            candidate, inside = space.candidate(best, 1), self._inside(best)
            plain = worded(search, candidate)
            if surprise_of(space.row_sets.mask(plain.bits)) >= surprises[best] - WORDING_COST:
                candidate = plain
            self._left &= ~inside
            was, is_ = self._windows.shares(candidate.conditions)
            if (new := is_ > NEW * was) or self._rise(inside) >= cost_of(space, best) + SLACK:
                yield DepartingSegment(candidate, new, surprises[best])

    def _inside(self, rule: BinRule) -> Mask:
        return self._space.row_sets.mask(self._space.row_sets.of(rule)) & self._left

    def _surprise(self, likelihoods: Floats, selected: Mask) -> float:
        """The log odds that some combinations were struck harder than the others that are left, against all alike."""
        inside, outside = selected & self._left, ~selected & self._left
        if self._shares @ inside <= self._min_share:
            return -math.inf
        own, others = inside @ likelihoods, outside @ likelihoods
        milder = np.logaddexp.accumulate(others + PRIOR)[MILDER]
        apart = np.logaddexp.reduce((own + PRIOR)[len(DRIFTS) :] + milder)
        return float(apart - np.logaddexp.reduce(own + others + PRIOR))

    def _rise(self, inside: Mask) -> float:
        """The surprise of a segment's total against its own past. It allows for harm that comes in clumps."""
        totals = np.array([side.take(inside) for side in (self._usual.past, self._later)]).sum(axis=2)
        harmed, events = totals.T / self._usual.dispersion
        seen = np.array([harmed, events - harmed])
        due = np.outer(seen.sum(axis=1), events / events.sum())
        return float(log_ratio(seen, due).sum()) if seen[0, 1] > due[0, 1] else 0.0

    def _account(self, rule: BinRule) -> float:
        """The gap between the square roots of the harm that a rule's events had and were due, as in `ratios`."""
        seen, due = np.sqrt(self._seen_and_due @ self._inside(rule))
        return float((seen - due) * VALUES_HANDICAP ** further_values(rule) * CONDITION_HANDICAP ** len(rule))


def _if_healthy(later: Proportions, usual: UsualRates, burst_size: float) -> Floats:
    """Log likelihoods, as combinations by drifts."""
    drifted = (times_odds(usual.rates, drift) for drift in DRIFTS)
    return np.column_stack([later.with_bursts(one, usual.variances, usual.burst_chance, burst_size) for one in drifted])


def _if_struck(later: Proportions, usual: UsualRates, typical: float) -> Floats:
    """Log likelihoods, as combinations by problems.

    One multiplies all odds. The other harms as large a share of all events as that would at the `typical` rate.
    """
    columns = []
    for factor in FACTORS:
        variances = usual.variances + (UNEVENNESS * math.log(factor)) ** 2
        for rates in (times_odds(usual.rates, factor), 1 - (1 - usual.rates) / (1 + typical * (factor - 1))):
            columns.append(later.likelihoods(rates, variances))
    return np.column_stack(columns)
