"""What a learner reports besides treatments, in the shapes that they have as JSON."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from streamtar.core.conditions import Condition

Example: TypeAlias = dict[str, bool | int | float | str]  # one kept event, by field
Verdict: TypeAlias = Literal["holds", "fails", "undecided"]

MAX_EXAMPLES = 5  # names of retired fields that are kept, to show what kind they are


@dataclass(frozen=True, slots=True)
class Coverage:
    """The stretch of the stream that a window's answer rests on."""

    start: str | None  # ISO 8601; None where the events carry no time
    end: str | None
    events: int
    exact: bool  # False where a slice of history lies partly inside, so that its share is estimated


@dataclass(frozen=True, slots=True)
class FieldReport:
    """How one field has been read so far."""

    name: str
    type: Literal["number", "category", "timestamp"]
    missing: int
    unreadable: int  # values that are not of the field's type
    distinct: int | None  # None past the cap
    exact: bool  # False once values have been evicted from its table
    unused: str | None  # why it is in no treatment


@dataclass(frozen=True, slots=True)
class GoalReport:
    """One goal so far. Its figures are None before the first event."""

    name: str
    mean: float | None
    low: float | None
    high: float | None
    clamped: int  # outcomes beyond the declared bounds, or infinite


@dataclass(frozen=True, slots=True)
class Retired:
    """The rare fields given up to stay within `max_rare_fields`, or in one body `max_fields`. Their events are kept."""

    fields: int  # one that came back, and went again, counts twice
    values: int  # those that the fields had, which now count as missing
    examples: tuple[str, ...]  # a few of the latest names


def together(reports: Iterable[Retired | None]) -> Retired | None:
    """Several reports as one, with the examples of the last first."""
    given = [report for report in reports if report]
    if not given:
        return None
    examples = tuple(dict.fromkeys(name for report in reversed(given) for name in report.examples))[:MAX_EXAMPLES]
    return Retired(sum(report.fields for report in given), sum(report.values for report in given), examples)


@dataclass(frozen=True, slots=True)
class Description:
    """What a learner has seen."""

    events: int
    skipped: int
    problems: dict[str, int]  # skipped events, by cause
    outcomes: list[GoalReport]
    fields: list[FieldReport]
    retired: Retired | None = field(default=None, kw_only=True)


@dataclass(frozen=True, slots=True)
class Leak:
    """An attribute that nearly determines an outcome: its cause, or else the outcome by another name."""

    attribute: str
    outcome: str
    explains: float  # its share of the outcome's variance
    note: str  # the same in words, as it stands among the answer's notes


@dataclass(frozen=True, slots=True)
class Range:
    """One row of the up/down tables."""

    attribute: str
    text: str
    condition: Condition
    count: int
    up: float
    down: float
    means: dict[str, float]  # by goal
    exact: bool


@dataclass(frozen=True, slots=True)
class Prediction:
    """Naive Bayes' answer for one event."""

    apex: float  # the probability of the best outcome
    classes: dict[str, float] | None  # for a single `best` or `classes` goal
    treatments: list[str]  # the current treatments that the event matches


@dataclass(frozen=True, slots=True)
class Drift:
    """A detected change. The new regime starts here."""

    event: int  # how many events came before it
    time: str | None
    signal: Literal["mean", "cause", "spread"]  # what moved: the outcome, a treatment's effect, or the rest
    treatment: str | None  # the top treatment before the change
    new_treatment: str | None = None  # the cause that the events after it show, once there are enough of them


@dataclass(frozen=True, slots=True)
class Difference:
    """One goal under a watched treatment, against all events since it was pinned. None before any match."""

    mean: float | None
    baseline: float | None
    difference: float | None
    interval: tuple[float, float] | None  # 95% for the difference, however often it is polled


@dataclass(frozen=True, slots=True)
class WatchPoint:
    """One stretch of a watch's series."""

    event: int  # the stream's count at the end of the stretch
    time: str | None
    events: int
    count: int
    means: dict[str, float | None]
    baselines: dict[str, float]


@dataclass(frozen=True, slots=True)
class Lately:
    """A watch's latest events: as few as give a verdict, and at most half of them."""

    events: int
    count: int
    outcomes: dict[str, Difference]
    verdict: Verdict  # it also fails if the effect is surely under half of what it was over the whole watch


@dataclass(frozen=True, slots=True)
class WatchReport:
    """A pinned treatment, counted exactly on the events that came after it."""

    id: str
    text: str
    conditions: tuple[Condition, ...]
    toward: Literal["best", "worst"]
    since: int  # the stream's count when it was pinned
    events: int
    count: int
    outcomes: dict[str, Difference]
    verdict: Verdict
    series: list[WatchPoint]
    lately: Lately | None = None  # None until the series has two points
    label: str = ""  # `text` for people: it names weekdays and dates, where `text` keeps its stored spelling


@dataclass(frozen=True, slots=True)
class Change:
    """A conjunction that is more common in the later window."""

    rank: int
    text: str
    score: float
    conditions: tuple[Condition, ...]
    share_before: float
    share_after: float
    ratio: float | None  # None if the earlier window has no such event
    sql: str


@dataclass(frozen=True, slots=True)
class Contrast:
    """What sets a later window apart from an earlier one."""

    before: Coverage
    after: Coverage
    status: Literal["ok", "no_signal", "empty"]
    changes: list[Change]
    tentative: list[Change]
