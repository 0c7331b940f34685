"""The treatment whose effect the drift monitor follows."""

from dataclasses import replace

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch, Column
from streamtar.core.grammar import to_text
from streamtar.core.membership import covered_by
from streamtar.core.queries import Search
from streamtar.core.settings import Settings
from streamtar.drift.screening import screened_out
from streamtar.evidence.targets import Target
from streamtar.history.pinned import Pinned
from streamtar.search.gain.objective import Objective
from streamtar.search.gain.proposing.beam import Effort
from streamtar.search.gain.selecting.model import RuleModel
from streamtar.search.gain.selecting.round import Round
from streamtar.search.gain.space import SearchSpace
from streamtar.summary.fields import Attribute

MIN_CHANGES = 10  # a field that changes less often within a reference window only names a moment
ASK = Search(top=1, max_size=2)


def top_rule(settings: Settings, events: Batch, up: Floats, thorough: bool) -> Pinned | None:
    """The best significant rule on these events, if any. The search is narrow, since learning waits for it."""
    if not np.ptp(up):
        return None
    defining = set(covered_by(settings.outcome_fields, events.columns))  # they would only restate the outcome
    events = replace(events, columns=events.stored.without(defining).plain()).compact()
    left_out = screened_out(events, up)
    events = events.only(events.columns.keys() - left_out)
    attributes = [
        Attribute(name, "category" if cells.dense_numbers() is None else "number", declared=True)
        for name, column in events.columns.items()
        if (cells := column.parts()[1]).dense_instants() is None and _varies_often(column)
    ]
    if not attributes:
        return None
    target = Target(up, events.dense_counts(), np.ones(len(up)))
    side = 1 if (target.deviations**2 * target.excesses).sum() >= 0 else -1  # a minority's cause skews it its own way
    objective = Objective.of(ASK, target.total)
    space = SearchSpace(events, attributes, target, objective, ASK.max_size, screened_out=len(left_out))
    best = Round(space, RuleModel.of(target), side, Effort(1, 0, 0, pairs=thorough)).best(lambda _: True)
    return Pinned(to_text(best[1].conditions), tuple(sorted(best[1].attributes))) if best else None


def _varies_often(column: Column) -> bool:
    if 2 * column.stored_cells < MIN_CHANGES:  # a cell makes at most two changes
        return False
    changes = column.changes()
    return changes is not None and int(np.count_nonzero(changes)) >= MIN_CHANGES
