"""Whether a rule holds up in time order.

Outcomes often come in bursts or wander, and so do attributes. A rule can then look strong just because its events
happened to come at a bad time. So it must show one of three kinds of evidence:

- *Against the background*: its excess is significant even after allowing for how much the outcome moves by itself, on
  the time scales at which the rule's events come and go.
- *Against its neighbours*: again and again, its events differ from the others at the same time. Evening flights have
  this, however much the weather moves whole days.
- *At its edges*: it starts or stops only a few times, and the outcome steps just then. A new slow host has this.
"""

import math
from collections.abc import Callable

import numpy as np

from streamtar.core.arrays import Floats, Mask, Rows, kernel
from streamtar.search.gain.bits import Bits, size_of
from streamtar.search.gain.objective import EXCESS, WEIGHT
from streamtar.search.gain.testing.scales import scales_of

MIN_BLOCKS = 8  # slower swings are too few to measure apart, so they are pooled with those between this many blocks
NEIGHBOURHOOD = 32  # rows; enough to estimate the level and the spread around an event
LEAKAGE = 0.2  # a slow swing's coefficients are not quite independent, so their sum falls short by about this share
NORMAL_KURTOSIS = 3
ROUNDING = 1e-9  # a smaller share of the excess is only rounding error
# The search chose a rule for its overall excess. Evidence that owes nothing to that has been tried on a few hundred
# rules at most, not on millions, and so needs only this much surprise.
MIN_FRESH_SURPRISE = 9.0
MAX_MIXING = 0.5  # a rule comes in runs if it has fewer than this share of the edges that shuffled rows would give it
EXTRA_FREEDOM = 1.5  # lets an overwhelming effect pass with a single edge
MAX_EDGES = 16  # with more, the background is a fair test
COST_OF_AN_EDGE = 2.0  # the surprise that any edge of a chosen rule is expected to have
EDGES_WITH_BACKGROUND = (
    3.5  # for a rule that leaves no other swing unexplained; one edge is then a 1 in 250 coincidence
)
MAX_EXPONENT = 500  # keeps `exp` finite


def can_measure(bits: Bits, among: Bits) -> bool:
    """Whether there are enough rows, inside a rule and outside it, to tell runs from chance."""
    rows = size_of(among)
    return rows >= 2 * MIN_BLOCKS and 0 < size_of(bits) < rows


class TimeOrder:
    """The evidence that, among some ascending `rows`, those `inside` lie on one `side` of the others.

    `tallies` and `inside` have an entry for every row, in order of arrival.
    """

    def __init__(self, tallies: Floats, side: int, inside: Mask, rows: Rows) -> None:
        self._weights, self._excesses, self._inside, sums = _picked(tallies, side, inside, rows)
        total, held, self.excess, squares, selected, self._edges = sums
        share = held / total
        effect, mixing = self.excess / (total * share * (1 - share)), selected * (1 - selected / len(rows))
        self._halfway = effect * (0.5 - share)  # between the mean deviations inside and outside
        self._scales = scales_of(self._weights, self._excesses, self._inside, share, effect)
        self._shuffled = mixing * squares / len(rows)  # the excess's variance
        self._in_runs = self._edges < MAX_MIXING * 2 * mixing
        self._variance, self._freedom, self.bunching = self._by_luck()

    def holds(self, needed: float, surprise: float, fresh: bool, rivals: Callable[[], float]) -> bool:
        """Whether any kind of evidence gives the `needed` surprise.

        `surprise` is what the rows would give if they were shuffled.
        Unless `fresh`, other rules have failed before it, so it is one of many tries.
        `rivals` gives the share of rows at which some other rule could have had an edge.
        """
        if self.excess <= 0:
            return False
        # A rule that comes in runs has only been tried as often as it started and stopped.
        freedom = min(self._freedom, self._edges + EXTRA_FREEDOM) if self._in_runs else self._freedom
        if self._beats_background(needed, surprise, freedom):
            return True
        if self._beats_neighbours(needed, min(MIN_FRESH_SURPRISE, needed) if fresh else needed):
            return True
        at_edges = self._surprise_at_edges(rivals()) if self._in_runs and self._edges <= MAX_EDGES else 0
        return at_edges >= max(needed, MIN_FRESH_SURPRISE) / 2 or (
            at_edges >= EDGES_WITH_BACKGROUND and self._beats_background(needed, surprise, self._freedom)
        )

    def holds_as_a_part(self, needed: float, rivals: Callable[[], float]) -> bool:
        """The milder test for one condition of a rule, which need not have started and stopped often by itself."""
        as_if_normal = self.excess**2 / (2 * self._shuffled) if self.excess > 0 else 0
        return bool(as_if_normal and self._beats_background(needed, as_if_normal, self._freedom)) or self.holds(
            needed, as_if_normal, True, rivals
        )

    def _beats_background(self, needed: float, surprise: float, freedom: float) -> bool:
        # With few independent swings, their variance is uncertain. As in Student's t, more is then needed.
        half = freedom / 2
        needed = half * math.expm1(min(needed / half, MAX_EXPONENT))
        # In an incident the rule's neighbours vary more than usual, and share the part of its excess that is timing.
        near = [scale for scale in self._scales if scale.blocks * NEIGHBOURHOOD <= len(self._inside)]
        variance, timing = self._variance, max((max(scale.timing, 0) for scale in near), default=0)
        local = max(near[0].spread, variance) if near else variance
        if self.excess**2 < 2 * needed * (local - variance + timing**2):
            return False
        # In a heavy tail, surprise falls with the spread of the values rather than with its square.
        return surprise * self._shuffled >= needed * math.sqrt(variance * local)

    def _by_luck(self) -> tuple[float, float, float]:
        """The variance of the excess by luck, its degrees of freedom, and the share of it that runs add.

        At each time scale, the swings of the background meet those of being in the rule.
        """
        slow = [scale[:4] for scale in self._scales if scale.blocks < MIN_BLOCKS]
        scales = [*(scale[:4] for scale in self._scales[: -len(slow)]), tuple(map(sum, zip(*slow, strict=True)))]
        all_counts, all_squares, _, all_switches = map(sum, zip(*scales, strict=True))
        if not (variance := sum(squares / count * switches for count, squares, _, switches in scales)) > 0:
            return 0.0, float(len(self._inside)), 0.0
        flat, doubt = all_squares / all_counts, 0.0
        # Satterthwaite's degrees of freedom. Where swings come from a few large bursts, only those bursts count.
        for count, squares, fourths, switches in scales:
            bursts = min(NORMAL_KURTOSIS * squares * squares / fourths, count) if fourths else 0
            weight, level = switches / variance, squares / count
            doubt += max((weight * level) ** 2 / count, (weight * max(level - flat, 0)) ** 2 / max(bursts, 1))
        from_runs = max(variance - flat * all_switches, 0)
        return variance + LEAKAGE * from_runs, 1 / doubt, from_runs / (flat * all_switches)

    def _beats_neighbours(self, needed: float, least: float) -> bool:
        """Whether the excesses within blocks, of some length, are too consistently positive for chance."""
        for scale in self._scales:
            lead, squares = scale.lead, scale.lead_squared
            # The more of the overall noise lies within blocks, the more the search has fitted that too.
            fitted = min(max(squares - lead * lead / scale.blocks, 0) / self._variance, 1) if self._variance else 1
            if lead > ROUNDING * self.excess and lead * lead >= 2 * squares * (least + fitted**0.5 * (needed - least)):
                return True
        return False

    def _surprise_at_edges(self, rivals: float) -> float:
        """How unlikely it is that edges unrelated to the outcome would be placed as well as the rule's.

        Each edge is ranked among all the places that it could be moved to, between the edges on either side.
        """
        # This running sum is lowest where the rule should start, and highest where it should stop.
        below = np.append(0, np.cumsum(self._excesses - self._weights * self._halfway))
        edges = np.flatnonzero(self._inside[1:] != self._inside[:-1]) + 1
        marks, surprise = [0, *edges.tolist(), len(self._inside)], 0.0
        for before, edge, after in zip(marks, marks[1:], marks[2:], strict=False):
            misfits = below[before + 1 : after] * (1 if self._inside[edge] else -1)
            rank = np.count_nonzero(misfits <= misfits[edge - before - 1])
            surprise -= math.log(min(rank * max(rivals, 1 / len(misfits)), 1)) + COST_OF_AN_EDGE
        return surprise


@kernel
def _picked(
    tallies: Floats, side: int, inside: Mask, rows: Rows
) -> tuple[Floats, Floats, Mask, tuple[float, float, float, float, int, int]]:
    """Some rows' weights, their excesses on one side of their own mean, and which are inside.

    Then their sums: all the weight, the weight and the excess inside, the squared excesses, the rows inside, and the
    edges, at which a row is inside and its neighbour is not.
    """
    weights, excesses, members = np.empty(len(rows)), np.empty(len(rows)), np.empty(len(rows), np.bool_)
    total = excess = held = own = squares = 0.0
    for at in range(len(rows)):
        row = np.uint64(rows[at])
        weights[at], excesses[at], members[at] = tallies[row, WEIGHT], side * tallies[row, EXCESS], inside[row]
        total, excess = total + weights[at], excess + excesses[at]
    selected, edges, last = 0, 0, members[0]
    for at in range(len(rows)):
        member = members[at]
        excesses[at] -= weights[at] * (excess / total)
        held, own, squares = held + weights[at] * member, own + excesses[at] * member, squares + np.square(excesses[at])
        selected, edges, last = selected + member, edges + (member != last), member
    return weights, excesses, members, (total, held, own, squares, selected, edges)
