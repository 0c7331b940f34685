"""What reading gives: the events that can be learned, and an account of the rest."""

from dataclasses import dataclass, field

from streamtar.core.columns import Batch
from streamtar.core.reports import Retired


@dataclass(frozen=True, slots=True)
class Problem:
    """Why one row was skipped."""

    row: int  # its position in what was sent, from 1
    cause: str  # free of event values, so that it can be counted and stored
    detail: str = ""  # for the sender only; it may quote the value


@dataclass(frozen=True, slots=True)
class Reading:
    """The events of a body, or of one chunk of a file or frame, and the rows that were skipped."""

    batch: Batch
    causes: dict[str, int] = field(default_factory=dict)  # every skipped row, counted by cause
    problems: list[Problem] = field(default_factory=list)  # the first few of them
    retired: Retired | None = None  # the fields that went, since the body had more than `max_fields`

    @property
    def skipped(self) -> int:
        """How many rows were left out."""
        return sum(self.causes.values())


@dataclass(frozen=True, slots=True)
class Tally:
    """What became of one body's rows."""

    accepted: int
    causes: dict[str, int]
    problems: list[Problem]
    events: float  # how many the accepted rows stand for
    retired: Retired | None = None

    @classmethod
    def of(cls, reading: Reading) -> "Tally":
        """The account of a body that was read alone."""
        return cls(len(reading.batch), reading.causes, reading.problems, reading.batch.events, reading.retired)

    @property
    def skipped(self) -> int:
        """How many rows were left out."""
        return sum(self.causes.values())
