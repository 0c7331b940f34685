"""`gain` without a sample. Single conditions are exact; conjunctions assume that attributes are independent.

Under that assumption shares multiply and effects add, which gives every covariance that the list's fit needs.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.conditions import Condition
from streamtar.core.queries import Query
from streamtar.evidence.evidence import Evidence
from streamtar.search.findings import SIDES, Finding, Findings
from streamtar.search.gain.objective import EXCESS, WEIGHT, Objective
from streamtar.search.gain.proposing.tables import TableProposer, TableRule
from streamtar.search.gain.selecting.rule_list import MAX_OVERLAP, MAX_TENTATIVE
from streamtar.search.gain.testing.chance import needed_surprise, worst_case_draw
from streamtar.search.leaks import LeakBudget
from streamtar.summary.fields import Field

MAX_COMBINED = 10  # attributes whose best conditions are joined in every way
MAX_EFFECTS = 100  # the longest list
MIN_ADDED = 1e-9  # of the outcome's variance; less is rounding error


@dataclass(frozen=True, slots=True)
class Effect:
    """One condition, with its exact share of the events and its exact lift of up."""

    condition: Condition
    share: float
    lift: float

    @property
    def side(self) -> int:
        """1 if it raises up, and -1 if it lowers it."""
        return 1 if self.lift > 0 else -1


def from_tables_alone(
    evidence: Evidence, query: Query, attributes: Sequence[Field], leaks: Collection[str]
) -> Findings:
    """The list for a stream that keeps no events."""
    objective = Objective.of(query, evidence.events, pseudocount=evidence.pseudocount)
    tables = {side: TableProposer(evidence, side, objective) for side in SIDES[query.toward]}
    sure, unsure = _effects(tables, attributes)
    listed = _select(sure, tables, query, LeakBudget(leaks))
    limit = min(MAX_TENTATIVE, query.top - len(listed))
    tentative = [
        Finding((one.condition,), objective.score(weight, weight * abs(one.lift)), side=one.side)
        for one in unsure[:limit]
        if (weight := one.share * objective.total)
    ]
    return Findings(listed, tentative)


def _effects(tables: dict[int, TableProposer], attributes: Sequence[Field]) -> tuple[list[Effect], list[Effect]]:
    """The significant conditions, of which those on one attribute share no event; and other attributes' best."""
    proposed = [(side, rule) for side, its in tables.items() for rule in its.propose(attributes)]
    proposed.sort(key=lambda pair: -pair[1].merit)
    sure: list[Effect] = []
    unsure: dict[str, Effect] = {}
    taken: dict[str, np.ndarray] = {}
    for side, rule in proposed:
        its, name, weight = tables[side], rule.condition.attribute, float(rule.tally[WEIGHT])
        effect = Effect(rule.condition, weight / its.objective.total, side * float(rule.tally[EXCESS]) / weight)
        entries = rule.condition.mask(its.fields[name].entries[0])
        if not _is_significant(rule, its, len(attributes)):
            unsure.setdefault(name, effect)
        elif not (entries & taken.get(name, False)).any():
            sure.append(effect)
            taken[name] = entries | taken.get(name, False)
    return sure[:MAX_EFFECTS], [effect for name, effect in unsure.items() if name not in taken]


def _is_significant(rule: TableRule, tables: TableProposer, attributes: int) -> bool:
    events = tables.objective.total
    share = rule.tally[WEIGHT] / events
    # A rule with most of the events looks good by leaving out low ones, so then the other tail is the danger.
    share, furthest = (share, tables.headroom) if share < 0.5 else (1 - share, 1 - tables.headroom)
    draw = worst_case_draw(events, share, tables.variance, max(furthest, MIN_ADDED))
    return draw.surprise(rule.tally[EXCESS]) >= needed_surprise([rule.log_alternatives], attributes)


def _select(
    effects: Sequence[Effect], tables: dict[int, TableProposer], query: Query, leaks: LeakBudget
) -> list[Finding]:
    """Forward selection on covariances alone: each step sweeps the chosen rule out of all the others."""
    some = next(iter(tables.values()))
    objective, rules = some.objective, _conjunctions(effects, query.max_size)
    if not rules:
        return []
    both = _joint_shares(rules, effects)
    shares, sides = np.diag(both).copy(), np.array([rule[0].side for rule in rules])
    lifts = np.array([min(abs(sum(one.lift for one in rule)), tables[rule[0].side].headroom) for rule in rules])
    covariances, excesses = both - np.outer(shares, shares), sides * shares * lifts
    weights, listed, left = shares * objective.total, list[Finding](), 1.0
    is_open = weights >= max(objective.min_weight, 1)
    while len(listed) < query.top:
        is_open &= [leaks.banned.isdisjoint(one.condition.attribute for one in rule) for rule in rules]
        scores = np.array(
            [objective.score(*pair) for pair in zip(weights, sides * excesses * objective.total, strict=True)]
        )
        best = int(np.argmax(scores * (is_open & (np.diag(covariances) > MIN_ADDED * shares))))
        if not (is_open[best] and scores[best] > MIN_ADDED and covariances[best, best] > MIN_ADDED * shares[best]):
            break
        slopes = covariances[best] / covariances[best, best]
        explains = min(float(excesses[best] ** 2 / covariances[best, best] / some.variance), left)
        conditions = tuple(sorted((one.condition for one in rules[best]), key=lambda one: one.attribute))
        listed.append(Finding(conditions, float(scores[best]), side=int(sides[best]), explains=explains))
        leaks.spend([condition.attribute for condition in conditions])
        covariances, excesses = covariances - np.outer(slopes, covariances[best]), excesses - slopes * excesses[best]
        is_open &= both[best] <= MAX_OVERLAP * (shares + shares[best] - both[best])
        left -= explains
    return listed


def _conjunctions(effects: Sequence[Effect], max_size: int) -> list[tuple[Effect, ...]]:
    """Every effect alone, and the best effects of different attributes on one side together."""
    rules: list[tuple[Effect, ...]] = [(effect,) for effect in effects]
    for side in (1, -1):
        firsts = {effect.condition.attribute: effect for effect in reversed(effects) if effect.side == side}
        best = [effect for effect in effects if firsts.get(effect.condition.attribute) is effect][:MAX_COMBINED]
        rules += [rule for size in range(2, max_size + 1) for rule in combinations(best, size)]
    return rules


def _joint_shares(rules: Sequence[tuple[Effect, ...]], effects: Sequence[Effect]) -> Floats:
    """The share of events that meet each two rules."""
    both = np.ones((len(rules), len(rules)))
    for name in dict.fromkeys(effect.condition.attribute for effect in effects):
        used = [next((one for one in rule if one.condition.attribute == name), None) for rule in rules]
        shares, which = (
            np.array([one.share if one else 1.0 for one in used]),
            np.array([id(one) if one else 0 for one in used]),
        )
        same, free = which[:, None] == which, (which[:, None] == 0) | (which == 0)
        both *= np.where(same | free, np.minimum(shares[:, None], shares), 0)
    return both
