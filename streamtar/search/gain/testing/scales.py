"""What a rule and the outcome do together at each time scale: in blocks of two rows, of four, and so on."""

from typing import NamedTuple

import numpy as np

from streamtar.core.arrays import Floats, Mask, kernel
from streamtar.core.compiling import borrowing


class Scale(NamedTuple):
    """The sums over all blocks of one length.

    The *background* is the outcome without the rule's own effect. A *swing* is the difference between the two halves
    of a block (a Haar coefficient), scaled so that shuffled rows swing alike at every length.
    """

    blocks: float  # how many there are
    swings: float  # the sum of the background's squared swings
    swings_squared: float  # the sum of their squares again
    switches: float  # the sum of the squared swings of being in the rule
    timing: float  # the part of the background that the rule's events share with their blocks
    spread: float  # the background's variance among the other rows of a block, summed over the rule's rows
    lead: float  # the sum over blocks of the rule's excess over its own block
    lead_squared: float  # the sum of the squares of those excesses


def scales_of(weights: Floats, excesses: Floats, inside: Mask, share: float, effect: float) -> list[Scale]:
    """Each scale, from the shortest blocks to the one block of all rows.

    `excesses` add up to 0. The rule has that `share` of the weight, and raises the mean by `effect`.
    """
    return list(map(Scale._make, _by_scale(weights, excesses, inside, share, effect).tolist()))


BACKGROUND, MEMBERS, WEIGHT, HELD, EXCESS, OWN, SQUARES = range(7)  # a block's sums; HELD and OWN are the rule's part
CHUNK_LEVELS = 9  # the shortest scales are worked out for 512 blocks at a time, which stay in the processor's cache


@kernel
def _by_scale(weights: Floats, excesses: Floats, inside: Mask, share: float, effect: float) -> Floats:
    rows, levels = len(weights), 1
    while 2 << levels <= rows:
        levels += 1
    short, per_row = min(levels, CHUNK_LEVELS), (1 << levels) / rows  # the shortest blocks have one or two rows
    sums, chunks = np.zeros((1 << short, 7)), np.zeros((1 << (levels - short), 7))
    scales, row, ahead = np.zeros((levels, 8)), np.uint64(0), 0
    for chunk in range(len(chunks)):
        for at in range(len(sums)):
            backgrounds = members = weight = held = excess = own = squares = 0.0
            while ahead < rows:  # as in Bresenham's line, which deals the rows out evenly
                member = 1.0 * inside[row]
                background = excesses[row] - weights[row] * (member - share) * effect
                backgrounds, members = backgrounds + background, members + member
                weight, held = weight + weights[row], held + weights[row] * member
                excess, own = excess + excesses[row], own + excesses[row] * member
                squares += background * background * (1 - member)
                row, ahead = row + np.uint64(1), ahead + (1 << levels)
            ahead -= rows
            sums[at, BACKGROUND], sums[at, MEMBERS], sums[at, SQUARES] = backgrounds, members, squares
            sums[at, WEIGHT], sums[at, HELD], sums[at, EXCESS], sums[at, OWN] = weight, held, excess, own
        _join_blocks(sums, per_row, scales[:short])
        for column in range(7):
            chunks[chunk, column] = sums[0, column]
    _join_blocks(chunks, per_row / len(sums), scales[short:])
    return scales


@borrowing
def _join_blocks(sums: Floats, per_row: float, scales: Floats) -> None:
    """Join neighbouring blocks in place, once for each of the `scales`, and add what they show to that scale."""
    blocks = len(sums)
    for level in range(len(scales)):
        blocks, per_row = blocks // 2, per_row / 2
        swings = swings_squared = switches = timing = spread = lead = lead_squared = 0.0
        for block in range(blocks):
            swing = np.square(sums[2 * block, BACKGROUND] - sums[2 * block + 1, BACKGROUND]) * per_row
            swings, swings_squared = swings + swing, swings_squared + swing * swing
            switches += np.square(sums[2 * block, MEMBERS] - sums[2 * block + 1, MEMBERS]) * per_row
            for column in range(7):
                sums[block, column] = sums[2 * block, column] + sums[2 * block + 1, column]
            held = sums[block, HELD] / sums[block, WEIGHT]
            timing += held * sums[block, BACKGROUND]
            spread += sums[block, MEMBERS] * sums[block, SQUARES] * per_row
            within = sums[block, OWN] - held * sums[block, EXCESS]
            lead, lead_squared = lead + within, lead_squared + within * within
        for at, value in enumerate(
            (1.0 * blocks, swings, swings_squared, switches, timing, spread, lead, lead_squared)
        ):
            scales[level, at] += value
