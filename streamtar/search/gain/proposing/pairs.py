"""A coarse scan of pairs of fields. A beam alone misses two attributes of which neither matters by itself."""

from collections.abc import Sequence

import numpy as np

from streamtar.core.arrays import Floats, Mask, Rows, kernel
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
    groups = [_groups(row_sets.fields[at], its[:, COUNT]) for at, its in zip(fields, counts, strict=True)]
    coarse = np.array(
        [of_bin.take(row_sets.bins[at, ::stride]) for (of_bin, _), at in zip(groups, fields, strict=True)]
    )
    sizes, found = np.array([size for _, size in groups]), np.zeros((pairs, 5))
    _scan(coarse, sizes, tallies[:, WEIGHT].copy(), tallies[:, EXCESS].copy(), found)
    by_chance = (tallies[:, EXCESS] ** 2).sum() / tallies[:, WEIGHT].sum()  # a cell's mean strength among shuffled rows
    seeds = []
    for strength, *cell in found[np.argsort(-found[:, 0], kind="stable")[:MAX_PAIRS]].tolist():
        if strength > MIN_Z_SQUARED * by_chance:
            first, in_first, second, in_second = map(int, cell)
            for place, group in ((first, in_first), (second, in_second)):
                seeds.append(_condition(row_sets.fields[fields[place]], fields[place], groups[place][0] == group))
    return seeds


def _groups(field: BinnedField, counts: Floats) -> tuple[Bins, int]:
    """Each bin's group, and how many groups a condition can name. One more takes the rest."""
    if field.kind == INTERVALS:
        own = counts[: field.size]
        quarters = np.minimum(QUARTERS * (own.cumsum() - own / 2) // max(own.sum(), 1), QUARTERS - 1)
        named = np.concatenate([[0], (quarters[1:] != quarters[:-1]).cumsum()])
        named = named if named[-1] else named[:0]
    else:
        named = np.arange(min(field.size, GROUPS - 2))
    size = int(named[-1]) + 1 if len(named) else 0
    of_bin = np.full(BINS, size + bool(counts[MISSING]), np.uint8)
    of_bin[: len(named)], of_bin[MISSING] = named, size
    return of_bin, size + bool(counts[MISSING])


def _condition(field: BinnedField, index: int, group: Mask) -> BinCondition:
    """The condition that selects a group's bins."""
    first, last = group.nonzero()[0][[0, -1]].tolist()
    if first == MISSING:
        return BinCondition(index, ABSENT, ())
    return (
        BinCondition(index, BETWEEN, (first, last)) if field.kind == INTERVALS else BinCondition(index, AMONG, (first,))
    )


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
