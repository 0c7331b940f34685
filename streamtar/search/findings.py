"""What every method gives back: conjunctions and scores. Their evidence is added in one place, afterwards."""

from dataclasses import dataclass, field

from streamtar.core.conditions import Condition


@dataclass(frozen=True, slots=True)
class Finding:
    conditions: tuple[Condition, ...]
    score: float
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Findings:
    listed: list[Finding] = field(default_factory=list)  # best first
    tentative: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
