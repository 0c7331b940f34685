"""Whether every part of a conjunction is there for a reason."""

import math

import numpy as np

from streamtar.search.gain.objective import COUNT, EXCESS, WEIGHT
from streamtar.search.gain.proposing.beam import without_each
from streamtar.search.gain.proposing.conditions import Proposal, Proposer
from streamtar.search.gain.proposing.row_sets import Histograms, rows_of

MARGIN = 3.0  # of z squared, by which a condition must beat its cost; the best of several tries often just equals it


def has_idle_condition(proposal: Proposal, histograms: Histograms, proposer: Proposer) -> bool:
    """Whether some condition does no better than a random choice among the events that meet the others."""
    for condition, rest in zip(proposal.rule, without_each(proposal.rule), strict=True):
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
