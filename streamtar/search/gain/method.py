"""The `gain` method, from evidence to findings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from streamtar.core.arrays import Floats
from streamtar.core.queries import Query
from streamtar.evidence.evidence import Evidence
from streamtar.search.findings import Finding, Findings
from streamtar.search.gain.beam import Effort
from streamtar.search.gain.discovery import FEWEST_LISTED, Discovery
from streamtar.search.gain.independence import from_tables_alone
from streamtar.search.gain.proposals import Objective
from streamtar.search.gain.singles import Singles
from streamtar.search.gain.targets import unusually_high, up_of
from streamtar.search.leaks import leak_notes
from streamtar.summary.fields import Field

FEWEST_EXTREMES = 5


def find(evidence: Evidence, query: Query) -> Findings:
    if not evidence.tables_know_up:
        evidence.require_sample("with several goals, one without bounds")
    attributes = evidence.attributes(query)
    lows, highs = evidence.extremes(winsorized=True)
    if not attributes or (lows == highs).all():
        return Findings(notes=[_why_nothing_varies(evidence) if attributes else "No attribute varies."])
    sign = 1 if query.toward == "best" else -1
    objective = Objective.of(query, evidence.pseudocount, evidence.events)
    leaks = leak_notes(evidence if evidence.summary.exact else evidence.whole, attributes)  # weights are no events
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
    up, tables_agree = up_of(evidence)
    tables_apply = tables_agree and evidence.summary.exact and evidence.tables_know_up and not evidence.given
    singles = Singles(evidence, sign, aim) if tables_apply else None
    discovery = Discovery(evidence.rows, evidence.weights, sign * up, attributes, query, aim, singles)
    most, ranked = max(query.top, FEWEST_LISTED), discovery.ranked()
    if leaks:
        # A leak gets a third of the list. It would explain everything else away, so the rest is sought without it.
        leaky = [proposed for proposed in ranked if discovery.attributes_of(proposed) & leaks.keys()]
        ahead = discovery.pick(leaky, most // 3, significant=True)[: max(1, query.top // 3)]
        discovery.shortlist.forget_effects()
        others = discovery.ranked(without=leaks)
        listed = [*ahead, *discovery.pick(others, most - len(ahead), significant=True)]
        ranked = others if ahead else ranked
    else:
        listed = discovery.pick(ranked, most, significant=True)
    if len(listed) < most:
        listed += _rare_extremes(discovery, evidence, sign * up, most - len(listed))
    listed = sorted(listed, key=lambda finding: -finding.score)[: query.top]
    return Findings(listed, discovery.tentative(ranked, len(listed)))


def _rare_extremes(main: Discovery, evidence: Evidence, targets: Floats, most: int) -> list[Finding]:
    """Causes of a few extreme outcomes. Clipping and small weights hide them in the others' noise."""
    extreme = unusually_high(targets, evidence.weights)
    if extreme.sum() < FEWEST_EXTREMES:
        return []
    rare = Discovery(evidence.rows, evidence.weights, extreme.astype(float), main.attributes, main.ask, main.objective)
    ranked = rare.ranked(effort=Effort(width=4, retunings=1))
    return [adopted for finding in rare.pick(ranked, most, significant=True) if (adopted := main.adopt(finding))]


def _noted(finding: Finding, leaks: Mapping[str, str]) -> Finding:
    notes = [leaks[condition.attribute] for condition in finding.conditions if condition.attribute in leaks]
    return replace(finding, notes=(*finding.notes, *notes))


def _why_nothing_varies(evidence: Evidence) -> str:
    for (name, goal), mean in zip(evidence.settings.goals.items(), evidence.usual.means, strict=True):
        if goal.labels and not mean:
            return f"No event has the best value of {name}, {goal.labels[-1]!r}."
    return "Every outcome is the same."
