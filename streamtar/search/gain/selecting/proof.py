"""Whether a candidate that is significant among shuffled rows is still so in time order."""

from functools import partial

import numpy as np

from streamtar.core.spelling import DATE_SUFFIX
from streamtar.search.gain.candidates import Candidate
from streamtar.search.gain.objective import WEIGHT
from streamtar.search.gain.selecting.model import RuleModel
from streamtar.search.gain.space import SearchSpace
from streamtar.search.gain.testing.order import TimeOrder, can_measure

MARGIN = 2  # the stream's runs are only inferred from the sample's, so twice as much is allowed for


def holds_in_time(space: SearchSpace, model: RuleModel, candidate: Candidate, fresh: bool = True) -> bool:
    """Whether luck in time cannot explain what a candidate adds to a model. See `TimeOrder.holds` for `fresh`."""
    inside, residual, side = space.row_sets.mask(candidate.bits), model.residual, candidate.side
    if not (space.order and can_measure(candidate.bits, space.row_sets.everyone) and space.order.is_time(inside)):
        return True
    order, surprise = (
        TimeOrder(residual.tallies, side, inside, np.arange(len(inside))),
        model.null.surprise(inside, side),
    )
    if order.holds(candidate.needed, surprise, fresh, partial(space.order.edge_density, candidate.conditions, inside)):
        return True
    names_dates = all(name.endswith(DATE_SUFFIX) for name in candidate.attributes)  # no coincidence with time, then
    if names_dates and order.holds_as_a_part(candidate.needed, lambda: 1):
        return True
    if any(map(space.order.is_sorted_by, candidate.attributes)):
        return True
    exact = space.exact_tally(candidate.conditions) if model.target is space.target else None
    if exact is None or surprise >= MARGIN * candidate.needed:
        return False
    # Only the tables show it clearly. Each run has as many more events there as the stream has than the sample.
    inflation = 1 + MARGIN * order.bunching * residual.total / residual.counts.sum()
    excess = model.unexplained_excess(candidate.bits, exact)
    return space.is_significant_in_tables(side, exact[WEIGHT], side * excess, candidate.needed * inflation)
