"""Rows of totals (`per`): how many independent events each one amounts to.

A total hides the spread inside its row. If it counts yes/no events, that spread is known, and the row is written out
as its yeses and its noes. But real counts often vary more than independent events would, as when errors come in
bursts. So the rows are compared with each other, and their events are discounted by the *dispersion* that remains
once the clearest causes are allowed for. Any other total is one observation, whatever its count.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from streamtar.core.arrays import Floats, Mask, Rows
from streamtar.core.columns import Batch, Column

MAX_SPLITS = 8  # of the rows into groups; further causes count as dispersion, which only widens intervals
ROWS_PER_SPLIT = 3  # at least, so that some rows are left to compare
MAX_LEVELS = 64  # of one attribute: its commonest values, or quantiles
SMALL_TABLE = 32  # rows; a cause in a table this small may have fewer rows than MIN_GROUP
MIN_GROUP = 3  # rows, so that a lone burst cannot pass for a cause
SPLIT_COST = 1.0  # of surprise, on top of the log of the number of splits on offer
# A lucky split hides much of the dispersion only if few rows are left to compare. So it costs this more, over their
# degrees of freedom: among four rows, one table of noise in twenty then passes.
FEW_ROWS_COST = 2.6
MIN_DISPERSION = 0.01  # rows may agree exactly, but that is not infinite evidence
CHANCE = 2.0  # standard errors by which independent events may seem dispersed
DOUBT = 12.0  # a dispersion measured on `n` degrees of freedom is raised by this over `n`


def are_shares(events: Batch, means: Floats) -> bool:
    """Whether each row's mean is a whole number of its events."""
    totals = events.totals(means)
    return bool(((means >= 0) & (means <= 1) & (totals == np.round(totals))).all())


def written_out(events: Batch) -> tuple[Rows, Batch]:
    """Rows of shares as rows of like events, with outcomes of 1 or 0, and the row that each came from.

    With several goals, the yeses overlap as far as they can, since a row does not say how they do.
    """
    rows = len(events)
    edges = np.column_stack([np.zeros(rows), np.sort(events.outcomes, axis=1), np.ones(rows)])
    source, part = np.nonzero(np.diff(edges, axis=1))
    outcomes = (events.outcomes[source] > edges[source, part][:, None]).astype(float)
    parts = events.take(source)
    return source, replace(parts, outcomes=outcomes, counts=parts.totals(edges[source, part + 1] - edges[source, part]))


def dispersions(events: Batch, attributes: Iterable[Column]) -> Floats:
    """For each row of shares, how many of its events amount to one independent event: from 1 to all of them."""
    counts = events.dense_counts()
    levels = [level for column in attributes for level in _levels(column)]
    dispersion = max(_dispersion(shares, counts, levels) for shares in events.outcomes.T)
    # Events may come in clumps of one size, or all of a row's may be correlated. Allow for whichever is worse.
    correlation = (dispersion - 1) / max(float(counts.mean()) - 1, 1)
    return np.asarray(np.clip(np.maximum(dispersion, 1 + (counts - 1) * correlation), 1, np.maximum(counts, 1)))


def _dispersion(shares: Floats, counts: Floats, levels: list[tuple[Rows, bool]]) -> float:
    """Pearson's statistic over its degrees of freedom, within the groups of a small tree of causes.

    Among a few rows, some will agree by luck. So the splits must pass an F test, in which the dispersion is unknown.
    """
    rows, groups = len(shares), np.zeros(len(shares), np.int64)
    if rows < ROWS_PER_SPLIT:  # nothing shows that the events are not independent
        return 1.0
    offered = sum(int(codes.max()) + 1 for codes, _ in levels)
    cost = min(math.log(max(offered, 1)), (rows - 1) * math.log(2)) + SPLIT_COST + FEW_ROWS_COST / (rows - 2)
    plain, freedom = pearson(shares, counts, groups)
    best, dispersion, left, min_rows = 0.0, plain, freedom, _min_rows(rows, levels)
    for splits in range(1, min(MAX_SPLITS, rows // ROWS_PER_SPLIT) + 1):
        if _is_chance(dispersion, left) or (chosen := _best_split(shares, counts, groups, levels, min_rows)) is None:
            break
        groups[chosen], spare = splits, rows - 1 - splits
        within, freedom = pearson(shares, counts, groups)
        surprise = spare / 2 * math.log(plain * (rows - 1) / (max(within, MIN_DISPERSION) * spare))
        if surprise - splits * cost > best:
            best, dispersion, left = surprise - splits * cost, within, freedom
    return 1.0 if _is_chance(dispersion, left) else min(dispersion * (1 + DOUBT / left), plain)


def _min_rows(rows: int, levels: list[tuple[Rows, bool]]) -> int:
    """The least rows in a group of values. One will do in a small cross-table, where each row is a whole segment."""
    if rows > SMALL_TABLE:
        return MIN_GROUP
    combinations = set(zip(*(codes.tolist() for codes, ordered in levels if not ordered), strict=True))
    return 1 if len(combinations) == rows else MIN_GROUP - 1


def _is_chance(dispersion: float, freedom: float) -> bool:
    return not freedom or dispersion <= 1 + CHANCE * math.sqrt(2 / freedom)


def pearson(shares: Floats, counts: Floats, groups: Rows) -> tuple[float, float]:
    """The dispersion within groups, and its degrees of freedom (Satterthwaite's).

    Squares are pooled before they are scaled, so that a few bursts in a group of their own still count in full.
    """
    means = np.bincount(groups, shares * counts) / np.bincount(groups, counts)
    variances, freedoms = np.maximum(means * (1 - means), 0), np.bincount(groups) - 1
    if not (expected := float(variances @ freedoms)):
        return 0.0, 0.0
    squares = float((counts * (shares - means[groups]) ** 2).sum())
    return squares / expected, expected**2 / float(variances**2 @ freedoms)


def _best_split(
    shares: Floats, counts: Floats, groups: Rows, levels: list[tuple[Rows, bool]], least: int
) -> Mask | None:
    """The rows of one group with one value, or up to one number, whose share differs most from the group's."""
    best, chosen, size = 0.0, None, int(groups.max()) + 1
    for codes, ordered in levels:
        min_rows = min(MIN_GROUP if ordered else least, len(shares) // 2)
        width = int(codes.max()) + 1
        cells = groups * width + codes
        sums = np.array([np.bincount(cells, x, size * width) for x in (None, counts, shares * counts)], float)
        sums = sums.reshape(3, size, width)
        all_rows, all_events, all_yeses = sums.sum(axis=2, keepdims=True)
        rows, events, yeses = sums.cumsum(axis=2) if ordered else sums
        mean = all_yeses / all_events
        variance = mean * (1 - mean) * events * (1 - events / all_events)
        is_whole_value = (rows == rows.sum(axis=0)) & (rows > 0) & (not ordered)
        allowed = ((rows >= min_rows) | is_whole_value) & (all_rows - rows >= min_rows) & (variance > 0)
        gains = np.divide((yeses - mean * events) ** 2, variance, out=np.zeros_like(variance), where=allowed)
        group, level = divmod(int(gains.argmax()), width)
        if gains[group, level] > best:
            best, chosen = gains[group, level], (groups == group) & (codes <= level if ordered else codes == level)
    return chosen


def _levels(column: Column) -> Iterator[tuple[Rows, bool]]:
    """Yield an attribute's cells as small codes, and whether those are in order. Code 0 takes all other cells."""
    if (codes := column.dense_codes()) is not None:
        common = np.argsort(-np.bincount(codes[codes >= 0], minlength=len(column.labels)), kind="stable")[:MAX_LEVELS]
        renumbered = np.zeros(len(column.labels) + 1, np.int64)
        renumbered[common] = 1 + np.arange(len(common))
        yield renumbered[codes], False
    if (numbers := column.dense_numbers()) is not None and len(known := np.sort(numbers[~np.isnan(numbers)])):
        cuts = np.unique(known[:: -(-len(known) // MAX_LEVELS)])
        bins = np.where(np.isnan(numbers), 0, np.searchsorted(cuts, numbers, "right"))
        yield bins, True
        if np.isin(known, cuts.round()).all():  # a few whole numbers, which may be codes
            yield bins, False
