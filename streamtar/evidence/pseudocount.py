"""Fits the pseudocount of a stream whose setting is `auto`."""

from collections.abc import Mapping

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.averages import implied_pseudocount
from streamtar.evidence.variance import Anova, total_squares
from streamtar.summary.fields import Field
from streamtar.summary.measures import Measures

MAX_FIELDS = 32  # enough to fit one number; a wider stream is read at even steps


def fit_pseudocount(total: Floats, fields: Mapping[str, Field], measures: Measures) -> float:
    """The pseudocount that the stream's own ranges imply.

    An analysis of variance over every table says how much of one event's distance from the baseline another event
    of its range shares. The result is at most the root of the number of events, since one strong range may hide
    among thousands of idle ones.
    """
    columns = 1 + np.array([measures.size - 1] if measures.has_up else measures.shown)
    variances, limit = total_squares(total, columns) / max(total[0], 1), float(np.sqrt(total[0]))
    columns, variances = columns[variances > 0], variances[variances > 0]
    shared = possible = 0.0
    for name in list(fields)[:: len(fields) // MAX_FIELDS + 1] if len(columns) else ():
        anova = Anova.of(fields[name].entries[1], columns)
        if (freedom := anova.groups - 1) > 0:
            shared += float((anova.between / variances).mean()) - freedom
            possible += anova.events - anova.count_squares / anova.events - freedom
    if shared <= 0 or possible < 1:
        return limit
    return min(implied_pseudocount(0, 1, min(shared / possible, 1)), limit)
