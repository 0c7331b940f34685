"""What a rule and the outcome do together at each time scale: in blocks of two rows, of four, and so on."""

from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Floats, Mask, kernel


class Scales(NamedTuple):
    """Each array has an entry for each length of block, from the shortest to the one block of all rows.

    The *background* is the outcome without the rule's own effect. A *swing* is the difference between the two halves
    of a block (a Haar coefficient), scaled so that shuffled rows swing alike at every length.
    """

    blocks: Floats  # how many there are
    swings: Floats  # the sum of the background's squared swings
    swings_squared: Floats  # the sum of their squares again
    switches: Floats  # the sum of the squared swings of being in the rule
    timing: Floats  # the part of the background that the rule's events share with their blocks
    spread: Floats  # the background's variance among the other rows of a block, summed over the rule's rows
    lead: Floats  # the sum over blocks of the rule's excess over its own block
    lead_squared: Floats  # the sum of the squares of those excesses

    @classmethod
    def of(cls, weights: Floats, excesses: Floats, inside: Mask, share: float, effect: float) -> "Scales":
        """`excesses` add up to 0. The rule has that `share` of the weight, and raises the mean by `effect`."""
        return cls(*_by_scale(weights, excesses, inside, share, effect))


BACKGROUND, MEMBERS, WEIGHT, HELD, EXCESS, OWN, SQUARES = range(7)  # a block's sums; HELD and OWN are the rule's part


@kernel
def _by_scale(weights: Floats, excesses: Floats, inside: Mask, share: float, effect: float) -> Floats:
    rows, levels = len(weights), 1
    while 2 << levels <= rows:
        levels += 1
    blocks = 1 << levels  # of one or two rows each
    sums, scales = np.zeros((blocks, 7)), np.zeros((8, levels))
    for row in range(rows):
        at, member = np.uint64(row * (blocks / rows)), 1.0 * inside[row]
        background = excesses[row] - weights[row] * (member - share) * effect
        sums[at, BACKGROUND] += background
        sums[at, MEMBERS] += member
        sums[at, WEIGHT] += weights[row]
        sums[at, HELD] += weights[row] * member
        sums[at, EXCESS] += excesses[row]
        sums[at, OWN] += excesses[row] * member
        sums[at, SQUARES] += background * background * (1 - member)
    for level in range(levels):
        blocks //= 2
        per_row = blocks / rows
        swings = swings_squared = switches = timing = spread = lead = lead_squared = 0.0
        for block in range(blocks):
            swing = (sums[2 * block, BACKGROUND] - sums[2 * block + 1, BACKGROUND]) ** 2 * per_row
            swings, swings_squared = swings + swing, swings_squared + swing * swing
            switches += (sums[2 * block, MEMBERS] - sums[2 * block + 1, MEMBERS]) ** 2 * per_row
            for column in range(7):
                sums[block, column] = sums[2 * block, column] + sums[2 * block + 1, column]
            held = sums[block, HELD] / sums[block, WEIGHT]
            timing += held * sums[block, BACKGROUND]
            spread += sums[block, MEMBERS] * sums[block, SQUARES] * per_row
            within = sums[block, OWN] - held * sums[block, EXCESS]
            lead, lead_squared = lead + within, lead_squared + within * within
        for row, value in enumerate(
            (1.0 * blocks, swings, swings_squared, switches, timing, spread, lead, lead_squared)
        ):
            scales[row, level] = value
    return scales
