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
    own = target.excesses * (inside - target.weights[inside].sum() / target.total)
    own *= math.copysign(1, own.sum())
    edges = np.unique(np.arange(BLOCKS + 1) * len(own) // BLOCKS)
    reached, blocks = np.append(0, np.cumsum(np.add.reduceat(own, edges[:-1]))), len(edges) - 1
    for length in range(1, int(MAX_LENGTH * blocks) + 1):
        held, share = reached[length:] - reached[:-length], length / blocks
        if held[first := int(held.argmax())] >= NEARLY_ALL * reached[-1]:
            by_chance = math.sqrt(share * (1 - share) * float(np.einsum("i,i", own, own)))
            if held[first] - share * reached[-1] <= MIN_Z * by_chance:
                return None
            rows = edges[first] + np.flatnonzero(inside[edges[first] : edges[first + length]])
            return slice(int(rows[0]), int(rows[-1]) + 1) if len(rows) else None
    return None
