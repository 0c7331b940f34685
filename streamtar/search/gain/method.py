"""The `gain` method, from evidence to findings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from streamtar.evidence import Evidence
from streamtar.query import Query
from streamtar.search.findings import Finding, Findings
from streamtar.search.gain.discovery import FEWEST_LISTED, Discovery
from streamtar.search.gain.independence import from_tables_alone
from streamtar.search.gain.proposals import Objective
from streamtar.search.gain.singles import Singles
from streamtar.search.leaks import leak_notes
from streamtar.summary.fields import Field


def find(evidence: Evidence, query: Query) -> Findings:
    if not evidence.tables_know_up:
        evidence.require_sample("with several goals, one without bounds")
    attributes = evidence.attributes(query)
    lows, highs = evidence.extremes(tamed=True)
    if not attributes or (lows == highs).all():
        return Findings(notes=["Every outcome is the same." if attributes else "No attribute varies."])
    sign = 1 if query.toward == "best" else -1
    objective = Objective.of(query, evidence.pseudocount, evidence.events)
    leaks = leak_notes(evidence, attributes)
    if evidence.has_sample:
        found = _from_sample(evidence, query, attributes, sign, objective, leaks)
    else:
        found = from_tables_alone(Singles(evidence, sign, objective), attributes, query, leaks)
    # The search went by the sample's shares, and the tables may know better.
    listed, tentative = (
        [_noted(finding, leaks) for finding in some if evidence.figures(finding.conditions).count >= objective.least]
        for some in (found.listed, found.tentative)
    )
    return Findings(listed, tentative, [*leaks.values(), *found.notes])


def _from_sample(
    evidence: Evidence,
    query: Query,
    attributes: Sequence[Field],
    sign: int,
    aim: Objective,
    leaks: Mapping[str, str],
) -> Findings:
    tables_apply = evidence.summary.exact and evidence.tables_know_up and not evidence.given
    singles = Singles(evidence, sign, aim) if tables_apply else None
    targets = sign * evidence.up(evidence.rows.outcomes, tamed=True)
    discovery = Discovery(evidence.rows, evidence.weights, targets, attributes, query, aim, singles)
    most, ranked, leaky = max(query.top, FEWEST_LISTED), discovery.ranked(), []
    if leaks:
        # A leak gets a third of the list. It would explain everything else away, so the rest is sought without it.
        leaky = discovery.pick(
            [r for r in ranked if discovery.attributes_of(r) & leaks.keys()], most // 3, significant=True
        )
        leaky = leaky[: max(1, query.top // 3)]
        discovery.shortlist.forget_effects()
        ranked = discovery.ranked(without=leaks)
    listed = [*leaky, *discovery.pick(ranked, most - len(leaky), significant=True)]
    listed = sorted(listed, key=lambda finding: -finding.score)[: query.top]
    return Findings(listed, discovery.tentative(ranked, len(listed)))


def _noted(finding: Finding, leaks: Mapping[str, str]) -> Finding:
    notes = [leaks[condition.attribute] for condition in finding.conditions if condition.attribute in leaks]
    return replace(finding, notes=(*finding.notes, *notes))
