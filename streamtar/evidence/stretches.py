"""Whether a rule's effect lies in one stretch of the stream."""

import math

import numpy as np

from streamtar.core.arrays import Mask
from streamtar.evidence.targets import Target

BLOCKS = 40  # a stretch is found to within one such part of the rows
NEARLY_ALL = 0.9  # of the rule's excess
MAX_LENGTH = 0.6  # of the rows; a longer stretch is most of the stream
MIN_Z = 3.5  # a few events can fall close together by chance


def only_stretch(target: Target, inside: Mask) -> slice | None:
    """The shortest stretch of rows that holds nearly all the excess of those `inside`, if it is clearly short."""
    # Rows outside count against the rule, so that a bad time for all events adds nothing.
    members = inside.astype(float)
    own = target.excesses * (members - float(np.einsum("i,i", target.weights, members)) / target.total)
    blocks = min(BLOCKS, len(own))
    edges = np.arange(blocks + 1) * len(own) // blocks
    reached = np.concatenate([[0], np.add.reduceat(own, edges[:-1]).cumsum()])
    reached *= math.copysign(1, reached[-1])
    starts, ends = np.triu(reached - reached[:, None] >= NEARLY_ALL * reached[-1], 1).nonzero()
    if (length := int((ends - starts).min(initial=blocks))) > MAX_LENGTH * blocks:
        return None
    held, share = reached[length:] - reached[:-length], length / blocks
    first, by_chance = int(held.argmax()), math.sqrt(share * (1 - share) * float(np.einsum("i,i", own, own)))
    if held[first] - share * reached[-1] <= MIN_Z * by_chance:
        return None
    rows = edges[first] + np.flatnonzero(inside[edges[first] : edges[first + length]])
    return slice(int(rows[0]), int(rows[-1]) + 1) if len(rows) else None
