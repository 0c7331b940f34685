"""Whether every part of a conjunction is there for a reason."""

import math

import numpy as np

from streamtar.search.gain.objective import COUNT, EXCESS, WEIGHT
from streamtar.search.gain.proposing.beam import without_each
from streamtar.search.gain.proposing.bins import AMONG
from streamtar.search.gain.proposing.conditions import Proposal, Proposer
from streamtar.search.gain.proposing.row_sets import Histograms, rows_of

MARGIN = 3.0  # of z squared, by which a condition must beat its cost; the best of several tries often just equals it
MAX_TUNED_SHARE = 0.7  # of a rule's events; a better rule with more of them is the same rule with its cuts moved


def has_idle_condition(proposal: Proposal, histograms: Histograms, proposer: Proposer) -> bool:
    """Whether some condition does no better than a random choice among the events that meet the others."""
    for condition, rest in zip(proposal.rule, without_each(proposal.rule), strict=True) if proposal.rule[1:] else ():
        tallies = histograms.tallies.take(rows_of(histograms.row_sets.of(rest)), 0)
        wider = np.einsum("ij->j", tallies)
        if proposer.merit(rest, wider) >= proposal.merit:
            return True
        lift, share = wider[EXCESS] / wider[WEIGHT], min(proposal.tally[COUNT] / wider[COUNT], 1)
        spread = ((tallies[:, EXCESS] - lift * tallies[:, WEIGHT]) ** 2 / tallies[:, COUNT]).sum()
        surplus = proposal.tally[EXCESS] - lift * proposal.tally[WEIGHT]
        if share == 1 or surplus <= math.sqrt(share * (1 - share) * spread * (proposer.cost((condition,)) + MARGIN)):
            return True
    return False


def is_padded(proposal: Proposal, histograms: Histograms, proposer: Proposer) -> bool:
    """Whether some condition holds values, or a stretch, that the rule would be much better without."""
    for condition, rest in zip(proposal.rule, without_each(proposal.rule), strict=True) if proposal.rule[1:] else ():
        if condition.form != AMONG or len(condition.bins) > 1:
            its_own = histograms.active == condition.field
            histogram = histograms.under(proposal.rule)[its_own]
            best = next(proposer.propose(histogram, histograms.active[its_own], rest, 1), None)
            if best and best.merit > proposal.merit and best.tally[WEIGHT] < MAX_TUNED_SHARE * proposal.tally[WEIGHT]:
                return True
    return False
