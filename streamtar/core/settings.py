"""What is fixed when a stream is created."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from streamtar.core.goals import Goal
from streamtar.errors import SettingsError, validated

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

    @field_validator("goals")
    @classmethod
    def _in_order_of_name(cls, goals: dict[str, Goal]) -> dict[str, Goal]:
        return dict(sorted(goals.items()))  # outcome columns follow this order, so equal settings agree on it

    @field_validator("ignore")
    @classmethod
    def _as_set(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(set(names)))

    @model_validator(mode="after")
    def _each_field_has_one_role(self) -> Self:
        for name in self.goals:
            if name in self.ignore or name == self.time_field:
                raise ValueError(f"{name!r} is a goal, so it can be neither ignored nor the time_field")
        if self.time_field in self.ignore:
            raise ValueError(f"{self.time_field!r} is the time_field, so it cannot be ignored")
        return self

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Validate keywords. Raises `SettingsError`, which names the one at fault."""
        return validated(cls, given, SettingsError)
