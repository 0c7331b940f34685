"""A coarse scan of pairs of fields. A beam alone misses two attributes of which neither matters by itself."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from streamtar.core.arrays import Floats, Rows, kernel
from streamtar.search.gain.objective import COUNT, EXCESS, NO_EVENTS, WEIGHT
from streamtar.search.gain.proposing.bins import (
    ABSENT,
    AMONG,
    BETWEEN,
    BINS,
    INTERVALS,
    MISSING,
    BinCondition,
    BinnedField,
    Bins,
)
from streamtar.search.gain.proposing.histograms import Histograms

GROUPS = 32  # of a field: its quarters or commonest values, then the missing, then all the rest
QUARTERS = 4  # the beam retunes the cuts, so these need only show the interaction
MAX_VISITS = 12_000_000  # rows times pairs, which takes about 10 ms; past it, rows are skipped evenly
MAX_FIELDS = 110  # about 6,000 pairs, which leaves 2,000 rows to each
MAX_PAIRS = 3  # each sends two more rules into the beam
MIN_Z_SQUARED = 9  # a weaker interaction is not worth growing


def interacting(histograms: Histograms, promising: Sequence[int]) -> list[BinCondition]:
    """Both sides of the best cell in each of the pairs that interact most, among the first `promising` fields."""
    fields, row_sets = promising[:MAX_FIELDS], histograms.row_sets
    pairs = len(fields) * (len(fields) - 1) // 2
    if not pairs:
        return []
    stride = -(-row_sets.rows * pairs // MAX_VISITS)
    tallies, counts = histograms.tallies[::stride], histograms.under(())[np.searchsorted(histograms.active, fields)]
    groups = [_groups(row_sets.fields[at], at, its[:, COUNT]) for at, its in zip(fields, counts, strict=True)]
    coarse = np.array(
        [of_bin.take(row_sets.bins[at, ::stride]) for (of_bin, _), at in zip(groups, fields, strict=True)]
    )
    sizes, found = np.array([len(conditions) for _, conditions in groups]), np.zeros((pairs, 5))
    _scan(coarse, sizes, tallies[:, WEIGHT].copy(), tallies[:, EXCESS].copy(), found)
    by_chance = (tallies[:, EXCESS] ** 2).sum() / tallies[:, WEIGHT].sum()  # a cell's mean strength among shuffled rows
    seeds = []
    for strength, *cell in found[np.argsort(-found[:, 0], kind="stable")[:MAX_PAIRS]].tolist():
        if strength > MIN_Z_SQUARED * by_chance:
            first, in_first, second, in_second = map(int, cell)
            seeds += [groups[first][1][in_first], groups[second][1][in_second]]
    return seeds


def _groups(field: BinnedField, index: int, counts: Floats) -> tuple[Bins, list[BinCondition]]:
    """Each bin's group, and each group as a condition. One more group, without a condition, takes the rest."""
    if field.kind == INTERVALS:
        own = counts[: field.size]
        quarters = np.minimum(QUARTERS * (np.cumsum(own) - own / 2) // max(own.sum(), 1), QUARTERS - 1)
        starts = [0, *(np.flatnonzero(np.diff(quarters)) + 1).tolist(), field.size]
        groups = [BinCondition(index, BETWEEN, (first, after - 1)) for first, after in pairwise(starts)]
        groups = groups if len(groups) > 1 else []
    else:
        groups = [BinCondition(index, AMONG, (value,)) for value in range(min(field.size, GROUPS - 2))]
    if counts[MISSING]:
        groups.append(BinCondition(index, ABSENT, ()))
    of_bin = np.full(BINS, len(groups), np.uint8)
    for at, group in enumerate(groups):
        of_bin[slice(group.bins[0], group.bins[-1] + 1) if group.bins else MISSING] = at
    return of_bin, groups


@kernel
def _scan(coarse: Bins, sizes: Rows, weights: Floats, excesses: Floats, found: Floats) -> None:
    """For each pair, find the cell whose excess most exceeds what its row and column would give.

    A row of `found` gets that cell's strength, and then each of its two fields and groups.
    """
    cells, totals = np.zeros((GROUPS, GROUPS, 2)), np.zeros((len(coarse), GROUPS, 2))  # a weight and an excess each
    rows, pair = np.empty(len(weights), np.uint32), 0
    for first in range(len(coarse)):
        down, own, heaviest, visited = coarse[first], totals[first], 0, 0
        for row in range(len(weights)):
            own[down[row], 0] += weights[row]
            own[down[row], 1] += excesses[row]
        for i in range(GROUPS):
            heaviest = i if own[i, 0] > own[heaviest, 0] else heaviest
        for row in range(len(weights)):  # the heaviest group's rows are skipped: its cells get what the others leave
            rows[visited] = row
            visited += down[row] != heaviest
        for second in range(first):
            across, other = coarse[second], totals[second]
            for row in rows[:visited]:
                cells[down[row], across[row], 0] += weights[row]
                cells[down[row], across[row], 1] += excesses[row]
            for j in range(sizes[second] + 1):
                weight, excess = other[j, 0], other[j, 1]
                for i in range(sizes[first] + 1):
                    weight, excess = weight - cells[i, j, 0], excess - cells[i, j, 1]
                cells[heaviest, j, 0], cells[heaviest, j, 1] = weight, excess
            for i in range(sizes[first] + 1):
                for j in range(sizes[second] + 1):
                    weight, excess = cells[i, j, 0], cells[i, j, 1]
                    cells[i, j, 0] = cells[i, j, 1] = 0.0
                    if weight > NO_EVENTS and excess > 0 and i < sizes[first] and j < sizes[second]:
                        usual = own[i, 1] / own[i, 0] + other[j, 1] / other[j, 0]
                        surplus = min(excess, excess - weight * usual)
                        if surplus > 0 and surplus * surplus / weight > found[pair, 0]:
                            found[pair, 0] = surplus * surplus / weight
                            found[pair, 1], found[pair, 2] = first, i
                            found[pair, 3], found[pair, 4] = second, j
            pair += 1
