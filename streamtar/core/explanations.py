"""What `explain` reports, in the shapes that it has as JSON."""

from dataclasses import dataclass, field
from typing import Literal

from streamtar.core.conditions import Condition

ALL_EVENTS = "all events"  # the text of a cause without conditions


@dataclass(frozen=True, slots=True)
class Period:
    """One of the two windows."""

    start: str | None  # ISO 8601; None where the events carry no time
    end: str | None
    events: int
    exact: bool  # False if the count and the means are estimated from a sample
    mean: float | None = None  # of the outcome; None if there are several, or no events
    means: dict[str, float] = field(default_factory=dict)  # by outcome


@dataclass(frozen=True, slots=True)
class Segment:
    """A cause's events in one window."""

    mean: float | None  # of the cause's outcome; None if the window has no such event
    share: float
    count: int
    exact: bool


@dataclass(frozen=True, slots=True)
class Cause:
    """A segment that moved an outcome."""

    rank: int
    text: str
    conditions: tuple[Condition, ...]  # none if all events moved alike
    kind: Literal["rate", "mix"]  # these events got worse; or bad ones became more common, or are new
    outcome: str
    before: Segment
    after: Segment
    explains: float  # its part of the outcome's whole move, from 0 to 1
    sql: str
    alternatives: list[str] = field(default_factory=list)  # other texts for nearly the same events


@dataclass(frozen=True, slots=True, repr=False)
class ExplanationFields:
    """What got worse, or better, between an earlier window and a later one."""

    status: Literal["ok", "no_signal", "empty"]
    before: Period
    after: Period
    causes: list[Cause] = field(default_factory=list)
    toward: Literal["best", "worst"] = "worst"
    notes: list[str] = field(default_factory=list)
    shares: list[str] = field(default_factory=list)  # the outcomes whose means are shares of events, from 0 to 1
