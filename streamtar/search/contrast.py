"""What sets a later window apart from an earlier one: the `gain` search, with "is later" as its target."""

from collections.abc import Sequence

import numpy as np

from streamtar.core.conditions import matches
from streamtar.core.queries import Search
from streamtar.evidence.comparison import Comparison
from streamtar.search.findings import Finding, Findings
from streamtar.search.gain.objective import EXCESS, WEIGHT, Objective
from streamtar.search.gain.selecting.rule_list import RuleList
from streamtar.search.gain.space import SearchSpace
from streamtar.search.leaks import MAX_LEAKY_RULES
from streamtar.summary.fields import Field

NEARLY_ALL = 0.9  # a rule whose share rises by this much tells the windows apart, as a counter does
MIN_PLAIN_SCORE = 0.5  # of a rule's score beside those above it, which it must also have alone


def contrast(windows: Comparison, attributes: Sequence[Field], ask: Search) -> Findings:
    """The conjunctions that are more common in the later window."""
    target = windows.is_later()
    objective, listed = Objective.of(ask, target.total), list[Finding]()

    def risen(findings: Sequence[Finding]) -> list[Finding]:
        """Those that became more common, and not only more than the rules above them would have it.

        Once a release on half of the servers is listed, the others have more than their share of what is left.
        """
        tallies = (target.tallies[matches(one.conditions, windows.rows)].sum(axis=0) for one in findings)
        scores = (objective.score(tally[WEIGHT], tally[EXCESS]) for tally in tallies)
        return [one for one, score in zip(findings, scores, strict=True) if score >= MIN_PLAIN_SCORE * one.score]

    while attributes:
        rules = RuleList(SearchSpace(windows.rows, attributes, target, objective, ask.max_size))
        rules.extend(wanted := ask.top - len(listed))
        first = rules.findings[0] if rules.findings and len(listed) < MAX_LEAKY_RULES else None
        if not first or np.diff(windows.shares(first.conditions))[0] < NEARLY_ALL:
            limit = wanted
            while len(found := risen(rules.findings)) < wanted and len(rules.findings) >= limit:
                rules.extend(limit := len(rules.findings) + wanted - len(found))
            listed += found[:wanted]
            return Findings(listed, risen(rules.tentative(ask.top - len(listed))))
        # It would leave nothing for the other changes to explain, so list it and start again without its attributes.
        listed.append(first)
        attributes = [field for field in attributes if all(field.name != c.attribute for c in first.conditions)]
    return Findings(listed)
