"""A coarse scan of pairs of fields. A beam alone misses two attributes of which neither matters by itself."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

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
from streamtar.search.gain.proposing.vectors import add_tally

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
    tallies = np.ascontiguousarray(histograms.tallies[::stride])
    counts = histograms.under(())[np.searchsorted(histograms.active, fields), :, COUNT]
    groups = [_groups(row_sets.fields[at], its) for at, its in zip(fields, counts, strict=True)]
    starts, found = np.cumsum([0, *(size + 1 for _, size in groups)]), np.zeros((pairs, 5))
    coarse = [of_bin.take(row_sets.bins[at, ::stride]) for (of_bin, _), at in zip(groups, fields, strict=True)]
    _scan(np.ascontiguousarray(np.array(coarse).T + starts[:-1].astype(np.uint16)), starts, tallies, found)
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
def _scan(groups: NDArray[np.uint16], starts: Rows, tallies: Floats, found: Floats) -> None:
    """For each pair, find the cell whose excess most exceeds what its row and column would give.

    `groups` is rows by fields, and each field's groups are numbered on from its entry in `starts`.
    A row of `found` gets the cell's strength, and then each of its two fields and groups.
    """
    totals, cells, left = np.zeros((starts[-1], 4)), np.zeros((starts[-1], 4)), np.zeros((starts[-1], 4))
    means, latest, earlier = np.zeros(starts[-1]), np.zeros(starts[-1], np.int64), np.zeros(len(groups), np.int64)
    for first in range(groups.shape[1]):
        start, end = starts[first], starts[first + 1]
        for row in range(len(groups)):  # each group's rows are chained, and count from 1
            own = np.int64(groups[row, first])
            add_tally(totals, own, tallies, row)
            earlier[row], latest[own] = latest[own], row + 1
        heaviest = start
        for i in range(start, end):
            means[i] = totals[i, EXCESS] / totals[i, WEIGHT]
            heaviest = i if totals[i, WEIGHT] > totals[heaviest, WEIGHT] else heaviest
        for j in range(start):
            left[j, WEIGHT], left[j, EXCESS] = totals[j, WEIGHT], totals[j, EXCESS]
        for step in range(1, end - start + 1):  # the heaviest group comes last, and gets what the others leave
            i = start + (heaviest - start + step) % (end - start)
            link, its = (0, left) if i == heaviest else (latest[i], cells)
            while link:
                row, link = link - 1, earlier[link - 1]
                for second in range(first):
                    add_tally(cells, np.int64(groups[np.uint64(row), np.uint64(second)]), tallies, row)
            for second in range(first):
                pair, rest = first * (first - 1) // 2 + second, starts[second + 1] - 1
                for j in range(starts[second], rest):
                    at = np.uint64(j)
                    weight, excess = its[at, WEIGHT], its[at, EXCESS]
                    left[at, WEIGHT], left[at, EXCESS] = left[at, WEIGHT] - weight, left[at, EXCESS] - excess
                    cells[at, WEIGHT] = cells[at, EXCESS] = 0.0
                    surplus = min(excess, excess - weight * (means[i] + means[at]))
                    if weight > NO_EVENTS and surplus * abs(surplus) > found[pair, 0] * weight and i < end - 1:
                        found[pair, 0], found[pair, 1], found[pair, 2] = surplus * surplus / weight, first, i - start
                        found[pair, 3], found[pair, 4] = second, j - starts[second]
