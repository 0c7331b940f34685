"""The outcome along the stream: what `series` is asked, and what it reports, in the shapes that it has as JSON."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from streamtar.core.queries import OutcomeChoice, Span


class SeriesQuery(OutcomeChoice, Span):
    """A request for the outcome in equal steps along the stream."""

    given: str | None = Field(default=None, max_length=4096, description="A fixed context, such as: origin = JFK.")
    points: int = Field(default=100, ge=2, le=1000, description="The most steps to cut the events into.")
    by: Literal["time", "event"] | None = Field(
        default=None, description="What the steps measure. Default: time, unless all events came in a few moments."
    )


@dataclass(frozen=True, slots=True)
class SeriesPoint:
    """The events with `start <= position < end`. A position is an ISO 8601 time, or how many events came before."""

    start: str | int
    end: str | int
    events: int
    exact: bool  # False if the count and the means are estimated from a sample
    means: dict[str, float]  # by outcome


@dataclass(frozen=True, slots=True)
class Series:
    """The outcome in equal steps, oldest first. A step without a kept event has no point."""

    by: Literal["time", "event"]
    points: list[SeriesPoint] = field(default_factory=list)
    conditions: dict[str, str] = field(default_factory=dict)  # by outcome, if its mean is the share that meets one
