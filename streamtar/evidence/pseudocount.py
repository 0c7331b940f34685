"""Fits the pseudocount of a stream whose setting is `auto`."""

from collections.abc import Mapping

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.averages import implied_pseudocount
from streamtar.summary.fields import Field
from streamtar.summary.measures import Measures

MOST_FIELDS = 32  # enough to fit one number; a wider stream is read at even steps


def fit_pseudocount(total: Floats, fields: Mapping[str, Field], measures: Measures) -> float:
    """The pseudocount that the stream's own ranges imply.

    An analysis of variance over every table says how much of one event's distance from the baseline another event
    of its range shares. The result is at most the root of the number of events, since one strong range may hide
    among thousands of idle ones.
    """
    at = 1 + np.array([measures.size - 1] if measures.has_up else measures.shown)
    events, most = max(total[0], 1), float(np.sqrt(total[0]))
    variances = total[at + measures.size] / events - (total[at] / events) ** 2
    at, variances = at[variances > 0], variances[variances > 0]
    shared = possible = 0.0
    for name in list(fields)[:: len(fields) // MOST_FIELDS + 1] if len(at) else ():
        sums = fields[name].entries[1]
        counts, firsts, seen = sums[:, :1], sums[:, at], sums[:, 0].sum()
        if (freedom := np.count_nonzero(counts) - 1) > 0:
            between = (firsts**2 / np.maximum(counts, 1)).sum(axis=0) - firsts.sum(axis=0) ** 2 / seen
            shared += float((between / variances).mean()) - freedom
            possible += seen - float((counts**2).sum()) / seen - freedom
    if shared <= 0 or possible < 1:
        return most
    return min(implied_pseudocount(0, 1, min(shared / possible, 1)), most)
