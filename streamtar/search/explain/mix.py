"""Segments that were always bad, and became more common."""

import math
from collections.abc import Sequence

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.queries import Search
from streamtar.evidence.comparison import Comparison
from streamtar.search.findings import Finding
from streamtar.search.gain.objective import Objective
from streamtar.search.gain.proposing.beam import Effort
from streamtar.search.gain.selecting.rule_list import RuleList
from streamtar.search.gain.space import SearchSpace
from streamtar.summary.fields import Attribute

MIN_Z = 4  # of the rise in expected harm. Without one, bad segments only replaced each other, as pods do.
EFFORTS = (Effort(3, 2, 1),)


def more_common(windows: Comparison, attributes: Sequence[Attribute], expected: Floats, ask: Search) -> list[Finding]:
    """The segments that raised the `expected` harm of the later window's events over that of the earlier one's."""
    sides = windows.is_later()
    expectation = sides.with_values(expected)
    (before, doubt), (after, more_doubt) = (expectation.mean_and_variance(one) for one in windows.sides)
    if not attributes or after - before <= MIN_Z * math.sqrt(doubt + more_doubt):
        return []
    target = sides.with_values(np.where(windows.later, 1, -1) * np.maximum(expected - before, 0))
    objective = Objective.of(ask, target.total)
    rules = RuleList(SearchSpace(windows.rows, attributes, target, objective, ask.max_size))
    rules.extend(ask.top, EFFORTS)
    return rules.findings
