"""The treatment whose effect the drift monitor follows."""

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch, Column
from streamtar.core.grammar import to_text
from streamtar.core.queries import Search
from streamtar.history.pinned import Pinned
from streamtar.search.gain.beam import Effort
from streamtar.search.gain.discovery import Discovery
from streamtar.search.gain.proposals import Objective
from streamtar.summary.fields import Attribute

FEWEST_CHANGES = 10
ASK = Search(top=1, max_size=2)


def top_rule(lesson: Batch, up: Floats, thorough: bool) -> Pinned | None:
    """By a narrow search of the rows alone, since it holds up learning."""
    attributes = [
        Attribute(name, "category" if column.dense_numbers() is None else "number", declared=False)
        for name, column in lesson.columns.items()
        if column.dense_instants() is None and not _is_a_clock(column)
    ]
    if not (attributes and np.ptp(up)):
        return None
    gaps = up - up.mean()
    targets = np.copysign(1, (gaps * gaps * gaps).sum()) * up  # a cause in a minority skews the outcome its own way
    aim = Objective.of(ASK, 2, len(lesson))
    discovery = Discovery(lesson, np.ones(len(lesson)), targets, attributes, ASK, aim, in_order=False)
    found = discovery.pick(discovery.ranked(effort=Effort(width=1, retunings=0, pairs=thorough)), 1, significant=True)
    return Pinned(to_text(found[0].conditions), tuple(c.attribute for c in found[0].conditions)) if found else None


def _is_a_clock(column: Column) -> bool:
    """Whether a field hardly ever changes from one event to the next. A rule on it would only name a moment."""
    changes = column.changes()
    return changes is None or int(np.count_nonzero(changes)) < FEWEST_CHANGES
