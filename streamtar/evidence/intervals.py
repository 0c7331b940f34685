"""Estimates and 95% intervals for a rule's means, allowing for what the sample may have missed."""

import math
from typing import NamedTuple

from streamtar.evidence.evidence import Evidence, Figures

Z = 1.96
# A search can pick the values whose ordinary events happened not to be sampled. So an estimate takes one more
# ordinary event to have been sampled for each this many nats of choice, about that of one value among a thousand.
NATS_PER_UNSEEN = 8


class Estimate(NamedTuple):
    """One goal's mean under a rule."""

    mean: float
    low: float
    high: float


def unseen_events(evidence: Evidence, figures: Figures, log_alternatives: float) -> float:
    """How many events at the baseline to add to a rule that was picked from that many alternatives."""
    return evidence.unseen * log_alternatives / NATS_PER_UNSEEN if figures.is_sampled else 0.0


def estimate(evidence: Evidence, figures: Figures, goal: int, log_alternatives: float = 0.0) -> Estimate:
    """The mean of one goal, by its position, under a rule that was picked from that many alternatives."""
    mean, error, usual = float(figures.means[goal]), float(figures.errors[goal]), float(evidence.usual.means[goal])
    lowest, highest = (float(end[goal]) for end in evidence.shown_range)
    if evidence.is_yes_no(goal):
        events = mean * (1 - mean) / error**2 if error and 0 < mean < 1 else figures.support
        low, high = _wilson(mean, max(events, 1))
    elif figures.support < 2:
        low, high = lowest, highest
    else:
        low, high = (mean + sign * _student(figures.support - 1) * error for sign in (-1, 1))
    if figures.is_sampled:
        gap, spread = mean - usual, math.sqrt(evidence.variances[goal])
        # The choice flattered the rule, so the side toward the baseline allows for a larger error.
        for z, sign in ((math.sqrt(Z * Z + log_alternatives), -math.copysign(1, gap)), (Z, math.copysign(1, gap))):
            missed = z * z / 2  # so many ordinary events are all left unsampled as rarely as an error of z occurs
            each = evidence.unseen / (figures.count + missed * evidence.unseen)
            end = mean + sign * math.hypot(
                z * error, each * (missed * max(-sign * gap, 0) + math.sqrt(missed) * spread)
            )
            low, high = min(low, end), max(high, end)
        added = unseen_events(evidence, figures, log_alternatives)
        mean -= gap * added / (figures.count + added)
    return Estimate(*map(float, (mean, min(mean, max(low, lowest)), max(mean, min(high, highest)))))


def _student(freedom: float) -> float:
    """The 97.5th percentile of Student's t, from a series that is never too small."""
    return Z + 2.37 / freedom + 2.82 / freedom**2 + 5.55 / freedom**3


def _wilson(share: float, events: float) -> tuple[float, float]:
    pull = Z * Z / events
    centre, reach = share + pull / 2, math.sqrt(max(pull * share * (1 - share), 0) + pull * pull / 4)
    return (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
