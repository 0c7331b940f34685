"""A coarse scan of attribute pairs. A beam alone misses two attributes of which neither matters by itself."""

from itertools import pairwise

import numpy as np

from streamtar.core.arrays import Floats, Rows, kernel
from streamtar.search.gain.axes import ABSENT, AMONG, BETWEEN, MISSING, NUMBERS, OTHER, Axis, Bins, Part
from streamtar.search.gain.members import Members
from streamtar.search.gain.tallies import EXCESS, ROWS, WEIGHT

GROUPS = 32  # an axis: its quarters or commonest values; then all other values; then the missing
MOST_VISITS = 24_000_000  # rows times pairs
MOST_AXES = 110
MOST_SEEDS = 3


def interacting(members: Members, active: Rows) -> list[Part]:
    """Both sides of the most promising cell in each of the pairs that interact most. `active` is best first."""
    active = active[:MOST_AXES]
    pairs = len(active) * (len(active) - 1) // 2
    if not pairs:
        return []
    stride = -(-len(members.tallies) * pairs // MOST_VISITS)
    tallies = members.tallies[::stride]
    groups = [_groups(members.axes[axis], axis, members.overall[axis, :, ROWS]) for axis in active.tolist()]
    coarse = np.array(
        [of_bin.take(members.bins[axis, ::stride]) for (of_bin, _), axis in zip(groups, active, strict=True)]
    )
    sizes = np.array([len(parts) for _, parts in groups])
    found = np.zeros((pairs, 5))
    _scan(coarse, sizes, tallies[:, WEIGHT].copy(), tallies[:, EXCESS].copy(), found)
    # A cell's squared z, if the events were shuffled, has this scale.
    scale = (tallies[:, EXCESS] ** 2).sum() / tallies[:, WEIGHT].sum()
    seeds = []
    for strength, *cell in found[np.argsort(-found[:, 0], kind="stable")[:MOST_SEEDS]].tolist():
        if strength > 9 * scale:
            first, in_first, second, in_second = map(int, cell)
            seeds += [groups[first][1][in_first], groups[second][1][in_second]]
    return seeds


def _groups(axis: Axis, index: int, rows: Floats) -> tuple[Bins, list[Part]]:
    """Each bin's group, and each group as a condition. One more group, without a condition, takes the rest."""
    if axis.kind == NUMBERS:
        counts = rows[: axis.size]
        quarters = np.minimum(4 * (np.cumsum(counts) - counts / 2) // max(counts.sum(), 1), 3)
        starts = [0, *(np.flatnonzero(np.diff(quarters)) + 1).tolist(), axis.size]
        parts = [Part(index, BETWEEN, (first, after - 1)) for first, after in pairwise(starts)]
        parts = parts if len(parts) > 1 else []
    else:
        parts = [Part(index, AMONG, (bin_,)) for bin_ in range(min(axis.size, GROUPS - 2, OTHER))]
    if rows[MISSING]:
        parts.append(Part(index, ABSENT, ()))
    of_bin = np.full(256, len(parts), np.uint8)
    for at, part in enumerate(parts):
        of_bin[slice(part.bins[0], part.bins[-1] + 1) if part.bins else MISSING] = at
    return of_bin, parts


@kernel
def _scan(coarse: Bins, sizes: Rows, weights: Floats, excesses: Floats, found: Floats) -> None:
    """For each pair, the cell whose excess most exceeds what its row and column would give."""
    cells = np.zeros((GROUPS + 1, GROUPS + 1, 2))  # the last row and column hold the margins
    pair = 0
    for first in range(len(coarse)):
        for second in range(first):
            cells.fill(0.0)
            down, across = coarse[first], coarse[second]
            for row in range(len(weights)):
                i, j = down[row], across[row]
                cells[i, j, 0] += weights[row]
                cells[i, j, 1] += excesses[row]
            for i in range(sizes[first] + 1):
                for j in range(sizes[second] + 1):
                    for sum_ in range(2):
                        cells[i, GROUPS, sum_] += cells[i, j, sum_]
                        cells[GROUPS, j, sum_] += cells[i, j, sum_]
            for i in range(sizes[first]):
                for j in range(sizes[second]):
                    weight = cells[i, j, 0]
                    if weight > 0:
                        usual = cells[i, GROUPS, 1] / cells[i, GROUPS, 0] + cells[GROUPS, j, 1] / cells[GROUPS, j, 0]
                        surplus = min(cells[i, j, 1], cells[i, j, 1] - weight * usual)
                        if surplus > 0 and surplus * surplus / weight > found[pair, 0]:
                            found[pair, 0] = surplus * surplus / weight
                            found[pair, 1], found[pair, 2], found[pair, 3], found[pair, 4] = (
                                first,
                                i,
                                second,
                                j,
                            )
            pair += 1
