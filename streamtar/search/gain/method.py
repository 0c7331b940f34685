"""The `gain` method, from a stream's evidence to findings."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from streamtar.core.queries import Query
from streamtar.core.reports import Leak
from streamtar.evidence.evidence import Evidence
from streamtar.evidence.sorting import RowOrder
from streamtar.evidence.targets import Target, up_target
from streamtar.search.findings import SIDES, Finding, Findings
from streamtar.search.gain.independence import from_tables_alone
from streamtar.search.gain.objective import Objective
from streamtar.search.gain.proposing.beam import Effort
from streamtar.search.gain.proposing.screening import promising
from streamtar.search.gain.proposing.tables import TableProposer
from streamtar.search.gain.selecting.rule_list import RuleList
from streamtar.search.gain.space import SearchSpace
from streamtar.search.leaks import find_leaks
from streamtar.summary.fields import Field

EXTREME = 5  # standard deviations, which normal noise does not reach
MIN_EXTREMES = 5  # fewer could not make a rule significant
EXTREMES_EFFORT = (Effort(3, 1, 1, fields=16),)
SWEEP = (
    "The rows step through combinations of settings, so their order was not taken for time. If the outcome drifted "
    "while they were measured, that can pass for an effect; set time_field to allow for it."
)


def find(evidence: Evidence, query: Query) -> Findings:
    """The treatments that a query asks for."""
    if not evidence.tables_know_up:
        evidence.require_sample("with several goals, one without bounds")
    attributes = evidence.attributes(query)
    lows, highs = evidence.extremes(winsorized=True)
    if not attributes or (lows == highs).all():
        return Findings(notes=[_why_nothing_varies(evidence) if attributes else "No attribute varies."])
    kept = promising(evidence, attributes) if evidence.has_sample else attributes
    leaks = find_leaks(evidence, kept)
    if evidence.has_sample:
        found = _from_sample(evidence, query, kept, len(attributes) - len(kept), leaks)
    else:
        found = from_tables_alone(evidence, query, attributes, leaks)
    listed, tentative = ([_noted(finding, leaks) for finding in some] for some in (found.listed, found.tentative))
    notes = [*(leak.note for leak in leaks.values()), *found.notes]
    return Findings(listed, tentative, notes, list(leaks.values()), found.order)


def _from_sample(
    evidence: Evidence, query: Query, attributes: Sequence[Field], screened_out: int, leaks: Collection[str]
) -> Findings:
    target, tables_agree = up_target(evidence)
    sides, objective = SIDES[query.toward], Objective.of(query, evidence.events, target.unseen, evidence.pseudocount)
    tables_apply = tables_agree and evidence.summary.exact and evidence.tables_know_up and not evidence.given
    tables_apply &= not evidence.settings.per  # they do not tell how much totals vary
    # A complete sample knows all that the tables do.
    tables = {
        side: TableProposer(evidence, side, objective) for side in sides if tables_apply and not evidence.complete
    }
    order = RowOrder(evidence, target)
    space = SearchSpace(evidence.rows, attributes, target, objective, query.max_size, tables, order, 0, screened_out)
    rules = RuleList(space, sides, leaks)
    rules.extend(query.top)
    if len(rules.findings) < query.top and (extremes := _extremes(target, sides)):
        rules.extend(query.top, EXTREMES_EFFORT, guide=extremes)
    tentative = rules.tentative(query.top - len(rules.findings))
    return Findings(rules.findings[: query.top], tentative, [SWEEP] * order.is_sweep, order=order)


def _extremes(target: Target, sides: Sequence[int]) -> Target | None:
    """Marks the few extreme outcomes. In the target itself, the noise of all the others can hide their cause."""
    marks = np.zeros(len(target.values))
    for side in sides:
        marks[side * target.deviations > EXTREME * np.sqrt(target.variance)] = side
    return target.with_values(marks) if target.counts[marks != 0].sum() >= MIN_EXTREMES else None


def _noted(finding: Finding, leaks: Mapping[str, Leak]) -> Finding:
    notes = [leaks[condition.attribute].note for condition in finding.conditions if condition.attribute in leaks]
    return replace(finding, notes=(*finding.notes, *dict.fromkeys(notes)))


def _why_nothing_varies(evidence: Evidence) -> str:
    for (name, goal), mean in zip(evidence.settings.goals.items(), evidence.usual.means, strict=True):
        if goal.labels and not mean:
            return f"No event has the best value of {name}, {goal.labels[-1]!r}."
    return "Every outcome is the same."
