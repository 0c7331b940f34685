"""A stream's settings. All but `ignore` and `types` are fixed when it is created."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from streamtar.core.conditions import Interval, Predicate
from streamtar.core.goals import Goal
from streamtar.core.grammar import parse_predicates, to_text
from streamtar.core.membership import conditions_in
from streamtar.errors import QueryError, SettingsError, validated

FieldName = Annotated[str, Field(min_length=1, max_length=256)]


class Settings(BaseModel):
    """A stream's goals, and how its events are read and kept."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    goals: dict[FieldName, Goal] = Field(min_length=1, max_length=16, description="What better means, by field.")
    ignore: tuple[FieldName, ...] = Field(default=(), description="Fields to drop on arrival, with all nested in them.")
    types: dict[FieldName, Literal["number", "category"]] = Field(
        default={}, description="Types to use instead of those that the values suggest."
    )
    time_field: FieldName | None = Field(
        default=None, description="The field that dates an event. Default: its arrival."
    )
    sample_size: int = Field(
        default=32_768, ge=0, le=262_144, description="How many raw events to sample. 0 keeps none."
    )
    pseudocount: Annotated[float, Field(ge=0, le=1e9)] | Literal["auto"] = Field(
        default=2.0, description="How many imaginary usual events shrink each score; `auto` fits it."
    )
    timeline_mb: int = Field(default=24, ge=1, le=1024, description="The memory budget of the history behind windows.")
    weight_field: FieldName | None = Field(
        default=None, description="The field that says how many like events a row stands for."
    )
    per: FieldName | None = Field(
        default=None, description="The field that says how many events a row stands for, when its goals are totals."
    )
    day_first: bool | None = Field(
        default=None, description="Whether 03/04/2024 is in April. Default: what a number past 12 shows."
    )
    decimal_mark: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark in tables. Default: what their numbers show."
    )
    max_rare_fields: int = Field(
        default=2000, ge=0, le=1_000_000, description="How many fields to keep that under 1% of the events have."
    )

    @field_validator("goals")
    @classmethod
    def _in_order_of_name(cls, goals: dict[str, Goal]) -> dict[str, Goal]:
        # Outcome columns follow this order, so equal settings agree on it.
        return {name: _in_normal_form(goals[name]) for name in sorted(goals)}

    @field_validator("ignore")
    @classmethod
    def _as_set(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(set(names)))

    @model_validator(mode="after")
    def _each_field_has_one_role(self) -> Self:
        for name in self.field_goals:
            if name in self.ignore or name == self.time_field:
                raise ValueError(f"{name!r} is a goal, so it can be neither ignored nor the time_field")
        for condition in conditions_in(one for goal in self.condition_goals.values() for one in goal):
            name = condition.attribute
            if name in self.ignore:
                raise ValueError(f"{name!r} defines a goal, so it cannot be ignored; it never explains that goal")
            if name in self.goals and self.goals[name].labels:
                raise ValueError(f"{name!r} is a goal with classes, so no other goal can be a condition on it")
            if isinstance(condition, Interval) and self.types.get(name) == "category":
                raise ValueError(f"{name!r} is declared a category, so no goal can compare it with a number")
        if self.time_field in self.ignore:
            raise ValueError(f"{self.time_field!r} is the time_field, so it cannot be ignored")
        return self

    @model_validator(mode="after")
    def _counts_make_sense(self) -> Self:
        if self.weight_field and self.per:
            raise ValueError("give weight_field (a row is many like events) or per (its goals are totals), not both")
        if (name := self.count_field) in (*self.field_goals, *self.ignore, self.time_field or ""):
            raise ValueError(f"{name!r} counts a row's events, so it cannot be a goal, ignored or the time_field")
        if self.per and not all(goal.is_number for goal in self.goals.values()):
            raise ValueError(
                "with per, every goal is a total to minimize or maximize; for like events, use weight_field"
            )
        if self.per and not self.sample_size:
            raise ValueError("per needs a sample_size above 0, since only whole rows show how much totals vary")
        return self

    @property
    def count_field(self) -> str | None:
        """The field that says how many events a row stands for, if there is one."""
        return self.weight_field or self.per

    @cached_property
    def field_goals(self) -> dict[str, Goal]:
        """The goals that are read from the field of their own name."""
        return {name: goal for name, goal in self.goals.items() if not goal.condition}

    @cached_property
    def condition_goals(self) -> dict[str, tuple[Predicate, ...]]:
        """The other goals, each as the predicates that it avoids or seeks."""
        return {name: parse_predicates(goal.condition) for name, goal in self.goals.items() if goal.condition}

    @cached_property
    def outcome_fields(self) -> tuple[str, ...]:
        """Every field that some goal is read from. None of them explains an outcome."""
        read = (name for goal in self.condition_goals.values() for one in goal for name in one.attributes)
        return tuple(dict.fromkeys([*self.field_goals, *read]))

    def with_goal(self, name: str, goal: Goal) -> "Settings":
        """The same settings with one other goal, for a single question. They are not checked again."""
        fields: dict[str, Any] = {field: getattr(self, field) for field in Settings.model_fields}
        return Settings.model_construct(None, **fields | {"goals": {name: goal}})

    def changed(self, change: "SettingsChange") -> Self:
        """These settings with the values that `change` gives. Raises `SettingsError` if they do not fit the rest."""
        return self.of(**self.model_dump(mode="json") | change.model_dump(exclude_none=True))

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Validate keywords. Raises `SettingsError`, which names the one at fault."""
        return validated(cls, given, SettingsError)

    @classmethod
    def without_goal(cls, **given: Any) -> Self:
        """Settings for reading events that will not be learned. Their one goal has a name that no field has."""
        return cls.of(goals={"\0": "min"}, **given)


class SettingsChange(BaseModel):
    """New values for the settings that can change. Each replaces the old value; one that is absent leaves it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    ignore: tuple[FieldName, ...] | None = Field(
        default=None, description="All the fields to drop on arrival. What is stored of them is removed."
    )
    types: dict[FieldName, Literal["number", "category"]] | None = Field(
        default=None, description="All the types to use instead of those that the values suggest."
    )

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Validate keywords. Raises `SettingsError`, which names the one at fault."""
        return validated(cls, given, SettingsError)


def _in_normal_form(goal: Goal) -> Goal:
    """The goal with its condition, if it has one, spelled as the grammar prints it."""
    if not goal.condition:
        return goal
    try:
        text = to_text(parse_predicates(goal.condition))
    except QueryError as error:
        raise ValueError(str(error)) from None
    return goal.model_copy(update={"avoid" if goal.avoid else "seek": text})
