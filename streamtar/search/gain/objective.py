"""What the search adds up over a set of events, and the score and merit that follow from those sums.

A set's *score* is `share ** breadth * lift`, where lift is its mean less the mean of all events. A rule's *merit* is
its score, discounted by `sqrt(1 + cost / z ** 2)`. The cost grows with every choice that was made in writing the rule
down, so a further condition, end or value wins only if it gains more than noise would.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from streamtar.core.arrays import kernel
from streamtar.core.compiling import inlined
from streamtar.core.queries import Search
from streamtar.evidence.intervals import NATS_PER_UNSEEN

Tally: TypeAlias = Sequence[float]  # the sum of some rows' `Target.tallies`
WEIGHT, EXCESS, SQUARES, COUNT = range(4)  # its entries
NO_EVENTS = 1e-6  # a count below this is rounding error
IMAGINED_EVENTS = 4  # a few events that happen to agree still have noise, as if this many more lay at the baseline
COST_PER_UNSEEN = 2 * NATS_PER_UNSEEN  # a rule is ranked with the same unseen events as its estimates will allow for
PSEUDOCOUNT = 2.0  # for a target that is not the stream's own outcome, to which the stream's setting belongs
# The first rule is ranked by its score. Later ones are ranked by the variance that they explain, which is the squared
# score over `1 - share`. Stopping short of that keeps a rule for all but a handful of events from winning.
BALANCE = 0.95
SPLITTER = 2.0**22 + 1  # Veltkamp's, which rounds a merit to 31 bits


class Objective(NamedTuple):
    """The settings of the score."""

    breadth: float
    pseudocount: float
    total: float  # the weight of all events
    min_weight: float  # of a rule
    unseen: float  # see `Target.unseen`
    balance: float = 0.0  # see BALANCE
    handicap: float = 1.0  # a factor on the squared merit

    @classmethod
    def of(cls, ask: Search, total: float, unseen: float = 0.0, pseudocount: float = PSEUDOCOUNT) -> "Objective":
        """The objective of a question about `total` events."""
        return cls(float(ask.breadth), float(pseudocount), float(total), float(ask.min_share * total), unseen)

    def score(self, weight: float, excess: float) -> float:
        """The score of a set of events."""
        return float((weight / self.total) ** self.breadth * excess / (weight + self.pseudocount)) if weight else 0.0

    def merit(self, tally: Tally, cost: float) -> float:
        """The merit of a rule with that tally and cost. It is 0 unless the rule raises the target."""
        weight, excess, squares, count = tally
        return math.sqrt(squared_merit(weight, excess, squares, count, cost, self))


@kernel
def squared_merit(weight: float, excess: float, squares: float, count: float, cost: float, aim: Objective) -> float:
    """The square of `Objective.merit`, for compiled loops."""
    if not excess > 0 or count < NO_EVENTS or weight < aim.min_weight:
        return 0.0
    weight += aim.unseen * cost / COST_PER_UNSEEN
    share, lift = weight / aim.total, excess / (weight + aim.pseudocount)
    # Chance moves a score as it moves `excess - lift * weight / 2`. This is the variance of that.
    noise = max(squares - 0.75 * excess * excess / (count + IMAGINED_EVENTS), 0.0)
    breadth = share if aim.breadth == 0.5 else share ** (2 * aim.breadth)  # the usual case needs no slow power
    squared = aim.handicap * breadth / (1 - aim.balance * min(share, 1.0)) * lift * lift
    squared /= 1 + cost * noise / (excess * excess)
    # Rules for the same rows add them up in different orders. Rounded, they tie, and the first field wins.
    return float(SPLITTER * squared - (SPLITTER * squared - squared))


@inlined
def may_exceed(
    squared: float, weight: float, excess: float, squares: float, count: float, cost: float, aim: Objective
) -> bool:
    """False if `squared_merit` is surely no higher. It takes no division, and only the usual breadth has this bound."""
    weight += aim.unseen * cost * (1 / COST_PER_UNSEEN)
    needed, square = squared * weight * (aim.total - aim.balance * weight), excess * excess
    events = count + IMAGINED_EVENTS
    noise = max(squares * events - 0.75 * square, 0.0)  # times `events`
    return (excess * abs(excess) * square * events >= needed * (square * events + cost * noise)) | (aim.breadth != 0.5)
