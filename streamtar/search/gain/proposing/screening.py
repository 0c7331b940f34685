"""In a very wide stream, the attributes that are worth binning at all."""

import math
from collections.abc import Sequence

import numpy as np

from streamtar.core.arrays import Floats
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

    def z_squared(counts: Floats, excesses: Floats) -> float:
        spread = counts * (1 - counts / total[0]) * variances
        return float(np.divide(excesses**2, spread, out=np.zeros_like(excesses), where=spread > 0).max())

    def promise(attribute: Field) -> float:
        sums = fields[attribute.name].entries[1]
        counts, excesses = sums[:, :1], sums[:, columns] - sums[:, :1] * means
        by_value = z_squared(counts, excesses) - 2 * math.log(len(sums))
        return max(by_value, z_squared(counts.cumsum(0)[:-1], excesses.cumsum(0)[:-1]) if len(sums) > 1 else 0)

    kept = {field.name for field in sorted(attributes, key=promise, reverse=True)[:MAX_SEARCHED]}
    return [field for field in attributes if field.name in kept]
