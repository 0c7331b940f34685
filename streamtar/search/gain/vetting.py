"""Whether every part of a conjunction is there for a reason."""

import math

import numpy as np

from streamtar.search.gain.axes import AMONG, Part
from streamtar.search.gain.beam import Parts, Rule, without_each
from streamtar.search.gain.members import Members
from streamtar.search.gain.proposals import Proposer
from streamtar.search.gain.tallies import EXCESS, ROWS, WEIGHT

MARGIN = 3.0  # of z squared, by which a condition must beat its cost
TRIFLE = 1.01  # a condition that trims only a few events must add more than this to the merit
NARROWER = 0.7  # of a rule's events: a better rule with more of them is only the same one, tuned


def has_idle_part(rule: Rule, members: Members, proposer: Proposer) -> bool:
    if len(rule.parts) == 1:
        return False
    for part, rest in zip(rule.parts, without_each(rule.parts), strict=True):
        wider, spread = members.tally_and_spread(rest)
        # Among the events that meet the rest of the rule, could a random choice have done as well?
        surplus = rule.tally[EXCESS] - rule.tally[WEIGHT] * wider[EXCESS] / wider[WEIGHT]
        share = rule.tally[ROWS] / wider[ROWS]
        if surplus <= math.sqrt(share * (1 - share) * spread * (proposer.cost(part) + MARGIN)):
            return True
        if proposer.merit(rest, wider) * (TRIFLE if share > 0.95 else 1) >= rule.merit:
            return True
    return False


def is_padded(rule: Rule, members: Members, proposer: Proposer) -> bool:
    """Whether a condition has values or a stretch that the rule would be better without."""

    def pads(part: Part, rest: Parts, histogram: np.ndarray) -> bool:
        if part.form == AMONG and len(part.bins) == 1:
            return False
        best = next(proposer.propose(histogram[None], np.array([part.axis]), rest, 1), None)
        return best is not None and best.merit > rule.merit and best.tally[WEIGHT] < NARROWER * rule.tally[WEIGHT]

    if len(rule.parts) == 1:
        return False
    histograms = members.histograms(members.of(rule.parts), np.array([part.axis for part in rule.parts]))
    return any(map(pads, rule.parts, without_each(rule.parts), histograms))
