"""The top treatments, as a caller holds them."""

from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from streamtar.answers import layout, rows
from streamtar.answers.treatment import TreatmentList


@dataclass(frozen=True, slots=True, repr=False)
class Answer(TreatmentList):
    """The top treatments. Index it, loop over it, print it as a table, or convert it."""

    def to_dict(self) -> dict[str, Any]:
        """The answer as the service sends it."""
        return msgspec.json.decode(msgspec.json.encode(self), type=dict[str, Any])

    def to_frame(self, kind: Literal["polars", "pandas"] = "pandas") -> Any:
        """A row for each treatment, with the columns of the service's `format=rows`."""
        return rows.of_treatments(self, list(self.goals)).as_frame(kind)

    def __repr__(self) -> str:
        return "\n\n".join(sheet.as_text() for sheet in layout.sheets_of(self))

    def _repr_html_(self) -> str:
        return "".join(sheet.as_html() for sheet in layout.sheets_of(self))
