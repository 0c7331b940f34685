"""The answer to a query, in the shape that it has as JSON."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from streamtar.core.arrays import Mask
from streamtar.core.conditions import Condition
from streamtar.core.reports import Coverage, Leak


@dataclass(frozen=True, slots=True)
class Outcome:
    """One goal under a treatment. For a `best` or `classes` goal, a mean is the share of the best class."""

    mean: float
    baseline: float
    interval: tuple[float, float]  # 95%, for the mean
    distribution: list[float] = field(default_factory=list)  # shares, over the bins in the answer's `goals`
    coverage: float | None = None  # if it is yes or no: the treatment's share of all events on its `toward` side
    percentiles: dict[str, float] | None = None  # if it is a number: p50, p95 and p99, of the sampled events


@dataclass(frozen=True, slots=True)
class Contribution:
    """What one condition adds to the others."""

    text: str
    share_without: float
    effects: dict[str, float]  # by goal: the treatment's mean, less its mean without this condition


@dataclass(frozen=True, slots=True)
class Treatment:
    """A conjunction of conditions, with the outcomes that are associated with it."""

    rank: int
    text: str
    score: float
    conditions: tuple[Condition, ...]
    share: float
    count: int
    exact: bool  # count and means cover every event, rather than a sample
    outcomes: dict[str, Outcome]
    contributions: list[Contribution]
    sql: str
    stale: bool = False  # recent events no longer bear it out
    notes: list[str] = field(default_factory=list)
    toward: Literal["best", "worst"] = "best"  # the side on which it lies
    explains: float | None = None  # the share of the outcome's variance that it adds to the treatments above it
    alternatives: list[str] = field(default_factory=list)  # other texts for nearly the same events
    full_sql: str = ""  # `sql` within `given` and the window, with the answer's `sql_caveat` as a comment
    watch_id: str | None = None  # of a watch on `given` and `text`, toward its side; None if `given` has `not (…)`

    def mask(self, frame: Any) -> Mask:
        """Which rows of a pandas, polars or Arrow frame, or of a list of dicts, meet the conditions."""
        from streamtar.answers import masks  # late: a client that only polls need not load the readers

        return masks.mask(self.conditions, frame)


@dataclass(frozen=True, slots=True)
class Baseline:
    """One goal over all the events that an answer covers."""

    better: Literal["lower", "higher"]
    best_class: str | None
    mean: float
    bins: list[str] = field(default_factory=list)  # classes or ranges, in order; none without a sample
    distribution: list[float] = field(default_factory=list)
    exact: bool = True  # the mean covers every event, rather than a sample
    percentiles: dict[str, float] | None = None  # as in `Outcome`
    condition: str | None = None  # if the outcome is one: the mean is the share of events that meet it
    yes_no: bool = False  # the mean is a share of events


@dataclass(frozen=True, slots=True, repr=False)
class TreatmentList:
    """The top treatments. It is also a sequence of them: index it, loop over it, take its length."""

    events: int
    total_events: int
    method: str
    toward: Literal["best", "worst", "either"]
    status: Literal["ok", "no_signal", "empty"]
    treatments: list[Treatment] = field(default_factory=list)
    tentative: list[Treatment] = field(default_factory=list)  # the best of what chance could explain
    goals: dict[str, Baseline] = field(default_factory=dict)
    window: Coverage | None = None
    given: str | None = None  # shares, counts and baselines are within this context
    notes: list[str] = field(default_factory=list)
    explained: float | None = None  # the share of the outcome's variance that the treatments explain together
    leaks: list[Leak] = field(default_factory=list)
    sql_caveat: str | None = None  # how the rows that `full_sql` selects may differ from a treatment's events

    def __len__(self) -> int:
        return len(self.treatments)

    def __iter__(self) -> Iterator[Treatment]:
        return iter(self.treatments)

    def __getitem__(self, index: int) -> Treatment:
        return self.treatments[index]
