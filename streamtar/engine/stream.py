"""A stream's whole state, and how events move through it.

Events wait in a tail until it fills a block. Blocks end at ordinals that only the events themselves decide, so the
same events give the same state however they were batched and whenever they were polled.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from streamtar.core.columns import Batch
from streamtar.core.reports import Retired, together
from streamtar.core.settings import Settings
from streamtar.drift.monitor import Monitor
from streamtar.engine.retirement import rarest_fields, report_of
from streamtar.engine.sources import Shard, Sources
from streamtar.errors import MergeError
from streamtar.history.timeline import MIN_UNSAMPLED_SLICE, UNSAMPLED_SHARE, Slice, Timeline, with_tail
from streamtar.history.watches import Watch
from streamtar.summary.revision import Revision
from streamtar.summary.sample import Sample
from streamtar.summary.summary import Summary

FIRST_BLOCK = 1024  # events; short, since it is not yet known how wide the events are
BLOCK_BYTES = 2**25  # a later block takes about this much, which bounds the tail's memory
MIN_BLOCK = 1024  # events; closing a block has a cost for each field, which shorter blocks would pay too often
MAX_BLOCK = 32_768  # events; every fresh question summarizes the whole tail again
WIDE_CELL_BYTES = 12  # the most that a cell of one kind takes: a float, and its row
CHURN_BLOCK = 4096  # events; short while fields are being retired, since the tail holds all that it meets
MAX_WAITING = 128  # batches; each has its own arrays, so many tiny ones waste memory until they are joined
MIN_UNJOINED = 4096  # events; a batch so long is worth the monitor's steps, and is not copied to join others first
MAX_ENTRANTS = 8  # blocks whose entrants may wait, since every fresh question merges them again
MAX_SKIP_CAUSES = 64  # bounds the counts of skipped rows; further causes are counted together
# The settings that decide what a summary holds.
MUST_MATCH = ("goals", "ignore", "types", "time_field", "sample_size", "weight_field", "per")


@dataclass
class Stream:
    """All that a learner remembers. One thread changes it, by replacing parts that a `View` may still be reading.

    An event's ordinal is its position among the stream's own events, from 0. Merged events have none.
    Ordinals count events, and blocks count rows: the two differ where rows have weights.
    """

    summary: Summary  # of every closed block, and of all that was merged in
    tail: Batch  # the events of the open block
    # Events of closed blocks that may enter the sample. Rewriting it is costly, so they wait until there are enough.
    entrants: tuple[Sample, ...] = ()
    closed: float = 0  # the ordinal of the tail's first event
    block: int = FIRST_BLOCK  # the size at which the tail closes
    timeline: Timeline = field(default_factory=Timeline)
    monitor: Monitor = field(default_factory=Monitor)
    watches: tuple[Watch, ...] = ()
    skipped: dict[str, int] = field(default_factory=dict)  # by cause
    retired: Retired | None = None
    sources: Sources = field(default_factory=dict)  # of the events in `summary` and `tail`
    shards: Mapping[str, Shard] = field(default_factory=dict)  # by id, in order

    def __post_init__(self) -> None:
        # The open block is the tail and then these two. They are joined to it only when it is needed whole.
        self._observed: list[Batch] = []  # the monitor and the watches have seen these
        self._waiting: list[Batch] = []  # and not yet these
        self._open = len(self.tail)  # the size of the open block
        self._open_events = self.tail.events
        self.field_names = {*self.summary.field_names, *self.tail.columns}

    @classmethod
    def of(cls, summary: Summary, skipped: Mapping[str, int] | None = None) -> "Stream":
        """A stream that starts from a summary, with no history."""
        return cls(summary, Batch.empty(len(summary.goals)), skipped=dict(skipped or {}))

    @property
    def settings(self) -> Settings:
        """Its goals, and how its events are read and kept."""
        return self.summary.settings

    @property
    def events(self) -> int:
        """How many events were learned or merged in."""
        shards = sum(round(shard.summary.events) for shard in self.shards.values())
        return round(self.summary.events + self._open_events) + shards

    def add(self, events: Batch) -> None:
        """Take in the next events, and close each block that they fill."""
        if not len(events):
            return
        if len(events) >= MIN_UNJOINED:
            self._observe()
        self._waiting.append(events)
        self.field_names.update(events.columns)
        self._open, self._open_events = self._open + len(events), self._open_events + events.events
        if self._open >= self.block:
            self._close_blocks()
        elif len(self._waiting) >= MAX_WAITING:
            self._observe()

    def skip(self, causes: Mapping[str, int]) -> None:
        """Count rows that could not be learned. `causes` gives how many, by cause."""
        counts = Counter(self.skipped)
        for cause, count in causes.items():
            counts[cause if cause in counts or len(counts) < MAX_SKIP_CAUSES else "other causes"] += count
        self.skipped = dict(counts)

    def catch_up(self) -> None:
        """Move waiting events to the tail, and show them to the monitor and the watches."""
        self._observe()
        if self._observed:
            self.tail, self._observed = Batch.concat(self._parts).pooled(), []

    @property
    def _parts(self) -> list[Batch]:
        """The open block, but for the events that wait."""
        return [self.tail, *self._observed] if len(self.tail) else self._observed

    def _keep(self, parts: list[Batch]) -> None:
        self.tail, self._observed = Batch.empty(len(self.summary.goals)), parts

    def _observe(self) -> None:
        """Show the waiting events to the monitor and the watches."""
        if not self._waiting:
            return
        waiting, self._waiting, known = self._waiting, [], sum(map(len, self._parts))
        if not known:  # `without_events` may have left more slices than fit
            self.timeline = self.timeline.fitted()
        if len(waiting) > 1 and 2 * known <= self._open:  # copying the earlier ones too saves copying all again
            self.tail, self._observed = Batch.concat([*self._parts, *waiting]).pooled(), []
            fresh = self.tail.take(slice(known, None))
        else:
            self._observed = [*self._observed, fresh := _joined(waiting).pooled()]
        self.monitor.observe(self.settings, fresh)
        self.watches = tuple(watch.after(self.settings, fresh) for watch in self.watches)

    def _close_blocks(self) -> None:
        """Close each full block or, without a sample, its oldest part."""
        self._observe()
        start, share = 0, 1 if self.settings.sample_size else UNSAMPLED_SHARE
        while self._open >= self.block:
            is_churning = False
            if len(self.field_names) > self.settings.max_rare_fields:  # the events after this block have no say
                later = _between(self._parts, start + self.block, start + self._open)
                self._keep(_between(self._parts, start, start + self.block))
                start, is_churning = 0, self.retire_fields()
                self._observed = [*self._observed, *later]
                self.field_names.update(*(events.columns for events in later))
            size = min(max(int(share * self.block), MIN_UNSAMPLED_SLICE), self.block)
            self._close(_joined(_between(self._parts, start, start + size)).compact(), is_churning)
            start, self._open = start + size, self._open - size
        rest = _between(self._parts, start, start + self._open)
        self._keep([*(first.detached() for first in rest[:1]), *rest[1:]])  # it may wait long
        self._open_events = sum(events.events for events in rest)
        self.field_names = self.summary.field_names.union(*(events.columns for events in self._observed))

    def _close(self, closing: Batch, is_churning: bool) -> None:
        """Add a block's events to the summary and the timeline, and size the next block."""
        newest = Slice.of(closing, self.closed, self.summary)
        sample = self.summary.sample
        entrants = (*self.entrants, newest.summary.sample.above(max(sample.threshold, newest.summary.sample.threshold)))
        due = sum(map(len, entrants)) >= len(sample) or len(entrants) == MAX_ENTRANTS
        self.summary = Summary.merge([self.summary, newest.summary], samples=[sample, *entrants] if due else [sample])
        self.entrants = () if due else entrants
        self.timeline = self.timeline.extended(newest)
        self.closed += closing.events
        event_bytes = self.summary.bytes_per_event if self.settings.sample_size else _bytes_per_event(closing)
        fitting = min(int(BLOCK_BYTES / max(event_bytes, 1)), CHURN_BLOCK if is_churning else MAX_BLOCK)
        self.block = max(fitting, self.block - len(closing) + MIN_BLOCK)

    def retire_fields(self) -> bool:
        """Give up the rarest fields, if there are more than `max_rare_fields`. Return whether any went."""
        if len(self.field_names) <= self.settings.max_rare_fields:
            return False
        self.catch_up()
        if rarest := rarest_fields(self.summary, self.tail, self.block, self.watches):
            self.revise(Revision(self.settings, rarest.keys()))
            self.retired = together([self.retired, report_of(rarest)])
        return bool(rarest)

    def revise(self, revision: Revision) -> None:
        """Remove or rewrite fields in the summary, the tail and the timeline. No event may be waiting."""
        self.summary, self.tail = revision.summary(self.summary), revision.batch(self.tail)
        self.entrants = tuple(map(revision.sample, self.entrants))
        slices = (replace(old, summary=revision.summary(old.summary)) for old in self.timeline.slices)
        self.timeline = replace(self.timeline, slices=tuple(slices))
        self.field_names = {*self.summary.field_names, *self.tail.columns}

    def without_events(self) -> "Stream":
        """A copy that holds no raw event and gives the same answers, to store a stream whose `sample_size` is 0.

        Its block closes early, so later blocks start elsewhere.
        """
        self.catch_up()
        copy = replace(self, monitor=replace(self.monitor))
        copy.monitor.forget_reference()
        copy.retire_fields()
        tail, first, summary = copy.tail, copy.closed, copy.summary
        if not len(tail):
            return copy
        whole = Summary.merge([summary, summary.of_next(tail, first)])
        return replace(
            copy,
            summary=whole,
            tail=Batch.empty(len(summary.goals)),
            closed=first + tail.events,
            timeline=Timeline(with_tail(copy.timeline.slices, tail, first, whole)),
        )

    def check_merge(self, other: Settings) -> None:
        """Raise `MergeError` unless a summary with the `other` settings can be merged in."""
        for name in MUST_MATCH:
            if getattr(self.settings, name) != getattr(other, name):
                ours, theirs = (settings.model_dump(mode="json") for settings in (self.settings, other))
                raise MergeError(f"cannot merge: {name} is {ours[name]!r} here and {theirs[name]!r} there")

    def merge(self, other: Summary) -> None:
        """Add another stream's summary to the all-time one. History, drifts and watches do not see it."""
        self.check_merge(other.settings)
        if other.events:
            samples = [self.summary.sample, *self.entrants, other.as_foreign().sample]
            self.summary, self.entrants = Summary.merge([self.summary, other], samples=samples), ()
            self.field_names.update(other.field_names)
            self.retire_fields()


def _joined(parts: Sequence[Batch]) -> Batch:
    return parts[0] if len(parts) == 1 else Batch.concat(parts)


def _between(parts: Sequence[Batch], start: int, stop: int) -> list[Batch]:
    """The rows from `start` up to `stop` of consecutive batches."""
    found = []
    for part in parts:
        if max(start, 0) < min(stop, len(part)):
            found.append(part if start <= 0 and stop >= len(part) else part.take(slice(max(start, 0), stop)))
        start, stop = start - len(part), stop - len(part)
    return found


def _bytes_per_event(events: Batch) -> float:
    """As `Summary.bytes_per_event`, for a stream without a sample. Of compact events, it depends on them alone."""
    return (events.stored_cells * WIDE_CELL_BYTES + events.labels_nbytes) / len(events)
