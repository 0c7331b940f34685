"""Everything that streamtar raises on purpose. A message names the cause for a person, and a `code` for a program."""

import re
from difflib import get_close_matches
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")


class StreamtarError(ValueError):
    """The root of the tree. A call that raises one has changed nothing.

    A message may be reworded in any release, so programs should match these attributes instead:

    - `code` is the class's name in snake case, without "Error". The HTTP API sends it too.
    - `details` holds the values that a caller may act on, as given by keyword. They must be fit for JSON.

    >>> error = LimitError("too many streams", limit="max_streams")
    >>> error.code, error.details
    ('limit', {'limit': 'max_streams'})
    """

    code = "error"

    def __init__(self, message: str = "", **details: Any) -> None:
        super().__init__(message)
        self.details = details

    def __init_subclass__(cls) -> None:
        cls.code = "_".join(re.findall("[A-Z][^A-Z]*", cls.__name__.removesuffix("Error"))).lower()


class SettingsError(StreamtarError):
    """A learner's goals or options make no sense."""


class InputError(StreamtarError):
    """Events cannot be read at all. (A single bad row is skipped and reported instead.)"""

    skipped: "Mapping[str, int]" = MappingProxyType({})  # by cause, the rows of an input in which none was usable


class LimitError(InputError):
    """Input is past a stated limit."""


class TooManyEventsError(LimitError):
    """One batch has too many rows or cells. The same events may pass in smaller batches."""


class MissingGoalError(InputError):
    """No row has the goal that `details["goal"]` names."""


class NoUsableRowError(InputError):
    """Every row was skipped. `details["cause"]` says why the first one was."""


class CharsetError(InputError):
    """Text is not UTF-8, and no other charset was declared."""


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


def from_findings(findings: "Iterable[Mapping[str, Any]]", kind: type[StreamtarError]) -> StreamtarError:
    """Pydantic's findings as one error of the given kind. `details["fields"]` lists the fields that they concern."""
    causes = [(".".join(map(str, found["loc"])), found["msg"].removeprefix("Value error, ")) for found in findings]
    message = "; ".join(f"{field}: {cause}" if field else cause for field, cause in causes)
    return kind(message, fields=list(dict.fromkeys(field for field, _ in causes if field)))


def validated(model: type[Model], given: dict[str, Any], refusal: type[StreamtarError]) -> Model:
    """Build a pydantic model from keywords, raising `refusal` in place of pydantic's own error."""
    from pydantic import ValidationError  # late, so that the command line's help need not load it

    try:
        return model(**given)
    except ValidationError as error:
        raise from_findings(error.errors(), refusal) from None
