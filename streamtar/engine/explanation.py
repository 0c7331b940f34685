"""From two windows to a report of what moved their outcomes."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from streamtar.answers.explanation import Explanation
from streamtar.core.conditions import Condition
from streamtar.core.explanations import ALL_EVENTS, Cause, Period, Segment
from streamtar.core.queries import ExplainQuery, OutcomeChoice
from streamtar.core.reports import Coverage
from streamtar.engine.phrasing import Phrasing
from streamtar.evidence.comparison import Comparison
from streamtar.evidence.evidence import Evidence
from streamtar.evidence.outcomes import for_outcome, threshold_of
from streamtar.search.explain.causes import find_causes

TOO_FEW_KEPT = "Too few events of the {} window were kept to search. A larger timeline_mb keeps more."
ONE_QUESTION = -1.5  # a treatment's threshold allows for a hundred polls of one stream; a window is asked about once


def report_explanation(
    sides: Sequence[Evidence], covered: Sequence[Coverage], query: ExplainQuery, strictness: float = ONE_QUESTION
) -> Explanation:
    """Explain the chosen outcome, or else each goal in turn. `sides` are the earlier window and the later one.

    `strictness` is the surprise that a segment needs beyond what a treatment would.
    """
    threshold = threshold_of(sides[0], query)  # a tail is what was rare before
    chosen = [for_outcome(side, query, threshold) for side in sides]
    before, after = map(_period, chosen, covered)
    report = Explanation("empty", before, after, toward=query.toward, notes=list(chosen[1].notes))
    shares = [name for at, name in enumerate(after.means) if chosen[1].is_yes_no(at)]
    report = replace(report, shares=shares)
    for name, side in zip(("earlier", "later"), chosen, strict=True):
        if not len(side.rows):
            known_empty = not side.events and side.summary.exact and side.usual.exact
            note = f"The {name} window has no events." if known_empty else TOO_FEW_KEPT.format(name)
            return replace(report, status="no_signal" if before.events and after.events else "empty", notes=[note])
    goals = chosen[1].settings.goals
    choices = [
        OutcomeChoice(minimize=name) if goal.direction == "min" else OutcomeChoice(maximize=name)
        for name, goal in goals.items()
    ]
    pairs = [[for_outcome(side, choice) for side in chosen] for choice in choices] if len(goals) > 1 else [chosen]
    by_goal = (_causes(Comparison(*pair), query, strictness) for pair in pairs)
    found = heapq.merge(*by_goal, key=lambda pair: -pair[0])  # between goals, the clearer cause comes first
    causes = [replace(cause, rank=rank) for rank, (_, cause) in enumerate(islice(found, query.top), 1)]
    return replace(report, status="ok" if causes else "no_signal", causes=causes)


def _causes(windows: Comparison, query: ExplainQuery, strictness: float) -> Iterator[tuple[float, Cause]]:
    """Yield the causes of one outcome, each after its surprise."""
    before, after, worse = windows.before, windows.after, query.toward == "worst"
    found, phrasing = find_causes(windows, windows.attributes(query), worse, query, strictness), Phrasing(after)
    sign = 1 if (after.goals[0].direction == "min") == worse else -1
    # Other segments may have moved the other way, and hidden some of the causes' own move.
    whole = max(sign * float(after.usual.means[0] - before.usual.means[0]), sum(max(one.move, 0) for one in found))
    for rank, cause in enumerate(found, 1):
        yield (
            cause.surprise,
            Cause(
                rank,
                phrasing.text(cause.conditions) or ALL_EVENTS,
                cause.conditions,
                cause.kind,
                after.summary.goals[0],
                _segment(before, cause.conditions),
                _segment(after, cause.conditions),
                max(cause.move, 0) / whole if whole > 0 else 0.0,
                phrasing.sql(cause.conditions) or "TRUE",
                [phrasing.text(alternative) for alternative in cause.alternatives],
            ),
        )


def _segment(evidence: Evidence, conditions: Sequence[Condition]) -> Segment:
    figures = evidence.figures(conditions)
    mean = float(figures.means[0]) if figures.count else None
    return Segment(mean, float(figures.count / evidence.events), round(figures.count), bool(figures.exact))


def _period(evidence: Evidence, covered: Coverage) -> Period:
    if not evidence.events:
        return Period(covered.start, covered.end, 0, covered.exact)
    means = dict(zip(evidence.summary.goals, evidence.usual.means.tolist(), strict=True))
    only = next(iter(means.values())) if len(means) == 1 else None
    return Period(covered.start, covered.end, round(evidence.events), bool(evidence.usual.exact), only, means)
