"""What can be asked of a learner. The HTTP parameters and the command line's flags come from these models."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from streamtar.errors import QueryError, explain


class Span(BaseModel):
    """Which events a question is about. With nothing set: all of them."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_by_name=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    window: str | None = Field(
        default=None, description="The latest stretch: a duration (15m), a number of events (50000), or regime."
    )
    start: str | None = Field(
        default=None, alias="from", description="The earliest time: ISO 8601 or epoch milliseconds."
    )
    end: str | None = Field(default=None, alias="to", description="The time to stop before, spelled like `from`.")

    @field_validator("start", "end", mode="before")
    @classmethod
    def _from_datetime(cls, given: Any) -> Any:
        return given.isoformat() if hasattr(given, "isoformat") else given

    @classmethod
    def of(cls, **given: Any) -> Self:
        try:
            return cls(**given)
        except ValidationError as error:
            raise QueryError(explain(error)) from None


class Selection(Span):
    """Which events and which attributes a question is about."""

    attributes: tuple[str, ...] = Field(default=(), description="Use only these attributes.")
    exclude: tuple[str, ...] = Field(default=(), description="Leave these attributes out.")

    @field_validator("attributes", "exclude", mode="before")
    @classmethod
    def _from_one_name(cls, given: Any) -> Any:
        return (given,) if isinstance(given, str) else given


class RangesQuery(Selection):
    """A request for the up/down tables."""

    bins: int = Field(default=10, ge=2, le=4096, description="How many equal-frequency ranges to cut each number into.")


class Search(Selection):
    """What every search for conjunctions takes."""

    top: int = Field(default=10, ge=1, le=100, description="How many to list.")
    max_size: int = Field(default=3, ge=1, le=6, description="The most conditions in one.")
    min_share: float = Field(default=0, ge=0, le=1, description="The least share of events that one must cover.")
    breadth: float = Field(
        default=0.5, ge=0, le=1, description="The exponent on share: lower favours narrow and strong."
    )
    given: str | None = Field(default=None, max_length=4096, description="A fixed context, such as: origin = JFK.")


class ContrastQuery(Search):
    """A request for what sets a later window apart from an earlier one."""

    baseline_from: str | None = Field(
        default=None, description="Where the earlier window starts. Default: a stretch as long as the later one."
    )
    baseline_to: str | None = Field(default=None, description="Where it ends. Default: where the later one starts.")


class Query(Search):
    """A request for the top treatments."""

    method: Literal["gain", "tar4.1", "tar3"] = Field(default="gain", description="What to maximise.")
    toward: Literal["best", "worst"] = Field(default="best", description="Whether to seek good outcomes or bad ones.")
    bins: int | None = Field(
        default=None, ge=2, le=64, description="Published methods: ranges to cut each number into."
    )
    seed: int = Field(default=0, ge=0, description="Published methods: the seed of the random search.")
