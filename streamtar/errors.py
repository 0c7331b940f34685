"""Everything that streamtar raises on purpose. Each message names its cause."""

from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from collections.abc import Iterable

    from pydantic import BaseModel, ValidationError

Model = TypeVar("Model", bound="BaseModel")


class StreamtarError(ValueError):
    """The root of the tree. A call that raises one has changed nothing."""


class SettingsError(StreamtarError):
    """A learner's goals or options make no sense."""


class InputError(StreamtarError):
    """Events cannot be read at all. (A single bad row is skipped and reported instead.)"""


class LimitError(InputError):
    """Input is past a stated limit."""


class QueryError(StreamtarError):
    """A question cannot be answered as asked."""


class MergeError(StreamtarError):
    """Two summaries do not describe the same kind of stream."""


class FormatError(StreamtarError):
    """Stored bytes are damaged, foreign or of a newer format."""


def suggest(name: str, known: "Iterable[str]") -> str:
    """The tail of a message about an unknown name: its nearest neighbour, if it has one."""
    by_folded = {other.casefold(): other for other in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def explain(error: "ValidationError") -> str:
    """Pydantic's findings on one line, each led by the field that it concerns."""
    findings = (
        (".".join(map(str, found["loc"])), found["msg"].removeprefix("Value error, ")) for found in error.errors()
    )
    return "; ".join(f"{field}: {cause}" if field else cause for field, cause in findings)


def validated(model: type[Model], given: dict[str, Any], refusal: type[StreamtarError]) -> Model:
    from pydantic import ValidationError  # late, so that the command line's help need not load it

    try:
        return model(**given)
    except ValidationError as error:
        raise refusal(explain(error)) from None
