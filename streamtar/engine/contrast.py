"""What sets a later window apart from an earlier one: the `gain` search, with "is later" as the outcome."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamtar.answers.sql import TIME_PARTS, to_sql
from streamtar.core.columns import Batch
from streamtar.core.conditions import Condition, matches
from streamtar.core.grammar import to_text
from streamtar.core.queries import Search
from streamtar.core.reports import Change
from streamtar.evidence.evidence import Evidence
from streamtar.search.findings import Finding
from streamtar.search.gain.discovery import FEWEST_LISTED, Discovery
from streamtar.search.gain.proposals import Objective
from streamtar.summary.summary import Summary

NEARLY_ALL = 0.9


def contrast(
    before: Summary, after: Summary, ask: Search, given: Sequence[Condition], whole: Evidence
) -> tuple[list[Change], list[Change]]:
    """The significant changes, and the tentative ones. `whole` is the evidence of all time, which knows the fields."""
    rows = Batch.concat([before.sample.events, after.sample.events])
    rows = replace(rows, columns={name: field.clean(rows.column(name)) for name, field in whole.fields.items()})
    kept = np.flatnonzero(matches(given, rows))
    rows, later = rows.take(kept), kept >= len(before.sample)
    # The hour and the weekday tell any two windows apart, and say nothing.
    clock = {f"{name}.{part}" for name in whole.timestamps for part in TIME_PARTS} - set(ask.attributes)
    attributes = [field for field in whole.attributes(ask) if field.name not in clock]
    if not attributes or later.all() or not later.any():
        return [], []
    weights = np.concatenate([before.sample.weights, after.sample.weights])[kept]
    weights /= np.where(later, weights[later].sum(), weights[~later].sum())  # the windows count alike

    def shares(conditions: Sequence[Condition]) -> list[float]:
        inside = matches(conditions, rows)
        return [min(float(weights[inside & side].sum()), 1.0) for side in (~later, later)]

    aim = Objective.of(ask, 2, len(rows))
    discovery = Discovery(rows, weights, later.astype(float), attributes, ask, aim, in_order=False)
    ranked = discovery.ranked()
    most, listed, spent = max(ask.top, FEWEST_LISTED), list[Finding](), set[str]()
    # What tells the windows apart perfectly, as a counter does, would explain everything else away.
    while len(listed) < most // 3 and (first := discovery.pick(ranked, 1, significant=True)):
        listed += first
        was, is_ = shares(first[0].conditions)
        if is_ - was < NEARLY_ALL:
            break
        spent |= {condition.attribute for condition in first[0].conditions}
        discovery.shortlist.forget_effects()
        ranked = discovery.ranked(without=spent)
    listed += discovery.pick(ranked, most - len(listed), significant=True)
    listed = sorted(listed, key=lambda finding: -finding.score)[: ask.top]

    def change(rank: int, finding: Finding) -> Change:
        conditions = finding.conditions
        was, is_ = shares(conditions)
        ratio, sql = is_ / was if was else None, to_sql(conditions, whole.timestamps)
        return Change(rank, to_text(conditions), finding.score, conditions, was, is_, ratio, sql)

    tentative = discovery.tentative(ranked, len(listed))
    return [change(*one) for one in enumerate(listed, 1)], [change(*one) for one in enumerate(tentative, 1)]
