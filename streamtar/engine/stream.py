"""A stream's whole state, and how events move through it.

Events wait in a tail until it fills a block. Blocks end at ordinals that only the events themselves decide, so the
same events give the same state however they were batched and whenever they were polled.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from streamtar.core.columns import Batch
from streamtar.core.settings import Settings
from streamtar.drift.monitor import Monitor
from streamtar.errors import MergeError
from streamtar.history.timeline import Slice, Timeline
from streamtar.history.watches import Watch
from streamtar.summary.sample import Sample
from streamtar.summary.summary import Summary

FIRST_BLOCK = 1024  # short, since it is not yet known how wide the events are
LONGEST_BLOCK, SHORTEST_BLOCK, CELLS_A_BLOCK = 32_768, 4096, 2**21
UNSAMPLED_BLOCK = 2048  # without a sample, a window can only start where a block does
MOST_WAITING = 128  # batches, before they are joined
MOST_ENTRANTS = 8  # blocks
MOST_CAUSES = 64
MUST_MATCH = ("goals", "ignore", "types", "time_field", "sample_size")


@dataclass
class Stream:
    summary: Summary  # of every closed block, and of all that was merged in
    tail: Batch
    # Rewriting the sample is the dearest step, so the events that may enter it wait until there are enough of them.
    entrants: tuple[Sample, ...] = ()
    closed: int = 0  # the ordinal of the tail's first event
    block: int = FIRST_BLOCK  # the size at which the tail closes
    timeline: Timeline = field(default_factory=Timeline)
    monitor: Monitor = field(default_factory=Monitor)
    watches: tuple[Watch, ...] = ()
    skipped: dict[str, int] = field(default_factory=dict)  # by cause

    def __post_init__(self) -> None:
        self._waiting: list[Batch] = []  # they belong to the tail, but nothing has looked at them yet
        self._open = len(self.tail)
        self.field_names = {*self.summary.field_names, *self.tail.columns}

    @classmethod
    def of(cls, summary: Summary, skipped: Mapping[str, int] | None = None) -> "Stream":
        return cls(summary, Batch.empty(len(summary.goals)), skipped=dict(skipped or {}))

    @property
    def settings(self) -> Settings:
        return self.summary.settings

    @property
    def events(self) -> int:
        return self.summary.events + self._open

    def add(self, events: Batch) -> None:
        self.field_names.update(events.columns)
        done = 0
        while done < len(events):
            size = min(self.block - self._open, len(events) - done)
            self._waiting.append(events if size == len(events) else events.take(slice(done, done + size)).compact())
            self._open += size
            done += size
            if self._open == self.block:
                self.close_block()
        if len(self._waiting) >= MOST_WAITING:
            self.catch_up()

    def skip(self, causes: Mapping[str, int]) -> None:
        counts = Counter(self.skipped)
        for cause, count in causes.items():
            counts[cause if cause in counts or len(counts) < MOST_CAUSES else "other causes"] += count
        self.skipped = dict(counts)

    def catch_up(self) -> None:
        """Move waiting events to the tail, and show them to the monitor and the watches."""
        if not self._waiting:
            return
        known = len(self.tail)
        self.tail, self._waiting = Batch.concat([self.tail, *self._waiting] if known else self._waiting), []
        fresh = self.tail.take(slice(known, None))
        self.monitor.observe(self.settings, fresh)
        self.watches = tuple(watch.after(self.settings, fresh) for watch in self.watches)

    def close_block(self) -> None:
        self.catch_up()
        if not len(self.tail):
            return
        newest = Slice.of(self.tail, self.closed, self.summary)
        sample = self.summary.sample
        entrants = (*self.entrants, newest.summary.sample.above(max(sample.threshold, newest.summary.sample.threshold)))
        due = sum(map(len, entrants)) >= len(sample) or len(entrants) == MOST_ENTRANTS
        self.summary = Summary.merge([self.summary, newest.summary], samples=[sample, *entrants] if due else [sample])
        self.entrants = () if due else entrants
        self.timeline = self.timeline.extended(newest)
        self.closed += len(self.tail)
        self.tail, self._open = Batch.empty(len(self.summary.goals)), 0
        fitting = max(SHORTEST_BLOCK, CELLS_A_BLOCK // max(len(self.summary.field_names), 1))
        self.block = min(fitting, LONGEST_BLOCK) if self.settings.sample_size else UNSAMPLED_BLOCK

    def without_events(self) -> "Stream":
        """A copy that holds no raw event, for a stream that promised to keep none. Its tail closes early."""
        self.catch_up()
        copy = replace(self, monitor=replace(self.monitor))
        copy.close_block()
        copy.monitor.forget_reference()
        return copy

    def check_merge(self, other: Settings) -> None:
        for name in MUST_MATCH:
            if getattr(self.settings, name) != getattr(other, name):
                ours, theirs = (settings.model_dump(mode="json") for settings in (self.settings, other))
                raise MergeError(f"cannot merge: {name} is {ours[name]!r} here and {theirs[name]!r} there")

    def merge(self, other: Summary) -> None:
        self.check_merge(other.settings)
        if other.events:
            samples = [self.summary.sample, *self.entrants, other.as_foreign().sample]
            self.summary, self.entrants = Summary.merge([self.summary, other], samples=samples), ()
            self.field_names.update(other.field_names)
