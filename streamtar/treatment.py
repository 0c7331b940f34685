"""The answer to a query, in the shape that it has as JSON. What only a notebook needs is imported on first use."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from streamtar.arrays import Mask
from streamtar.conditions import Condition


@dataclass(frozen=True, slots=True)
class Outcome:
    """One goal under a treatment. For a `best` or `classes` goal, a mean is the share of the best class."""

    mean: float
    baseline: float
    interval: tuple[float, float]  # 95%, for the mean
    distribution: list[float] = field(default_factory=list)  # shares, over the bins in the answer's `goals`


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

    def mask(self, frame: Any) -> Mask:
        """Which rows of a pandas, polars or Arrow frame, or of a list of dicts, meet the conditions."""
        from streamtar import masks

        return masks.mask(self.conditions, frame)


@dataclass(frozen=True, slots=True)
class Baseline:
    """One goal over all the events that an answer covers."""

    better: Literal["lower", "higher"]
    best_class: str | None
    mean: float
    bins: list[str] = field(default_factory=list)  # classes or ranges, in order; none without a sample
    distribution: list[float] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Coverage:
    """The stretch of the stream that a window's answer rests on."""

    start: str | None  # ISO 8601; None where the events carry no time
    end: str | None
    events: int
    exact: bool  # False where a slice of history lies partly inside, so that its share is estimated


@dataclass(frozen=True, slots=True, repr=False)
class Answer:
    """The top treatments. It is also a sequence of them: index it, loop over it, take its length."""

    events: int
    total_events: int
    method: str
    toward: Literal["best", "worst"]
    status: Literal["ok", "no_signal", "empty"]
    treatments: list[Treatment] = field(default_factory=list)
    tentative: list[Treatment] = field(default_factory=list)  # the best of what chance could explain
    goals: dict[str, Baseline] = field(default_factory=dict)
    window: Coverage | None = None
    given: str | None = None  # shares, counts and baselines are within this context
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.treatments)

    def __iter__(self) -> Iterator[Treatment]:
        return iter(self.treatments)

    def __getitem__(self, index: int) -> Treatment:
        return self.treatments[index]

    def to_dict(self) -> dict[str, Any]:
        """The answer as the service sends it."""
        return msgspec.json.decode(msgspec.json.encode(self), type=dict[str, Any])

    def to_frame(self, kind: Literal["polars", "pandas"] = "pandas") -> Any:
        """A row for each treatment, with the columns of the service's `format=rows`."""
        from streamtar import notebook

        return notebook.to_frame(self, kind)

    def __repr__(self) -> str:
        from streamtar import notebook

        return "\n\n".join(sheet.as_text() for sheet in notebook.sheets_of(self))

    def _repr_html_(self) -> str:
        from streamtar import notebook

        return "".join(sheet.as_html() for sheet in notebook.sheets_of(self))
