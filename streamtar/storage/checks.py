"""Whether a decoded stream's parts fit together. Compiled loops trust array sizes, and bytes may come from anyone."""

from collections.abc import Iterator

from streamtar.drift.monitor import ERA, SIGNALS, Monitor
from streamtar.engine.stream import Stream
from streamtar.history.clock import QUANTILES, Dates
from streamtar.history.watches import MAX_POINTS, Watch
from streamtar.summary.checks import batch_checks, sample_checks, summary_checks


def stream_checks(stream: Stream) -> Iterator[bool]:
    """Yield one verdict after another. A check may rely on those before it, so stop at the first False."""
    goals = len(stream.summary.goals)
    yield from summary_checks(stream.summary)
    for part in stream.timeline.slices:
        yield from summary_checks(part.summary)
        yield from _dates_checks(part.dates)
    for shard in stream.shards.values():
        yield from summary_checks(shard.summary)
    for sample in stream.entrants:
        yield from sample_checks(sample, stream.summary)
    yield from batch_checks(stream.tail, goals)
    yield len(stream.tail) < stream.block
    for watch in stream.watches:
        yield from _watch_checks(watch, stream.summary.measures.size)
    yield from _monitor_checks(stream.monitor, goals, bool(stream.settings.count_field))


def _dates_checks(dates: Dates) -> Iterator[bool]:
    yield dates.marks.shape == (QUANTILES if dates.timed else 0,)
    yield dates.newest.ndim == 1 and dates.last.shape == (3,)


def _watch_checks(watch: Watch, measures: int) -> Iterator[bool]:
    yield watch.stride > 0 and 0 <= watch.events <= MAX_POINTS * watch.stride
    points = -(-watch.events // watch.stride)  # rounded up
    yield watch.sums.shape == (points, 2, 1 + 2 * measures) and watch.times.shape == (points,)
    yield watch.centre.shape == (measures,) and watch.ends.shape == (2, measures)


def _monitor_checks(monitor: Monitor, goals: int, weighted: bool) -> Iterator[bool]:
    yield monitor.eras.ndim == monitor.open_era.ndim == 2 and len(monitor.eras) == len(SIGNALS)
    yield len(monitor.open_era) == len(SIGNALS) + weighted or monitor.open_era.shape == (len(SIGNALS), 0)
    yield monitor.open_era.shape[1] < ERA
    yield monitor.reference_size > 0 and monitor.seen < monitor.reference_start + monitor.reference_size
    if monitor.model:
        yield monitor.model.lows.shape == monitor.model.highs.shape == (goals,)
    for events in monitor.reference:
        yield from batch_checks(events, goals)
