"""Goals, and BORE: how near an event's outcomes lie to the apex, where every goal is at its best."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_serializer, model_validator

from streamtar.core.arrays import Floats
from streamtar.core.spelling import spell

ClassValue: TypeAlias = bool | int | FiniteFloat | str
ConditionText: TypeAlias = Annotated[str, Field(min_length=1, max_length=4096)]
SPELLINGS = (
    '"min", "max", {"direction": "min", "bounds": [0, 500]}, {"best": VALUE}, {"classes": [WORST, BEST]}, '
    '{"avoid": CONDITION} or {"seek": CONDITION}'
)
MAX_OUTCOME = 1e100  # sums of squares stay finite below it
WORDS = {
    **dict.fromkeys(("true", "yes", "y"), 1.0),
    **dict.fromkeys(("false", "no", "n"), 0.0),
    **{sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")},
}
DIRECTIONS = {"avoid": "min", "seek": "max"}  # of the share of events that meet a condition


class Goal(BaseModel):
    """What better means for one field: less, more, one best value, or later in a list of classes.

    A goal may instead be a condition to `avoid` or `seek`. Its outcome is 1 or 0, and its `direction` follows.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    direction: Literal["min", "max"] | None = None
    bounds: tuple[FiniteFloat, FiniteFloat] | None = None
    best: ClassValue | None = None
    classes: Annotated[tuple[ClassValue, ...], Field(min_length=2, max_length=32)] | None = None
    avoid: ConditionText | None = None
    seek: ConditionText | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_word(cls, given: Any) -> Any:
        if isinstance(given, str) and given not in ("min", "max"):
            raise ValueError(f"a goal is {SPELLINGS}")
        for kind, direction in DIRECTIONS.items():
            if isinstance(given, dict) and given.get(kind) is not None:
                if given.get("direction") not in (None, direction):
                    raise ValueError(f"a goal is {SPELLINGS}")
                given = given | {"direction": direction}
        return {"direction": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.direction, self.best, self.classes)) != 1:
            raise ValueError(f"a goal is {SPELLINGS}")
        if self.bounds and not (self.direction and not self.condition and self.bounds[0] < self.bounds[1]):
            raise ValueError("bounds are [low, high] with low below high, and go with a direction")
        if len(set(self.labels)) < len(self.labels):
            raise ValueError("a class is listed twice")
        return self

    @model_serializer(mode="plain")
    def _shortest(self) -> Any:
        if self.condition:
            return {"avoid" if self.avoid else "seek": self.condition}
        if self.direction and not self.bounds:
            return self.direction
        return {name: value for name, value in self if value is not None}

    @property
    def condition(self) -> str | None:
        """The text of the condition to avoid or seek, if the goal is one."""
        return self.avoid or self.seek

    @property
    def is_number(self) -> bool:
        """Whether the outcome is a field's own number, and not a class or a condition."""
        return bool(self.direction and not self.condition)

    @property
    def labels(self) -> tuple[str, ...]:
        """The named classes as text, worst first. A `best` goal names one; every other value ranks below it."""
        return tuple(map(label_of, self.classes or (() if self.best is None else (self.best,))))

    @property
    def ranked_labels(self) -> tuple[str, ...]:
        """For a goal with classes, each rank's text. Below a `best` goal's value, all others are "not" it."""
        return self.labels if self.classes else (f"not {self.labels[0]}", *self.labels)

    @property
    def scale(self) -> tuple[float, float] | None:
        """The lowest and highest outcome, if they are known before any event."""
        return self.bounds if self.is_number else (0.0, max(1.0, len(self.labels) - 1.0))

    def shown(self, outcomes: Floats) -> Floats:
        """What is averaged in a report: the number itself, or whether the class is the best."""
        return outcomes if self.direction else (outcomes == max(1, len(self.labels) - 1)).astype(float)


def label_of(value: ClassValue) -> str:
    """A JSON value as the text that a cell with that value has."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return spell(value) if isinstance(value, float) else str(value)


def as_number(label: str) -> float:
    """The outcome that a word stands for, in any letter case, or NaN.

    >>> as_number("Yes"), as_number("-Infinity"), as_number("slow")
    (1.0, -inf, nan)
    """
    return WORDS.get(label.casefold(), np.nan)


def with_finite(outcomes: Floats, earlier: Floats | None = None) -> Floats:
    """Events by goals, with each infinite outcome as a number that sums can hold.

    It lies as far beyond the finite outcomes as those are wide, and is at least as extreme as any `earlier` one.

    >>> with_finite(np.array([[1.0], [3.0], [np.inf]])).ravel()
    array([1., 3., 5.])
    """
    infinite = np.isinf(outcomes)
    if not infinite.any():
        return outcomes
    outcomes = outcomes.copy()
    for goal in np.flatnonzero(infinite.any(axis=0)):
        values = outcomes[:, goal]
        finite, ends = values[np.isfinite(values)], [] if earlier is None else earlier[:, goal].tolist()
        if len(finite):
            reach = np.ptp(finite) or abs(finite[0]) + 1
            ends += [finite.min() - reach, finite.max() + reach]
        ends = ends or [-MAX_OUTCOME, MAX_OUTCOME]
        np.clip(values, max(min(ends), -MAX_OUTCOME), min(max(ends), MAX_OUTCOME), out=values)
    return outcomes


def bore(goals: Sequence[Goal], outcomes: Floats, lows: Floats, highs: Floats) -> Floats:
    """Each event's up weight: 1 at the apex, 0 where every goal is at its worst. Down is 1 minus it.

    A goal scales between its own bounds or classes, or else between its entries in `lows` and `highs`.
    Outcomes beyond the scale are clamped.

    >>> goals = [Goal(direction="min"), Goal(classes=("no", "yes"))]
    >>> bore(goals, np.array([[68.0, 1], [80, 0]]), np.array([64.0, 0]), np.array([85.0, 1])).round(2)
    array([0.87, 0.11])
    """
    squares = np.zeros(len(outcomes))
    for index, goal in enumerate(goals):
        low, high = goal.scale or (lows[index], highs[index])
        if high > low:  # a goal that never varied is at its best everywhere
            scaled = np.clip((outcomes[:, index] - low) / (high - low), 0, 1)
            squares += (scaled if goal.direction == "min" else 1 - scaled) ** 2
    return 1 - np.sqrt(squares / len(goals))
