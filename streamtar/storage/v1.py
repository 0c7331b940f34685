"""The schema of format 1, which release 0.1.0 wrote. It is frozen: users hold these bytes.

A record does not say what it is, so its reader must know. `v2.py` explains the fields that both versions share.
"""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType
from msgspec.msgpack import Ext

ClassValue = bool | int | float | str


class PartV1(Struct, forbid_unknown_fields=True):
    """A MessagePack map with exactly the declared fields."""


class ArrayV1(PartV1, array_like=True):
    """A NumPy array, as a list of these four."""

    dtype: Literal["<f8", "<i8", "<i4"]
    shape: tuple[int, ...]
    stored_as: Literal["<f8", "<i8", "<i4", "<i2"]
    data: memoryview


# Extension type 1: a count n, then n + 1 offsets, all as little-endian int32, then the UTF-8 text.
LabelsV1 = Ext


class GoalV1(PartV1):
    """A goal other than a plain "min" or "max". It has the fields of one kind of goal, and no others."""

    direction: Literal["min", "max"] | UnsetType = UNSET
    bounds: tuple[float, float] | UnsetType = UNSET
    best: ClassValue | UnsetType = UNSET
    classes: tuple[ClassValue, ...] | UnsetType = UNSET

    def __post_init__(self) -> None:
        present = [name for name in self.__struct_fields__ if getattr(self, name) is not UNSET]
        if present not in (["direction", "bounds"], ["best"], ["classes"]):
            raise ValueError(f"no kind of goal has the fields {present}")


class SettingsV1(PartV1):
    """A stream's settings."""

    goals: dict[str, Literal["min", "max"] | GoalV1]
    ignore: tuple[str, ...]
    types: dict[str, Literal["number", "category"]]
    time_field: str | None
    sample_size: int
    pseudocount: float | Literal["auto"]
    timeline_mb: int


class ColumnV1(PartV1):
    """One field's cells."""

    size: int
    numbers: ArrayV1 | None
    codes: ArrayV1 | None
    labels: LabelsV1
    instants: ArrayV1 | None


class BatchV1(PartV1):
    """Events, as columns."""

    outcomes: ArrayV1
    times: ArrayV1
    columns: dict[str, ColumnV1]


class NumberTableV1(PartV1):
    """One field's sums by bin."""

    level: int
    edges: ArrayV1
    sums: ArrayV1


class TextTableV1(PartV1):
    """One field's sums by text value."""

    labels: LabelsV1
    sums: ArrayV1
    slack: ArrayV1
    floor: float
    evicted: ArrayV1


class FieldTableV1(PartV1):
    """One field's sums."""

    numbers: NumberTableV1 | None
    texts: TextTableV1 | None
    instants: float
    missing: ArrayV1


class TablesV1(PartV1):
    """Every field's sums."""

    centre: ArrayV1
    total: ArrayV1
    fields: dict[str, FieldTableV1]


class ExtremesV1(PartV1):
    """Each goal's lowest and highest outcomes."""

    ends: ArrayV1


class SampleV1(PartV1):
    """A priority sample of events."""

    events: BatchV1
    ordinals: ArrayV1
    importances: ArrayV1
    priorities: ArrayV1
    threshold: float


class SummaryV1(PartV1):
    """The summary of a stretch of events. Each repeats its stream's settings."""

    settings: SettingsV1
    events: int
    tables: TablesV1
    extremes: ExtremesV1
    held: BatchV1
    sample: SampleV1
    clamped: ArrayV1
    exact: bool


class DatesV1(PartV1):
    """When a slice's events happened."""

    timed: int
    marks: ArrayV1
    newest: ArrayV1
    last: ArrayV1


class SliceV1(PartV1):
    """Consecutive events of the history."""

    first: int
    summary: SummaryV1
    dates: DatesV1
    thinned: bool


class TimelineV1(PartV1):
    """The history."""

    slices: tuple[SliceV1, ...]


class PinnedV1(PartV1):
    """A treatment that is tested on later events."""

    text: str
    na_is_a_value: tuple[str, ...]


class WatchV1(PartV1):
    """A pinned treatment's sums."""

    treatment: PinnedV1
    toward: Literal["best", "worst"]
    since: int
    centre: ArrayV1
    sums: ArrayV1
    times: ArrayV1
    ends: ArrayV1
    stride: int
    events: int


class DriftV1(PartV1):
    """A detected change."""

    event: int
    time: str | None
    signal: Literal["mean", "cause", "spread"]
    treatment: str | None


class ProbeV1(PartV1):
    """The drift monitor's reference model."""

    lows: ArrayV1
    highs: ArrayV1
    mean: float
    deviation: float
    treatment: PinnedV1 | None
    share: float
    effect: float


class MonitorV1(PartV1):
    """The drift monitor. Its `lesson` is the reference window."""

    seen: int
    changes: tuple[DriftV1, ...]
    probe: ProbeV1 | None
    eras: ArrayV1
    open_era: ArrayV1
    lesson: tuple[BatchV1, ...]
    lesson_start: int
    lesson_size: int


class StreamV1(PartV1):
    """A learner's whole state."""

    summary: SummaryV1
    tail: BatchV1
    entrants: tuple[SampleV1, ...]
    closed: int
    block: int
    timeline: TimelineV1
    monitor: MonitorV1
    watches: tuple[WatchV1, ...]
    skipped: dict[str, int]


class EventsRecordV1(PartV1):
    """Events to learn."""

    batch: BatchV1
    skipped: dict[str, int]


class MergeRecordV1(PartV1):
    """A summary to merge in."""

    summary: bytes


class WatchRecordV1(PartV1):
    """A treatment to pin."""

    text: str
    toward: Literal["best", "worst"]


class UnwatchRecordV1(PartV1):
    """A watch to remove."""

    id: str


class ReloadRecordV1(PartV1):
    """The point at which a learner without a sample was saved."""


RECORDS: dict[str, type[Struct]] = {
    "Stream": StreamV1,
    "Settings": SettingsV1,
    "Events": EventsRecordV1,
    "Merge": MergeRecordV1,
    "Watch": WatchRecordV1,
    "Unwatch": UnwatchRecordV1,
    "Reload": ReloadRecordV1,
}
