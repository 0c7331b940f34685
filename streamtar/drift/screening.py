"""Among hundreds of rare fields, the few that are worth the drift monitor's search."""

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch
from streamtar.core.columns.cells import CellPool
from streamtar.core.columns.pools import KINDS
from streamtar.summary.pooled import TablePool

MAX_RARE_SEARCHED = 16  # the monitor wants one rule, and a cause that is significant stands far above chance


def screened_out(events: Batch, up: Floats) -> set[str]:
    """The pooled fields of a compact batch but for those in which a value, a cut or mere presence stands out most."""
    if not events.stored.pools:
        return set()
    counts = events.dense_counts()
    excesses = up - np.average(up, weights=counts)
    terms = np.column_stack([counts, counts * excesses, counts * excesses * excesses])
    total, promises = terms.sum(axis=0), dict[str, float]()
    for kind in KINDS:
        if alike := events.stored.of_kind(kind):
            tables = TablePool.tally(CellPool.joined([(0, pool) for pool in alike], len(up)), terms, {}, total)
            promises.update(zip(tables.runs.names, _promises(tables, total).tolist(), strict=True))
    return set(sorted(promises, key=lambda name: (-promises[name], name))[MAX_RARE_SEARCHED:])


def _promises(tables: TablePool, total: Floats) -> Floats:
    runs, present = tables.runs, total - tables.missing
    best = _z_squared(runs.payload, total)
    if runs.labels is None:
        fields = np.arange(len(runs.names)).repeat(runs.sizes)
        # Each field's running sums are added up alone, so that their rounding depends on no other field.
        ordered = np.split(runs.payload[np.lexsort((runs.values, fields))], runs.starts[1:-1])
        below = np.concatenate([sums.cumsum(axis=0) for sums in ordered])
        best = np.max([best, _z_squared(below, total), _z_squared(present[fields] - below, total)], axis=0)
    return np.asarray(np.maximum(np.maximum.reduceat(best, runs.starts[:-1]), _z_squared(present, total)))


def _z_squared(sums: Floats, total: Floats) -> Floats:
    """Judged by their own spread where that is wider, a few extreme events make no field stand out."""
    count, excess, squares = sums.T
    return np.asarray(excess * excess / (np.maximum(squares, np.maximum(count, 1) * total[2] / total[0])))
