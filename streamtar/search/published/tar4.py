"""TAR4.1: a candidate is scored by look-ups in the up/down tables alone, as in Naive Bayes."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.queries import Query, RangesQuery
from streamtar.evidence.evidence import Evidence
from streamtar.evidence.ranges import Ranges
from streamtar.evidence.updown import UpDown
from streamtar.search.findings import Findings
from streamtar.search.published.pool import Candidate, Pool, as_sampled
from streamtar.search.published.premises import caveats, obstacle
from streamtar.search.published.rounds import search

Formula: TypeAlias = Callable[[Any, Any], Any]  # of the two likelihoods, as numbers or as arrays
TINY = 1e-300  # in place of a zero divisor, whose dividend is zero too


def support_times_probability(apex: Any, base: Any) -> Any:
    """The published score. Without its square, the purest treatment wins however few events it covers."""
    return apex * apex / (apex + base + TINY)


def find(evidence: Evidence, query: Query, formula: Formula = support_times_probability) -> Findings:
    """The treatments with the highest score, best first. `formula` combines the likelihoods of apex and base."""
    if query.best_share:
        evidence.require_sample("best_share")
    updown, notes = UpDown.of(evidence), caveats(query)
    if reason := obstacle(evidence, query, needs_rows=bool(query.best_share) or updown.terms is not None):
        return Findings(notes=[reason])
    if query.best_share:
        updown = _best_or_rest(evidence, query.best_share, query.toward)
        share = updown.total[0 if query.toward == "best" else 1] / evidence.events
        notes.append(f"The {query.toward} {share:.1%} of events are set against the rest.")
    fields = evidence.ranged_attributes(query)
    fields = as_sampled(evidence, fields) if evidence.given else fields
    pool = Pool(evidence, query, [Ranges.of(field, query.bins or RangesQuery().bins) for field in fields])
    sides = slice(None, None, 1 if query.toward == "best" else -1)
    sums = np.concatenate([updown.within(ranges) for ranges in pool.ranges])
    return Findings(search(pool, Likelihoods(sums[:, sides], updown.total[sides], formula), query), notes=notes)


class Likelihoods:
    """TAR4.1's score. `sums` is ranges by up and down, and `totals` is those of all events."""

    def __init__(self, sums: Floats, totals: Floats, formula: Formula) -> None:
        self.formula, self.priors = formula, (totals / totals.sum()).tolist()
        self.ups, self.downs = np.ascontiguousarray((sums / np.maximum(totals, TINY)).T)
        self.merits = self.extended(())

    def of(self, candidate: Candidate) -> float:
        """The score of one candidate."""
        return float(self.formula(*self._likelihoods(candidate)))

    def extended(self, base: Candidate) -> Floats:
        """For every range, the score of `base` with that range added."""
        at_apex, at_base = self._likelihoods(base)
        return np.asarray(self.formula(at_apex * self.ups, at_base * self.downs))

    def _likelihoods(self, candidate: Candidate) -> tuple[float, float]:
        return (
            math.prod(map(self.ups.item, candidate), start=self.priors[0]),
            math.prod(map(self.downs.item, candidate), start=self.priors[1]),
        )


def _best_or_rest(evidence: Evidence, share: float, toward: str) -> UpDown:
    """Hard weights. Equal outcomes stay on one side, so the share is the nearest that they allow."""
    ups = evidence.up(evidence.rows.outcomes)
    values, codes = np.unique(ups, return_inverse=True)
    below = np.cumsum(np.bincount(codes, evidence.weights)) / evidence.weights.sum()
    wanted = 1 - share if toward == "best" else share
    last_below = np.abs(below[: max(len(values) - 1, 1)] - wanted).argmin()
    return UpDown.sampled(evidence, (codes > last_below).astype(float))
