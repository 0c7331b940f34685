"""What the incident detector reports, in the shape that it has as JSON."""

from dataclasses import dataclass
from typing import Literal

from streamtar.core.explanations import Cause


@dataclass(frozen=True, slots=True)
class Incident:
    """One problem. Its times are ISO 8601, on the stream's own clock."""

    id: str
    state: Literal["open", "resolved"]
    start: str  # when the problem began
    opened: str  # when it was noticed
    end: str | None  # when it was last seen, once it is resolved
    text: str
    causes: list[Cause]
