"""Chooses among rules by how far a count of harmed events is from its expectation.

A problem multiplies rates, so it shows most where they were highest, and a score of differences would name just that
corner. Counts are compared by their square roots instead, on which scale all vary alike.
"""

import math
from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Floats, Mask
from streamtar.evidence.targets import Target
from streamtar.search.explain.weighing import VALUES_HANDICAP, further_values, rules_met, with_parts
from streamtar.search.gain.bits import tally
from streamtar.search.gain.candidates import Candidate
from streamtar.search.gain.proposing.bins import BinRule
from streamtar.search.gain.selecting.round import Round

ROOT_ERROR = 0.5  # the standard error of the square root of a count
MAX_TRIED = 5  # of the best by ratio, before there is taken to be none


class Rival(NamedTuple):
    """One rule's count of harmed events against its expectation."""

    rule: BinRule
    gap: float  # between their square roots
    error: float  # of that gap
    surprise: float  # of its count: beside its expectation or beside the other events, whichever is less
    evidence: float  # Poisson's deviance, less the cost of the rule's choices


def log_ratio(seen: Floats, due: Floats) -> Floats:
    """Each count's term in a log likelihood ratio. Add them over counts whose total was due."""
    return np.asarray(seen * np.log(np.divide(seen, due, out=np.ones_like(seen), where=(seen > 0) & (due > 0))))


def best_by_ratio(search: Round, departures: Target, rates: Floats, left: Mask) -> Candidate | None:
    """The significant rule with the widest gap among the rows that are `left`.

    Where counts are too small to tell the widest gaps apart, the one with the most evidence for its length wins.
    """
    space, weights, harm = search.space, departures.weights * left, departures.values + rates
    sums = np.column_stack([weights * harm, weights * np.maximum(rates, 0), weights, departures.counts * harm * left])
    met = rules_met(search)
    # With few harmed events the search is slow to add a condition, so its best rule's extensions are tried as well.
    met += search.extensions(met[0]) if met else []
    rivals, (all_harmed, all_expected) = [], sums[:, :2].sum(axis=0).tolist()
    for rule in with_parts(met):
        harmed, expected, weight, observed = tally(sums, space.row_sets.of(rule)).tolist()
        expected = max(expected, weight / departures.total)  # one event in all, since a rate of 0 is only an estimate
        if harmed > expected > 0 and observed > 0 and weight >= space.objective.min_weight:
            handicap, each = VALUES_HANDICAP ** further_values(rule), harmed / observed
            gap = handicap * (math.sqrt(harmed) - math.sqrt(expected))
            alone, due = _surprise(harmed, expected), expected * all_harmed / max(all_expected, expected, 1)
            apart = _surprise(harmed, due) + _surprise(all_harmed - harmed, all_harmed - due) if harmed > due else 0
            deviance, cost = handicap**2 * 2 * alone / each, search.proposer.cost(rule)
            if 2 * apart / each > cost:  # or else it is as good as all events, whose gap may well be the widest
                rivals.append(Rival(rule, gap, ROOT_ERROR * math.sqrt(each), min(alone, apart) / each, deviance - cost))
    if not rivals:
        return None
    widest = max(rivals, key=lambda rival: rival.gap)
    contenders = [rival for rival in rivals if rival.gap >= widest.gap - widest.error]
    ranked = sorted(contenders, key=lambda rival: -rival.evidence)[:MAX_TRIED]
    for rival in ranked:
        candidate = space.candidate(rival.rule, 1)
        # Shuffling takes all rows to vary alike, which hides a rise where harm was rare.
        if rival.surprise >= candidate.needed or search.is_significant(candidate):
            return candidate
    return None


def _surprise(seen: float, due: float) -> float:
    """Poisson's log likelihood ratio of a count against what was due."""
    return (seen * math.log(seen / due) if seen > 0 and due > 0 else 0) - seen + due
