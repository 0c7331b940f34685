"""`gain` without a sample. Single conditions are exact; conjunctions assume that attributes are independent."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from streamtar.core.conditions import Condition
from streamtar.core.queries import Search
from streamtar.search.findings import Finding, Findings
from streamtar.search.gain.discovery import MOST_TENTATIVE
from streamtar.search.gain.redundancy import MOST_OVERLAP
from streamtar.search.gain.singles import Single, Singles
from streamtar.search.gain.tallies import EXCESS, WEIGHT
from streamtar.summary.fields import Field

MOST_COMBINED = 10


def from_tables_alone(singles: Singles, attributes: Sequence[Field], ask: Search, leaks: Collection[str]) -> Findings:
    chance = singles.chance(None)
    sure: dict[str, Single] = {}
    unsure: dict[str, Single] = {}
    further: list[Single] = []  # on an attribute that has a better one, with no event in common
    for single in singles.best(attributes, chance):
        name, holds = (
            single.condition.attribute,
            chance.is_surprised(single.tally[EXCESS], single.tally[WEIGHT], single.needed),
        )
        best = (sure if holds else unsure).setdefault(name, single)
        if holds and best is not single:
            cells = singles.fields[name].entries[0]
            taken = np.any([s.condition.mask(cells) for s in (best, *further) if s.condition.attribute == name], axis=0)
            further += [] if (single.condition.mask(cells) & taken).any() else [single]
    shares = {single.condition: single.tally[WEIGHT] / singles.objective.total for single in (*sure.values(), *further)}
    found = [*_conjunctions(singles, list(sure.values()), ask.max_size), *_conjunctions(singles, further, 1)]
    listed: list[Finding] = []
    leaky = 0
    for finding in sorted(found, key=lambda f: -f.score):
        uses_leak = any(condition.attribute in leaks for condition in finding.conditions)
        alike = any(_overlap(finding, other, shares) > MOST_OVERLAP for other in listed)
        if len(listed) < ask.top and not alike and not (uses_leak and leaky >= max(1, ask.top // 3)):
            listed.append(finding)
            leaky += uses_leak
    rest = [single for name, single in unsure.items() if name not in sure]
    tentative = sorted(_conjunctions(singles, rest[:MOST_TENTATIVE], 1), key=lambda finding: -finding.score)
    return Findings(listed, tentative[: ask.top - len(listed)])


def _conjunctions(singles: Singles, found: Sequence[Single], max_size: int) -> Iterator[Finding]:
    """Those in which every condition raises the score. Shares multiply, and effects add."""
    aim = singles.objective

    def weight_of(chosen: Sequence[Single]) -> float:
        return aim.total * math.prod(float(single.tally[WEIGHT]) / aim.total for single in chosen)

    def score_of(chosen: Sequence[Single]) -> float:
        lift = sum(single.tally[EXCESS] / single.tally[WEIGHT] for single in chosen)
        return aim.score(weight_of(chosen), weight_of(chosen) * min(lift, singles.headroom))

    for size in range(1, max_size + 1):
        for chosen in itertools.combinations(found if size == 1 else found[:MOST_COMBINED], size):
            score = score_of(chosen)
            needed = size == 1 or all(score > score_of(rest) for rest in itertools.combinations(chosen, size - 1))
            if needed and weight_of(chosen) >= max(aim.least, 1):
                yield Finding(tuple(sorted((s.condition for s in chosen), key=lambda c: c.attribute)), score)


def _overlap(first: Finding, second: Finding, shares: dict[Condition, float]) -> float:
    sets = (first.conditions, second.conditions, {*first.conditions, *second.conditions})
    one, other, both = (math.prod(shares[condition] for condition in conditions) for conditions in sets)
    return both / (one + other - both)
