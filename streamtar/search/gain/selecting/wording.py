"""Other ways to select nearly the same events as a rule, and the plainest of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from streamtar.core.arrays import Floats, Mask
from streamtar.core.conditions import Condition, Has, Interval, Values
from streamtar.search.gain.candidates import Candidate
from streamtar.search.gain.objective import COUNT, EXCESS, WEIGHT
from streamtar.search.gain.proposing.bins import (
    ABSENT,
    AMONG,
    BESIDES,
    BETWEEN,
    CATEGORIES,
    INTERVALS,
    MISSING,
    OTHER,
    BinCondition,
    BinnedField,
    BinRule,
)
from streamtar.search.gain.proposing.conditions import MAX_EXCLUDED, MAX_VALUES, Proposer
from streamtar.search.gain.proposing.histograms import Histograms
from streamtar.search.gain.space import SearchSpace

MIN_OVERLAP = 0.9  # Jaccard, for "nearly the same events"
MAX_ALTERNATIVES = 3
MIN_EVENTS_PER_TERM = 4  # a few sampled events can be described in many ways by coincidence
MAX_Z = 2.5  # a plainer rule gives way only if the events on which the two differ clearly speak against it
NEGATION = 0.5  # of a term, so that naming the guilty wins over excusing as many of the healthy
WITHIN = 0.25  # of a term, so that a whole value wins over one of its words


def plainest(winner: Candidate, histograms: Histograms, space: SearchSpace) -> Candidate:
    """The plainest rule that does as well as `winner` on nearly the same events, with the others as alternatives."""
    events = histograms.tally(winner.bits)[COUNT]
    rivals = {winner.conditions: winner}
    for rule in _paraphrases(winner, histograms, space.proposer):
        rival = space.candidate(rule, winner.side)
        is_broad_enough = histograms.tally(rival.bits)[WEIGHT] >= space.objective.min_weight
        if is_broad_enough and events >= MIN_EVENTS_PER_TERM * _length(rival.conditions)[1]:
            rivals.setdefault(rival.conditions, rival)
    ranked = sorted(rivals.values(), key=lambda rival: _length(rival.conditions))
    best = next(rival for rival in ranked if rival is winner or _does_as_well(rival, winner, histograms))
    lean = [rival for rival in ranked if not any(set(other) < set(rival.conditions) for other in rivals)]
    others = {rival.attributes: rival.conditions for rival in reversed(lean) if rival.attributes != best.attributes}
    return replace(best, alternatives=tuple(sorted(others.values(), key=_length)[:MAX_ALTERNATIVES]))


def _length(conditions: Sequence[Condition]) -> tuple[float, float]:
    """How much there is to read: the conditions with their values and ends, and then the latter alone."""

    def terms(condition: Condition) -> float:
        if isinstance(condition, Interval) and condition.low is not None and condition.high is not None:
            return 1 if condition.high - condition.low == 1 else 2
        if isinstance(condition, Has):
            return 1 + WITHIN
        return len(condition.values) + NEGATION * condition.negated if isinstance(condition, Values) else 1

    total = sum(map(terms, conditions))
    return len(conditions) + total, total


def _paraphrases(winner: Candidate, histograms: Histograms, proposer: Proposer) -> Iterator[BinRule]:
    """Keep some of the winner's conditions, and let one condition on any field stand in for the rest."""
    row_sets, active = histograms.row_sets, histograms.active
    inside = (histograms.under(winner.rule) if winner.rule else histograms.of(winner.bits))[:, :, WEIGHT]
    weight = inside[0].sum()
    for kept in (kept for size in range(max(len(winner.rule), 1)) for kept in combinations(winner.rule, size)):
        around = histograms.under(kept)[:, :, WEIGHT]
        chosen = 2 * inside > around  # the bins that are mostly the winner's
        close = _overlap(inside, around, chosen, weight) >= MIN_OVERLAP
        for place in np.flatnonzero(close & proposer.may_join(kept)[active]).tolist():
            field = row_sets.fields[at := int(active[place])]
            for condition in _conditions_on(field, at, chosen[place], around[place] > 0):
                if _overlap(inside[place], around[place], field.allowed(condition), weight) >= MIN_OVERLAP:
                    yield tuple(sorted((*kept, condition)))


def _overlap(inside: Floats, around: Floats, chosen: Mask, weight: float) -> Floats:
    both = (inside * chosen).sum(axis=-1)
    return np.asarray(both / np.maximum(weight + (around * chosen).sum(axis=-1) - both, np.finfo(float).tiny))


def _conditions_on(field: BinnedField, at: int, chosen: Mask, occupied: Mask) -> Iterator[BinCondition]:
    """The conditions that come nearest to selecting just the chosen bins."""
    named, others = (np.flatnonzero(bins[:OTHER]).tolist() for bins in (chosen, occupied & ~chosen))
    if chosen[MISSING]:
        yield BinCondition(at, ABSENT, ())
    elif field.kind == INTERVALS:
        below, above = (others[0] < named[0], others[-1] > named[-1]) if named and others else (False, False)
        if below or above:
            yield BinCondition(at, BETWEEN, (named[0] if below else 0, named[-1] if above else field.size - 1))
    else:
        if 0 < len(named) <= MAX_VALUES:
            yield BinCondition(at, AMONG, tuple(named))
        if field.kind == CATEGORIES and 0 < len(others) <= MAX_EXCLUDED:
            yield BinCondition(at, BESIDES, tuple(others))


def _does_as_well(rival: Candidate, winner: Candidate, histograms: Histograms) -> bool:
    """An event raises a rule's score if it has more than half of the rule's lift."""
    tally, mask = histograms.tally(winner.bits), histograms.row_sets.mask
    rows = np.flatnonzero(mask(winner.bits ^ rival.bits))
    differing = histograms.tallies[rows]
    gains = differing[:, EXCESS] - differing[:, WEIGHT] * (tally[EXCESS] / tally[WEIGHT] / 2)
    lead = np.where(mask(winner.bits)[rows], gains, -gains).sum()
    return bool(lead <= MAX_Z * math.sqrt((gains**2 / differing[:, COUNT]).sum()))
