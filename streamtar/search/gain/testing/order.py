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
from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Floats, Mask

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


def can_measure(inside: Mask) -> bool:
    """Whether there are enough rows, inside a rule and outside it, to tell runs from chance."""
    return len(inside) >= 2 * MIN_BLOCKS and 0 < int(np.count_nonzero(inside)) < len(inside)


class Blocks(NamedTuple):
    """Sums over consecutive blocks of rows."""

    background: Floats  # excesses without the rule's own effect
    members: Floats | Mask  # rows of the rule
    weights: Floats
    held: Floats  # the weight of the rule's rows
    excesses: Floats
    own: Floats  # the excesses of the rule's rows
    squares: Floats  # of the background of the other rows


class TimeOrder:
    """The evidence that the rows `inside` are higher than the others. All arrays are in order of arrival."""

    def __init__(self, weights: Floats, excesses: Floats, inside: Mask) -> None:
        total, held = weights.sum(), weights * inside
        share, excesses = held.sum() / total, excesses - weights * (excesses.sum() / total)
        own, members = excesses * inside, float(np.count_nonzero(inside))
        self.excess, self._rows = float(own.sum()), len(weights)
        background = excesses - (held - share * weights) * (self.excess / (total * share * (1 - share)))
        self._scales = _by_scale(Blocks(background, inside, weights, held, excesses, own, background**2 * ~inside))
        self._shuffled = members * (1 - members / self._rows) * float(np.einsum("i,i", excesses, excesses)) / self._rows
        self._edges, self._inside = np.flatnonzero(inside[1:] != inside[:-1]) + 1, inside
        self._in_runs = len(self._edges) < MAX_MIXING * 2 * members * (1 - members / self._rows)
        self._over_halfway = excesses - weights * (self.excess / total * (1 / share - 1 / (1 - share)) / 2)
        self._variance, self._freedom, self.bunching = self._swings()
        self._near = [blocks for blocks in self._scales if len(blocks.weights) * NEIGHBOURHOOD <= self._rows]

    def holds(self, needed: float, surprise: float, fresh: bool, rivals: Callable[[], float]) -> bool:
        """Whether any kind of evidence gives the `needed` surprise.

        `surprise` is what the rows would give if they were shuffled.
        Unless `fresh`, other rules have failed before it, so it is one of many tries.
        `rivals` gives the share of rows at which some other rule could have had an edge.
        """
        if self.excess <= 0:
            return False
        # A rule that comes in runs has only been tried as often as it started and stopped.
        freedom = min(self._freedom, len(self._edges) + EXTRA_FREEDOM) if self._in_runs else self._freedom
        if self._beats_background(needed, surprise, freedom):
            return True
        if self._beats_neighbours(needed, min(MIN_FRESH_SURPRISE, needed) if fresh else needed):
            return True
        at_edges = self._surprise_at_edges(rivals()) if self._in_runs and len(self._edges) <= MAX_EDGES else 0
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
        variance, local = self._variance, max(self._local_variance(), self._variance)
        if self.excess**2 < 2 * needed * (local - variance + self._timing() ** 2):
            return False
        # In a heavy tail, surprise falls with the spread of the values rather than with its square.
        return surprise * self._shuffled >= needed * math.sqrt(variance * local)

    def _swings(self) -> tuple[float, float, float]:
        """The variance of the excess by luck, its degrees of freedom, and the share of it that runs add.

        At each time scale, the swings of the background meet those of membership, both taken as Haar coefficients.
        """
        sums = []
        for blocks in self._scales[:-1]:
            count = len(blocks.weights) // 2
            swings, switches = ((x[::2] - x[1::2]) ** 2 * (count / self._rows) for x in blocks[:2])
            sums.append([count, swings.sum(), np.einsum("i,i", swings, swings), switches.sum()])
        scales = np.array(sums)
        slow = scales[:, 0] < MIN_BLOCKS
        counts, squares, fourths, switches = np.vstack([scales[~slow], scales[slow].sum(axis=0)]).T
        levels, flat = squares / counts, squares.sum() / counts.sum()
        if not (variance := float((levels * switches).sum())) > 0:
            return 0.0, float(self._rows), 0.0
        # Satterthwaite's degrees of freedom. Where swings come from a few large bursts, only those bursts count.
        bursts = np.minimum(NORMAL_KURTOSIS * squares**2 / np.maximum(fourths, np.finfo(float).tiny), counts)
        beyond = np.maximum(levels - flat, 0)
        doubt = (switches / variance) ** 2 * np.maximum(levels**2 / counts, beyond**2 / np.maximum(bursts, 1))
        from_runs = max(variance - flat * switches.sum(), 0)
        return variance + LEAKAGE * from_runs, float(1 / doubt.sum()), float(from_runs / (flat * switches.sum()))

    def _local_variance(self) -> float:
        """The variance of the excess if the rule's events varied as their neighbours do, as in an incident."""
        if not self._near:
            return 0.0
        blocks = self._near[0]
        return float(np.einsum("i,i", blocks.members, blocks.squares)) * len(blocks.members) / self._rows

    def _timing(self) -> float:
        """The part of the excess that the rule's neighbours share, and that it therefore owes to its timing."""
        return float(max([0.0, *((near.held / near.weights * near.background).sum() for near in self._near)]))

    def _beats_neighbours(self, needed: float, least: float) -> bool:
        """Whether the excesses within blocks, of some length, are too consistently positive for chance."""
        for blocks in self._scales[1:]:
            within = blocks.own - blocks.held / blocks.weights * blocks.excesses
            lead, squares = float(within.sum()), float(np.einsum("i,i", within, within))
            if lead > ROUNDING * self.excess:
                # The more of the overall noise lies within blocks, the more the search has fitted that too.
                fitted = min((squares - lead**2 / len(within)) / self._variance, 1) if self._variance else 1
                if lead**2 >= 2 * squares * (least + math.sqrt(max(fitted, 0)) * (needed - least)):
                    return True
        return False

    def _surprise_at_edges(self, rivals: float) -> float:
        """How unlikely it is that edges unrelated to the outcome would be placed as well as the rule's.

        Each edge is ranked among all the places that it could be moved to, between the edges on either side.
        """
        below = np.append(0, np.cumsum(self._over_halfway))  # lowest where a rule should start, highest at its end
        marks, surprise = [0, *self._edges.tolist(), self._rows], 0.0
        for before, edge, after in zip(marks, marks[1:], marks[2:], strict=False):
            misfits = below[before + 1 : after] * (1 if self._inside[edge] else -1)
            rank = np.count_nonzero(misfits <= misfits[edge - before - 1])
            surprise -= math.log(min(rank * max(rivals, 1 / len(misfits)), 1)) + COST_OF_AN_EDGE
        return surprise


def _by_scale(rows: Blocks) -> list[Blocks]:
    """Sums over blocks of one or two rows, then over blocks twice as long, and so on up to one block."""
    count = len(rows.weights)
    blocks = 2 ** int(math.log2(count))
    scales = [np.add.reduceat(np.array(rows), np.arange(blocks) * count // blocks, axis=1)]
    while scales[-1].shape[1] > 1:
        scales.append(scales[-1][:, ::2] + scales[-1][:, 1::2])
    return [Blocks(*sums) for sums in scales]
