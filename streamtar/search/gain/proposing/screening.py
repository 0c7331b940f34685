"""In a very wide stream, the attributes that are worth binning at all."""

import math
from collections.abc import Sequence

import numpy as np

from streamtar.core.arrays import Floats, Rows, kernel
from streamtar.evidence.evidence import Evidence
from streamtar.evidence.variance import total_squares
from streamtar.summary.fields import Field

MAX_SEARCHED = 100  # each costs a few milliseconds


def promising(evidence: Evidence, attributes: Sequence[Field]) -> Sequence[Field]:
    """All attributes or, if they are too many, those whose tables show a value or a cut that stands out most."""
    if len(attributes) <= MAX_SEARCHED:
        return attributes
    total, fields = evidence.observed
    columns = 1 + np.array(evidence.measures.shown)
    means, variances = total[columns] / total[0], total_squares(total, columns) / total[0]

    def promise(attribute: Field) -> float:
        return _promise(fields[attribute.name].entry_sums(), columns, float(total[0]), means, variances)

    kept = {field.name for field in sorted(attributes, key=promise, reverse=True)[:MAX_SEARCHED]}
    return [field for field in attributes if field.name in kept]


@kernel
def _promise(sums: Floats, columns: Rows, events: float, means: Floats, variances: Floats) -> float:
    """The greatest z squared of any measure, for the entries below a cut or, less the cost of choosing, for one."""
    best, cost = 0.0, 2 * math.log(len(sums))
    for at in range(len(columns)):
        below = excess_below = 0.0
        for entry in range(len(sums)):
            count = sums[entry, 0]
            excess = sums[entry, columns[at]] - count * means[at]
            by_cut = _z_squared(below, excess_below, events, variances[at])
            best = max(best, by_cut, _z_squared(count, excess, events, variances[at]) - cost)
            below, excess_below = below + count, excess_below + excess
    return best


@kernel
def _z_squared(count: float, excess: float, events: float, variance: float) -> float:
    spread = count * (1 - count / events) * variance
    return excess * excess / spread if spread > 0 else 0.0
