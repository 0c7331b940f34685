"""Running averages with pseudocounts: imaginary observations at a prior, which real ones outweigh in time."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from streamtar.evidence import Evidence

MOST_FIELDS = 32  # enough to fit one number; a wider stream is read at even steps


class RunningAverage:
    """The mean of all values so far and of `pseudocount` more at `prior`.

    >>> rating = RunningAverage(prior=3, pseudocount=3)
    >>> rating.update(5)
    >>> rating.value
    3.5
    """

    def __init__(self, prior: float = 0.0, pseudocount: float = 0.0) -> None:
        if not 0 <= pseudocount < float("inf"):
            raise ValueError(f"a pseudocount is finite and at least 0, not {pseudocount}")
        self.value, self.count = float(prior), float(pseudocount)

    def update(self, value: float) -> None:
        self.count += 1
        self.value += (value - self.value) / self.count


def laplace(successes: float, failures: float) -> float:
    """The chance of a success: the running average that starts at 1/2 with a pseudocount of 2.

    >>> laplace(3, 0)
    0.8
    """
    return (successes + 1) / (successes + failures + 2)


def implied_pseudocount(prior: float, first: float, later: float) -> float:
    """The pseudocount at which items seen once, with the value `first`, are expected to average `later`.

    >>> implied_pseudocount(prior=3, first=5, later=3.5)
    3.0
    """
    if later == prior != first:
        return float("inf")  # the first value told nothing
    if not min(prior, first) <= later <= max(prior, first) or prior == first:
        raise ValueError(f"later must lie between a prior and a first value that differ: {prior} and {first}")
    return (first - prior) / (later - prior) - 1


def fit_pseudocount(evidence: "Evidence") -> float:
    """The pseudocount that the stream's own ranges imply.

    An analysis of variance over every table says how much of one event's distance from the baseline another event
    of its range shares. The result is at most the root of the number of events, since one strong range may hide
    among thousands of idle ones.
    """
    total, fields = evidence.tamed
    measures = evidence.measures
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
