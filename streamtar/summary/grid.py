"""The numeric grid: bins on leading decimal digits.

Level 0 keeps every value. Level 1 keeps 12 digits, and each further level is five times or twice as coarse, down
to one digit. A value's bin depends on nothing but the value and the level, and every edge of a level is an edge of
all finer ones. So tables come out the same in any order, merge without error, and print short, exact cuts.
"""

import numpy as np

from streamtar.core.arrays import Floats, kernel
from streamtar.core.compiling import inlined

DIGITS = 12  # at level 1: few enough that every edge is a whole number of units that a float holds exactly
# By level: the width of a bin, in units of the last of those digits.
STEPS = np.array([0.0, *(factor * 10.0**power for power in range(DIGITS) for factor in (1, 5))][:-1])
COARSEST = len(STEPS) - 1  # the level of one digit
MIN_POWER = -290  # smaller magnitudes share a bin, since their scale would overflow
POWERS = np.array([float(f"1e{power}") for power in range(MIN_POWER, 310)])  # parsed, so correctly rounded
LOWEST_FLOAT = float(np.finfo(float).min)  # the lowest bin's edge would overflow


@inlined
def lower_edge(value: float, level: int) -> float:
    """The lower edge of the bin that holds `value` at a level. NaN stays NaN."""
    size = abs(value)
    if level == 0 or value != value:
        return value
    if size < POWERS[0]:
        return 0.0 if value >= 0 else -POWERS[0]
    power = (((np.float64(size).view(np.int64) >> 52) - 1023) * 78913) >> 18  # the binary exponent times log10(2)
    power += size >= POWERS[power + 1 - MIN_POWER]
    # An edge is a whole number of units. Scaling it by an exact power of ten gives the float nearest its decimal.
    shift = DIGITS - 1 - power
    up, down = POWERS[max(-shift, 0) - MIN_POWER], POWERS[max(shift, 0) - MIN_POWER]
    step = STEPS[level]
    units = np.rint(value * down / (up * step)) * step
    if units * up / down > value:
        units -= step
    return float(max(units * up / down, LOWEST_FLOAT))


@kernel
def lower_edges(values: Floats, level: int) -> Floats:
    """`lower_edge` of each value."""
    edges = np.empty(len(values))
    for row in range(len(values)):
        edges[row] = lower_edge(values[row], level)
    return edges


@kernel
def roundest(above: Floats, up_to: Floats) -> Floats:
    """For each pair, the edge of the coarsest level that lies above the first and at most at the second."""
    cuts = np.zeros(len(above))
    for row in range(len(above)):
        if not above[row] < 0 <= up_to[row]:
            for level in range(COARSEST, -1, -1):
                cuts[row] = lower_edge(up_to[row], level)
                if cuts[row] > above[row]:
                    break
    return cuts
