"""Chooses among a round's rules by a measure of evidence that the round itself cannot add up."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import combinations, takewhile

import numpy as np

from streamtar.core.arrays import Floats, Mask
from streamtar.search.gain.candidates import Candidate
from streamtar.search.gain.proposing.bins import AMONG, BESIDES, BinRule
from streamtar.search.gain.proposing.conditions import Proposal
from streamtar.search.gain.selecting.round import Round
from streamtar.search.gain.space import SearchSpace

MAX_RIVALS = 100  # of the round's best rules, which are ranked again with all their parts
GROWN = 2  # of the best rules of each size, whose extensions are tried as well
VALUE_COST = 3  # of surprise, for each further value: one problem seldom strikes an arbitrary set of them
VALUES_HANDICAP = 0.95  # the same, as a factor on a rule's effect
LENGTH_COST = 3  # for each condition past the second: by chance, some field nearly always fits a few events closer


def significant_rules(search: Round, surprise_of: Callable[[Mask], float], handicap: float = 1) -> dict[BinRule, float]:
    """The surprise of each significant rule, starting with the one that goes furthest beyond what it needs.

    In that order, a surprise is multiplied by `handicap` for each condition and each further value.
    There are none if the rule of all rows goes further still.
    """
    space, surprises, margins = search.space, dict[bytes, float](), dict[BinRule, float]()
    needed = partial(cost_of, space)

    def surprise(rule: BinRule) -> float:
        bits = space.row_sets.of(rule)
        if (key := bits.tobytes()) not in surprises:  # many rules are other words for the same rows
            surprises[key] = surprise_of(space.row_sets.mask(bits))
        return surprises[key]

    def weigh(rules: Iterable[BinRule]) -> list[BinRule]:
        for rule in rules:
            if rule not in margins:
                margins[rule] = surprise(rule) * handicap ** (len(rule) + further_values(rule)) - needed(rule)
        return sorted(margins, key=lambda rule: -margins[rule])

    ranked = weigh([(), *with_parts(rules_met(search))])
    for size in range(1, space.max_size):
        parents = [rule for rule in ranked if len(rule) == size][:GROWN]
        ranked = weigh(with_parts(longer for rule in parents for longer in search.extensions(rule)))
    return {rule: surprise(rule) for rule in takewhile(bool, ranked) if surprise(rule) >= needed(rule)}


def cost_of(space: SearchSpace, rule: BinRule) -> float:
    """The surprise that a rule needs, and by which it must lead a rule of no cost."""
    # The space pays for each condition's opposite too, which here pays for itself, as a further value.
    plain = space.needed(rule) - len(rule) * math.log(2)
    return plain + VALUE_COST * further_values(rule) + LENGTH_COST * max(len(rule) - 2, 0)


def log_mean(surprises: Floats) -> Floats:
    """The surprise of the mean odds, along the last axis. It pays for not knowing which of them applies."""
    return np.asarray(np.logaddexp.reduce(surprises, axis=-1) - math.log(surprises.shape[-1]))


def further_values(rule: BinRule) -> int:
    """How many negations a rule has, and values beyond the first of each condition."""
    return sum(len(one.bins) - (one.form == AMONG) for one in rule if one.form in (AMONG, BESIDES))


def rules_met(search: Round) -> list[BinRule]:
    """The best rules by difference, best first."""
    return [one.source.rule for one in search.ranked[:MAX_RIVALS] if isinstance(one.source, Proposal)]


def with_parts(rules: Iterable[BinRule]) -> list[BinRule]:
    """Some rules, and every rule that is made of some of the conditions of one."""
    return sorted({part for one in rules for size in range(len(one)) for part in combinations(one, size + 1)})


def worded(search: Round, candidate: Candidate) -> Candidate:
    """A candidate in its plainest words. It needs no more evidence, even if they name a field of many values."""
    return replace(search.worded(candidate), needed=candidate.needed)
