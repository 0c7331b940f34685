"""A stream's history, as summaries of consecutive slices: recent ones whole, older ones thinned and ever longer.

Slices follow arrival, so no timestamp can evict anything, and late events cost nothing extra. A window takes the
slices inside it exactly. Of a slice that it cuts, it takes the sampled events that are inside.
Memory: the stream's `timeline_mb`, and more only by what its newest slice takes beyond two fifths of that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streamtar.core.columns import Batch
from streamtar.history.clock import Dates
from streamtar.history.windows import Window
from streamtar.summary.summary import MAX_BINS, MAX_CATEGORIES, Caps, Summary
from streamtar.summary.tables import Tables

MAX_SLICES = 64  # a window may have to merge them all
JOINED = 4  # thinned slices that are merged at once, so that merges are rare
SLICE_SAMPLE = 4096  # the most events that a thinned slice keeps
SLICES_PER_BUDGET = 24  # a thinned slice's sample may take one such part of the budget, and so may its tables
WHOLE_SHARE = 0.4  # of the budget, which whole slices keep however long the stream gets
# Without a sample, a window can only start where a slice does. So each slice is short beside the events after it,
# and a window that ends now is off by less than a quarter.
UNSAMPLED_SHARE = 3 / 8  # the most that a slice takes of the events from its start on
# Half of this many events is less than a quarter of a window of 5,000. The tables of far fewer would give events away.
MIN_UNSAMPLED_SLICE = 2048
MIN_ENTRIES = 16  # bins or values that a thinned slice keeps for a field, however many fields share its room


@dataclass(frozen=True)
class Slice:
    """The summary of consecutive events, and when they happened."""

    first: float  # the ordinal of its first event
    summary: Summary
    dates: Dates
    thinned: bool = False  # whether its sample and tables were cut down to fit the budget

    @classmethod
    def of(cls, events: Batch, first: float, before: Summary) -> "Slice":
        """A whole slice of events that start at the ordinal `first`. `before` summarizes all earlier events."""
        block = before.of_next(events, first)
        caps = Caps.all_time(before.settings)
        tables = Tables.merge([block.tables], caps.bins, caps.categories)
        return cls(first, replace(block, tables=tables), Dates.of(events.times))

    @cached_property
    def nbytes(self) -> int:
        """Its memory, as the timeline's budget counts it."""
        return self.summary.nbytes

    def within(self, window: Window) -> "Slice | None":
        """The part of this slice that lies in a window, or None if it is wholly outside."""
        summary, sample, marks = self.summary, self.summary.sample, self.dates.marks
        if not window.by_time:
            share = (min(window.high, self.first + summary.events) - max(window.low, self.first)) / summary.events
            if share <= 0:
                return None
        elif not len(marks) or marks[-1] < window.low or marks[0] >= window.high:
            return None
        else:
            share = ((marks >= window.low) & (marks < window.high)).mean() * self.dates.timed / summary.rows
        if share >= 1:
            return self
        if not summary.settings.sample_size and share >= 0.5:  # no events to cut it by: take it if most is inside
            return replace(self, summary=replace(summary, exact=False))
        kept = window.sampled(sample)
        if not len(kept):  # which proves that no event is inside only if the sample holds them all
            return Slice(
                self.first, replace(Summary.empty(summary.settings), exact=not sample.threshold), Dates.of(marks[:0])
            )
        if window.by_time:
            share = kept.weights.sum() / sample.weights.sum()
        seen = kept.events.events
        part = summary.of_sample(kept, max(round(share * summary.events), seen) if sample.threshold else seen)
        return Slice(int(kept.ordinals[0]), part, Dates.of(kept.events.times))


@dataclass(frozen=True)
class Timeline:
    """A stream's closed slices, oldest first."""

    slices: tuple[Slice, ...] = ()

    def extended(self, newest: Slice) -> "Timeline":
        """A timeline with one more slice, fitted to the budget."""
        return Timeline((*self.slices, newest)).fitted()

    def fitted(self) -> "Timeline":
        """The same history, with older slices thinned and joined until all fit the budget."""
        if not self.slices:
            return self
        slices, newest = list(self.slices), self.slices[-1]
        budget = newest.summary.settings.timeline_mb * 2**20
        allowed = budget + max(newest.nbytes - WHOLE_SHARE * budget, 0)
        while len(slices) > MAX_SLICES or sum(old.nbytes for old in slices) > allowed:
            whole = [at for at, old in enumerate(slices) if not old.thinned]
            thinned = whole[0]  # how many slices are thinned, since those all come first
            # Whole slices are measured by their bytes, or by their number against half of the limit.
            taken = max(sum(slices[at].nbytes for at in whole) / budget, 2 * len(whole) / MAX_SLICES)
            if len(whole) > 1 and (taken > WHOLE_SHARE or thinned < JOINED):
                slices[thinned] = _joined(slices[thinned : thinned + 1], budget)
            elif thinned > 1:
                start = _run_to_join(slices, thinned)
                run = slice(start, min(start + JOINED, thinned))
                slices[run] = [_joined(slices[run], budget)]
            else:
                break
        return Timeline(tuple(slices))

    @property
    def nbytes(self) -> int:
        """The memory of all its slices."""
        return sum(old.nbytes for old in self.slices)


def with_tail(slices: tuple[Slice, ...], tail: Batch, first: float, whole: Summary) -> tuple[Slice, ...]:
    """The slices of a stream that keeps no sample, followed by those of its tail, which starts at the ordinal `first`.

    That is how the tail is stored. Questions see it the same way, so that their answers outlast a restart. Numbers are
    binned no more finely than in `whole`, the summary of all events, so a slice holds no value that it does not.
    """
    found, start = list(slices), 0
    while left := len(tail) - start:
        size = max(int(UNSAMPLED_SHARE * left), MIN_UNSAMPLED_SLICE)
        events = tail.take(slice(start, start + size if left - size >= MIN_UNSAMPLED_SLICE else None)).compact()
        found.append(Slice.of(events, first, whole))
        start, first = start + len(events), first + events.events
    return tuple(found)


def _run_to_join(slices: Sequence[Slice], before: int) -> int:
    """The start of the run, among the first `before` slices, that is shortest for its age.

    Joining that run makes slices grow geometrically into the past.
    """
    starts = np.array([old.first for old in slices], float)
    ends = starts[min(JOINED, before) : before + 1]
    now = starts[-1] + slices[-1].summary.events
    return int(np.argmin((ends - starts[: len(ends)]) / (now - ends)))


def _joined(slices: Sequence[Slice], budget: int) -> Slice:
    """One thinned slice in place of consecutive ones."""
    summaries = [old.summary for old in slices]
    first, room = summaries[0], budget // SLICES_PER_BUDGET
    fields = max(len(set().union(*(summary.field_names for summary in summaries))), 1)
    entry_bytes = 8 * (2 + len(first.tables.total))  # a row of sums, and about two more numbers for its key
    entries = max(room // (fields * entry_bytes), MIN_ENTRIES)
    caps = Caps(
        min(SLICE_SAMPLE, first.settings.sample_size), room, min(entries, MAX_BINS), min(entries, MAX_CATEGORIES)
    )
    dates = Dates.merge([old.dates for old in slices])
    return replace(slices[0], summary=Summary.merge(summaries, caps), dates=dates, thinned=True)
