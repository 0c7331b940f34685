"""Whether a decoded summary hangs together. Compiled loops trust array sizes, so foreign bytes are checked first."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch
from streamtar.summary.extremes import MAX_ENDS
from streamtar.summary.grid import COARSEST
from streamtar.summary.sample import Sample
from streamtar.summary.summary import Summary


def summary_checks(summary: Summary) -> Iterator[bool]:
    """Yield whether each part of a summary is sound. Stop at the first False: later checks rely on earlier ones."""
    goals, tables = len(summary.goals), summary.tables
    width = 1 + 2 * summary.measures.size
    yield (_finite(tables.centre, width // 2) and _finite(tables.total, width) and _finite(summary.clamped, goals))
    ends = summary.extremes.ends
    yield ends.ndim == 2 and _finite(ends, len(ends), goals)
    yield min(summary.events, MAX_ENDS) - 0.5 < len(ends) <= MAX_ENDS and bool(len(ends)) == bool(summary.events)
    yield from batch_checks(summary.held, goals)
    yield math.isclose(tables.total[0] + summary.held.events, summary.events, abs_tol=0.5)
    yield bool(np.isfinite(summary.held.outcomes).all()) and (summary.rows > 0) == (summary.events > 0)
    yield from sample_checks(summary.sample, summary)
    for table in tables.fields.values():
        yield _finite(table.missing, width)
        if numbers := table.numbers:
            size = len(numbers.edges)
            yield (
                0 <= numbers.level <= COARSEST and _finite(numbers.edges, size) and _finite(numbers.sums, size, width)
            )
        if texts := table.texts:
            yield isinstance(texts.labels, pa.StringArray) and _finite(texts.evicted, width)
            yield _finite(texts.sums, len(texts.labels), width) and _finite(texts.slack, len(texts.labels))


def sample_checks(sample: Sample, of: Summary) -> Iterator[bool]:
    """As `summary_checks`, for a sample of the events that a summary covers."""
    yield from batch_checks(sample.events, len(of.goals))
    size = len(sample.events)
    yield sample.ordinals.shape == (size,) and _finite(sample.importances, size) and _finite(sample.priorities, size)
    yield bool(np.isfinite(sample.events.outcomes).all())
    yield size <= of.rows and bool((sample.importances >= 1).all()) and sample.threshold >= 0
    yield set(sample.events.columns) <= of.field_names


def batch_checks(events: Batch, goals: int) -> Iterator[bool]:
    """As `summary_checks`, for the events of a stream with so many goals."""
    yield events.outcomes.ndim == 2 and _shaped(events.outcomes, len(events), goals)
    yield not np.isnan(events.outcomes).any()
    yield events.counts is None or (_finite(events.counts, len(events)) and bool((events.counts > 0).all()))
    yield _shaped(events.times, len(events))
    for column in events.columns.values():
        yield column.size == len(events) and column.is_sound()


def _shaped(array: Floats, *shape: int) -> bool:
    return array.dtype == np.float64 and array.shape == shape


def _finite(array: Floats, *shape: int) -> bool:
    return _shaped(array, *shape) and bool(np.isfinite(array).all())
