"""What can be asked of a learner. The HTTP parameters and the command line's flags come from these models."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from streamtar.errors import QueryError, validated

OUTCOME_KINDS = ("minimize", "maximize", "avoid", "seek")
# The settings that only some methods have.
METHODS_OF = {
    **dict.fromkeys(("min_size", "changes", "repeats", "lives", "rounds"), ("tar4.1", "tar3")),
    "best_share": ("tar4.1",),
    **dict.fromkeys(("best_support", "step", "classes"), ("tar3",)),
}


class Span(BaseModel):
    """Which events a question is about. With nothing set: all of them."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_by_name=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    window: str | None = Field(
        default=None,
        description="The latest stretch: a duration (15m), a number of events (50000), or regime. "
        "Or events by their order of arrival: 1000..3000.",
    )
    start: str | None = Field(
        default=None, alias="from", description="The earliest time: ISO 8601 or epoch milliseconds."
    )
    end: str | None = Field(default=None, alias="to", description="The time to stop before, spelled like `from`.")

    @field_validator("start", "end", "baseline_from", "baseline_to", mode="before", check_fields=False)
    @classmethod
    def _from_datetime(cls, given: Any) -> Any:
        return given.isoformat() if hasattr(given, "isoformat") else given

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Validate keywords. Raises `QueryError`, which names the one at fault."""
        return validated(cls, given, QueryError)


class OutcomeChoice(BaseModel):
    """The outcome for one question alone. With nothing set: the stream's goals."""

    minimize: str | None = Field(
        default=None, min_length=1, description="The outcome: a goal or any other field, better when lower."
    )
    maximize: str | None = Field(default=None, min_length=1, description="The same, but better when higher.")
    avoid: str | None = Field(
        default=None,
        min_length=1,
        max_length=4096,
        description="The outcome: a condition that should be rare, such as: status >= 500.",
    )
    seek: str | None = Field(
        default=None, min_length=1, max_length=4096, description="The same, for one that should be common."
    )
    percentile: float | None = Field(
        default=None, gt=0, lt=100, description="With 99, the outcome is being worse than 99% of the events covered."
    )

    @model_validator(mode="after")
    def _is_one_outcome(self) -> Self:
        named = [name for name in OUTCOME_KINDS if getattr(self, name)]
        if len(named) > 1:
            raise ValueError(f"a question has one outcome, and this has {' and '.join(named)}")
        if self.percentile is not None and (self.avoid or self.seek):
            raise ValueError("percentile needs an outcome that is a number, and a condition is yes or no")
        return self

    @property
    def chooses(self) -> bool:
        """Whether the question names an outcome or a percentile."""
        return any(getattr(self, name) is not None for name in OutcomeChoice.model_fields)


class ExamplesQuery(OutcomeChoice, Span):
    """A request for kept events."""

    given: str | None = Field(default=None, max_length=4096, description="Conditions, such as a treatment's text.")
    toward: Literal["best", "worst"] = Field(default="worst", description="Which end of the outcome comes first.")
    top: int = Field(default=10, ge=1, le=1000, description="How many to list.")

    @classmethod
    def behind(cls, given: Any, **query: Any) -> Self:
        """As `of`, but `given` may also be a treatment, whose side is then the default for `toward`."""
        if hasattr(given, "toward"):
            given, query = given.text, {"toward": given.toward} | query
        return cls.of(given=given, **query)


class Selection(Span):
    """Which events and which attributes a question is about."""

    attributes: tuple[str, ...] = Field(default=(), description="Use only these attributes.")
    exclude: tuple[str, ...] = Field(default=(), description="Leave these attributes out.")

    @field_validator("attributes", "exclude", mode="before")
    @classmethod
    def _from_one_name(cls, given: Any) -> Any:
        return (given,) if isinstance(given, str) else given


class RangesQuery(OutcomeChoice, Selection):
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


class ExplainQuery(OutcomeChoice, ContrastQuery):
    """A request for what got worse in a later window than it was in an earlier one."""

    toward: Literal["best", "worst"] = Field(
        default="worst", description="Whether to explain what got worse or better."
    )


class Query(OutcomeChoice, Search):
    """A request for the top treatments."""

    method: Literal["gain", "tar4.1", "tar3"] = Field(default="gain", description="What to maximise.")
    toward: Literal["best", "worst", "either"] = Field(
        default="best", description="Whether to seek good outcomes, bad ones, or both in one list."
    )
    bins: int | None = Field(
        default=None,
        ge=2,
        le=64,
        description="Published methods: ranges to cut each number into (tar4.1: 10, tar3: 3).",
    )
    seed: int = Field(default=0, ge=0, description="Published methods: the seed of the random search.")
    min_size: int = Field(default=1, ge=1, le=6, description="Published methods: the fewest conditions in one.")
    changes: str | None = Field(
        default=None,
        max_length=4096,
        description="Published methods: of these attributes use only ranges within, say: hour < 12 and dest = LAX.",
    )
    repeats: int = Field(default=100, ge=1, le=10_000, description="Published methods: candidates drawn in a round.")
    lives: int = Field(
        default=5, ge=1, le=1000, description="Published methods: stop after this many futile rounds in a row."
    )
    rounds: int = Field(default=100, ge=1, le=10_000, description="Published methods: the most rounds.")
    best_share: float | None = Field(
        default=None, gt=0, lt=1, description="tar4.1: call this share of events best and all others rest."
    )
    best_support: float = Field(
        default=0.5, ge=0, le=1, description="tar3: the share of the best class to cover, or else lose worth."
    )
    step: float = Field(default=2, gt=1, le=100, description="tar3: how many times a class outweighs the one before.")
    classes: int = Field(default=4, ge=2, le=32, description="tar3: ordered classes to cut a numeric goal into.")

    @model_validator(mode="after")
    def _suits_the_method(self) -> Self:
        for name, methods in METHODS_OF.items():
            if self.method not in methods and getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"{name} is a setting of {' and '.join(methods)}, and the method is {self.method}")
        if self.toward == "either" and self.method != "gain":
            raise ValueError(f"toward=either is a setting of gain, and the method is {self.method}")
        if self.min_size > self.max_size:
            raise ValueError(f"min_size is {self.min_size}, which is above max_size, {self.max_size}")
        return self
