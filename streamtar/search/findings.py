"""What every method gives back: conjunctions and scores. Their figures are added in one place, afterwards."""

from dataclasses import dataclass, field

from streamtar.core.conditions import Condition
from streamtar.core.reports import Leak
from streamtar.evidence.sorting import RowOrder

SIDES = {"best": (1,), "worst": (-1,), "either": (1, -1)}  # by `toward`: whether up is to be raised or lowered


@dataclass(frozen=True, slots=True)
class Finding:
    """One conjunction that a method found."""

    conditions: tuple[Condition, ...]
    score: float
    notes: tuple[str, ...] = ()
    side: int = 1  # 1 if it raises what was sought, and -1 if it lowers it
    explains: float | None = None  # the share of the variance that it adds to the findings above it
    alternatives: tuple[tuple[Condition, ...], ...] = ()  # other conjunctions for nearly the same events
    log_alternatives: float = 0.0  # the log of how many other values it could have named, which flatters its estimates


@dataclass(frozen=True, slots=True)
class Findings:
    """A method's whole result."""

    listed: list[Finding] = field(default_factory=list)  # in rank order
    tentative: list[Finding] = field(default_factory=list)  # the best of what chance could explain
    notes: list[str] = field(default_factory=list)
    leaks: list[Leak] = field(default_factory=list)
    order: RowOrder | None = None  # what the order of the rows means for up, if the method had to find out
