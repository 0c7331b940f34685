"""Attributes that nearly determine a goal. Each is the real cause, or else a leak: the outcome by another name."""

from collections.abc import Sequence

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.grammar import quoted
from streamtar.evidence.evidence import Evidence
from streamtar.summary.fields import Field

NEARLY_ALL = 0.7  # of a goal's variance
EVENTS_A_GROUP = 8


def leak_notes(evidence: Evidence, attributes: Sequence[Field]) -> dict[str, str]:
    """A note for each such attribute."""
    total, fields = evidence.winsorized
    shown, notes = 1 + np.array(evidence.measures.shown), {}
    spread = total[shown + evidence.measures.size] - total[shown] ** 2 / total[0]
    for attribute in attributes:
        groups = _groups(fields[attribute.name])
        events = groups[:, 0].sum()
        if events < 3 * len(groups) or events < 0.9 * total[0]:  # too few for a verdict, or too many evicted
            continue
        between = (groups[:, shown] ** 2 / groups[:, :1]).sum(axis=0) - groups[:, shown].sum(axis=0) ** 2 / events
        left = np.divide(spread - between, spread, out=np.ones_like(spread), where=spread > 0)
        explained = 1 - left * (events - 1) / (events - len(groups))
        if explained.max() >= NEARLY_ALL:
            name, goal = quoted(attribute.name), quoted(evidence.summary.goals[int(explained.argmax())])
            notes[attribute.name] = (
                f"{name} nearly determines {goal} ({min(explained.max(), 1):.0%} of its variance). It may be the "
                f"cause, or a leak that is only known afterwards; if so, ask again with exclude={attribute.name}."
            )
    return notes


def _groups(field: Field) -> Floats:
    """The field's sums, with neighbouring numbers joined until the groups are large enough to judge."""
    sums, numbers = field.entries[1], field.table.numbers
    if numbers and field.type == "number":
        step = int(np.ceil(EVENTS_A_GROUP * len(numbers.edges) / numbers.sums[:, 0].sum()))
        joined = np.add.reduceat(numbers.sums, np.arange(0, len(numbers.edges), step)) if step > 1 else numbers.sums
        sums = np.concatenate([joined, sums[len(numbers.edges) :]])
    return sums.compress(sums[:, 0] > 0, axis=0)
