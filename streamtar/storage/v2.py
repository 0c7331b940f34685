"""The schema of format 2, which this version writes.

No field has a default, so a missing one is an error. A comment gives each array's type and shape, where `width` is
the length of a row of sums: a count, each measure's sum, and each measure's sum of squares.
docs/format.md says how to add a field.
"""

from typing import Literal

from msgspec import Struct

ClassValue = bool | int | float | str


class PartV2(Struct, forbid_unknown_fields=True):
    """A MessagePack map with exactly the declared fields."""


class ArrayV2(PartV2, array_like=True):
    """A NumPy array in row-major order, as a list of these four."""

    dtype: Literal["<f8", "<i8", "<i4"]
    shape: tuple[int, ...]
    stored_as: Literal["<f8", "<i8", "<i4", "<i2"]  # `dtype`, or "<i2" if that holds every value exactly
    data: memoryview


class LabelsV2(PartV2, array_like=True):
    """A list of strings in Arrow's layout, as a list of these two."""

    offsets: memoryview  # little-endian int32: where each string starts in `text`, and where the last one ends
    text: memoryview  # UTF-8


class GoalV2(PartV2):
    """What better means for one field. The fields of the other kinds of goal are nil."""

    direction: Literal["min", "max"] | None
    bounds: tuple[float, float] | None
    best: ClassValue | None
    classes: tuple[ClassValue, ...] | None
    avoid: str | None  # in the grammar of conditions; `direction` is then "min"
    seek: str | None  # the same, with "max"


class SettingsV2(PartV2):
    """A stream's settings, under the names that users give them. A journal stores them as a record of their own."""

    tag: Literal["Settings"]
    goals: dict[str, GoalV2]
    ignore: tuple[str, ...]
    types: dict[str, Literal["number", "category"]]
    time_field: str | None
    sample_size: int
    pseudocount: float | Literal["auto"]
    timeline_mb: int
    weight_field: str | None
    per: str | None
    day_first: bool | None
    decimal_mark: Literal[".", ","] | None
    max_rare_fields: int


class ColumnV2(PartV2):
    """One field's cells. Each is a number, a text, a timestamp or missing. An array that no cell uses may be nil."""

    size: int
    rows: ArrayV2 | None  # int32, ascending: the only rows that the arrays below have entries for; nil for all
    numbers: ArrayV2 | None  # float64 (size,); NaN where the cell is no number
    codes: ArrayV2 | None  # int32 (size,): positions in `labels`; -1 where the cell is no text
    labels: LabelsV2
    instants: ArrayV2 | None  # float64 (size,): epoch seconds; NaN where the cell is no timestamp


class BatchV2(PartV2):
    """Events, as columns."""

    outcomes: ArrayV2  # float64 (events, goals), with goals in order of name; a class is its rank
    times: ArrayV2  # float64 (events,): epoch seconds, or NaN
    columns: dict[str, ColumnV2]
    counts: ArrayV2 | None  # float64 (events,): how many events each row stands for; nil for one each


class NumberTableV2(PartV2):
    """One field's sums by bin."""

    level: int  # how coarse the grid is; at 0 each value is a bin
    edges: ArrayV2  # float64 (bins,): lower edges
    sums: ArrayV2  # float64 (bins, width)


class TextTableV2(PartV2):
    """One field's sums by text value."""

    labels: LabelsV2
    sums: ArrayV2  # float64 (labels, width)
    slack: ArrayV2  # float64 (labels,): how far each count may be short
    floor: float  # the most events that an evicted value can have had
    evicted: ArrayV2  # float64 (width,)


class FieldTableV2(PartV2):
    """One field's sums."""

    numbers: NumberTableV2 | None
    texts: TextTableV2 | None
    instants: float  # how many cells were timestamps
    missing: ArrayV2  # float64 (width,)


class TablesV2(PartV2):
    """Every field's sums."""

    centre: ArrayV2  # float64 (measures,): subtracted from each measure before it is summed
    total: ArrayV2  # float64 (width,)
    fields: dict[str, FieldTableV2]


class ExtremesV2(PartV2):
    """Each goal's lowest and highest outcomes."""

    ends: ArrayV2  # float64 (up to 34, goals), ascending


class SampleV2(PartV2):
    """A priority sample of events."""

    events: BatchV2
    ordinals: ArrayV2  # int64 (events,): positions in the stream; -1 for an event that was merged in
    importances: ArrayV2  # float64 (events,)
    priorities: ArrayV2  # float64 (events,)
    threshold: float  # 0 while no event has been left out


class SummaryV2(PartV2):
    """The summary of a stretch of events."""

    events: int | float
    rows: int  # how many the events came in
    tables: TablesV2
    extremes: ExtremesV2
    held: BatchV2  # the outliers, which are not in the tables
    sample: SampleV2
    clamped: ArrayV2  # float64 (goals,): how many outcomes lay beyond the declared bounds
    exact: bool


class DatesV2(PartV2):
    """When a slice's events happened, in epoch seconds."""

    timed: int  # how many of them have a time
    marks: ArrayV2  # float64 (33,) or empty: quantiles
    newest: ArrayV2  # float64 (up to 64,), ascending
    last: ArrayV2  # float64 (3,): the quartiles of the last few to arrive


class SliceV2(PartV2):
    """Consecutive events of the history."""

    first: int | float  # the ordinal of its first event
    summary: SummaryV2
    dates: DatesV2
    thinned: bool


class TimelineV2(PartV2):
    """The history, oldest first."""

    slices: tuple[SliceV2, ...]


class PinnedV2(PartV2):
    """A treatment that is tested on later events."""

    text: str  # in the grammar of conditions
    na_is_a_value: tuple[str, ...]  # the attributes in which texts such as NA and 1.10 stand as spelled
    day_first: bool | None


class WatchV2(PartV2):
    """A pinned treatment's sums."""

    treatment: PinnedV2
    toward: Literal["best", "worst"]
    since: int  # the stream's count when it was pinned
    centre: ArrayV2  # float64 (measures,)
    sums: ArrayV2  # float64 (points, 2, width): outside the treatment, then inside
    times: ArrayV2  # float64 (points,)
    ends: ArrayV2  # float64 (2, measures): the lowest and highest values, less the centre
    stride: int  # rows a point
    events: int  # rows so far
    count_squares: tuple[float, float]  # with `per`: the sum of squared counts, outside the treatment and inside


class DriftV2(PartV2):
    """A detected change."""

    event: int  # how many events came before it
    time: str | None  # ISO 8601
    signal: Literal["mean", "cause", "spread"]
    treatment: str | None
    new_treatment: str | None


class ReferenceModelV2(PartV2):
    """What the drift monitor takes to be usual."""

    lows: ArrayV2  # float64 (goals,)
    highs: ArrayV2  # float64 (goals,)
    mean: float
    deviation: float
    treatment: PinnedV2 | None
    share: float
    effect: float


class MonitorV2(PartV2):
    """The drift monitor. Its detectors are rebuilt from `eras`."""

    seen: int  # rows
    events: int | float
    changes: tuple[DriftV2, ...]
    model: ReferenceModelV2 | None
    eras: ArrayV2  # float64 (3, eras): the cause, mean and spread signals
    open_era: ArrayV2  # float64 (3, events): the same, for each row of the unfinished era; then any counts
    reference: tuple[BatchV2, ...]  # the events of the next reference window so far
    reference_start: int
    reference_size: int


class RetiredV2(PartV2):
    """The rare fields that were given up."""

    fields: int
    values: int
    examples: tuple[str, ...]


class ShardV2(PartV2):
    """Another stream's summary, which a later one may replace."""

    summary: SummaryV2
    skipped: dict[str, int]  # by cause
    sources: dict[str, tuple[float, ...]]  # as in a stream
    retired: RetiredV2 | None


# Records are the parts that are stored on their own. Each opens with a tag, which a journal also uses to name it.


class StreamV2(PartV2):
    """A learner's whole state. An export is one without history, watches or tail."""

    tag: Literal["Stream"]
    settings: SettingsV2
    summary: SummaryV2  # of every closed block, and of all that was merged in
    tail: BatchV2  # the open block
    entrants: tuple[SampleV2, ...]  # events that wait to compete for the summary's sample
    closed: int | float  # the ordinal of the tail's first event
    block: int  # the size at which the tail closes
    timeline: TimelineV2
    monitor: MonitorV2
    watches: tuple[WatchV2, ...]
    skipped: dict[str, int]  # by cause
    retired: RetiredV2 | None
    # The ids of the streams whose events are in `summary` and `tail`. One that came from format 1 has the draws of some
    # of its sampled events, or nil until they are first worked out. Any other has none.
    sources: dict[str, tuple[float, ...] | None]
    shards: dict[str, ShardV2]  # by id, in order


class EventsRecordV2(PartV2):
    """Events to learn."""

    tag: Literal["Events"]
    batch: BatchV2
    skipped: dict[str, int]  # by cause
    source: str | None  # the id that the stream takes, if these are its first events
    retired: RetiredV2 | None  # the fields that reading gave up


class MergeRecordV2(PartV2):
    """A summary to merge in."""

    tag: Literal["Merge"]
    summary: bytes  # a whole Stream record as it was sent; its own header says which migrations it needs


class WatchRecordV2(PartV2):
    """A treatment to pin."""

    tag: Literal["Watch"]
    text: str
    toward: Literal["best", "worst"]


class UnwatchRecordV2(PartV2):
    """A watch to remove."""

    tag: Literal["Unwatch"]
    id: str


class ReloadRecordV2(PartV2):
    """The point at which a learner without a sample was saved, which closes its open block."""

    tag: Literal["Reload"]


class ReconfigureRecordV2(PartV2):
    """New values for the settings that can change. What is stored is revised to match."""

    tag: Literal["Reconfigure"]
    ignore: tuple[str, ...]
    types: dict[str, Literal["number", "category"]]


class ShardRecordV2(PartV2):
    """A summary to hold in place of the last one of its id."""

    tag: Literal["Shard"]
    id: str
    summary: bytes | None  # as in a merge; nil removes the shard


RECORDS: dict[str, type[Struct]] = {
    "Stream": StreamV2,
    "Settings": SettingsV2,
    "Events": EventsRecordV2,
    "Merge": MergeRecordV2,
    "Watch": WatchRecordV2,
    "Unwatch": UnwatchRecordV2,
    "Reload": ReloadRecordV2,
    "Reconfigure": ReconfigureRecordV2,
    "Shard": ShardRecordV2,
}
